// WireMock's mappings to rules, and rules to a root folder that the real WireMock serves.

import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { realWireMock, send } from '../support/wiremock.mjs';

test('a root folder, or one file of it, comes in with its priorities and body files', async (t) => {
  const box = projectFor(t);
  box.write('root/__files/a.txt', 'from a file');
  box.write('root/mappings/sub/a.json', '// The best.\n{"priority": 1, "request": {"url": "/a"}, "response": {"bodyFileName": "a.txt"}}');
  box.write('root/mappings/z.json', { mappings: [{ request: { urlPattern: '/.*' }, response: { status: 418 } }] });
  const ask = await box.server();
  for (const [path, other] of [['root', 418], ['root/mappings', 418], ['root/mappings/sub/a.json', 404]]) {
    assert.match(await box.ok('rule', 'import', path, '--mode', 'replace'), /^imported \d rules? from wiremock/);
    assert.deepEqual([(await ask('GET', '/a')).text, (await ask('GET', '/b')).status], ['from a file', other]);
  }
  box.write('root/mappings/z.json', { request: {}, response: { status: 'soon' } });
  assert.match((await box.cli('rule', 'import', 'root')).stdout, /z\.json: \/response\/status/);
});

test('a mapping keeps its numbers as written, however it was saved', async (t) => {
  const box = projectFor(t);
  const text = '{"request": {"url": "/a"},\r\n"response": {"jsonBody": {"name": "Zoë", "price": 1.50}}}';
  box.write('comma.json', text.replace('1.50', '1.50,'));
  box.write('root/mappings/wide.json', '');
  writeFileSync(join(box.project, 'root/mappings/wide.json'), `\ufeff${text}`, 'utf16le');
  const ask = await box.server();
  for (const given of [['comma.json'], ['root/mappings/wide.json'], ['root'], ['--text', text]]) {
    await box.ok('rule', 'import', ...given, '--mode', 'replace');
    assert.equal((await ask('GET', '/a')).text, '{"name":"Zoë","price":1.50}', given[0]);
  }
});

test('real WireMock serves an exported root folder as tapline serves the rules', async (t) => {
  const box = projectFor(t);
  box.write('data/pet.json', '{"name":"Rex"}');
  const rules = [
    { when: { url: '/pets/1' }, then: { file: 'data/pet.json' } },
    { when: { url: '/pets/{id}' }, then: { sequence: [{ respond: { status: 503 } }, { respond: { json: { any: true } } }] } },
    { when: { url: '/live' }, then: { socket: {} } },
  ];
  await box.ok('rule', 'import', box.write('rules.json', rules));
  assert.match(await box.ok('rule', 'export', 'out', '--format', 'wiremock'), /! m3: WireMock cannot script a WebSocket/);
  const real = await realWireMock(['--root-dir', join(box.project, 'out')]);
  t.after(real.close);
  const ours = await box.server();
  for (const path of ['/pets/1', '/pets/2', '/pets/2']) {
    const [a, b] = [await ours('GET', path), await send(real.url, 'GET', path)];
    assert.deepEqual([b.status, b.text], [a.status, a.text]);
  }
  await box.ok('rule', 'export', 'one.json', '--format', 'wiremock');
  assert.equal(JSON.parse(box.read('one.json')).mappings[0].response.body, '{"name":"Rex"}');

  box.write('taken/__files/1-pet.json', 'mine');
  assert.match((await box.cli('rule', 'export', 'taken', '--format', 'wiremock')).stdout, /exists/);
  assert.deepEqual([box.read('taken/__files/1-pet.json'), existsSync(join(box.project, 'taken/mappings/tapline.json'))], ['mine', false]);
});
