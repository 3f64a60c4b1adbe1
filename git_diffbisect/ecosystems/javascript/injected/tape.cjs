// tape. Each test announces its subtests and the result of each assertion as events.
'use strict';

const { resolve } = require('path');
const { setTimeout } = require('timers');
const { inspect } = require('util');
const { Plan, WHOLE_FILE, hideFromChildren, ownFrame } = require('./plan.cjs');

const plan = new Plan('tape', ' > ');
const running = []; // [file, id] of each test that has not ended, the innermost last
const GRACE_MS = 1000;
let harness; // any other is one that a test has made
let isExiting = false;

process.prependListener('exit', (code) => {
  isExiting = true;
  if (!code) plan.forgive();
});

// It returns a promise only for an ES module.
function adaptLoader(module) {
  const load = module.exports;
  module.exports = (file) => {
    const fail = (error) => {
      plan.fail(resolve(file), WHOLE_FILE, ownPart(error));
      if (!plan.isForgiving) throw error;
    };
    try {
      return load(file)?.catch(fail);
    } catch (error) {
      return fail(error);
    }
  };
}

function adaptResults({ exports: { prototype } }) {
  const { push } = prototype;
  prototype.push = function (test) {
    harness = harness ?? start(this);
    const [file] = ownFrame(new Error().stack) ?? [];
    if (this === harness && file) follow(test, file, [test.name]);
    return push.call(this, test);
  };
}

function start(results) {
  process.on('uncaughtExceptionMonitor', (error) => {
    if (!running.length || process.listenerCount('uncaughtException')) return;
    plan.fail(...running[running.length - 1], ownPart(error));
    plan.running();
  });
  // A test outside the focus may be the one that closes a server.
  if (plan.isFocused) results.on('done', () => setTimeout(() => process.exit(), GRACE_MS).unref());
  return results;
}

function follow(test, file, titles) {
  const id = plan.identify(file, titles);
  const entry = [file, id];
  let [hasFailed, hasThrown] = [false, false];
  const fail = (error) => {
    hasFailed = true;
    if (!hasThrown) plan.fail(file, id, ownPart(error));
  };
  if (!plan.wantsBranch(file, id)) test._skip = true;
  if (test._skip || !test._cb) return;
  const body = test._cb;
  // tape itself lets an exception end the process.
  test._cb = function (...args) {
    try {
      return body.apply(this, args);
    } catch (error) {
      if (!plan.runsPastFailures) throw error;
      fail(error);
      hasThrown = true;
      test.fail(error);
      return test.end();
    }
  };
  test.on('test', (subtest) => follow(subtest, file, [...titles, subtest.name]));
  test.on('prerun', () => {
    hideFromChildren();
    plan.running(file, [id]);
    running.push(entry);
    test.prependListener('result', (result) => {
      if (result.ok !== false || result.todo) return;
      fail(errorOf(result));
      // A reporter behind a pipe takes its exit code from what is printed.
      if (plan.isForgiving && !isExiting) Object.assign(result, { ok: true, todo: 'forgiven' });
    });
  });
  test.once('end', () => {
    running.splice(running.indexOf(entry), 1);
    const [outerFile, outer] = running[running.length - 1] ?? [];
    plan.running(outerFile, outer && [outer]);
    if (!hasFailed) plan.pass(file, id);
  });
}

function errorOf(result) {
  if (result.operator === 'error' && result.error?.stack) return result.error;
  const values = ['expected', 'actual'].filter((key) => key in result);
  const layout = { depth: 5, breakLength: Infinity, compact: true };
  const lines = values.map((key) => `${key}: ${inspect(result[key], layout)}`);
  const stack = result.error?.stack;
  return { name: 'AssertionError', message: [result.name, ...lines].join('\n'), stack };
}

// Which frames lie outside a test depends on the tests that ran before it.
function ownPart(error) {
  if (typeof error?.stack !== 'string') return error;
  const stack = error.stack.replace(/\n.*\/diffbisect\/tape\.cjs:[^]*/, '');
  return { name: error.name, message: error.message, stack };
}

module.exports = { adaptLoader, adaptResults };
