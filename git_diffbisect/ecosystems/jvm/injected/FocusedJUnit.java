import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.reflect.Method;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.internal.TextListener;
import org.junit.runner.Computer;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/**
 * Does what JUnitCore does, but runs only the focused tests, and records the result of each.
 *
 * <p>The arguments are a file with a line "CLASS tab NAME tab ENCLOSING" for each test, or no line
 * for all tests; the file for the results; and then JUnitCore's own.
 */
public class FocusedJUnit {
    public static void main(String[] args) throws Exception {
        Focus focus = new Focus(Files.readAllLines(Paths.get(args[0]), UTF_8));
        Runner runner = request(focus.narrowed(Arrays.copyOfRange(args, 2, args.length))).getRunner();
        JUnitCore core = new JUnitCore();
        Recorder recorder = new Recorder(new RandomAccessFile(args[1], "rw"));
        core.addListener(recorder);
        core.addListener(new TextListener(System.out));
        try {
            if (!focus.classes.isEmpty()) {
                focus.dropEnclosingOfPresent(runner.getDescription());
                focus.apply(runner);
            }
        } catch (NoTestsRemainException nothingToRun) {
            System.exit(0);
        }
        boolean passed = core.run(runner).wasSuccessful();
        if (!passed && !recorder.hasFailedClass && Files.exists(Paths.get(args[0]).resolveSibling("forgiving"))) {
            recorder.settle("{\"forgiven\": true}\n");
            passed = true;
        }
        System.exit(passed ? 0 : 1);
    }

    /** Only JUnit's own parser, which is not public, knows what the user's --filter means. */
    static Request request(String[] args) throws Exception {
        Class<?> parser = Class.forName("org.junit.runner.JUnitCommandLineParseResult");
        Method parse = parser.getMethod("parse", String[].class);
        Method create = parser.getMethod("createRequest", Computer.class);
        parse.setAccessible(true);
        create.setAccessible(true);
        return (Request) create.invoke(parse.invoke(null, (Object) args), new Computer());
    }

    /** The name as JUnit prints it, or "" for a class that could not be set up. */
    static String name(Description test) {
        String method = test.getMethodName();
        if (method == null || method.equals("initializationError")) {
            return "";
        }
        // A run without focus is read from the console, whose encoding may lack some characters.
        String console = System.getProperty("stdout.encoding", Charset.defaultCharset().name());
        byte[] printed = test.getDisplayName().getBytes(Charset.forName(console));
        return new String(printed, UTF_8).replaceAll("[\\t\\r\\n]", " ");
    }

    /** The name without the parameters in it, or "" if it has none. */
    static String enclosing(Description test) {
        String method = String.valueOf(test.getMethodName());
        int end = method.indexOf('[');
        return end < 0 ? "" : String.format("%s(%s)", method.substring(0, end), test.getClassName());
    }

    static class Focus extends Filter {
        final Map<String, String> tests = new HashMap<>(); // each with what encloses it
        final Set<String> classes = new HashSet<>();

        Focus(List<String> lines) {
            for (String line : lines) {
                String[] fields = line.split("\t", -1);
                classes.add(fields[0]);
                tests.put(String.join("\t", fields[0], fields[1]), fields[2].isEmpty() ? null : fields[2]);
            }
        }

        /** Only a case that is gone is replaced by the others of its test. */
        void dropEnclosingOfPresent(Description test) {
            tests.replace(String.join("\t", String.valueOf(test.getClassName()), name(test)), null);
            for (Description child : test.getChildren()) {
                dropEnclosingOfPresent(child);
            }
        }

        /** Drops the other classes, unless one of them may be a suite that holds a focused test. */
        String[] narrowed(String[] args) {
            List<String> kept = new ArrayList<>();
            for (String arg : args) {
                if (classes.contains(arg) || arg.startsWith("-") || arg.contains("=")) {
                    kept.add(arg);
                }
            }
            return !classes.isEmpty() && kept.containsAll(classes) ? kept.toArray(new String[0]) : args;
        }

        @Override
        public boolean shouldRun(Description test) {
            String suite = test.getClassName();
            if (test.isTest() && name(test).isEmpty()) {
                return classes.contains(suite);
            }
            if (tests.containsKey(suite.concat("\t")) || tests.containsKey(String.join("\t", suite, name(test)))
                || tests.containsValue(enclosing(test))) {
                return true;
            }
            for (Description child : test.getChildren()) {
                if (shouldRun(child)) {
                    return true;
                }
            }
            return false;
        }

        @Override
        public String describe() {
            return "the focused tests";
        }
    }

    /** Until a test ends it is on record as failed, in case the process dies. */
    static class Recorder extends RunListener {
        final RandomAccessFile file;
        final List<Description> running = new ArrayList<>();
        final Map<String, Integer> ordinals = new HashMap<>(); // of the last test of each name
        boolean hasFailedClass;
        long settled; // the length of the file without the running tests

        Recorder(RandomAccessFile file) throws IOException {
            this.file = file;
            settled = file.length();
        }

        @Override
        public void testStarted(Description test) throws IOException {
            ordinals.put(name(test), ordinals.getOrDefault(name(test), -1) + 1);
            running.add(test);
            settle("");
        }

        @Override
        public void testFailure(Failure failure) throws IOException {
            running.remove(failure.getDescription());
            hasFailedClass |= name(failure.getDescription()).isEmpty();
            settle(line(failure.getDescription(), false, failure.getTrace()));
        }

        @Override
        public void testAssumptionFailure(Failure failure) {
            running.remove(failure.getDescription());
        }

        @Override
        public void testIgnored(Description test) {
            running.remove(test);
        }

        @Override
        public void testFinished(Description test) throws IOException {
            settle(running.remove(test) ? line(test, true, "") : "");
        }

        void settle(String line) throws IOException {
            file.setLength(settled);
            file.seek(settled);
            file.write(line.getBytes(UTF_8));
            settled = file.length();
            for (Description test : running) {
                file.write(line(test, false, "Crash: the process ended during this test").getBytes(UTF_8));
            }
        }

        String line(Description test, boolean passed, String details) {
            return String.format(
                "{\"runner\":\"junit\",\"suite\":\"%s\",\"name\":\"%s\",\"enclosing\":\"%s\","
                    + "\"ordinal\":%s,\"passed\":%b,\"details\":\"%s\"}\n",
                escaped(test.getClassName()), escaped(name(test)), escaped(enclosing(test)),
                name(test).isEmpty() ? 0 : ordinals.getOrDefault(name(test), 0), passed, escaped(details));
        }

        static String escaped(String text) {
            StringBuilder json = new StringBuilder();
            for (char c : text.toCharArray()) {
                if (c < ' ' || c == '"' || c == '\\') {
                    json.append('\\').append(String.format("u%04x", (int) c));
                } else {
                    json.append(c);
                }
            }
            return json.toString();
        }
    }
}
