// mocha. With --parallel the main process only chooses the files, and each worker reports.
'use strict';

const { readFileSync } = require('fs');
const { resolve } = require('path');
const { inspect } = require('util');
const { Plan, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('mocha');
const FIRST_RESERVED_EXIT_CODE = 125;
let isRunning = false; // if so, a Mocha that starts is one that a test has made
const DECLARES_TESTS = /^\s*(?:describe|context|suite|it|specify|test)(?:\.\w+)?\s*\(/m;
const DECLARES_ROOT_HOOK =
  /^(?:(?:before|after)(?:Each)?|setup|teardown|suiteSetup|suiteTeardown|run)\s*\(/m;

function adaptMocha({ exports: Mocha }) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  Mocha.prototype.loadFiles = function (...args) {
    const loading = startLoading(this);
    try {
      return loadFiles.apply(this, args);
    } catch (error) {
      loading.fail(error);
      throw error;
    }
  };
  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = function (...args) {
      const loading = startLoading(this);
      return loadFilesAsync.apply(this, args).catch((error) => {
        loading.fail(error);
        throw error;
      });
    };
  }
  Mocha.prototype.run = function (...args) {
    const isNested = isRunning;
    chooseFiles(this);
    if (plan.isFocused && !isNested) Object.assign(this.options, { bail: false, failZero: false });
    const runner = run.apply(this, args);
    if (!isNested && !this.isWorker) process.once('exit', () => explainExitCode(runner));
    return runner;
  };
  const runTests = Mocha.Runner.prototype.run;
  Mocha.Runner.prototype.run = function (...args) {
    if (!isRunning) follow(this);
    return runTests.apply(this, args);
  };
}

// Not every reporter prints the number of failures, which tells such an exit code from a crash.
function explainExitCode({ failures }) {
  if (failures >= FIRST_RESERVED_EXIT_CODE) console.error(`\n  ${failures} failing`);
}

// A file among the tests may set globals or root hooks for the others. Such a file still loads.
function chooseFiles(mocha) {
  if (!plan.isFocused || isRunning) return;
  const loadedFirst = [].concat(mocha.options.file ?? []).map((file) => resolve(file));
  mocha.files = mocha.files.filter((file) => {
    if (plan.wantsFile(resolve(file)) || loadedFirst.includes(resolve(file))) return true;
    const text = readFileSync(file, 'latin1');
    return !DECLARES_TESTS.test(text) || DECLARES_ROOT_HOOK.test(text);
  });
}

function startLoading(mocha) {
  if (isRunning) return { fail() {} };
  hideFromChildren();
  chooseFiles(mocha);
  let current;
  mocha.suite.on('pre-require', (context, file) => {
    current = file && resolve(file);
    if (current) plan.running(current, ['']);
  });
  mocha.suite.on('post-require', () => plan.running());
  return {
    fail(error) {
      plan.running();
      if (current) plan.fail(current, '', error);
    },
  };
}

function follow(runner) {
  const fileOf = (test) => resolve(test.file ?? test.parent.file ?? '');
  const isSelected = (test) =>
    !test.isPending() && runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
  const narrow = (suite) => {
    suite.bail(false);
    suite.tests = suite.tests.filter((test) => plan.wants(fileOf(test), test.fullTitle()));
    suite.suites.forEach(narrow);
  };
  // mocha applies .only just before this event.
  runner.prependListener('start', () => {
    isRunning = true;
    if (plan.isFocused) narrow(runner.suite);
  });
  runner.prependListener('end', () => {
    isRunning = false;
    plan.running();
  });
  runner.on('test', (test) => plan.running(fileOf(test), [test.fullTitle()]));
  runner.on('test end', () => plan.running());
  runner.on('pass', (test) => plan.pass(fileOf(test), test.fullTitle()));
  runner.on('fail', (runnable, error) => {
    for (const test of testsFailedBy(runnable).filter(isSelected)) {
      plan.fail(fileOf(test), test.fullTitle(), withValues(error));
    }
  });
}

// Chai cuts objects short in its message, and leaves it to mocha's reporter to show them.
function withValues(error) {
  if (error?.showDiff !== true || typeof error.message !== 'string') return error;
  const layout = { depth: 4, breakLength: Infinity, compact: true };
  const [expected, actual] = [error.expected, error.actual].map((value) => inspect(value, layout));
  if (error.message.includes(expected) && error.message.includes(actual)) return error;
  const message = `${error.message}\nexpected: ${expected}\nactual: ${actual}`;
  return { name: error.name, stack: error.stack, message };
}

// A hook's title depends on which tests run, so its failure is given to the tests that it serves.
function testsFailedBy(runnable) {
  if (runnable.type === 'test') return [runnable];
  if (runnable.type !== 'hook') return [];
  if (/^"\w+ each"/.test(runnable.title)) return [runnable.ctx.currentTest ?? []].flat();
  const tests = [];
  runnable.parent.eachTest((test) => tests.push(test));
  return tests;
}

module.exports = { adaptMocha };
