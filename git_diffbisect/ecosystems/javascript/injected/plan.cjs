// What the adapters of all runners share: the focus to obey, and the files to write results to.
'use strict';

// Taken now, because tests replace members of these modules with mocks.
const { ftruncateSync, openSync, readFileSync, readdirSync, writeSync } = require('fs');
const { resolve } = require('path');
const { inspect } = require('util');
const { threadId } = require('worker_threads');

const folder = process.env.DIFFBISECT_TESTS;
const { root, focus } = JSON.parse(readFileSync(`${folder}/plan.json`, 'utf8'));
const QUOTED_LINES = 3;

class Plan {
  constructor(runner) {
    this.runner = runner;
    this.names = new Map(); // of the focused tests in each file
    for (const test of (focus ?? []).filter((test) => test.runner === runner)) {
      const file = resolve(root, test.suite);
      this.names.set(file, (this.names.get(file) ?? new Set()).add(test.name));
    }
    this.isFocused = this.names.size > 0;
    const stem = `${folder}/${runner}-${process.pid}-${threadId}`;
    this.finished = openSync(`${stem}.results`, 'a');
    this.unfinished = openSync(`${stem}-running.results`, 'a');
  }

  wantsFile(file) {
    return !this.isFocused || this.names.has(file);
  }

  wants(file, name) {
    const names = this.names.get(file);
    return !this.isFocused || Boolean(names?.has('') || names?.has(name));
  }

  pass(file, name) {
    writeSync(this.finished, this.line(file, name, true));
  }

  fail(file, name, error) {
    writeSync(this.finished, this.line(file, name, false, withQuotedCode(textOf(error))));
  }

  // These count as failed if the process ends before the next call.
  running(file, names = []) {
    const details = 'Error: The process ended before this test did.';
    ftruncateSync(this.unfinished);
    writeSync(this.unfinished, names.map((name) => this.line(file, name, false, details)).join(''));
  }

  line(suite, name, passed, details) {
    return `${stringify({ runner: this.runner, suite, name, passed, details })}\n`;
  }
}

const { stringify } = JSON;

// Whether every test of the focus has a result by now, from any process.
function hasFinishedFocus() {
  const results = readdirSync(folder)
    .filter((name) => /\d\.results$/.test(name))
    .map((name) => readFileSync(`${folder}/${name}`, 'utf8'))
    .join('');
  const hasResult = ({ runner, suite, name }) => {
    const fields = { runner, suite: resolve(root, suite), name: name || undefined };
    return results.includes(stringify(fields).replace(/}$/, ','));
  };
  return Boolean(focus?.every(hasResult));
}

// From here on, child processes are the tests' own: a runner among them must be left alone.
function hideFromChildren(env = process.env) {
  delete env.DIFFBISECT_TESTS;
}

// A pattern for the names that match one of the choices as a whole, and the user's own pattern too.
function anyOf(choices, own) {
  return `^(?= ?(?:${choices.join('|')})$)[^]*?(?:${own ?? ''})`;
}

function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

// As V8 prints an error, also where the message was changed after the stack had been taken.
function textOf(error) {
  if (typeof error === 'string') return error;
  if (typeof error?.message !== 'string') return `Error: ${inspect(error)}`;
  const stack = String(error.stack ?? '');
  const head = `${error.name ?? 'Error'}: ${error.message}`;
  if (error.message && stack.includes(error.message)) return stack;
  return [head, ...stack.split('\n').filter((line) => /^\s+at /.test(line))].join('\n');
}

// Line numbers differ between candidates, so a failed check is also known by its text.
function withQuotedCode(text) {
  const frames = text.matchAll(/^\s+at (?:.*?\(|async )?(?:file:\/\/)?(.+):(\d+):\d+\)?$/gm);
  const isOwn = ([file]) => file.startsWith(`${root}/`) && !/\/node(?:_modules\/|:)/.test(file);
  try {
    const [file, line] = [...frames].map(([, file, line]) => [resolve(file), line]).find(isOwn);
    const lines = readFileSync(file, 'utf8').split('\n', line);
    const quoted = lines.map((code, index) => `${index + 1} | ${code}`).slice(-QUOTED_LINES);
    return [text, ...quoted].join('\n');
  } catch {
    return text;
  }
}

const hasFocus = Boolean(focus);

module.exports = { Plan, anyOf, escapeRegExp, hasFinishedFocus, hasFocus, hideFromChildren };
