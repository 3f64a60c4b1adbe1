# frozen_string_literal: true

module DiffbisectTests
  # A suite is a spec file, and an example's name is its full description.
  module RSpecHooks
    SUITES = {}.compare_by_identity # of the top-level groups
    NAMES = {}.compare_by_identity # the suite and the name of each example
    FOCUSED_SETTINGS = {
      fail_fast: false,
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
          groups.slice!(known..-1) if RSpecHooks.focused?
          raise
        end
      end
    end

    module Runner
      def setup(*)
        super
        # A file that did not load would otherwise keep the focused tests of others from running.
        world.wants_to_quit = false if RSpecHooks.focused? && !SUITES.empty?
      end

      def run_specs(groups)
        return super if DiffbisectTests.running

        DiffbisectTests.hide_from_children
        configuration.force(FOCUSED_SETTINGS) if RSpecHooks.focused?
        groups.each do |top|
          suite = SUITES[top] || DiffbisectTests.suite(top.metadata[:absolute_file_path])
          top.descendants.each do |group|
            # RSpec has already applied the user's own filters.
            world.filtered_examples[group] = group.filtered_examples.select do |example|
              NAMES[example] = [suite, RSpecHooks.name_of(example)]
              DiffbisectTests.wanted?("rspec", *NAMES[example])
            end
          end
        end
        super
      end
    end

    module Reporter
      def example_started(example)
        DiffbisectTests.start("rspec", *NAMES[example]) if NAMES.key?(example)
        super
      end

      def example_finished(example)
        if NAMES.key?(example) && DiffbisectTests.running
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
