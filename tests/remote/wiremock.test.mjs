// The wiremock_* operations, against the real WireMock.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, beforeEach, test } from 'node:test';
import { sandbox, sandboxFor } from '../support/tapline.mjs';
import { realWireMock } from '../support/wiremock.mjs';

const PROOF = `Basic ${btoa('ops:let-me-in')}`;
const real = await realWireMock(['--admin-api-basic-auth', 'ops:let-me-in']);
const box = sandbox();
after(() => Promise.all([real.close(), box.close()]));

const admin = (method, path, body) => fetch(`${real.url}/__admin/${path}`, { method, headers: { authorization: PROOF }, body: JSON.stringify(body) });
const stored = async (id) => (await admin('GET', `mappings/${id}`)).json();
const agent = (env = {}) => box.connect([], { env: { WIREMOCK_URL: `${real.url}/`, TAPLINE_WIREMOCK_AUTHORIZATION: PROOF, ...env } });
const [unscoped, a, b] = await Promise.all([agent(), agent({ WIREMOCK_MCP_NAMESPACE: 'agent-a' }), agent({ WIREMOCK_MCP_NAMESPACE: 'agent-b' })]);
const stub = (url, more) => ({ request: { method: 'GET', url }, response: { status: 200 }, ...more });
const create = async (who, mapping) => (await who.call('wiremock_create', { mapping })).split(' ')[1];

beforeEach(() => admin('POST', 'reset'));

test('status gives the version and the rights of the client', async () => {
  assert.equal(await a.call('wiremock_status'), `WireMock 3.13.2 at ${real.url} is healthy, with 0 mappings\nnamespace agent-a; reset and clear are refused`);
});

test('a mapping passes through whole, and gains only the tag of a namespace', async () => {
  const mapping = stub('/a', { priority: 2, scenarioName: 's', requiredScenarioState: 'Started', metadata: { team: 'x', wiremockMcp: { managed: true, namespace: 'agent-b' } } });
  const id = await create(a, mapping);
  assert.deepEqual(await stored(id), { ...mapping, id, uuid: id, metadata: { team: 'x', wiremockMcp: { managed: true, namespace: 'agent-a' } } });
  assert.equal((await stored(await create(unscoped, stub('/b')))).metadata, undefined);
  assert.match(await b.call('wiremock_list'), new RegExp(`GET /b → 200 UNMANAGED$`, 'm'));
  assert.match(await b.call('wiremock_get', { id }), /GET \/a → 200 FOREIGN\n.*"priority":2/);
  assert.match(await a.refusal('wiremock_create', { mapping: { request: { urlPattern: '(' } } }), /answered 422: \/request/);
});

test('ownership guards each change', async () => {
  const [owned, legacy] = [await create(a, stub('/a')), await create(unscoped, stub('/legacy', { metadata: { kept: 1 } }))];
  for (const tool of ['wiremock_delete', 'wiremock_update']) {
    const more = tool.endsWith('update') ? { mapping: stub('/x') } : {};
    assert.match(await b.refusal(tool, { id: owned, allow_unmanaged: true, ...more }), /belongs to the namespace "agent-a"/);
    assert.match(await b.refusal(tool, { id: legacy, ...more }), /belongs to no namespace/);
  }
  await a.call('wiremock_update', { id: owned, mapping: stub('/a2') });
  const claim = { kept: 1, wiremockMcp: { managed: true, namespace: 'agent-b' } };
  assert.match(await b.call('wiremock_update', { id: legacy, mapping: stub('/legacy', { metadata: claim }), allow_unmanaged: true }), /UNMANAGED/);
  assert.match(await b.refusal('wiremock_adopt', { id: owned }), /agent-a/);
  assert.match(await b.call('wiremock_adopt', { id: legacy }), /^adopted .* OWNED/);
  assert.match(await b.call('wiremock_adopt', { id: legacy }), /^unchanged/);
  assert.deepEqual((await stored(legacy)).metadata, claim);
  assert.equal(await b.call('wiremock_delete_owned'), 'deleted 1 mapping; 1 left');
  assert.match(await unscoped.refusal('wiremock_delete_owned'), /no namespace/);
  assert.match(await unscoped.call('wiremock_delete', { id: owned }), /^deleted .* \/a2/);
  assert.match(await a.refusal('wiremock_delete', { id: '../reset' }), /not a UUID/);
});

test('reset and clear are refused to a namespace, unless the user allows them', async () => {
  await create(b, stub('/b'));
  await fetch(`${real.url}/b`);
  for (const tool of ['wiremock_reset', 'wiremock_clear']) assert.match(await a.refusal(tool), /every namespace/);
  const allowed = await agent({ WIREMOCK_MCP_NAMESPACE: 'agent-a', WIREMOCK_MCP_ALLOW_GLOBAL_DESTRUCTIVE: 'true' });
  assert.equal(await allowed.call('wiremock_clear'), 'cleared 1 request');
  assert.equal(await unscoped.call('wiremock_reset'), 'reset the mappings; 0 left');
});

test('the journal is listed, read and counted, with its secrets masked', async () => {
  const id = await create(a, stub('/a'));
  for (const path of ['/a', '/a']) await fetch(real.url + path);
  await fetch(`${real.url}/none`, { method: 'POST', body: '{"password":"tr0ub4dor"}' });
  assert.match(await a.call('wiremock_requests', { limit: 2 }), new RegExp(`^! \\S+ POST /none 404 unmatched\n\\S+ GET /a 200 by ${id}\n… 1 earlier`));
  const [, missed] = (await a.call('wiremock_requests', { unmatched: true })).match(/^! (\S+) [^\n]*$/);
  const entry = await a.call('wiremock_request', { id: missed });
  assert.match(entry, /password.*masked/);
  assert.doesNotMatch(entry, /tr0ub4dor|Base64/);
  assert.equal(await a.call('wiremock_count', { pattern: { method: 'GET', urlPath: '/a' } }), '2 requests');
});

test('a mask that is sent back keeps the secret on the server', async () => {
  const id = await create(a, { request: { headers: { Authorization: { equalTo: 'Bearer q8Zr7Tm41x' } } }, response: { status: 200 } });
  const mapping = JSON.parse((await a.call('wiremock_get', { id })).split('\n')[1]);
  assert.match(mapping.request.headers.Authorization.equalTo, /masked/);
  await a.call('wiremock_update', { id, mapping: { ...mapping, response: { status: 503 } } });
  assert.equal((await fetch(real.url, { headers: { authorization: 'Bearer q8Zr7Tm41x' } })).status, 503);
});

test('pushed rules keep their order and files, and a second push replaces the first', async () => {
  writeFileSync(join(box.project, 'user.json'), '{"name":"Mia"}');
  await a.call('mock', { url: '/api/*', status: 503 });
  await a.call('rule_add', { rule: { when: { url: '/api/users/{id}' }, then: { file: 'user.json' } } });
  await a.call('rule_add', { rule: { when: { url: '/live' }, then: { socket: {} } } });
  assert.match(await a.call('wiremock_push'), /^pushed \d mappings to \S+\nm3: .*WebSocket/);
  assert.match(await a.call('wiremock_push'), /^pushed (\d) mappings to \S+, in place of \1\n/);
  assert.deepEqual(await (await fetch(`${real.url}/api/users/7?x=1`)).json(), { name: 'Mia' });
  assert.equal((await fetch(`${real.url}/api/other`)).status, 503);
  assert.match(await a.call('wiremock_delete_owned'), /; 0 left/);
});

test('each named instance gets its own proof and no other', async () => {
  const named = await agent({ TAPLINE_WIREMOCK_INSTANCE: `bare=${real.url},keyed=${real.url},inline=${real.url.replace('//', '//ops:let-me-in@')}`, TAPLINE_WIREMOCK_INSTANCE_AUTHORIZATION: `keyed=${PROOF}` });
  assert.match(await named.refusal('wiremock_list', { instance: 'bare' }), /answered 401/);
  for (const instance of ['keyed', 'inline']) assert.equal(await named.call('wiremock_list', { instance }), 'the server has no mappings');
  assert.match(await named.refusal('wiremock_list', { instance: 'other' }), /there are bare, keyed, inline/);
});

test('a private certificate is refused until its authority is named', async (t) => {
  const own = sandboxFor(t);
  const { https_url: url } = await own.json('server', 'start', '--https-port', '0');
  assert.match((await own.cli('wiremock', 'list', '--wiremock-url', url)).stdout, /certificate[^]*--wiremock-ca/);
  assert.equal(await own.ok('wiremock', 'list', '--wiremock-url', url, '--wiremock-ca', join(own.home, 'ca/certificate.pem')), 'the server has no mappings');
});
