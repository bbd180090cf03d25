// The mock server in the daemon: the namespace's rules and timeline, and an agent's limits.

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';
import { send } from '../support/wiremock.mjs';

const urlIn = (reply) => reply.match(/http:\/\/[\d.:]+/)[0];

test('it serves rules before mappings, writes to the timeline, and keeps both from /__admin', async (t) => {
  const box = sandboxFor(t);
  const { url } = await box.json('server', 'start');
  assert.equal((await box.json('server', 'start')).url, url);
  await box.ok('mock', '/rule', '--body', 'from the rule');
  await send(url, 'POST', '/__admin/mappings', { response: { body: 'from the mapping' } });
  assert.deepEqual([(await send(url, 'GET', '/rule')).text, (await send(url, 'GET', '/other')).text], ['from the rule', 'from the mapping']);

  const listed = await box.ok('requests', 'source:server');
  assert.match(listed, /\/rule 200.*m1[^]*\/other 200/);
  assert.doesNotMatch(listed, /__admin/);
  assert.match(await box.ok('status'), new RegExp(`mock server: ${url}, 1 mapping`));
  assert.doesNotMatch((await send(url, 'GET', '/__admin/requests')).text, /from the rule/);
  await send(url, 'POST', '/__admin/reset');
  assert.equal((await send(url, 'GET', '/rule')).text, 'from the rule');
  assert.equal(await box.ok('requests', '/other'), await box.ok('requests', 'source:server /other'));

  assert.equal(await box.ok('server', 'stop'), `stopped ${url}`);
  assert.equal((await send(url, 'GET', '/rule')).failure, 'ECONNREFUSED');
  assert.equal(await box.ok('server', 'stop'), 'no mock server was running');
});

test('a busy port is named, and /__admin/shutdown ends only its own server', async (t) => {
  const [box, site] = [sandboxFor(t), await siteFor(t)];
  assert.match((await box.cli('server', 'start', String(site.server.address().port))).stdout, /another program is listening/);
  const [one, other] = [await box.json('server', 'start'), await box.json('server', 'start', '--enable-stub-cors')];
  await send(one.url, 'POST', '/__admin/shutdown');
  await eventually(async () => (await box.json('status')).servers.length === 1);
  assert.equal((await send(other.url, 'GET', '/__admin/health')).status, 200);
  await box.ok('stop');
  assert.equal((await send(other.url, 'GET', '/__admin/health')).failure, 'ECONNREFUSED');
});

test("an agent's server stays on loopback and within the agent's files", async (t) => {
  const box = sandboxFor(t);
  for (const [name, content] of Object.entries({ 'mappings/a.json': '{"request":{"url":"/a"}}', '__files/.env': 'secret' })) {
    mkdirSync(join(box.project, 'wm', name, '..'), { recursive: true });
    writeFileSync(join(box.project, 'wm', name), content);
  }
  const agent = await box.connect();
  const start = (args) => ['call', { tool: 'server_start', args }];
  assert.match(await agent.refusal(...start({ bind_address: '0.0.0.0' })), /loopback only/);
  assert.match(await agent.refusal(...start({ root_dir: box.home })), /may not be read/);
  assert.match(await agent.refusal(...start({ root_dir: 'wm', record_mappings: true })), /may not be written/);

  const url = urlIn(await agent.call(...start({ root_dir: 'wm' })));
  const status = async (...request) => (await send(url, ...request)).status;
  assert.deepEqual([await status('GET', '/a'), await status('GET', '/.env'), await status('GET', '/__admin/files/.env')], [200, 404, 404]);
  assert.deepEqual([await status('PUT', '/__admin/files/a', 'x'), await status('POST', '/__admin/mappings', { persistent: true }), await status('POST', '/__admin/mappings/save')], [403, 403, 403]);
  assert.deepEqual([await status('DELETE', '/__admin/mappings'), await status('GET', '/a'), existsSync(join(box.project, 'wm/mappings/a.json'))], [200, 404, true]);

  const bare = urlIn(await agent.call(...start({})));
  assert.equal((await send(bare, 'PUT', '/__admin/files/a.txt', 'kept')).status, 200);
  assert.equal((await send(bare, 'GET', '/a.txt')).text, 'kept');
});

test('--allow-pattern confines where its mappings may send requests', async (t) => {
  const [box, site] = [sandboxFor(t), await siteFor(t)];
  ['/open/a', '/closed'].forEach((path) => site.serve('real', { path }));
  const agent = await box.connect(['--allow-pattern', '/open/*']);
  const url = urlIn(await agent.call('call', { tool: 'server_start', args: {} }));
  await send(url, 'POST', '/__admin/mappings', { response: { proxyBaseUrl: site.origins.own } });
  assert.equal((await send(url, 'GET', '/open/a')).status, 200);
  assert.match((await send(url, 'GET', '/closed')).text, /not within --allow-pattern/);
});

test('each operation of a GraphQL batch gets an answer, also one that nothing matches', async (t) => {
  const box = sandboxFor(t);
  const { url } = await box.json('server', 'start');
  await box.ok('rule', 'add', JSON.stringify({ when: { graphql: 'Me' }, then: { respond: { json: { data: { me: 'Ada' } } } } }));
  const batch = ['Cart', 'Me'].map((name) => ({ operationName: name, query: `query ${name} { id }` }));
  const { status, text } = await send(url, 'POST', '/graphql', batch);
  assert.deepEqual([status, JSON.parse(text)], [200, [{ errors: [{ message: 'no rule or mapping matches this operation' }] }, { data: { me: 'Ada' } }]]);
});
