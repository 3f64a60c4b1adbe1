# frozen_string_literal: true

module DiffbisectTests
  # A suite is the file that was being loaded when a test was defined.
  module MinitestHooks
    TEST_FILE = %r{(?:_test|_spec|/test_(?!helper)\w+)\.rb\z}
    FILES = {} # by class, and by class and method

    class << self
      attr_accessor :started

      def install(runnable)
        runnable.singleton_class.prepend(Definitions)
        ::Minitest.singleton_class.prepend(Start)
      end

      def loading_file
        frames = caller_locations
        (frames.find { |frame| ["<top (required)>", "<main>"].include?(frame.label) } || frames.last).path
      end

      # The suite and the name. A spec's method is numbered by its position, which is left out.
      def identify(owner, method)
        name = method.to_s.sub(/\Atest_\d{4}_/, "test_")
        if name == "test_anonymous"
          name = "test_#{DiffbisectTests.source_of(owner.instance_method(method))}"
        end
        file = FILES[[owner, method.to_sym]] || FILES[owner] || $PROGRAM_NAME
        [DiffbisectTests.suite(file), DiffbisectTests.plain("#{owner.name}##{name}")]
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
      # The other hooks go in this late because a library that wraps the same methods with
      # `alias_method` would otherwise call itself without end.
      def init_plugins(options)
        unless MinitestHooks.started
          MinitestHooks.started = true
          DiffbisectTests.hide_from_children
          options[:fail_fast] = false unless DiffbisectTests.focus("minitest").empty?
          ::Minitest::Test.singleton_class.prepend(Selection)
          ::Minitest::Test.prepend(Recording)
        end
        super
      end
    end

    module Selection
      def runnable_methods
        return super if DiffbisectTests.running || DiffbisectTests.focus("minitest").empty?

        super.select { |method| DiffbisectTests.wanted?("minitest", *MinitestHooks.identify(self, method)) }
      end
    end

    module Recording
      def run(*)
        return super if DiffbisectTests.running

        DiffbisectTests.start("minitest", *MinitestHooks.identify(self.class, name))
        super.tap { |result| DiffbisectTests.finish(result.failure&.error, result.skipped?) }
      end
    end

    drop_unwanted_files if File.basename($PROGRAM_NAME) == "rake_test_loader.rb"
    at_exit { report_load_error($!) }
  end
end
