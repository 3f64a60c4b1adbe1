const assert = require('node:assert');
const dotenv = require('./');

assert.deepStrictEqual(dotenv.parse('PAGE=guide.html#install'), { PAGE: 'guide.html#install' });
