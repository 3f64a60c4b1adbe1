// Every Node process of a probe loads this file first, through NODE_OPTIONS. It only works out
// whether the process is a test runner, and leaves the rest to the file for that runner.
'use strict';

const fs = require('fs');
const Module = require('module');

// A module of a runner, and the function that adapts it once it has been loaded.
const ADAPTERS = [
  [/\/mocha\/lib\/mocha\.c?js$/, './mocha.cjs', 'adaptMocha'],
  [/\/jest-config\/build\/index\.js$/, './jest.cjs', 'adaptConfig'],
  [/\/jest-changed-files\/build\/index\.js$/, './jest.cjs', 'adaptChanges'],
  [/\/@jest\/core\/build\/(?:index|jest)\.js$/, './jest.cjs', 'adaptCore'],
  [/\/jest-runner\/build\/index\.js$/, './jest.cjs', 'adaptRunner'],
  [/\/jest-circus\/(?:build\/)?runner\.js$/, './jest.cjs', 'adaptCircus'],
  [/\/jest-jasmine2\/build\/index\.js$/, './jest.cjs', 'adaptJasmine'],
  [/\/tape\/lib\/results\.js$/, './tape.cjs', 'adaptResults'],
  [/\/tape\/bin\/import-or-require\.js$/, './tape.cjs', 'adaptLoader'],
  [/\/nyc\/index\.js$/, './coverage-tools.cjs', 'adaptNyc'],
  [/\/c8\/lib\/commands\/(?:report|check-coverage)\.js$/, './coverage-tools.cjs', 'adaptC8'],
];
const CHECKER =
  /^.*\/node_modules\/(eslint|prettier|(?:semi|ts-)?standard|stylelint|tsd|tstyche|typescript|xo)\//;
const PLAYWRIGHT = /\/(?:@playwright\/test|playwright)\/cli\.js$/;

function adaptRunners() {
  const { load } = Module.prototype;
  Module.prototype.load = function (filename) {
    const loaded = load.apply(this, arguments);
    for (const [pattern, file, name] of ADAPTERS) {
      if (process.env.DIFFBISECT_TESTS && pattern.test(filename)) require(file)[name](this);
    }
    return loaded;
  };
  if (!require('worker_threads').isMainThread) return;
  const script = mainScript();
  const checker = CHECKER.exec(script);
  if (checker) require('./checkers.cjs').skipIfPointless(checker[1], checker[0]);
  else if (script.endsWith('/vitest/vitest.mjs')) require('./vitest.cjs').adapt(script);
  else if (script.endsWith('/turbo/bin/turbo')) require('./workspaces.cjs').adaptTurbo(script);
  else if (/\/nx\/(?:dist\/)?bin\/nx\.js$/.test(script)) require('./workspaces.cjs').adaptNx();
  else if (PLAYWRIGHT.test(script)) require('./playwright.cjs').adapt();
  else if (usesNodeTest(script)) require('./node-test.cjs').adapt(script);
}

function mainScript() {
  try {
    return fs.realpathSync(require.resolve(require('path').resolve(process.argv[1])));
  } catch (error) {
    return '';
  }
}

// Nothing announces the import of a built-in module, so a script that is run by itself is read.
function usesNodeTest(script) {
  if (process.env.NODE_TEST_CONTEXT || process.execArgv.includes('--test')) return true;
  const isOwn = script && !script.includes('/node_modules/');
  return isOwn && /['"]node:test['"]/.test(fs.readFileSync(script, 'latin1'));
}

// turbo gives its tasks few variables, but NODE_OPTIONS and its own are among them. So the first
// Node process of a task, which is usually the package manager, puts ours back.
if (process.env.TURBO_HASH && process.env.TURBO_DIFFBISECT) {
  Object.assign(process.env, JSON.parse(process.env.TURBO_DIFFBISECT));
  delete process.env.TURBO_DIFFBISECT;
}

// The other files use syntax that older versions cannot parse.
if (parseInt(process.versions.node, 10) >= 14) {
  if (process.env.DIFFBISECT_TESTS) adaptRunners();
}
