// Linters and type checkers. In `jest && eslint .` they can take far longer than a focused run of
// the tests. Once those have all reported, nothing that a checker says can change the verdict.
'use strict';

const { hasFinishedFocus } = require('./plan.cjs');

function skipIfPointless(name, home) {
  if (hasFinishedFocus() && onlyChecks(name, home, process.argv.slice(2))) process.exit(0);
}

// Later steps may need what a formatter or the compiler writes.
function onlyChecks(name, home, args) {
  if (name === 'typescript') return emitsNothing(home, args);
  if (name === 'prettier') return args.some((arg) => /^(?:-c|--check)$/.test(arg));
  return !args.includes('--fix');
}

function emitsNothing(home, args) {
  if (args.some((arg) => /^(?:-b|--build)$/.test(arg))) return false;
  try {
    const ts = require(home);
    const { options, fileNames } = ts.parseCommandLine(args);
    if ('noEmit' in options || fileNames.length) return options.noEmit;
    const { project = '.' } = options;
    const config = project.endsWith('.json') ? project : `${project}/tsconfig.json`;
    return ts.getParsedCommandLineOfConfigFile(config, {}, ts.sys).options.noEmit;
  } catch {
    return false; // the compiler itself will say what is wrong
  }
}

module.exports = { skipIfPointless };
