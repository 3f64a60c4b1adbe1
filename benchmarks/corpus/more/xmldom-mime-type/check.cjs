const assert = require('node:assert');
const { DOMParser } = require('./');

const document = new DOMParser().parseFromString('<note to="you"/>');
assert.strictEqual(document.documentElement.getAttribute('to'), 'you');
