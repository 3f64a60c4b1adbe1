<?php

/**
 * Filters PHPUnit's log. That runs our code during each test in every version of PHPUnit, whose
 * own interfaces for extensions have nothing in common.
 */
final class DiffbisectLogFilter extends php_user_filter
{
    public function filter($in, $out, &$consumed, $closing): int
    {
        while ($bucket = stream_bucket_make_writeable($in)) {
            $consumed += $bucket->datalen;
            if (preg_match('/^\n?##teamcity\[test(Started|Failed)$/', $bucket->data)) {
                $bucket->data .= " dataFile='" . self::dataFile() . "'";
            }
            stream_bucket_append($out, $bucket);
        }
        return PSFS_PASS_ON;
    }

    /** The first argument of the running test, if that is a file's path. */
    private static function dataFile(): string
    {
        foreach (debug_backtrace() as $frame) {
            foreach ($frame['args'] ?? [] as $test) {
                if ($test instanceof PHPUnit\Framework\TestCase) {
                    $first = current(((array) $test)["\0PHPUnit\\Framework\\TestCase\0data"] ?? []);
                    return is_string($first) && preg_match('~^[^\n\r:|\']*/[\w.-]+\.[a-z]\w*\z~', $first) ? $first : '';
                }
            }
        }
        return '';
    }

    /** Whether a test failed, all of them were loaded, and the run came to its end. */
    public static function hasOnlyFailedTests(string $file, string $risky): bool
    {
        $log = is_file($file) ? file_get_contents($file) : '';
        $results = 'PHPUnit\TestRunner\TestResult\Facade'; // from PHPUnit 10 on
        $isUnloaded = class_exists($results, false)
            ? $results::result()->hasTestTriggeredPhpunitErrorEvents()
            : strpos($log, '::\PHPUnit\Framework\ErrorTestCase') !== false;
        // A test may have several events in a row, and need not have started.
        $event = "##teamcity\\[test(?:Started|Failed|Ignored|Finished) ";
        $tests = preg_match_all("/^$event.*?\\bname=('(?:\\|.|[^|'])*+').*(?:\\n+(?!.{0,15}Started)$event.*?name=\\1.*)*/m", $log);
        return !$isUnloaded
            && preg_match("/^##teamcity\\[testCount .*?count='(\\d+)'/m", $log, $planned) && $tests >= $planned[1]
            && preg_match('/^##teamcity\[testSuiteFinished .*\s*\z/m', $log)
            && preg_match("/^##teamcity\\[testFailed .*? message='(?!$risky)/m", $log);
    }
}

stream_filter_register('diffbisect', DiffbisectLogFilter::class);
