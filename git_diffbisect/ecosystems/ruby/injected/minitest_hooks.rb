# frozen_string_literal: true

module DiffbisectTests
  # A suite is the file that was being loaded when a test was defined.
  module MinitestHooks
    TEST_FILE = %r{(?:_test|_spec|/test_(?!helper)\w+)\.rb\z}
    FILES = {} # by class, and by class and method

    class << self
      attr_accessor :started, :ended

      def install(runnable)
        runnable.singleton_class.prepend(Definitions)
        ::Minitest.singleton_class.prepend(Start)
      end

      def loading_file
        frames = caller_locations
        (frames.find { |frame| ["<top (required)>", "<main>"].include?(frame.label) } || frames.last).path
      end

      # A spec's method is numbered by its position, which is left out of its name.
      def identify(owner, method)
        code = owner.instance_method(method) if owner.method_defined?(method)
        name = method.to_s.sub(/\Atest_\d{4}_/, "test_")
        is_fixed = name == "test_anonymous" ||
                   DiffbisectTests.literal?(name.delete_prefix("test_"), *code&.source_location)
        name = "test_#{DiffbisectTests.source_of(code)}" if name == "test_anonymous"
        file = FILES[[owner, method.to_sym]] || FILES[owner] || $PROGRAM_NAME
        names = ["#{owner.name}##{name}", is_fixed ? "" : owner.name]
        Test.new("minitest", DiffbisectTests.suite(file), *names.map { |n| DiffbisectTests.plain(n) })
      end

      def test_for(owner, method)
        @tests ||= catalog(::Minitest::Runnable.runnables.flat_map do |runnable|
          runnable.public_instance_methods.grep(/\Atest_/).sort.map { |name| [runnable, name] }
        end)
        key = [owner, method.to_sym]
        @tests[key] ||= catalog([key])[key]
      end

      def catalog(keys)
        keys.to_h { |key| [key, identify(*key)] }.tap { |all| DiffbisectTests.catalog(all.values) }
      end

      # Rake passes the test files to its loader as arguments.
      def drop_unwanted_files
        suites = ARGV.to_h { |argument| [argument, DiffbisectTests.suite(argument)] }
        return unless (DiffbisectTests.focus("minitest").keys - suites.values).empty?

        ARGV.reject! { |file| file =~ TEST_FILE && !DiffbisectTests.wanted?("minitest", suites[file]) }
      end

      # An error while files load ends the process before minitest runs anything.
      def report_load_error(error)
        return if started || error.nil? || error.is_a?(SystemExit)
        return unless defined?(::Minitest::Runnable) || !DiffbisectTests.focus("minitest").empty?

        places = [*(error.message if error.is_a?(SyntaxError)), *error.backtrace]
        file = places.map { |place| place[/\A[^:]+/] }.grep(TEST_FILE).last
        DiffbisectTests.not_loaded("minitest", DiffbisectTests.suite(file), error) if file
      end
    end

    module Definitions
      def inherited(subclass)
        FILES[subclass] = MinitestHooks.loading_file
        super
      end

      def method_added(method)
        FILES[[self, method]] = MinitestHooks.loading_file if method.to_s.start_with?("test_")
        super
      end
    end

    module Start
      # The last seed counts, so the user's own replaces ours.
      def process_args(args = [])
        return super if ENV["SEED"] || DiffbisectTests.running

        args.unshift("--seed", DiffbisectTests.seed.to_s)
        super(args).tap { |options| DiffbisectTests.note_shuffling(options[:seed]) }
      end

      # The other hooks go in this late because a library that wraps the same methods with
      # `alias_method` would otherwise call itself without end.
      def init_plugins(options)
        unless MinitestHooks.started
          MinitestHooks.started = true
          DiffbisectTests.hide_from_children
          options[:fail_fast] = false if DiffbisectTests.runs_past_failures?("minitest")
          singleton_class.prepend(Ending)
          reporter.extend(Verdict)
          ::Minitest::Test.singleton_class.prepend(Selection)
          ::Minitest::Test.prepend(Recording)
        end
        super
      end
    end

    # A plugin that fails fast raises Interrupt, and then this does not return.
    module Ending
      %i[__run run_all_suites].each do |name| # the second from minitest 6 on
        define_method(name) { |*args| super(*args).tap { MinitestHooks.ended = !DiffbisectTests.running } }
      end
    end

    module Verdict
      def passed?
        super || (@forgiven ||= MinitestHooks.ended && DiffbisectTests.forgive)
      end
    end

    module Selection
      def runnable_methods
        return super if DiffbisectTests.running || DiffbisectTests.focus("minitest").empty?

        super.select { |method| MinitestHooks.test_for(self, method).wanted }
      end
    end

    module Recording
      def run(*)
        return super if DiffbisectTests.running

        DiffbisectTests.start(MinitestHooks.test_for(self.class, name))
        super.tap { |result| DiffbisectTests.finish(result.failure&.error, result.skipped?) }
      end
    end

    drop_unwanted_files if File.basename($PROGRAM_NAME) == "rake_test_loader.rb"
    at_exit { report_load_error($!) }
  end
end
