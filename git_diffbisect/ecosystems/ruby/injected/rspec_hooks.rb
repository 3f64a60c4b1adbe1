# frozen_string_literal: true

module DiffbisectTests
  # A suite is a spec file, and an example's name is its full description.
  module RSpecHooks
    SUITES = {}.compare_by_identity # of the top-level groups
    TESTS = {}.compare_by_identity # of the examples
    FOCUSED_SETTINGS = {
      fail_if_no_examples: false,
      # To quote more than one line, RSpec parses the whole file, which can triple a probe's time.
      max_displayed_failure_line_count: 1,
    }.freeze

    def self.focused?
      !DiffbisectTests.running && !DiffbisectTests.focus("rspec").empty?
    end

    # RSpec describes an unnamed example only after it has run, by the last matcher that it
    # reached or by its line. Neither is the same in every candidate, but its code is.
    def self.name_of(example)
      name = example.full_description
      if example.metadata[:description].to_s.empty?
        name = "#{name.rstrip} #{DiffbisectTests.source_of(example.metadata[:block])}"
      end
      name.empty? ? "example" : DiffbisectTests.plain(name)
    end

    # The last of an example's groups above the first description that is made from data.
    def self.enclosing_of(example, suite)
      levels = [*example.example_group.parent_groups.reverse, example].map(&:metadata)
      fixed = levels.take_while do |level|
        place = level.values_at(:absolute_file_path, :line_number)
        level[:description_args].grep(String).all? { |text| DiffbisectTests.literal?(text, *place) }
      end
      return "" if fixed.size == levels.size

      fixed.empty? ? suite : DiffbisectTests.plain(fixed.last[:full_description])
    end

    def self.catalog(groups)
      groups.each do |top|
        suite = SUITES[top] || DiffbisectTests.suite(top.metadata[:absolute_file_path])
        top.descendants.flat_map(&:examples).each do |example|
          TESTS[example] = Test.new("rspec", suite, name_of(example), enclosing_of(example, suite))
        end
      end
      DiffbisectTests.catalog(TESTS.values)
    end

    # Only the default is replaced, so a seed of the user's still wins.
    module Seed
      def initialize(*)
        super
        @seed = DiffbisectTests.seed unless DiffbisectTests.running
      end
    end

    module Configuration
      private

      # RSpec loads each spec file with this method.
      def load(file, *)
        return super if DiffbisectTests.running

        suite = DiffbisectTests.suite(file)
        return unless DiffbisectTests.wanted?("rspec", suite)

        groups = ::RSpec.world.example_groups
        known = groups.size
        begin
          super
          groups.drop(known).each { |group| SUITES[group] = suite }
        rescue Exception => e
          DiffbisectTests.not_loaded("rspec", suite, e)
          groups.slice!(known..-1) if DiffbisectTests.runs_past_failures?("rspec")
          raise
        end
      end
    end

    module Runner
      def setup(*)
        super
        # A file that did not load would otherwise keep the tests of others from running.
        world.wants_to_quit = false if DiffbisectTests.runs_past_failures?("rspec") && !SUITES.empty?
      end

      def run_specs(groups)
        return super if DiffbisectTests.running

        DiffbisectTests.hide_from_children
        configuration.force(FOCUSED_SETTINGS) if RSpecHooks.focused?
        configuration.force(fail_fast: false) if DiffbisectTests.runs_past_failures?("rspec")
        RSpecHooks.catalog(world.example_groups | groups)
        groups.flat_map(&:descendants).each do |group|
          # RSpec has already applied the user's own filters.
          world.filtered_examples[group] = group.filtered_examples.select { |e| TESTS[e].wanted }
        end
        status = super
        DiffbisectTests.note_shuffling(configuration.seed) if configuration.seed_used?
        is_whole = !world.wants_to_quit && !world.non_example_failure
        is_whole && DiffbisectTests.forgive ? 0 : status
      end
    end

    module Reporter
      def example_started(example)
        DiffbisectTests.start(TESTS[example]) if TESTS.key?(example)
        super
      end

      def example_finished(example)
        if TESTS.key?(example) && DiffbisectTests.running
          result = example.execution_result
          error = result.exception
          error = error.all_exceptions.first while error.respond_to?(:all_exceptions)
          DiffbisectTests.finish(error, result.status == :pending || ::RSpec.configuration.dry_run?)
        end
        super
      end
    end
  end
end
