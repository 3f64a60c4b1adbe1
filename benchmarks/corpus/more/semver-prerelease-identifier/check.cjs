const assert = require('node:assert');
const semver = require('./');

assert.strictEqual(semver.inc('1.0.0', 'prepatch', 'canary.661.2207bf'), '1.0.1-canary.661.2207bf.0');
