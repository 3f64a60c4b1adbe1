// vitest. Its main process knows every result and hands the configuration to the workers, so the
// one method that starts a run is all there is to adapt.
'use strict';

const fs = require('fs');
const Module = require('module');
const { dirname, join } = require('path');
const { pathToFileURL } = require('url');
const { Plan, WHOLE_FILE, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('vitest', ' > ');
const startedAt = Date.now();
const selected = new WeakSet();

// vitest is made of ES modules, so the script has to wait until they are imported and adapted.
function adapt(script) {
  const { runMain } = Module;
  Module.runMain = (...args) => {
    const start = () => setImmediate(() => runMain(...args));
    // A version with another layout runs as it is, and gives no results.
    findClass(dirname(script)).then(adaptClass).then(start, start);
  };
}

async function findClass(home) {
  const chunk = ['dist/chunks', 'dist/vendor', 'dist']
    .map((folder) => join(home, folder))
    .filter((folder) => fs.existsSync(folder))
    .flatMap((folder) => fs.readdirSync(folder).map((name) => join(folder, name)))
    .find((file) => /\/(?:cli-api\.[^/]*|dist\/node\.)js$/.test(file));
  const exported = Object.values(await import(pathToFileURL(chunk)));
  const named = (name) => exported.find((value) => value?.name === name);
  return named('Vitest') ?? classMadeBy(named('VitestPlugin'));
}

// Before version 3 the class is not exported, but the plugin makes an instance if it is given none.
function classMadeBy(plugin) {
  let made;
  Object.defineProperty(Object.prototype, 'mode', {
    configurable: true,
    set() {
      made = made ?? this.constructor;
    },
  });
  plugin().catch(() => {});
  delete Object.prototype.mode;
  return made;
}

function adaptClass({ prototype }) {
  const { runFiles, start } = prototype;
  prototype.start = function (...args) {
    for (const { config } of [this, ...this.projects]) {
      if (plan.runsPastFailures) config.bail = 0;
      if (plan.isFocused) [config.passWithNoTests, config.coverage.enabled] = [true, false];
    }
    // Since version 5, the code that runs holds its source map only where a debugger may want it.
    if (process.env.DIFFBISECT_TRACE && this.config.inspector) {
      this.config.inspector.openInMainProcess = true;
    }
    pinSeed(this.config.sequence);
    if (this.config.changed) widenChanges(this.config);
    return start.apply(this, args);
  };
  prototype.runFiles = async function (specifications, ...rest) {
    hideFromChildren();
    noteSelected(this.state);
    const chosen = plan.isFocused ? narrow(this, specifications) : specifications;
    const result = await runFiles.call(this, chosen, ...rest).finally(() => {
      for (const file of this.state.getFiles()) report(file, file.filepath, [], new Map());
    });
    const { enabled, reportOnFailure, thresholds } = this.config.coverage;
    const hasThreshold = enabled && reportOnFailure && thresholds;
    const isWhole = !this.isCancelling && !this.state.getUnhandledErrors().length;
    if (isWhole && !hasThreshold && plan.forgive()) process.exitCode = 0;
    return result;
  };
}

// With --changed, vitest asks git and keeps the answer in `related`.
function widenChanges(config) {
  let { related } = config;
  const set = (files) => (related = files && [...plan.withReverted(files)]);
  Object.defineProperty(config, 'related', { get: () => related, set, configurable: true });
}

// A seed that the user did not give is the time.
function pinSeed(sequence) {
  const shuffles = sequence.shuffle || sequence.sequencer?.name === 'RandomSequencer';
  const isUsers = sequence.seed < startedAt || sequence.seed > Date.now();
  if (shuffles && !isUsers) sequence.seed = plan.takeSeed();
}

function narrow(vitest, specifications) {
  const patternWith = (own) =>
    new RegExp(plan.pattern([...plan.tests.keys()], own?.source), own?.flags);
  const overrides = [vitest.configOverride].filter((override) => override.testNamePattern);
  for (const config of [...vitest.projects.map((project) => project.config), ...overrides]) {
    config.testNamePattern = patternWith(config.testNamePattern);
  }
  // Shards are cut from the list of files, so a shorter list would move files between them.
  if (vitest.config.shard) return specifications;
  return specifications.filter((entry) => plan.wantsFile(entry.moduleId ?? entry[1]));
}

// `inherited` is the error of a hook in a suite around the task.
function report(task, file, titles, counts, inherited) {
  const own = task.result?.errors ?? [];
  const state = task.result?.state;
  if (task.tasks) {
    if (own.length && !task.tasks.length) plan.fail(file, WHOLE_FILE, withDiff(own[0]));
    for (const child of task.tasks) {
      report(child, file, [...titles, child.name], counts, own[0] ?? inherited);
    }
    return;
  }
  const id = plan.identify(file, titles, counts);
  if (state === 'fail' || state === 'run' || (inherited && selected.has(task))) {
    const errors = own.length ? own : [inherited ?? 'Error: The worker ended during this test.'];
    for (const error of errors) plan.fail(file, id, withDiff(error));
  } else if (state === 'pass') {
    plan.pass(file, id);
  }
}

// vitest later marks the tests behind a failed hook as skipped, like those that the user skips.
function noteSelected(state) {
  const note = (task) => {
    if (task.mode !== 'run' && task.mode !== 'queued') return;
    selected.add(task);
    task.tasks?.forEach(note);
  };
  const { collectFiles } = state;
  state.collectFiles = function (...args) {
    args.find(Array.isArray)?.forEach(note);
    return collectFiles.apply(this, args);
  };
}

// The message abridges the values that were compared.
function withDiff(error) {
  return error.diff ? { ...error, message: `${error.message}\n${error.diff}` } : error;
}

module.exports = { adapt };
