const assert = require('node:assert');
const ignore = require('./');

assert.deepStrictEqual(ignore().add('*.log').filter(['./app.js', './app.log']), ['./app.js']);
