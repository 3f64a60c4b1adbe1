const assert = require('node:assert');
const { diffArrays } = require('./');

const [, change] = diffArrays(['a', 'b'], ['a']);
assert.strictEqual(change.added, undefined);
