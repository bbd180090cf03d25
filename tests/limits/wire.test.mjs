// Limits on what arrives over a socket: at the limit it is served, and past it the answer says why not.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { MiB, grown, many, times } from '../support/limits.mjs';
import { proxyIn } from '../support/proxy.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';
import { send, taplineServe } from '../support/wiremock.mjs';

/** What first comes back for a POST with these header lines, whose body is never sent. */
async function announcing(url, ...lines) {
  const { host, hostname, port, pathname } = new URL(url);
  const socket = connect(port, hostname).on('error', () => {});
  socket.write([`POST ${pathname} HTTP/1.1`, `Host: ${host}`, ...lines, '', ''].join('\r\n'));
  return String(await once(socket, 'data').finally(() => socket.destroy()));
}

const told = ({ status, text }) => `${status} ${text.slice(0, 200)}`;
const jsonOf = (bytes) => `{"pad":"${times(bytes - 10)}"}`;

test("the mock server's limits on a head, a body and a mapping", async (t) => {
  const box = projectFor(t);
  const root = dirname(dirname(box.write('wm/mappings/all.json', { request: {}, response: {} })));
  const server = await taplineServe(['--root-dir', root]);
  t.after(server.close);
  const headers = (count) => many(count - 1, (n) => `X-${n}: 1`);
  assert.match(await announcing(server.url, ...headers(256)), /^HTTP\/1.1 200/);
  assert.match(await announcing(server.url, ...headers(257)), /^HTTP\/1.1 431/);
  assert.match(await announcing(server.url, `X: ${times(255 << 10)}`), /^HTTP\/1.1 200/);
  assert.match(await announcing(server.url, `X: ${times(256 << 10)}`), /^HTTP\/1.1 431/);
  assert.equal((await send(server.url, 'POST', '/', Buffer.alloc(64 * MiB))).status, 200);
  assert.match(await announcing(server.url, `Content-Length: ${64 * MiB + 1}`), /^HTTP\/1.1 413[^]*64 MiB/);

  const add = (mapping) => send(server.url, 'POST', '/__admin/mappings', mapping);
  assert.match((await add({ request: {}, response: { body: times(20e6 + 1) } })).text, /20.0 MB/);

  const start = async () => (await box.cli('serve', '--port', '0', '--root-dir', root)).stdout;
  const deep = `{"metadata":${times(127, '[')}${times(127, ']')}}`;
  for (const content of [deep, `{"mappings":[${deep}]}`]) {
    box.write('wm/mappings/all.json', content);
    assert.match(await start(), /all.json.*127 levels/);
  }
  grown(join(root, 'mappings/all.json'), 256 * MiB + 1);
  assert.match(await start(), /all.json.*256 MiB/);
});

test('the mock server shortens a delay, and ends the loop of a mapping that proxies to itself', async (t) => {
  const { url, close } = await taplineServe();
  t.after(close);
  await send(url, 'POST', '/__admin/mappings', { request: { url: '/late' }, response: { fixedDelayMilliseconds: 600_001 } });
  send(url, 'GET', '/late');
  const { timing } = await eventually(async () => (await send(url, 'GET', '/__admin/requests')).json().requests[0]);
  assert.equal(timing.addedDelay, 600_000);

  await send(url, 'POST', '/__admin/mappings', { request: { url: '/loop' }, response: { proxyBaseUrl: url } });
  assert.match(told(await send(url, 'GET', '/loop')), /^500 .*too many requests are being passed on/);
  assert.equal((await send(url, 'POST', '/__admin/requests/count', { url: '/loop' })).json().count, 4097);
});

test('the proxy passes a body too large for a rule to read', async (t) => {
  const [box, { serve }] = [projectFor(t), await siteFor(t)];
  const url = serve(async (request, response) => response.end(`server got ${(await buffer(request)).length}`));
  await box.ok('rule', 'add', JSON.stringify({ when: { url, body: { contains: 'x' } }, then: { respond: { body: 'rule' } } }));
  const proxy = await proxyIn(box);
  const post = async (bytes) => (await proxy.ask(url, { method: 'POST', body: times(bytes) })).text;
  assert.deepEqual([await post(32 * MiB), await post(32 * MiB + 1)], ['rule', `server got ${32 * MiB + 1}`]);
});

test('merge patches 32 MiB and refuses more, in a tab, the proxy and the mock server alike', async (t) => {
  const [box, { serve, origins }] = [projectFor(t), await siteFor(t)];
  for (const [name, bytes] of [['most', 32 * MiB], ['more', 32 * MiB + 1]]) {
    const body = jsonOf(bytes);
    serve((_, response) => response.writeHead(200, { 'content-type': 'application/json' }).end(body), { path: `/${name}.json` });
    box.write(`wm/__files/${name}.json`, body);
    box.write(`wm/mappings/${name}.json`, { request: { url: `/mapped/${name}.json` }, response: { bodyFileName: `${name}.json` } });
  }
  const { call, value } = await box.connect();
  await call('navigate', { url: serve('') });
  await box.ok('rule', 'add', JSON.stringify({ when: { url: '*.json' }, then: { forward: { merge: { pad: 0 } } } }));
  const [proxy, server] = [await proxyIn(box), await box.json('server', 'start', '--root-dir', 'wm')];
  const sources = {
    proxy: async (path) => told(await proxy.ask(origins.own + path)),
    mapping: async (path) => told(await send(server.url, 'GET', `/mapped${path}`)),
    server: async (path) => told(await send(server.url, 'GET', path)),
    tab: (path) => value(`fetch('${path}').then(async (it) => it.status + ' ' + (await it.text()).slice(0, 200))`),
  };
  for (const [source, get] of Object.entries(sources)) {
    assert.equal(await get('/most.json'), '200 {"pad":0}', source);
    assert.match(await get('/more.json'), /^502 .*larger than 32 MiB/, source);
  }
});

test('a message to MCP over HTTP, or a call from the dashboard, is refused past its size', async (t) => {
  const box = projectFor(t);
  const mcp = box.start(['mcp', '--http', '--json']);
  t.after(() => mcp.kill());
  const { url, token } = JSON.parse((await once(createInterface(mcp.stdout), 'line'))[0]);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  assert.match(told(await send(url, 'POST', '/mcp', jsonOf(64 * MiB + 1), headers)), /^413 .*64 MiB/);

  const board = new URL((await box.json('dashboard')).url);
  const authorization = `Bearer ${board.hash.slice('#token='.length)}`;
  assert.match(told(await send(board.origin, 'POST', `${board.pathname}api/call/rules`, jsonOf(128 * MiB + 1), { authorization })), /^400 .*too_large.*128 MiB/);
});
