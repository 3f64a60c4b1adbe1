const assert = require('node:assert');
const hljs = require('./');

const { value } = hljs.highlight('[1, 2]', { language: 'json' });
assert.strictEqual(value, '[<span class="hljs-number">1</span>, <span class="hljs-number">2</span>]');
