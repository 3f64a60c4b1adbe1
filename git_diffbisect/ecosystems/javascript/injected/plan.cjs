// What the adapters of all runners share: the focus to obey, and the files to write results to.
'use strict';

// Taken now, because tests replace members of these modules with mocks.
const { appendFileSync, ftruncateSync, openSync, readFileSync, readdirSync, writeSync } =
  require('fs');
const { relative, resolve } = require('path');
const { unescape } = require('querystring');
const { inspect } = require('util');
const { threadId } = require('worker_threads');

const folder = process.env.DIFFBISECT_TESTS;
const told = JSON.parse(readFileSync(`${folder}/plan.json`, 'utf8'));
const { root, focus, forgiving, seed } = told;
// The focus has its names from full, and other cases would blur the trace.
const tracesFull = 'DIFFBISECT_TRACE' in process.env && !told.reverted.length;
const QUOTED_LINES = 3;
const LITERAL_ARGUMENT = /\(\s*(['"`])((?:\\.|(?!\1)[^\\\n])*)\1\s*[,)]/g;
const WHOLE_FILE = { name: '' };

// A test's `id` is its name, its ordinal and its enclosing name.
class Plan {
  constructor(runner, separator) {
    Object.assign(this, { runner, separator, counts: new Map(), literals: new Map() });
    this.tests = new Map(); // of the focus, in each file
    for (const test of (focus ?? []).filter((test) => test.runner === runner)) {
      const file = resolve(root, test.suite);
      this.tests.set(file, [...(this.tests.get(file) ?? []), test]);
    }
    this.isFocused = this.tests.size > 0;
    this.isForgiving = forgiving;
    this.runsPastFailures = this.isFocused || forgiving;
    const stem = `${folder}/${runner}-${process.ppid}-${process.pid}-${threadId}`;
    this.finished = openSync(`${stem}.results`, 'a');
    this.unfinished = openSync(`${stem}-running.results`, 'a');
  }

  // Call once for each test, in the order of its file. `titles` start with those of its groups.
  identify(file, titles, counts = this.counts) {
    const name = titles.join(this.separator);
    const ordinal = counts.get(`${file}:${name}`) ?? 0;
    counts.set(`${file}:${name}`, ordinal + 1);
    // A title that the file does not spell out was made from data.
    if (!this.literals.has(file)) this.literals.set(file, literalsIn(file));
    const made = titles.findIndex((title) => !this.literals.get(file).has(unescaped(title)));
    const group = titles.slice(0, made).join(this.separator) || relative(root, file);
    return { name, ordinal, enclosing: made < 0 ? '' : group };
  }

  // The names to run in a file. For a case that is not among those `found`, its group's too.
  names(file, found = []) {
    const isThere = (name) => tracesFull || found.some((id) => id.name === name);
    const names = (this.tests.get(file) ?? []).flatMap(({ name, enclosing }) =>
      enclosing && !isThere(name) ? [name, enclosing] : [name],
    );
    return new Set(names.map((name) => (name === relative(root, file) ? '' : name)));
  }

  wantsFile(file) {
    return !this.isFocused || this.tests.has(file);
  }

  // Returns whether each of these, which are all the tests of a file, should run.
  chooser(file, ids) {
    const names = this.names(file, ids);
    const wantsAll = !this.isFocused || names.has('');
    return (id) => wantsAll || names.has(id.name) || names.has(id.enclosing);
  }

  // For runners that learn of a test only by running the one around it.
  wantsBranch(file, { name }) {
    const holds = (outer, inner) => `${inner}${this.separator}`.startsWith(outer + this.separator);
    const isRelated = (other) => !other || holds(name, other) || holds(other, name);
    return !this.isFocused || [...this.names(file)].some(isRelated);
  }

  // For runners that choose by a pattern, which must not undo the user's own. Their versions
  // differ in what they put before the titles and between them.
  pattern(files, own) {
    const groups = files.flatMap((file) => this.tests.get(file).map((test) => test.enclosing));
    const choices = files.flatMap((file) => [...this.names(file)]).map((name) => {
      const text = escaped(name).replace(/ [>›] /g, ' (?:> )?');
      return name && `${text}${groups.includes(name) ? ' ' : '$'}`;
    });
    return `^(?= ?(?:${choices.join('|')}))[^]*?(?:${own ?? ''})`;
  }

  // For runners that test only what git calls changed: a revert must not deselect what it cures.
  withReverted(changed) {
    return new Set([...changed, ...told.reverted.map((path) => resolve(root, path))]);
  }

  takeSeed() {
    appendFileSync(`${folder}/shuffled`, '');
    return seed;
  }

  pass(file, id) {
    writeSync(this.finished, this.line(file, id, { passed: true }));
  }

  fail(file, id, error) {
    const details = withQuotedCode(textOf(error));
    writeSync(this.finished, this.line(file, id, { passed: false, details, check: '' }));
  }

  // These count as failed if the process ends before the next call.
  running(file, ids = []) {
    const result = { passed: false, details: 'Error: The process ended before this test did.' };
    ftruncateSync(this.unfinished);
    writeSync(this.unfinished, ids.map((id) => this.line(file, id, result)).join(''));
  }

  // For a run that reached its end, here and in the workers. Returns whether it must seem to pass.
  forgive() {
    if (!forgiving) return false;
    const ours = new RegExp(`^${this.runner}-(?:\\d+-)?${process.pid}-\\d`);
    const failed = readdirSync(folder)
      .filter((name) => ours.test(name))
      .map((name) => `${folder}/${name}`)
      .filter((file) => readFileSync(file, 'utf8').includes('"passed":false'));
    if (failed.some((file) => file.endsWith('-running.results'))) return false;
    for (const file of failed) appendFileSync(file, '{"forgiven": true}\n');
    return failed.length > 0;
  }

  line(suite, id, result) {
    return `${stringify({ runner: this.runner, suite, ...id, ...result })}\n`;
  }
}

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const unescaped = (text) => String(text).replace(/\\/g, '');

function literalsIn(file) {
  try {
    const found = readFileSync(file, 'utf8').matchAll(LITERAL_ARGUMENT);
    return new Set([...found].map(([, , text]) => unescaped(text)));
  } catch {
    return new Set();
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

// As V8 prints an error, also where the message was changed after the stack had been taken.
function textOf(error) {
  if (typeof error === 'string') return error;
  if (typeof error?.message !== 'string') return `Error: ${inspect(error)}`;
  const stack = String(error.stack ?? '');
  const head = `${error.name ?? 'Error'}: ${error.message}`;
  if (error.message && stack.includes(error.message)) return stack;
  return [head, ...stack.split('\n').filter((line) => /^\s+at /.test(line))].join('\n');
}

// The file and the line of a stack's innermost frame in the project.
function ownFrame(text) {
  const frames = text.matchAll(/^\s+at (?:.*?\(|async )?(?:file:\/\/)?(.+):(\d+):\d+\)?$/gm);
  const isOwn = ([file]) => file.startsWith(`${root}/`) && !/\/node(?:_modules\/|:)/.test(file);
  return [...frames].map(([, file, line]) => [resolve(unescape(file)), line]).find(isOwn);
}

// Line numbers differ between candidates, so a failed check is also known by its text.
function withQuotedCode(text) {
  try {
    const [file, line] = ownFrame(text);
    const lines = readFileSync(file, 'utf8').split('\n', line);
    const quoted = lines.map((code, index) => `${index + 1} | ${code}`).slice(-QUOTED_LINES);
    return [text, ...quoted].join('\n');
  } catch {
    return text;
  }
}

const hasFocus = Boolean(focus);
const focusedFiles = () => (focus ?? []).map((test) => resolve(root, test.suite));

module.exports = {
  Plan,
  WHOLE_FILE,
  escaped,
  focusedFiles,
  hasFinishedFocus,
  hasFocus,
  hideFromChildren,
  ownFrame,
};
