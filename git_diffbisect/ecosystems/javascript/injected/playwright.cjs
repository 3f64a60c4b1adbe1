// Playwright. Its options choose the tests, and this file is also the reporter that notes results.
'use strict';

const Module = require('module');
const { basename } = require('path');
const { Plan, WHOLE_FILE, escaped, hideFromChildren } = require('./plan.cjs');

const plan = new Plan('playwright', ' › ');
const PROJECT = /^\[([^\]]*)\] › /;

function adapt() {
  if (process.argv[2] !== 'test') return;
  process.env.PW_TEST_REPORTER = __filename;
  const end = process.argv.includes('--') ? process.argv.indexOf('--') : process.argv.length;
  if (plan.isFocused) process.argv.splice(end, 0, `--grep=${pattern()}`);
  if (plan.runsPastFailures) process.argv.splice(end, 0, '--max-failures=0');
  startOwnServers();
}

// Playwright matches it against a test's project, file, titles and tags, with spaces between.
function pattern() {
  const choices = [...plan.tests.values()].flat().map(({ suite, name }) => {
    const titles = name.replace(PROJECT, '').split(plan.separator);
    const parts = [PROJECT.exec(name)?.[1], basename(suite), ...titles];
    return parts.filter(Boolean).map(escaped).join('.*');
  });
  return `/${choices.join('|')}/`;
}

// A server that is already running serves the user's checkout. No option overrides this setting.
function startOwnServers() {
  const { _compile } = Module.prototype;
  Module.prototype._compile = function (code, file, ...rest) {
    const isOurs = file.includes('/playwright/lib/');
    const own = isOurs ? code.replace('(this._options.reuseExistingServer)', '(false)') : code;
    return _compile.call(this, own, file, ...rest);
  };
}

class Reporter {
  constructor() {
    hideFromChildren();
    this.tests = [];
    this.hasOtherError = false;
  }

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    this.tests = suite.allTests();
    this.failsFlaky = config.failOnFlakyTests || process.argv.includes('--fail-on-flaky-tests');
  }

  onError(error) {
    const file = error.location?.file;
    this.hasOtherError = true;
    if (file && !this.tests.length) plan.fail(file, WHOLE_FILE, error.stack ?? error.message);
  }

  // With retries, a test has the result that the exit code goes by.
  onEnd({ status }) {
    for (const test of this.tests) {
      const [, project, , ...titles] = test.titlePath();
      const file = fileOf(test);
      const id = plan.identify(file, titles, new Map());
      if (project) id.name = `[${project}] › ${id.name}`;
      const outcome = test.outcome();
      if (outcome === 'unexpected' || (outcome === 'flaky' && this.failsFlaky)) {
        const errors = test.results.filter((result) => result.errors.length).pop()?.errors;
        for (const error of errors ?? ['Error: It passed, but was expected to fail.']) {
          plan.fail(file, id, error.stack ?? error.message ?? error.value ?? error);
        }
      } else if (outcome !== 'skipped') plan.pass(file, id);
    }
    const isWhole = status === 'failed' && !this.hasOtherError;
    return isWhole && plan.forgive() ? { status: 'passed' } : undefined;
  }
}

// A helper in another file may have declared it.
function fileOf(test) {
  return test.parent.parent?.parent?.parent ? fileOf(test.parent) : test.parent.location.file;
}

module.exports = Object.assign(Reporter, { adapt });
