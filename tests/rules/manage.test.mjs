// Managing rules: order, switches, history, masks, policy and the project's file.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Ajv from 'ajv/dist/2020.js';
import { proxyIn } from '../support/proxy.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';
import { CASES } from './cases.mjs';

const rule = (url, more = {}) => ({ when: { url }, then: { respond: {} }, ...more });

async function agentFor(t, flags) {
  const box = sandboxFor(t);
  const agent = await box.connect(flags);
  const order = async (...filter) => (await box.json('rules', ...filter)).rules.map(({ id }) => id).join(' ');
  const add = (...args) => agent.call('rule_add', { rule: rule(...args) });
  function writeRules(text) {
    mkdirSync(join(box.project, 'tapline'), { recursive: true });
    writeFileSync(join(box.project, 'tapline/rules.yaml'), text);
  }
  return { box, ...agent, order, add, writeRules };
}

test('groups go in their order, ungrouped rules last, and a new rule on top of its group', async (t) => {
  const { call, order, add, box } = await agentFor(t);
  for (const group of ['Auth', undefined, 'Cart', 'auth', undefined]) await add('/x', { group });
  assert.equal(await order(), 'm4 m1 m3 m5 m2');
  assert.match(await call('group_update', { name: 'cart', rename: 'Basket', color: '#8b5cf6', position: 1 }), /^1 "Basket" #8b5cf6: 1 rule\n2 "Auth": 2 rules/);
  assert.equal(await call('rule_move', { id: 'm2', before: 'm1' }), 'm2 is now 3 of 5, in group "Auth"');
  await call('rule_move', { id: 'm3', group: '', last: true });
  await box.ok('stop');
  assert.equal(await order(), 'm4 m2 m1 m5 m3');
  await call('group_delete', { name: 'Auth' });
  assert.equal(await order('--group', ''), 'm4 m2 m1 m5 m3');
});

test('moving into the same gap again and again keeps the order', async (t) => {
  const { call, order, add } = await agentFor(t);
  for (let n = 0; n < 4; n++) await add('/x');
  for (let n = 0; n < 30; n++) await call('rule_move', n % 2 ? { id: 'm1', before: 'm2' } : { id: 'm2', before: 'm1' });
  assert.equal(await order(), 'm4 m3 m1 m2');
});

test('rules are chosen by group, tag and text, and switched alone or all at once', async (t) => {
  const { call, order, add } = await agentFor(t);
  await add('/login', { name: 'Happy path', group: 'Auth', tags: ['smoke', 'Auth'] });
  await add('/cart', { tags: 'smoke' });
  assert.deepEqual(await Promise.all([order('--tag', 'AUTH'), order('--tag', 'smoke'), order('happy'), order('cart', '--group', 'Auth')]), ['m1', 'm1 m2', 'm1', '']);
  assert.equal(await call('rule_toggle', { id: 'm2' }), 'switched off m2');
  assert.match(await call('rule_explain', { request: '/cart' }), /nearest is m2 .*\n {2}it is switched off/);
  await call('rule_toggle', { all: true });
  assert.match(await call('rules'), /^all rules are switched off.*\ngroup "Auth":\nm1 "Happy path" \/login → 200 #smoke #Auth \(0 hits\)\nungrouped:\nm2 .*\(0 hits, off\)/);
  assert.match(await call('rules', { limit: 1 }), /… 1 more rule: rules {"offset":1}/);
});

test('explain names the rule that answers, or the nearest and each field that fails', async (t) => {
  const { call, add } = await agentFor(t);
  await add('/api/orders', { when: { url: '/api/orders', method: 'POST', headers: { 'x-plan': 'team' }, json: { qty: 2 } } });
  await add('/health');
  const request = { request: 'POST /api/orders', headers: { 'x-plan': 'solo' }, body: '{"qty":3}' };
  assert.match(await call('rule_explain', request), /nearest is m1 .*\n {2}header x-plan is solo, the rule wants team\n {2}json \/qty is 3, the rule wants 2$/);
  assert.match(await call('rule_explain', { ...request, headers: { 'X-Plan': 'team' }, body: '{"qty":2}' }), /^answered by m1 /);
  assert.match(await call('rules'), /m1 .*\(0 hits\)/);
});

test('each change is listed with its author, survives a restart, and can be undone', async (t) => {
  const { call, refusal, order, add, box } = await agentFor(t);
  await add('/a', { group: 'G' });
  await box.ok('mock', '/b');
  await call('rule_update', { id: 'm1', patch: { then: { fail: 'reset' } } });
  await call('rule_delete', { all: true });
  await box.ok('stop');
  assert.equal(await call('rule_history'), '4 agent "tests" deleted m1, m2\n3 agent "tests" changed m1\n2 the user added m2\n1 agent "tests" added m1; added the group "G"');
  assert.match(await refusal('rule_undo', { change: 3 }), /m1 has changed again/);
  await call('rule_undo');
  assert.match(await call('rule_undo'), /^undid 3/);
  assert.match(await call('rule_get', { id: 'm1' }), /^m1 \/a → 200/);
  await call('rule_undo', { change: 1 });
  assert.equal(await order(), 'm2');
  await call('rule_undo', { change: 7 });
  assert.equal(await order(), 'm1 m2');
  assert.match(await add('/c'), /^m3 /);
});

test('a wrong rule is refused by its pointer, and a refused change changes nothing', async (t) => {
  const { refusal, order, add } = await agentFor(t);
  await add('/a');
  for (const [more, message] of [
    [{ then: { respond: { stauts: 1 } } }, /\/then\/respond\/stauts: unknown field/],
    [{ then: { status: 404 } }, /\/then: unknown variant `status`, expected one of `respond`/],
    [{ when: { query: { q: 're:(' } } }, /\/when\/query\/q: /],
    [{ then: { forward: { request_headers: { 'Content-Length': 1 } } } }, /how the body is sent/],
    [{ then: { file: '../outside' } }, /may not be read/],
    [{ then: { respond: { body_file: '.env' } } }, /dotfiles/],
  ]) {
    assert.match(await refusal('rule_add', { rule: rule('/x', more) }), message);
  }
  assert.match(await refusal('rule_delete', { id: ['m1', 'm9'] }), /nothing was deleted: there is no rule m9/);
  assert.equal(await order(), 'm1');
});

test('adding a rule says what would keep it from being served', async (t) => {
  const { add } = await agentFor(t);
  assert.match(await add('/x', { when: { source: 'server' } }), /nothing serves it yet: it waits for server_start$/);
  assert.match(await add('/x', { then: { file: 'none.json' } }), /none\.json does not exist yet/);
  assert.match(await add('/x', { then: { stream: { headers: { 'Set-Cookie': 'a=1' }, events: [] } } }), /in a tab, a stream sets no cookie/);
});

test('a secret shows masked, and its mask sent back keeps it', async (t) => {
  const { call, refusal, add, box } = await agentFor(t);
  const secret = 'sk9Zq81LmN0pXw';
  const added = await add('/me', { when: { url: `/me?token=${secret}`, headers: { authorization: `Bearer ${secret}` } }, then: { respond: { json: { api_key: secret } } } });
  const shown = await box.json('rule', 'get', 'm1');
  assert.ok(![added, JSON.stringify(shown), await call('rules')].join().includes(secret));
  shown.rule.when.url = shown.rule.when.url.replace('/me', '/you');
  await call('rule_update', { id: 'm1', rule: shown.rule });
  assert.match(await call('rule_explain', { request: `/you?token=${secret}`, headers: { authorization: `Bearer ${secret}` } }), /^answered by m1/);
  assert.match(await refusal('rule_update', { id: 'm1', patch: { when: { headers: { a: '[masked:000000]' } } } }), /mask that stands for nothing/);
});

test('--allow-pattern confines what a client writes, changes and forwards to', async (t) => {
  const { call, refusal, add, box, order, writeRules } = await agentFor(t, ['--allow-pattern', 'localhost:3000/api/*']);
  await add('http://localhost:3000/api/users/{id}');
  await box.ok('mock', '/login');
  for (const [tool, args] of [
    ['mock', { url: '/api/users' }],
    ['mock', { url: 're:localhost:3000/api/' }],
    ['run', { steps: [{ mock: { url: 'localhost:3000/*' } }] }],
    ['rule_add', { rule: rule('localhost:3000/api/x', { then: { forward: { to: 'http://elsewhere.test' } } }) }],
    ['rule_update', { id: 'm1', patch: { when: { url: null } } }],
    ['rule_delete', { id: 'm2' }],
    ['rule_toggle', { all: true }],
    ['rule_undo', {}],
  ]) {
    assert.match(await refusal(tool, args), /denied.*is not within localhost:3000\/api\/\*/, tool);
  }
  writeRules(JSON.stringify({ rules: [rule('/everywhere'), rule('localhost:3000/api/kept')] }));
  assert.match(await call('rules'), /rules\/0.*is not within/);
  assert.equal(await order(), 'm2 m1 m3');
});

test('the project file is loaded, watched, and kept as it was while it is broken', async (t) => {
  const { call, refusal, order, add, box, writeRules } = await agentFor(t);
  const entry = (path, body) => `  - when: { url: ${path} }\n    then:\n      respond:\n        body: ${body}\n`;
  writeRules(`\uFEFF# ours\nversion: 1\nrules:\n${entry('/a', 'no')}\n${entry('/b', 'two')}`.replaceAll('\n', '\r\n'));
  const { url } = await box.json('server', 'start');
  const served = async (path) => (await fetch(url + path)).text();
  assert.equal(await served('/a'), 'no');
  await add('/local');
  assert.match(await refusal('rule_delete', { id: 'm1' }), /m1 comes from tapline\/rules\.yaml/);

  writeRules(`rules:\n${entry('/b', 'three')}${entry('/a', 'no')}`);
  await eventually(async () => (await served('/b')) === 'three');
  assert.equal(await order(), 'm3 m4 m1');
  assert.match(await call('rules'), /m1 \/a → 200 no \(1 hit, tapline\/rules\.yaml\)/);

  writeRules('rules:\n  - when: { url: /a\n    then: 1\n');
  assert.match(await call('groups'), /! invalid_argument: .*rules\.yaml: .*line \d/);
  writeRules(JSON.stringify({ rules: [rule('/a', { then: { file: '../../outside' } })] }));
  assert.match(await call('status'), /rules\/0.*may not be read/);
  assert.equal(await served('/b'), 'three');
  rmSync(join(box.project, 'tapline'), { recursive: true });
  assert.equal(await order(), 'm3');
});

test('hits and scenarios outlast the daemon, until they are reset', async (t) => {
  const { call, add, box } = await agentFor(t);
  await add('/x', { scenario: { name: 'door', next: 'Open' } });
  await fetch(`${(await box.json('server', 'start')).url}/x`);
  await box.ok('stop');
  assert.match(await call('rules'), /\(1 hit\)\nscenario "door" is in Open/);
  await call('rule_reset');
  await box.ok('stop');
  assert.match(await call('rules'), /\(0 hits\)\nscenario "door" is in Started/);
});

test('the published schema is current, takes every case of the table, and catches a slip', async (t) => {
  const published = JSON.parse(readFileSync(new URL('../../docs/rules.schema.json', import.meta.url)));
  assert.deepEqual(published, await sandboxFor(t).json('rule', 'schema'), 'run `cargo xtask docs`');
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(published);
  assert.ok(validate({ version: 1, rules: Object.values(CASES).flatMap(([rules]) => rules) }), JSON.stringify(validate.errors));
  assert.ok(!validate({ rules: [rule('/x', { then: { respond: { stauts: 1 } } })] }));
});

test("a collection's items outlast the daemon, until its rule is reset", async (t) => {
  const { call, box } = await agentFor(t);
  await call('rule_add', { rule: { when: { url: 'http://todo.invalid/items' }, then: { collection: { name: 'todo', items: [{ id: 1 }] } } } });
  const ask = async (options) => (await proxyIn(box)).ask('http://todo.invalid/items', options);
  await ask({ method: 'POST', body: '{"title":"Milk"}' });
  await box.ok('stop');
  assert.deepEqual(JSON.parse((await ask()).text), [{ id: 1 }, { id: 2, title: 'Milk' }]);
  await box.ok('rule', 'reset');
  await box.ok('stop');
  assert.deepEqual(JSON.parse((await ask()).text), [{ id: 1 }]);
});
