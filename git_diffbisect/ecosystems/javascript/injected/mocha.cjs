// mocha. With --parallel the main process only chooses the files, and each worker reports.
'use strict';

const { readFileSync } = require('fs');
const { resolve } = require('path');
const { inspect } = require('util');
const { Plan, WHOLE_FILE, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('mocha', ' ');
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
    Mocha.prototype.loadFilesAsync = async function (...args) {
      const loading = startLoading(this);
      const { files, suite } = this;
      const goesOn = plan.isForgiving && !isRunning && files.length > 0;
      for (this.files of goesOn ? files.map((file) => [file]) : [files]) {
        const groups = suite.suites.length;
        await loadFilesAsync.apply(this, args).catch((error) => {
          loading.fail(error);
          // After an error inside `describe`, mocha would put all later tests into that group.
          if (!goesOn || suite.suites.length > groups) throw error;
        });
      }
      this.files = files;
    };
  }
  Mocha.prototype.run = function (done) {
    const isNested = isRunning;
    chooseFiles(this);
    if (plan.runsPastFailures && !isNested) this.options.bail = false;
    if (plan.isFocused && !isNested) this.options.failZero = false;
    let isWhole = Boolean(done) && !isNested && !this.isWorker;
    const runner = run.call(this, (failures) =>
      done?.(isWhole && !runner._abort && plan.forgive() ? 0 : failures),
    );
    runner.on('fail', ({ type }) => (isWhole = isWhole && ['test', 'hook'].includes(type)));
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
    if (current) plan.running(current, [WHOLE_FILE]);
  });
  mocha.suite.on('post-require', () => plan.running());
  return {
    fail(error) {
      plan.running();
      if (current) plan.fail(current, WHOLE_FILE, error);
    },
  };
}

function follow(runner) {
  const fileOf = (test) => resolve(test.file ?? test.parent.file ?? '');
  const isSelected = (test) =>
    !test.isPending() && runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
  const ids = new Map();
  const idOf = (attempt) => {
    // A retry is a copy of the test. Before version 7 it does not say of which.
    const isCopied = ({ title, body }) => title === attempt.title && body === attempt.body;
    const original = () => attempt.retriedTest?.() ?? attempt.parent.tests.find(isCopied);
    const test = (attempt.currentRetry?.() && original()) || attempt;
    if (!ids.has(test)) ids.set(test, plan.identify(fileOf(test), titlesOf(test)));
    return ids.get(test);
  };
  const choosers = new Map();
  const wants = (test) => {
    const file = fileOf(test);
    if (!choosers.has(file)) choosers.set(file, plan.chooser(file, [...ids.values()]));
    return choosers.get(file)(idOf(test));
  };
  const narrow = (suite) => {
    suite.bail(false);
    suite.tests = suite.tests.filter(wants);
    suite.suites.forEach(narrow);
  };
  // mocha applies .only just before this event.
  runner.prependListener('start', () => {
    isRunning = true;
    runner.suite.eachTest(idOf);
    if (plan.runsPastFailures) narrow(runner.suite);
  });
  runner.prependListener('end', () => {
    isRunning = false;
    plan.running();
  });
  runner.on('test', (test) => plan.running(fileOf(test), [idOf(test)]));
  runner.on('test end', () => plan.running());
  runner.on('pass', (test) => plan.pass(fileOf(test), idOf(test)));
  runner.on('fail', (runnable, error) => {
    for (const test of testsFailedBy(runnable).filter(isSelected)) {
      plan.fail(fileOf(test), idOf(test), withValues(error));
    }
  });
}

const titlesOf = ({ title, parent }) => (parent ? [...titlesOf(parent), title] : []);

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
