// Streamable HTTP, and who is let in.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { standingAlone } from '../support/rpc.mjs';
import { siteFor } from '../support/site.mjs';
import { YES, agent, eventually, sandbox } from '../support/tapline.mjs';

async function served(t, ...flags) {
  const box = sandbox();
  const server = box.start(['mcp', '--http', '--json', ...flags]);
  const clients = [];
  t.after(async () => {
    await Promise.all(clients.map((client) => client.close()));
    server.kill();
    await once(server, 'exit');
    await box.close();
  });
  const { url, token } = JSON.parse((await once(createInterface(server.stdout), 'line'))[0]);
  const authorization = `Bearer ${token}`;
  async function connect() {
    const client = new Client({ name: 'tests', version: '1' }, { capabilities: { elicitation: {} } });
    client.setRequestHandler(ElicitRequestSchema, () => YES);
    const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization } } });
    await client.connect(transport);
    clients.push(client);
    return { ...agent(client), transport };
  }
  return { box, url, authorization, connect };
}

test('each session has its own tab, is asked over its own stream, and takes its tab when it ends', async (t) => {
  const [{ box, connect }, { serve }] = [await served(t, '--approve'), await siteFor(t)];
  const agents = [await connect(), await connect()];
  for (const [n, { call }] of agents.entries()) await call('navigate', { url: serve(`<title>Agent ${n}</title>`) });
  assert.deepEqual(await Promise.all(agents.map(({ value }) => value('document.title'))), ['Agent 0', 'Agent 1']);
  await agents[0].transport.terminateSession();
  await eventually(async () => /^t2 "Agent 1"[^\n]*$/.test(await box.ok('tabs')));
});

test("a batch's responses come on one stream", async (t) => {
  const { box, url, authorization } = await served(t);
  const headers = { authorization, 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const post = (body) => fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
  const message = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });
  const hello = await post(message(0, 'initialize', { protocolVersion: '2025-03-26', capabilities: {}, clientInfo: { name: 'tests', version: '1' } }));
  await hello.text();
  headers['mcp-session-id'] = hello.headers.get('mcp-session-id');
  assert.equal((await post([message(undefined, 'notifications/initialized')])).status, 202);
  const events = await (await post([message(1, 'ping'), message('two', 'tools/list')])).text();
  const responses = [...events.matchAll(/^data: (\{.*)/gm)].map(([, data]) => JSON.parse(data));
  assert.deepEqual(responses.map(({ id, result }) => [id, Boolean(result)]).sort(), [[1, true], ['two', true]]);
  const mock = message(3, 'tools/call', { name: 'mock', arguments: { url: '/x', status: 500 } });
  assert.equal((await post([mock, { id: 4 }])).ok, false);
  assert.doesNotMatch(await box.ok('rules'), /m1/);
});

test('a foreign Origin, a foreign Host and a missing or wrong token are refused, on loopback alone', async (t) => {
  const { box, url, authorization } = await served(t);
  assert.equal(new URL(url).hostname, '127.0.0.1');
  async function send(method, given) {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'mock', arguments: { url: '/a' }, _meta: standingAlone() } });
    const protocol = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'mock' };
    const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...protocol, ...given };
    const [response] = await once(request(url, { method, headers }).end(method === 'POST' ? body : undefined), 'response');
    assert.equal(response.headers['access-control-allow-origin'], undefined);
    return [response.statusCode, await text(response)];
  }
  const attempts = [
    [403, { authorization, origin: 'http://other.test' }],
    [403, { authorization, origin: 'http://127.0.0.1:1' }],
    [403, { authorization, origin: 'null' }],
    [403, { authorization, host: `other.test:${new URL(url).port}` }],
    [401, {}],
    [401, { authorization: `${authorization}0` }],
  ];
  for (const method of ['POST', 'GET', 'DELETE', 'OPTIONS']) {
    for (const [status, headers] of attempts) assert.equal((await send(method, headers))[0], status, `${method} ${JSON.stringify(headers)}`);
  }
  assert.match(await box.ok('rules'), /no rules/);
  assert.match((await send('POST', { authorization })).join(' '), /^200 [^]*m1 \/a/);
});
