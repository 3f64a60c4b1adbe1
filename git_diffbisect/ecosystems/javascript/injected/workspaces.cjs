// turbo and nx. With a focus, they start only the packages that hold its tests, and what those need.
'use strict';

const { existsSync, readFileSync } = require('fs');
const { dirname } = require('path');
const { focusedFiles } = require('./plan.cjs');

function adaptTurbo(script) {
  if (/^(?:|bin|daemon|gen|info|ls|prune|query|telemetry|--version)$/.test(process.argv[2] ?? '')) return;
  // These options would override the variable that turns its caches off, which is new in 2.3.
  const choosesCaches = /^--(?:force|no-cache|remote-only|remote-cache-read-only)(?:=|$)/;
  const isOld = /^(?:1|2\.[0-2])\./.test(read(dirname(dirname(script)), 'package.json').version);
  replaceOptions(/^--cache(?:=|$)/, choosesCaches, ...(isOld ? ['--force', '--no-cache'] : []));
  const names = focusedPackages((folder) => read(folder, 'package.json').name);
  // Filters add up, so the user's would widen ours. The focus already lies inside them.
  const filters = names?.map((name) => `--filter=${name}`);
  if (filters) replaceOptions(/^(?:--filter|-F)(?:=|$)/, /^--affected$/, ...filters);
}

function adaptNx() {
  const nameIn = (folder) => {
    const manifest = read(folder, 'package.json');
    return read(folder, 'project.json').name ?? manifest.nx?.name ?? manifest.name;
  };
  const names = focusedPackages(nameIn);
  if (!names || !['run-many', 'affected'].includes(process.argv[2])) return;
  process.argv[2] = 'run-many';
  const own = /^(?:--projects|-p|--base|--head|--files)(?:=|$)/;
  replaceOptions(own, /^--(?:all|uncommitted|untracked)$/, `--projects=${names.join(',')}`);
}

// Null if a test lies in no package below the workspace's root.
function focusedPackages(nameIn) {
  const packageOf = (folder) => {
    if (folder === dirname(folder)) return null;
    const hasRootFile = ['nx.json', 'pnpm-workspace.yaml'].some((f) => existsSync(`${folder}/${f}`));
    const isRoot = hasRootFile || read(folder, 'package.json').workspaces;
    return isRoot ? null : (nameIn(folder) ?? packageOf(dirname(folder)));
  };
  const names = [...new Set(focusedFiles().map((file) => packageOf(dirname(file))))];
  return names.length && names.every(Boolean) ? names : null;
}

function read(folder, name) {
  try {
    return JSON.parse(readFileSync(`${folder}/${name}`, 'utf8').replace(/^\uFEFF/, ''));
  } catch {
    return {};
  }
}

// What follows `--` is for the tasks, and stays.
function replaceOptions(withValue, flags, ...ours) {
  const { argv } = process;
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const isValue = (at) => withValue.test(argv[at - 1]) && !argv[at - 1].includes('=');
  const kept = argv
    .slice(0, end)
    .filter((word, at) => !withValue.test(word) && !flags.test(word) && !isValue(at));
  argv.splice(0, end, ...kept, ...ours);
}

module.exports = { adaptNx, adaptTurbo };
