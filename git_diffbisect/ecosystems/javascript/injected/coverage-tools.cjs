// nyc and c8. A focused run has no use for their reports, and would miss their thresholds. They
// would also disturb a trace, so in both kinds of run they only start the command.
'use strict';

const { hasFocus } = require('./plan.cjs');

const standsAside = hasFocus || Boolean(process.env.DIFFBISECT_TRACE);

function adaptNyc({ exports: { prototype } }) {
  silence(prototype, ['_addRequireHooks', 'addAllFiles', 'checkCoverage', 'report']);
}

function adaptC8({ exports }) {
  silence(exports, ['outputReport', 'checkCoverages']);
}

function silence(owner, methods) {
  for (const name of standsAside ? methods : []) {
    if (owner?.[name]) owner[name] = async () => {};
  }
}

module.exports = { adaptC8, adaptNyc };
