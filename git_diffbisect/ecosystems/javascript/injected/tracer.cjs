// Every Node process and worker of a traced probe loads this file first, through NODE_OPTIONS.
// It has V8 count what runs, and appends that to the log which ../../coverage.py describes.
// NODE_V8_COVERAGE would not do: its reports lack the text that ran, and with it the source maps.
'use strict';

// Taken now, because tests replace members of these modules with mocks.
const { appendFileSync, readFileSync } = require('fs');
const { fileURLToPath } = require('url');
const { MessagePort } = require('worker_threads');

// The variable may not get this far, as under turbo. This file lies two levels below the folder.
const folder = process.env.DIFFBISECT_TRACE ?? require('path').resolve(__dirname, '../..');
// npm's own modules say nothing of the test.
const PACKAGE = /^(?!.*\/node_modules\/npm\/).*\/node_modules\/((?:@[^/]+\/)?[^/]+)/;
let session;

function start() {
  const root = `${readFileSync(`${folder}/root`, 'utf8')}/`;
  const wanted = new Set(readFileSync(`${folder}/wanted`, 'utf8').split('\0'));
  const { linesThatRan, sourcesOf } = require('./sources.cjs');
  const isOwn = (file) =>
    file.startsWith(root) && !file.includes('/node_modules/', root.length - 1);

  function* records(script, mapUrl) {
    const sources = sourcesOf(fileOf(script), mapUrl);
    const paths = sources.files.filter(isOwn).map((file) => file.slice(root.length));
    for (const path of paths) yield `used 0 ${path}\0`;
    if (!paths.some((path) => wanted.has(path))) return;
    const text = ask('Debugger.getScriptSource', { scriptId: script.scriptId }).scriptSource;
    for (const [file, line, kind] of linesThatRan(text, script.functions, sources)) {
      const path = file.slice(root.length);
      if (isOwn(file) && wanted.has(path)) yield `${kind} ${line} ${path}\0`;
    }
  }

  // Each call gets what has run since the one before.
  const save = quietly(() => {
    const all = ask('Profiler.takePreciseCoverage').result;
    const packages = new Set(all.map((s) => PACKAGE.exec(s.url)?.[1]).filter(Boolean));
    appendFileSync(`${folder}/node`, [...packages].map((name) => `package 0 ${name}\0`).join(''));
    const scripts = all.filter((s) => isOwn(fileOf(s)));
    if (!scripts.length) return;
    const mapUrls = new Map();
    session.on('Debugger.scriptParsed', ({ params }) => {
      mapUrls.set(params.scriptId, params.sourceMapURL);
    });
    ask('Debugger.enable');
    const found = scripts.map(quietly((s) => [...new Set(records(s, mapUrls.get(s.scriptId)))]));
    ask('Debugger.disable');
    session.removeAllListeners('Debugger.scriptParsed');
    appendFileSync(`${folder}/node`, found.flat().join(''));
  });

  session = new (require('inspector').Session)();
  session.connect();
  ask('Profiler.enable');
  ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  process.on('exit', save);
  if (process.send) saveBeforeAnswers(process, 'send', save);
  saveBeforeAnswers(MessagePort.prototype, 'postMessage', save);
}

// A pool may kill a worker as soon as it has answered its last task.
function saveBeforeAnswers(channel, method, save) {
  const send = channel[method];
  const isTinypool = (message) => 'taskId' in message && 'result' in message;
  const isVitest = (message) => message.type === 'testfileFinished';
  const isJest = (message) => Array.isArray(message) && Object(message[1]).testFilePath;
  channel[method] = function (message) {
    if ([isTinypool, isVitest, isJest].some((isAnswer) => isAnswer(Object(message)))) save();
    return send.apply(this, arguments);
  };
}

function fileOf({ url }) {
  return url.startsWith('file:') ? quietly(fileURLToPath)(url) || '' : url;
}

// A session in the same thread answers at once.
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => {
    answer = result;
  });
  return answer;
}

// A trace is only a hint, so no fault in taking it may reach the tests.
function quietly(action) {
  return (argument) => {
    try {
      return action(argument);
    } catch (error) {
      return undefined;
    }
  };
}

quietly(start)();
