# frozen_string_literal: true

# Loaded into every Ruby process of a probe. It waits for RSpec or minitest to be defined.
#
# It requires no library, not even JSON: that could activate a gem at another version than the
# project's, and would add methods that the user's own run does not have.
module DiffbisectTests
  VARIABLE = "DIFFBISECT_TESTS"
  FOLDER = ENV[VARIABLE]
  START = Dir.pwd # Tests may change the directory.
  TEMPORARY = ENV["TMPDIR"]
  Test = Struct.new(:runner, :suite, :name, :enclosing, :ordinal, :wanted)

  class << self
    # Whether any test of that suite should run.
    def wanted?(runner, suite)
      focus(runner).empty? || focus(runner).key?(suite)
    end

    # Given all the tests in the order of their definition, number twins and mark those to run.
    def catalog(tests)
      tests.group_by { |test| [test.runner, test.suite] }.each do |(runner, suite), own|
        twins = own.group_by(&:name)
        twins.each_value { |alike| alike.each_with_index { |test, at| test.ordinal = at } }
        names = focus(runner).empty? ? { "" => "" } : focus(runner).fetch(suite, {})
        widened = names.reject { |name, enclosing| twins.key?(name) || enclosing.empty? }.values
        own.each do |test|
          test.wanted = names.key?("") || names.key?(test.name) || widened.include?(test.enclosing)
        end
      end
    end

    # By suite, each name to run with its enclosing test. Empty if all tests should run.
    def focus(runner)
      (@focus ||= {})[runner] ||= lines("#{runner}.focus").each_with_object({}) do |line, suites|
        suite, name, enclosing = line.split("\t", 3)
        (suites[suite] ||= {})[name] = enclosing
      end
    end

    def runs_past_failures?(runner)
      !running && (settings.include?("forgiving") || !focus(runner).empty?)
    end

    def seed
      settings.first.to_i
    end

    def note_shuffling(used_seed)
      File.new("#{FOLDER}/shuffled", "w").close if used_seed == seed
    end

    # For a run that reached its end. Returns whether it must now seem to have passed.
    def forgive
      return false unless @has_failure && settings.include?("forgiving")

      @has_failure = false
      @results.each_value { |file| file.write(%({"forgiven": true}\n)) }
      true
    end

    def suite(path)
      plain(File.expand_path(path, START))
    end

    # One line of UTF-8, without what differs between two runs of the same test.
    def plain(text)
      @root ||= lines("root").first
      text = utf8(text).gsub(%r{(?<![[:word:].@~+*%)\]\}-])#{Regexp.escape(@root)}/}, "")
      text = text.gsub(TEMPORARY, "$TMPDIR") if TEMPORARY && TEMPORARY.length > 1
      text.gsub(/(?<=:0x)\h{8,}/, "").gsub(/[\x00-\x1f]/) { |control| control.dump[1..-2] }
    end

    # The code in a block, which names a test that has no description.
    def source_of(block)
      first, *rest = source_from(*block&.source_location)
      indent = first.to_s[/\A\s*/].length
      inner = rest.take_while { |line| line.strip.empty? || line[/\A\s*/].length > indent }
      [first, *inner].join.sub(/\A.*?(?:\{|\bdo\b)/, "").sub(/\}\s*\z/, "").split.join(" ")
    end

    # Whether a name is spelled out in the line that declares it, and so does not come from data.
    def literal?(name, *location)
      line, words = [source_from(*location).first, name].map { |text| utf8(text).gsub(/[\W_]/, "") }
      line.include?(words)
    end

    # From now on, a runner in a child process belongs to a test, so it is left alone.
    def hide_from_children
      ENV.delete(VARIABLE)
      Bundler::ORIGINAL_ENV.delete(VARIABLE) if defined?(Bundler::ORIGINAL_ENV)
    end

    # The running test of this thread, if any. A runner that it starts in-process is left alone.
    def running
      Thread.current.thread_variable_get(:diffbisect_test)
    end

    # Until it ends, the test is on record as failed, in case the process dies.
    def start(test)
      Thread.current.thread_variable_set(:diffbisect_test, [test, results.size])
      write(test, false, "Crash: the process ended during this test")
    end

    def finish(error, skipped)
      test, size = running
      Thread.current.thread_variable_set(:diffbisect_test, nil)
      results.truncate(size)
      return if skipped

      @has_failure = true if error
      write(test, error.nil?, error ? details(error) : "")
    end

    def not_loaded(runner, suite, error)
      write(Test.new(runner, suite), false, details(error))
    end

    private

    def settings
      @settings ||= lines("settings")
    end

    def source_from(path = nil, number = 1)
      return [] unless path && File.file?(path = File.expand_path(path, START))

      ((@sources ||= {})[path] ||= utf8(File.binread(path)).lines).drop([number - 1, 0].max)
    end

    def details(error)
      frames = Array(error.backtrace).map { |frame| "\tfrom #{utf8(frame)}" }
      ["#{error.class}: #{utf8(error.message)}", *frames].join("\n")
    rescue StandardError # An exception's own `message` may raise.
      "#{error.class}: "
    end

    def write(test, passed, details)
      texts = test.to_h.slice(:runner, :suite, :name, :enclosing).merge(details: details)
      fields = texts.map { |key, text| %("#{key}":#{quoted(text.to_s)}) }.join(",")
      results.write(%({#{fields},"ordinal":#{test.ordinal.to_i},"passed":#{passed}}\n))
    end

    # Each thread of each process has its own file. Tests may stub `File.open`, rarely `new`.
    def results
      key = "#{Process.pid}-#{Thread.current.object_id}"
      (@results ||= {})[key] ||=
        File.new("#{FOLDER}/ruby-#{key}.results", "ab").tap { |file| file.sync = true }
    end

    def quoted(text)
      %("#{text.gsub(/["\\\x00-\x1f]/) { |character| format('\u%04x', character.ord) }}")
    end

    def utf8(text)
      text.to_s.dup.force_encoding("UTF-8").scrub
    end

    def lines(name)
      utf8(File.binread("#{__dir__}/#{name}")).split("\n")
    end
  end

  if FOLDER && File.directory?(FOLDER)
    require_relative "rspec_hooks"
    require_relative "minitest_hooks"
    name_of = Module.instance_method(:name) # A class may have its own `name`.
    TracePoint.new(:class) do |event|
      case name_of.bind(event.self).call
      when "RSpec::Core::Configuration" then event.self.prepend(RSpecHooks::Configuration)
      when "RSpec::Core::Runner" then event.self.prepend(RSpecHooks::Runner)
      when "RSpec::Core::Reporter" then event.self.prepend(RSpecHooks::Reporter)
      when "RSpec::Core::Ordering::ConfigurationManager" then event.self.prepend(RSpecHooks::Seed)
      when "Minitest::Runnable" then MinitestHooks.install(event.self)
      end
    end.enable
  end
end
