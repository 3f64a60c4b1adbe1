// jest. The main process chooses files and receives their results. Tests are chosen by jest-circus,
// which runs there or in a worker.
'use strict';

const { Plan, anyOf, escapeRegExp, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('jest');
const SEPARATOR = ' › ';

// A focused run needs no coverage, and would miss its thresholds.
function adaptConfig({ exports }) {
  const { readConfigs } = exports;
  if (!plan.isFocused || !readConfigs) return;
  const relax = (read) => {
    const globalConfig = { ...read.globalConfig, bail: 0, collectCoverage: false };
    return { ...read, globalConfig: Object.freeze(globalConfig) };
  };
  exports.readConfigs = (...args) => {
    const read = readConfigs(...args);
    return read.then ? read.then(relax) : relax(read); // a promise since version 26
  };
}

function adaptRunner({ exports }) {
  const { prototype } = exports.default ?? exports;
  const { runTests } = prototype;
  const onResult = ({ path }, result) => report(path, result);
  const onFailure = ({ path }, error) => plan.fail(path, '', error);
  prototype.runTests = function (files, watcher, ...rest) {
    if (this.on) {
      this.on('test-file-success', (event) => onResult(...event));
      this.on('test-file-failure', (event) => onFailure(...event));
    } else {
      // Before version 26 there are callbacks in place of events.
      rest.splice(1, 2, both(onResult, rest[1]), both(onFailure, rest[2]));
    }
    const chosen = files.filter(({ path }) => plan.wantsFile(path));
    // jest itself starts no worker for a single file.
    if (plan.isFocused && chosen.length < 2) rest.push({ ...rest.pop(), serial: true });
    return runTests.call(this, chosen, watcher, ...rest);
  };
}

function both(first, second) {
  return (...args) => {
    first(...args);
    return second(...args);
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

// `prepare` is called before each file runs, and returns the configuration to run it with.
function beforeEachFile(module, prepare) {
  const runFile = module.exports.default ?? module.exports;
  module.exports = (globalConfig, config, environment, runtime, file, ...rest) => {
    hideFromChildren();
    hideFromChildren(environment.global.process.env);
    const prepared = prepare(file, globalConfig, environment);
    return runFile(prepared, config, environment, runtime, file, ...rest);
  };
}

function adaptCircus(module) {
  beforeEachFile(module, (file, globalConfig, environment) => {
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
    return globalConfig;
  });
}

// What ran the tests until version 27.
function adaptJasmine(module) {
  beforeEachFile(module, (file, globalConfig) => {
    if (plan.wants(file, '')) return globalConfig;
    const names = [...plan.names.get(file)].map((name) => name.split(SEPARATOR).join(' '));
    const testNamePattern = anyOf(names.map(escapeRegExp), globalConfig.testNamePattern);
    return { ...globalConfig, testNamePattern };
  });
}

function testsIn(block) {
  return block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
}

function nameOf({ name, parent }) {
  return parent.parent ? `${nameOf(parent)}${SEPARATOR}${name}` : name;
}

module.exports = { adaptCircus, adaptConfig, adaptJasmine, adaptRunner };
