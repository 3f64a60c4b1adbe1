// From the counts that V8 keeps for a script to the lines of the files that it was made from.
'use strict';

const { existsSync, readFileSync } = require('fs');
const { SourceMap } = require('module');
const { basename, dirname, resolve } = require('path');
const { fileURLToPath, pathToFileURL } = require('url');

const [IDLE, IMPORTED, CALLED] = [0, 1, 2];
// What jest and vitest put before a module's first line. Their source maps leave it out.
const WRAPPER =
  /^(?:\(\{"Object\.<anonymous>":function\([^)]*\)\{|['"]use strict['"];async \([^)]*\)=>\{\{)?\uFEFF?/;
// Babel maps its helpers for imports to the last import.
const IMPORT_HELPER = /^_interopRequire/;
// The brace that closes a block which ran says nothing of the `else` beside it.
const TOKEN = /[\w$]+|[^\s};]/g;

// `files` are the script's own and those that its map names. `named` has the latter by that name.
function sourcesOf(script, mapUrl) {
  try {
    const inline = /^data:[^,]*;base64,/.test(mapUrl);
    const place = inline ? script : fileURLToPath(new URL(mapUrl, pathToFileURL(script)));
    const text = inline ? Buffer.from(mapUrl.split(',')[1], 'base64') : readFileSync(place);
    const map = JSON.parse(text.toString().replace(/^\uFEFF/, ''));
    const base = resolve(dirname(place), map.sourceRoot ?? '');
    const named = new Map(map.sources.map((name) => [name, locate(name ?? '', base, script)]));
    return { script, files: [script, ...named.values()], map, named };
  } catch {
    return { script, files: [script] };
  }
}

// Compilers that work in memory disagree on what a name is relative to.
function locate(name, base, script) {
  const file = name.startsWith('file:') ? fileURLToPath(name) : resolve(base, name);
  return basename(file) === basename(script) && !existsSync(file) ? script : file;
}

// Yields [file, line, kind of record].
function* linesThatRan(text, functions, { script, map, named }) {
  const start = WRAPPER.exec(text)[0].length;
  const lines = text.slice(start).split('\n');
  const views = [placesOf(linesOfFile(lines, script), start, (line) => [script, line])];
  if (map) views.push(placesOf(lines, start, originsIn(map, named)));
  for (const places of views.filter((places) => places.length)) {
    const [first, last] = [places[0].offset, places[places.length - 1].offset];
    const states = statesOf(text.length, functions, first, last);
    for (const { offset, file, line } of places) {
      if (states[offset] === IDLE) yield [file, 0, 'line'];
      else yield [file, line + 1, states[offset] === CALLED ? 'line' : 'import'];
    }
  }
}

// The lines that are the file's own, or none if it was compiled. A loader may still add text at the
// end, and overwrite a shebang or types with spaces.
function linesOfFile(lines, file) {
  const text = existsSync(file) ? readFileSync(file, 'utf8').replace(/^\uFEFF/, '').trimEnd() : '';
  const own = text ? text.split('\n') : [];
  const fits = (line, index) => line.length === lines[index]?.length;
  return own.slice(0, -1).every(fits) ? lines.slice(0, own.length) : [];
}

// Generated code that follows a mapped token has no origin of its own, so each entry serves once.
function originsIn(payload, named) {
  const map = new SourceMap(payload);
  let last = {};
  return (line, column) => {
    const entry = map.findEntry(line, column);
    const isNew = last.generatedLine !== line || last.generatedColumn !== entry.generatedColumn;
    last = entry;
    const file = isNew && entry.generatedLine === line && named.get(entry.originalSource);
    return file ? [file, entry.originalLine] : [];
  };
}

// The tokens that have an origin, in order.
function placesOf(lines, start, originOf) {
  const places = [];
  let offset = start;
  lines.forEach((code, number) => {
    for (const { index } of code.startsWith('//# source') ? [] : code.matchAll(TOKEN)) {
      const [file, line] = originOf(number, index);
      if (file) places.push({ offset: offset + index, file, line });
    }
    offset += code.length + 1;
  });
  return places;
}

// A state for each character. V8 gives nested ranges with counts, the outer functions first.
function statesOf(length, functions, first, last) {
  const states = new Uint8Array(length);
  for (const { functionName, ranges } of functions) {
    const [{ startOffset, endOffset }] = ranges;
    const isScript = !functionName && !startOffset && endOffset >= length;
    const isWrapper = startOffset < first && endOffset > last;
    const ran = isScript || isWrapper || IMPORT_HELPER.test(functionName) ? IMPORTED : CALLED;
    for (const range of ranges) {
      states.fill(range.count ? ran : IDLE, range.startOffset, range.endOffset);
    }
  }
  return states;
}

module.exports = { linesThatRan, sourcesOf };
