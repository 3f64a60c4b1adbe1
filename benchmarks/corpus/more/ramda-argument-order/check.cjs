const assert = require('node:assert');
const { test } = require('node:test');
const R = require('./');

const pets = [{ kind: 'cat', home: { city: 'Oslo' } }, { kind: 'dog', home: { city: 'Rome' } }];

test('pluck', () => assert.deepStrictEqual(R.pluck('kind', pets), ['cat', 'dog']));
test('propEq', () => assert.strictEqual(R.findIndex(R.propEq('kind', 'dog'), pets), 1));
test('pathEq', () => assert.strictEqual(R.findIndex(R.pathEq(['home', 'city'], 'Oslo'), pets), 0));
