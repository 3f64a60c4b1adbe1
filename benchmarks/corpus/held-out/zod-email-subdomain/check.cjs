const assert = require('node:assert');
const { test } = require('node:test');
const { z } = require('./');

const email = z.string().email();

test('a plain address', () => assert.ok(email.safeParse('info@shop.example').success));
test('no at sign', () => assert.ok(!email.safeParse('shop.example').success));
test('a dash in a subdomain', () => email.parse('info@mail.my-shop.example'));
