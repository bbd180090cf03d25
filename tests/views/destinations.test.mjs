// Hosts summed up, their countries, and a backend's secrets. Every host but loopback is mocked.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { AS_NODE, proxyIn } from '../support/proxy.mjs';
import { json, siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

/** A MaxMind database of one node: 0.0.0.0/1 is in `low`, and the rest in `high`. */
function mmdb(low, high) {
  const text = (word) => [0x40 | word.length, ...Buffer.from(word)];
  const map = (fields) => [0xe0 | Object.keys(fields).length, ...Object.entries(fields).flatMap(([key, value]) => [...text(key), ...value])];
  const [first, second] = [low, high].map((code) => map({ country: map({ iso_code: text(code) }) }));
  const short = (number) => [0xa1, number];
  const metadata = map({
    binary_format_major_version: short(2),
    binary_format_minor_version: short(0),
    build_epoch: [0x01, 0x02, 1],
    database_type: text('Test-Country'),
    description: map({}),
    ip_version: short(4),
    languages: [0x00, 0x04],
    node_count: [0xc1, 1],
    record_size: short(24),
  });
  const tree = [0, 0, 17, 0, 0, 17 + first.length];
  return Buffer.from([...tree, ...Buffer.alloc(16), ...first, ...second, 0xab, 0xcd, 0xef, ...Buffer.from('MaxMind.com'), ...metadata]);
}

async function mocking(t, ...hosts) {
  const box = sandboxFor(t);
  for (const host of hosts) await box.ok('mock', `http://${host}/*`, '--body', 'ok');
  return { box, proxy: await proxyIn(box) };
}

test('hosts are summed by requests, bytes, programs, party and country', async (t) => {
  const { box, proxy } = await mocking(t, '203.0.113.9', 'api.shop.test');
  assert.match(await box.ok('destinations'), /^there has been none/);
  const url = (await siteFor(t)).serve(json('abc', 500), { site: 'other' });
  await proxy.ask(url, { ...AS_NODE, method: 'POST', body: '1234' });
  await proxy.curl(url);
  await proxy.ask('http://203.0.113.9/a', AS_NODE);
  await proxy.ask('http://api.shop.test/a', AS_NODE);
  writeFileSync(join(box.project, 'geo.mmdb'), mmdb('DE', 'JP'));
  assert.deepEqual((await box.ok('destinations', '--mmdb', 'geo.mmdb', '--first-party', 'shop.test')).split('\n'), [
    'localhost first party in DE: 2 requests, 2 failed, 4 B sent, 10 B received, by curl node',
    '203.0.113.9 third party in JP: 1 request, 1 mocked, 0 B sent, 2 B received, by node',
    'api.shop.test first party: 1 request, 1 mocked, 0 B sent, 2 B received, by node',
  ]);
  assert.match(await box.ok('destinations', '--limit', '1'), /^localhost first party: .*\n… 2 more hosts: /);
  assert.match(await box.ok('destinations', 'app:curl'), /^localhost first party: 1 request, .* by curl$/);
  const { requests } = await box.json('requests', 'country:jp', '--mmdb', 'geo.mmdb');
  assert.deepEqual(requests.map((row) => row.url), ['http://203.0.113.9/a']);
  writeFileSync(join(box.project, 'geo.mmdb'), mmdb('DE', 'BR'));
  assert.match(await box.ok('destinations', 'country:br', '--mmdb', 'geo.mmdb'), /^203.0.113.9 third party in BR: .*$/);

  const failure = async (...args) => JSON.parse((await box.cli('--json', ...args)).stdout).error.message;
  assert.match(await failure('requests', 'country:japan'), /a code of two letters/);
  assert.match(await failure('requests', 'country:jp'), /needs a database/);
  assert.match(await failure('destinations', '--mmdb', 'none.mmdb'), /none.mmdb cannot be used: there is no such file/);
  writeFileSync(join(box.project, 'bad.mmdb'), 'text');
  assert.match(await failure('destinations', '--mmdb', 'bad.mmdb'), /bad.mmdb cannot be used: /);
});

test("a backend's key is at home with its own API, and a finding anywhere else", async (t) => {
  const { box, proxy } = await mocking(t, '*.pay.test', 'logs.test');
  await proxy.ask('http://api.pay.test/charges', { headers: { authorization: 'Bearer pay-81Kd02mQ' } });
  await proxy.ask('http://files.pay.test/put', { method: 'POST', body: 'pay-81Kd02mQ' });
  await proxy.ask('http://logs.test/in', { method: 'POST', headers: { 'x-api-key': 'logs-77Zx31aB' }, body: 'fine' });
  assert.deepEqual((await box.json('destinations')).findings, []);
  await proxy.ask('http://logs.test/crash', { method: 'POST', body: '{"note":"failed with pay-81Kd02mQ"}' });
  const finding = /^! secret-to-third-party r4 to logs.test has in its body the authorization that r1 sent to api.pay.test$/im;
  assert.match(await box.ok('wait', '--request', '/crash'), finding);
  assert.match(await box.ok('destinations'), finding);
  assert.doesNotMatch(await box.ok('destinations', '--first-party', 'logs.test'), /secret-to/);
});

test('a token that goes back to the site that issued it is no finding', async (t) => {
  const { box, proxy } = await mocking(t, 'id.test', 'orders.test');
  await box.ok('mock', 'http://id.test/issue', '--body', '{"access_token":"at-55Lm20xYz"}');
  await proxy.ask('http://id.test/issue');
  await proxy.ask('http://orders.test/list', { headers: { authorization: 'Bearer at-55Lm20xYz' } });
  await proxy.ask('http://id.test/check?t=at-55Lm20xYz');
  const { hosts, findings } = await box.json('destinations');
  assert.deepEqual([hosts[0].requests, findings], [2, []]);
});
