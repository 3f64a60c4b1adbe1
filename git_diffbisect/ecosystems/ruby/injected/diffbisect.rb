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

  class << self
    # Whether a test should run. Without a name: whether any test of that suite should.
    def wanted?(runner, suite, name = nil)
      return true if focus(runner).empty?

      names = focus(runner)[suite]
      !names.nil? && (name.nil? || names.key?("") || names.key?(name))
    end

    # The names to run, by suite. It is empty if the runner should run all its tests.
    def focus(runner)
      (@focus ||= {})[runner] ||= lines("#{runner}.focus").each_with_object({}) do |line, suites|
        suite, name = line.split("\t", 2)
        (suites[suite] ||= {})[name] = true
      end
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
      path, number = block&.source_location
      return "" unless path && File.file?(path = File.expand_path(path, START))

      file = (@sources ||= {})[path] ||= utf8(File.binread(path)).lines
      first, *rest = file.drop(number - 1)
      indent = first.to_s[/\A\s*/].length
      inner = rest.take_while { |line| line.strip.empty? || line[/\A\s*/].length > indent }
      [first, *inner].join.sub(/\A.*?(?:\{|\bdo\b)/, "").sub(/\}\s*\z/, "").split.join(" ")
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
    def start(runner, suite, name)
      test = [runner, suite, name]
      Thread.current.thread_variable_set(:diffbisect_test, [test, results.size])
      write(test, false, "Crash: the process ended during this test")
    end

    def finish(error, skipped)
      test, size = running
      Thread.current.thread_variable_set(:diffbisect_test, nil)
      results.truncate(size)
      write(test, error.nil?, error ? details(error) : "") unless skipped
    end

    def not_loaded(runner, suite, error)
      write([runner, suite, ""], false, details(error))
    end

    private

    def details(error)
      frames = Array(error.backtrace).map { |frame| "\tfrom #{utf8(frame)}" }
      ["#{error.class}: #{utf8(error.message)}", *frames].join("\n")
    rescue StandardError # An exception's own `message` may raise.
      "#{error.class}: "
    end

    def write(test, passed, details)
      runner, suite, name, details = [*test, details].map { |text| quoted(text) }
      results.write(%({"runner":#{runner},"suite":#{suite},"name":#{name},) +
                    %("passed":#{passed},"details":#{details}}\n))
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
      when "Minitest::Runnable" then MinitestHooks.install(event.self)
      end
    end.enable
  end
end
