// Importing and exporting rules: modes, masks, policy, and tapline's and MockPro's formats.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { CASES } from '../rules/cases.mjs';

const rule = (url, body = 'a', more = {}) => ({ when: { url }, then: { respond: { body } }, ...more });
const text = (...rules) => JSON.stringify({ rules });
const withoutIds = (rules) => rules.map((rule) => ({ ...rule, id: undefined }));

test("merging twice adds nothing, and every mode keeps the file's order", async (t) => {
  const box = projectFor(t);
  const { call } = await box.connect();
  const order = async () => (await box.rules()).map(({ id, when }) => id + when.url).join(' ');
  assert.match(await call('rule_import', { text: text(rule('/a'), rule('/b')) }), /^imported 2 rules from tapline: 2 added\nm1 .*\nm2 /);
  await call('mock', { url: '/own' });
  assert.match(await call('rule_import', { text: text(rule('/a'), rule('/b', 'new')) }), /: 1 updated, 1 unchanged\n/);
  assert.equal(await order(), 'm3/own m1/a m2/b');
  await call('rule_import', { text: text(rule('/a'), rule('/*')) });
  assert.equal(await order(), 'm1/a m4/* m3/own m2/b');
  await call('rule_import', { text: text(rule('/a')), mode: 'append', group: 'G', tags: ['new'] });
  assert.match(await call('rule_import', { text: text(rule('/g')), mode: 'replace', group: 'g' }), /1 added, 1 deleted/);
  assert.match(await call('read', { tool: 'rule_import', args: { text: text(rule('/z')), mode: 'replace', preview: true } }), /^would import 1 rule .*5 deleted/);
  await call('rule_import', { text: text(rule('/z')), mode: 'replace' });
  assert.equal(await order(), 'm7/z');
  await call('rule_undo');
  assert.equal(await order(), 'm6/g m1/a m4/* m3/own m2/b');
});

test('a file that is broken, or asks for more than the client may, changes nothing', async (t) => {
  const box = projectFor(t);
  const { call, refusal } = await box.connect(['--allow-pattern', '/api/*']);
  await call('mock', { url: '/api/own' });
  const good = rule('/api/a');
  for (const [content, why] of [
    [text(good, rule('/api/b', 'b', { times: 0 })), /bad\.yaml: \/rules\/1\/times: must be at least 1/],
    [`{"rules": [{"when": {"url": "/api/b", "json": ${'['.repeat(109)}${']'.repeat(109)}}, "then": {"respond": {}}}]}`, /rules\/0: a rule may nest 110 levels/],
    ['rules:\n  - when: {url: /a\n    then: [', /not valid YAML: .*line \d/],
    [text(good, rule('/admin')), /rule 2 \(\/admin\): .* is not within \/api\/\*/],
    [text(good, { ...good, then: { file: '../outside.txt' } }), /may not be read/],
    ['', /it is empty/],
    ['rules: []', /nothing to make a rule of/],
    ['name: other', /it is none of/],
  ]) {
    assert.match(await refusal('rule_import', { path: box.write('bad.yaml', content), mode: 'replace' }), why);
  }
  assert.match(await refusal('rule_import', { path: box.write('../outside.yaml', text(good)) }), /may not be read/);
  assert.match(await refusal('rule_import', {}), /give one of/);
  assert.equal((await box.rules()).length, 1);
});

test('every kind of rule survives an export and an import, as YAML and as JSON', async (t) => {
  const box = projectFor(t);
  const all = JSON.stringify(Object.values(CASES).flatMap(([rules]) => rules)).replaceAll('UPSTREAM', 'http://localhost:9').replaceAll('FILES', 'data');
  await box.ok('rule', 'import', box.write('all.json', all), '--group', 'Cases');
  await box.ok('group', 'add', 'Unused');
  const before = withoutIds(await box.rules());
  for (const path of ['out/rules.yaml', 'out/rules.json']) {
    await box.ok('rule', 'export', path);
    assert.match(box.read(path), /"?file"?: "?\.\.\/data\/data\.json/);
    assert.doesNotMatch(box.read(path), /Unused|\bm\d+\b/);
    assert.match(await box.ok('rule', 'import', path), new RegExp(`: ${before.length} unchanged\n`));
  }
  assert.deepEqual(withoutIds(await box.rules()), before);
  assert.match((await box.cli('rule', 'export', 'out/rules.yaml')).stdout, /exists/);
  assert.match(await box.ok('rule', 'export', '--id', 'm1'), /^version: 1\ngroups:\n *- name: Cases\nrules:\n/);
});

test('an export masks secrets, and an import restores those that it knows', async (t) => {
  const box = projectFor(t);
  const secret = { when: { url: '/me', headers: { authorization: 'Bearer SECRET1abcdef' } }, then: { respond: { json: { token: 'SECRET2abcdef' } } } };
  await box.ok('rule', 'import', '--text', text(secret, rule('/open', '{"password":"SECRET3abcdef"}')));
  for (const format of ['yaml', 'wiremock', 'mockpro']) {
    assert.match(await box.ok('rule', 'export', `${format}.json`, '--format', format), /secrets in them are masked/);
    assert.doesNotMatch(box.read(`${format}.json`), /SECRET/);
  }
  assert.match(await box.ok('rule', 'import', 'yaml.json'), /: 2 unchanged\n/);
  assert.match(await box.ok('--namespace', 'other', 'rule', 'import', 'yaml.json'), /! left out rule 1 \(\/me\): it matches on a masked value.*\n! rule 2 .*holds a mask/);
});

test("MockPro's rules come in with their groups, go out again, and what is not understood is named", async (t) => {
  const box = projectFor(t);
  const theirs = { name: 'Cart', type: 'rest', method: 'POST', urlPattern: '*/api/cart', tags: ['shop'], response: { status: 201, body: '{"n":1}' } };
  const groups = [{ id: 'g1', name: 'Shop', color: '#336699' }];
  const rules = [{ ...theirs, groupId: 'g1', wobble: 2 }, { type: 'grpc', urlPattern: '*' }];
  const reply = await box.ok('rule', 'import', box.write('theirs.json', { format: 'mockpro-rules', version: 2, groups, rules }));
  assert.match(reply, /^imported 1 rule from mockpro.*\n! left out \/rules\/1: the type "grpc" .*\n! \/rules\/0\/wobble: the field "wobble" is not understood/);
  assert.match(await box.ok('rule', 'import', box.write('bare.json', [theirs])), /1 unchanged/);
  const reached = await (await box.server())('POST', '/v1/api/cart');
  assert.deepEqual([reached.status, reached.json()], [201, { n: 1 }]);

  await box.ok('mock', '/down', '--fail', 'reset');
  assert.match(await box.ok('rule', 'export', 'ours.json', '--format', 'mockpro'), /! m2: left out, since MockPro's format has only fixed text responses/);
  const wanted = { format: 'mockpro-rules', version: 2, groups: [{ ...groups[0], id: 'Shop' }], rules: [{ ...theirs, groupId: 'Shop', enabled: true }] };
  assert.deepEqual(JSON.parse(box.read('ours.json')), wanted);
});
