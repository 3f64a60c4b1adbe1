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
  const isParent = process.execArgv.includes('--test') && !process.env.NODE_TEST_CONTEXT;
  if (!process.env.NODE_TEST_CONTEXT) forgiveAtExit();
  if (isParent && !plan.isFocused) return;
  if (process.env.NODE_TEST_CONTEXT) {
    if (!plan.wantsFile(file)) process.exit(0);
    hideFromChildren();
  }
  if (!isParent) reportFailureToLoad(file);
  // The class is internal, but each test is an async resource, and the first is the root.
  const hook = createHook({
    init(id, type, trigger, resource) {
      if (type !== 'Test') return;
      hook.disable();
      const prototype = Object.getPrototypeOf(resource);
      if (plan.isFocused) narrow(prototype, isParent ? null : file);
      if (!isParent) follow(prototype, file);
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

function narrow(prototype, file) {
  const { createSubtest } = prototype;
  const isWanted = (Factory, parent, title) => {
    if (Factory.name === 'FileTest') return plan.wantsFile(resolve(title));
    if (!file || !title || typeof title !== 'string') return true;
    return plan.wantsBranch(file, { name: [...titlesOf(parent), title].join(plan.separator) });
  };
  prototype.createSubtest = function (Factory, title, options, body, overrides) {
    const added = isWanted(Factory, this, title) ? {} : { skip: true };
    return createSubtest.call(this, Factory, title, options, body, { ...overrides, ...added });
  };
}

// Suites and the tests that stand for files have methods of their own; hooks have no parent.
function follow(prototype, file) {
  const { report, run } = prototype;
  const running = new Set();
  const isTest = (test) => test.parent && test.constructor === prototype.constructor;
  const update = () => plan.running(file, [...running].map((test) => idOf(test, file)));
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
    record(this, file);
    return report.apply(this, args);
  };
  process.prependListener('exit', () => {
    hasFailure = hasFailure || running.size > 0;
  });
}

function record(test, file) {
  if (test.skipped || test.isTodo || test.constructor.name === 'FileTest') return;
  const isSuite = test.reportedType === 'suite';
  if (test.passed) {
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

const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), test.name] : []);

function idOf(test, file) {
  if (!ids.has(test)) ids.set(test, plan.identify(file, titlesOf(test)));
  return ids.get(test);
}

module.exports = { adapt };
