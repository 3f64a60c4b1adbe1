const assert = require('node:assert');
const v5 = require('./v5');

assert.strictEqual(v5('shop.example', v5.DNS).length, 36);
