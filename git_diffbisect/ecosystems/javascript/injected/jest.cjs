// jest. The main process chooses files and receives their results. Tests are chosen by jest-circus,
// which runs there or in a worker.
'use strict';

const { Plan, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('jest');
const SEPARATOR = ' › ';

// A focused run needs no coverage, and would miss its thresholds.
function adaptConfig({ exports }) {
  const { readConfigs } = exports;
  if (!plan.isFocused || !readConfigs) return;
  exports.readConfigs = async (...args) => {
    const read = await readConfigs(...args);
    const globalConfig = { ...read.globalConfig, bail: 0, collectCoverage: false };
    return { ...read, globalConfig: Object.freeze(globalConfig) };
  };
}

function adaptRunner({ exports: { default: TestRunner } }) {
  if (!TestRunner?.prototype.on) return; // before version 27
  const { runTests } = TestRunner.prototype;
  TestRunner.prototype.runTests = function (files, watcher, ...rest) {
    this.on('test-file-success', ([{ path }, result]) => report(path, result));
    this.on('test-file-failure', ([{ path }, error]) => plan.fail(path, '', error));
    const chosen = files.filter(({ path }) => plan.wantsFile(path));
    // jest itself starts no worker for a single file.
    if (plan.isFocused && chosen.length < 2) rest.push({ ...rest.pop(), serial: true });
    return runTests.call(this, chosen, watcher, ...rest);
  };
}

function report(file, { testResults, testExecError }) {
  if (testExecError && !testResults.length) plan.fail(file, '', testExecError);
  for (const { ancestorTitles, title, status, failureMessages } of testResults) {
    const name = [...ancestorTitles, title].join(SEPARATOR);
    if (status === 'failed') plan.fail(file, name, failureMessages[0]);
    else if (status === 'passed') plan.pass(file, name);
  }
}

function adaptCircus(module) {
  const runFile = module.exports.default ?? module.exports;
  module.exports = (globalConfig, config, environment, runtime, file, ...rest) => {
    hideFromChildren();
    hideFromChildren(environment.global.process.env);
    const own = environment.handleTestEvent?.bind(environment);
    environment.handleTestEvent = (event, state) => {
      if (event.name === 'run_start') {
        for (const test of testsIn(state.rootDescribeBlock)) {
          if (!plan.wants(file, nameOf(test))) test.mode = 'skip';
        }
      }
      // With --bail, jest ends its workers in the middle of tests that have done nothing wrong.
      if (event.name === 'test_fn_start' && !globalConfig.bail) {
        plan.running(file, [nameOf(event.test)]);
      }
      if (event.name === 'test_done') plan.running();
      // jest gives this as an error of the whole file.
      if (event.name === 'hook_failure' && event.hook.type === 'afterAll') {
        const served = testsIn(event.describeBlock).filter((test) => test.status === 'done');
        for (const test of served) plan.fail(file, nameOf(test), event.error);
      }
      return own?.(event, state);
    };
    return runFile(globalConfig, config, environment, runtime, file, ...rest);
  };
}

function testsIn(block) {
  return block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
}

function nameOf({ name, parent }) {
  return parent.parent ? `${nameOf(parent)}${SEPARATOR}${name}` : name;
}

module.exports = { adaptCircus, adaptConfig, adaptRunner };
