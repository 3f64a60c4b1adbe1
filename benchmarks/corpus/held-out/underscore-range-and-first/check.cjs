const assert = require('node:assert');
const _ = require('./');

assert.deepStrictEqual(_.range(3, 0), []);
assert.deepStrictEqual(_.first([], 2), []);
