// jest. The main process chooses files and receives their results. Tests are chosen by jest-circus,
// which runs there or in a worker.
'use strict';

const { Plan, WHOLE_FILE, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('jest', ' › ');

function adaptConfig({ exports }) {
  const { readConfigs } = exports;
  if (!readConfigs) return;
  const relax = (read, argv) => {
    const config = { ...read.globalConfig };
    if (plan.runsPastFailures) config.bail = 0;
    if (plan.isFocused) config.collectCoverage = false; // it would miss the thresholds
    if (config.randomize && argv.seed === undefined) config.seed = plan.takeSeed();
    return { ...read, globalConfig: Object.freeze(config) };
  };
  exports.readConfigs = (argv, ...rest) => {
    const read = readConfigs(argv, ...rest); // a promise since version 26
    return read.then ? read.then((done) => relax(done, argv)) : relax(read, argv);
  };
}

function adaptChanges({ exports }) {
  const { getChangedFilesForRoots } = exports;
  exports.getChangedFilesForRoots = async (...args) => {
    const found = await getChangedFilesForRoots(...args);
    return { ...found, changedFiles: plan.withReverted(found.changedFiles) };
  };
}

function adaptCore(module) {
  const core = module.exports;
  const runCLI = async (...args) => {
    const run = await core.runCLI(...args);
    const { results, globalConfig } = run;
    // A missed threshold would be forgiven with the tests.
    const hasThreshold = globalConfig.collectCoverage && globalConfig.coverageThreshold;
    const isWhole = results && !results.wasInterrupted && !results.runExecError;
    if (isWhole && !hasThreshold && plan.forgive()) results.success = true;
    return run;
  };
  module.exports = { __esModule: true, ...core, runCLI };
}

function adaptRunner({ exports }) {
  const { prototype } = exports.default ?? exports;
  const { runTests } = prototype;
  const onResult = ({ path }, result) => report(path, result);
  const onFailure = ({ path }, error) => plan.fail(path, WHOLE_FILE, error);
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
  if (testExecError && !testResults.length) plan.fail(file, WHOLE_FILE, testExecError);
  const counts = new Map();
  for (const { ancestorTitles, title, status, failureMessages, diffbisectId } of testResults) {
    const id = diffbisectId ?? plan.identify(file, [...ancestorTitles, title], counts);
    if (status === 'failed') failureMessages.forEach((message) => plan.fail(file, id, message));
    else if (status === 'passed') plan.pass(file, id);
  }
}

// `around` is called for each file, with a function that runs it under a configuration.
function aroundEachFile(module, around) {
  const runFile = module.exports.default ?? module.exports;
  module.exports = (globalConfig, config, environment, runtime, file, ...rest) => {
    hideFromChildren();
    hideFromChildren(environment.global.process.env);
    const run = (prepared) => runFile(prepared, config, environment, runtime, file, ...rest);
    return around(run, file, globalConfig, environment);
  };
}

function adaptCircus(module) {
  aroundEachFile(module, async (run, file, globalConfig, environment) => {
    const own = environment.handleTestEvent?.bind(environment);
    const [ids, counts] = [new Map(), new Map()];
    let root;
    environment.handleTestEvent = (event, state) => {
      if (event.name === 'run_start') {
        root = state.rootDescribeBlock;
        testsIn(root).forEach((test) => ids.set(test, plan.identify(file, titlesOf(test), counts)));
        const wants = plan.chooser(file, [...ids.values()]);
        for (const [test, id] of ids) if (!wants(id)) test.mode = 'skip';
      }
      // With --bail, jest ends its workers in the middle of tests that have done nothing wrong.
      if (event.name === 'test_fn_start' && !globalConfig.bail) {
        plan.running(file, [ids.get(event.test)]);
      }
      if (event.name === 'test_done') plan.running();
      // jest gives this as an error of the whole file.
      if (event.name === 'hook_failure' && event.hook.type === 'afterAll') {
        const served = testsIn(event.describeBlock).filter((test) => test.status === 'done');
        for (const test of served) plan.fail(file, ids.get(test), event.error);
      }
      return own?.(event, state);
    };
    const result = await run(globalConfig);
    // The results are in the order in which the tests ran, which may have been shuffled.
    const ran = root ? testsIn(root) : [];
    if (ran.length === result.testResults.length) {
      ran.forEach((test, index) => (result.testResults[index].diffbisectId = ids.get(test)));
    }
    return result;
  });
}

// What ran the tests until version 27.
function adaptJasmine(module) {
  aroundEachFile(module, (run, file, globalConfig) => {
    if (!plan.isFocused) return run(globalConfig);
    const testNamePattern = plan.pattern([file], globalConfig.testNamePattern);
    return run({ ...globalConfig, testNamePattern });
  });
}

function testsIn(block) {
  return block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
}

const titlesOf = ({ name, parent }) => (parent ? [...titlesOf(parent), name] : []);

module.exports = { adaptChanges, adaptCircus, adaptConfig, adaptCore, adaptJasmine, adaptRunner };
