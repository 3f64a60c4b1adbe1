const assert = require('node:assert');
const Mustache = require('./');

const page = Mustache.render('<pre>\n  {{> code}}\n</pre>', {}, { code: 'one\ntwo\n' });
assert.strictEqual(page, '<pre>\none\ntwo\n</pre>');
