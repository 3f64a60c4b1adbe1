// Node's own test runner. A second --test-reporter would displace the default one, and name
// patterns cannot be set from outside, so this adapts the class of its tests.
'use strict';

const { createHook } = require('async_hooks');
const { resolve } = require('path');
const { Plan, WHOLE_FILE, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('node', ' > ');
const ids = new WeakMap();
let hasFailure = false;

function adapt(file) {
  const options = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
  const isMain = process.execArgv.includes('--test') && !process.env.NODE_TEST_CONTEXT;
  const runsAllFiles = isMain && /-test-isolation[= ]none/.test(options);
  const isParent = isMain && !runsAllFiles;
  const fileOf = (test) => (runsAllFiles ? resolve(test.entryFile ?? test.name) : file);
  if (!process.env.NODE_TEST_CONTEXT) forgiveAtExit();
  if (isParent && !plan.isFocused) return;
  if (process.env.NODE_TEST_CONTEXT) {
    if (!plan.wantsFile(file)) process.exit(0);
    hideFromChildren();
  }
  if (!isMain) reportFailureToLoad(file);
  // The class is internal, but each test is an async resource, and the first is the root.
  const hook = createHook({
    init(id, type, trigger, resource) {
      if (type !== 'Test') return;
      hook.disable();
      const prototype = Object.getPrototypeOf(resource);
      if (plan.isFocused) narrow(prototype, isParent ? null : fileOf);
      if (!isParent) follow(prototype, fileOf);
    },
  }).enable();
}

// A script that runs by itself has not reached its end if it threw.
function forgiveAtExit() {
  const hasThreshold = process.execArgv.some((option) => option.startsWith('--test-coverage-'));
  let isWhole = false;
  process.on('beforeExit', () => (isWhole = true));
  process.on('exit', () => {
    if (isWhole && !hasThreshold && plan.forgive()) process.exitCode = 0;
  });
}

function reportFailureToLoad(file) {
  let thrown = 'Error: The file failed outside its tests.';
  process.on('uncaughtExceptionMonitor', (error) => {
    thrown = error;
  });
  process.on('exit', (code) => {
    const runsOtherFiles = process.env.DIFFBISECT_TESTS && typeof thrown === 'string';
    if (code && !hasFailure && !runsOtherFiles) plan.fail(file, WHOLE_FILE, thrown);
  });
}

function narrow(prototype, fileOf) {
  const { createSubtest } = prototype;
  const isWanted = (Factory, parent, title) => {
    if (Factory.name === 'FileTest') return plan.wantsFile(resolve(title));
    if (!fileOf || !title || typeof title !== 'string') return true;
    if (isFile(title, fileOf(parent))) return plan.wantsFile(fileOf(parent));
    const name = [...titlesOf(parent), title].join(plan.separator);
    return plan.wantsBranch(fileOf(parent), { name });
  };
  prototype.createSubtest = function (Factory, title, options, body, overrides) {
    const added = isWanted(Factory, this, title) ? {} : { skip: true };
    return createSubtest.call(this, Factory, title, options, body, { ...overrides, ...added });
  };
}

// Suites and the tests that stand for files have methods of their own; hooks have no parent.
function follow(prototype, fileOf) {
  const { report, run } = prototype;
  const running = new Set();
  const isTest = (test) => test.parent && test.constructor === prototype.constructor;
  const update = () => {
    const [first] = running;
    plan.running(first && fileOf(first), [...running].map((test) => idOf(test, fileOf(test))));
  };
  prototype.run = function (...args) {
    if (isTest(this) && !this.skipped) {
      hideFromChildren();
      running.add(this);
      update();
    }
    return run.apply(this, args);
  };
  prototype.report = function (...args) {
    if (running.delete(this)) update();
    if (this.parent) record(this, fileOf(this));
    return report.apply(this, args);
  };
  process.prependListener('exit', () => {
    hasFailure = hasFailure || running.size > 0;
  });
}

function record(test, file) {
  if (test.skipped || test.isTodo || test.constructor.name === 'FileTest') return;
  const isSuite = test.reportedType === 'suite';
  if (isFile(test.name, file)) {
    if (!test.passed) plan.fail(file, WHOLE_FILE, causeOf(test));
  } else if (test.passed) {
    if (!isSuite) plan.pass(file, idOf(test, file));
  } else if (test.error?.failureType !== 'subtestsFailed') {
    hasFailure = true;
    // A suite's hook fails its tests. A suite whose body threw has none.
    const failed = (isSuite ? testsIn(test) : [test]).map((each) => idOf(each, file));
    for (const id of failed.length ? failed : [WHOLE_FILE]) plan.fail(file, id, causeOf(test));
  }
}

function causeOf({ error, parent }) {
  if (error?.failureType === 'cancelledByParent' && parent.error) return causeOf(parent);
  return error?.cause ?? error;
}

function testsIn(suite) {
  const ran = suite.subtests.filter((test) => !test.skipped && !test.isTodo);
  return ran.flatMap((test) => (test.reportedType === 'suite' ? testsIn(test) : [test]));
}

// In one process, a file that has no tests or does not load stands as a test of its own name.
const isFile = (title, file) => resolve(title) === file;

const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), test.name] : []);

function idOf(test, file) {
  if (!ids.has(test)) ids.set(test, plan.identify(file, titlesOf(test)));
  return ids.get(test);
}

module.exports = { adapt };
