// vitest. Its main process knows every result and hands the configuration to the workers, so the
// one method that starts a run is all there is to adapt.
'use strict';

const fs = require('fs');
const Module = require('module');
const { dirname, join } = require('path');
const { pathToFileURL } = require('url');
const { Plan, anyOf, escapeRegExp, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('vitest');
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
    if (plan.isFocused) {
      for (const { config } of [this, ...this.projects]) {
        Object.assign(config, { bail: 0, passWithNoTests: true });
        config.coverage.enabled = false;
      }
    }
    return start.apply(this, args);
  };
  prototype.runFiles = async function (specifications, ...rest) {
    hideFromChildren();
    noteSelected(this.state);
    const chosen = plan.isFocused ? narrow(this, specifications) : specifications;
    try {
      return await runFiles.call(this, chosen, ...rest);
    } finally {
      for (const file of this.state.getFiles()) report(file, file.filepath, []);
    }
  };
}

function narrow(vitest, specifications) {
  const names = [...plan.names.values()].flatMap((inFile) => [...inFile]);
  // One pattern serves all files, so it cannot say "every test of this one".
  if (!names.includes('')) {
    for (const { config } of vitest.projects) {
      config.testNamePattern = patternOf(names, config.testNamePattern);
    }
    const { configOverride } = vitest;
    if (configOverride.testNamePattern) {
      configOverride.testNamePattern = patternOf(names, configOverride.testNamePattern);
    }
  }
  // Shards are cut from the list of files, so a shorter list would move files between them.
  if (vitest.config.shard) return specifications;
  return specifications.filter((entry) => plan.wantsFile(entry.moduleId ?? entry[1]));
}

// Versions differ in what they put before the titles and between them.
function patternOf(names, own) {
  const choices = names.map((name) => escapeRegExp(name).replace(/ > /g, ' (?:> )?'));
  return new RegExp(anyOf(choices, own?.source), own?.flags);
}

// `inherited` is the error of a hook in a suite around the task.
function report(task, file, titles, inherited) {
  const [own] = task.result?.errors ?? [];
  const state = task.result?.state;
  const name = titles.join(' > ');
  if (task.tasks) {
    if (own && !task.tasks.length) plan.fail(file, '', withDiff(own));
    for (const child of task.tasks) report(child, file, [...titles, child.name], own ?? inherited);
  } else if (state === 'fail' || state === 'run' || (inherited && selected.has(task))) {
    const error = own ?? inherited ?? 'Error: The worker ended during this test.';
    plan.fail(file, name, withDiff(error));
  } else if (state === 'pass') {
    plan.pass(file, name);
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
