import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { WebSocketServer } from 'ws';
import { freePort } from '../../support/ports.mjs';
import { certificates, listening, standInProxy } from './proxy.mjs';
import { app, appFrame, assertAt, fifty, runtimes, serve, start } from './support.mjs';

const CLIENTS = app('clients.mjs');

/** Answers with the request as it came. */
async function mirror(request, response) {
  if (request.url === '/hang-up') return request.socket.end();
  if (request.url === '/reset') return request.socket.resetAndDestroy();
  response.statusCode = request.url === '/599' ? 599 : 200;
  return response.end(JSON.stringify([request.method, request.url, request.rawHeaders, await text(request)]));
}

const { ca, key, cert } = certificates({ after });
const secure = https.createServer({ key, cert }, mirror);
new WebSocketServer({ server: secure }).on('connection', (socket) => socket.send('hello', () => socket.close()));
const ports = {
  plain: await listening({ after }, http.createServer(mirror)),
  secure: await listening({ after }, secure),
  h2c: await listening({ after }, http2.createServer(mirror)),
  h2: await listening({ after }, http2.createSecureServer({ key, cert }, mirror)),
  echo: await listening({ after }, net.createServer((socket) => socket.pipe(socket))),
  closed: await freePort(),
};
const SERVERS = JSON.stringify({ ...ports, ca, key, cert });

async function call(t, group, { env, ...options }) {
  const program = start(t, [CLIENTS, group], { ...options, env: { SERVERS, ...env } });
  const { code, stdout, stderr } = await program.ended;
  assert.deepEqual([code, stderr], [0, '']);
  return { ...program, results: JSON.parse(stdout) };
}

/** Runs a group of calls with the preload and alone, and checks that they end the same. */
async function compare(t, group, node, env) {
  const proxy = await standInProxy(t);
  const [watched, alone] = await Promise.all([call(t, group, { node, env: { ...proxy.env, ...env } }), call(t, group, { node, alone: true })]);
  assert.deepEqual(watched.results, alone.results);
  return { ...watched, connections: proxy.connections };
}

for (const [runtime, node] of runtimes()) {
  test(`${runtime}: every client goes through the proxy with its request unchanged, and has its line`, async (t) => {
    const { results, connections, records } = await compare(t, 'routed', node);
    assert.ok(Object.values(results).every((result) => typeof result === 'string'), JSON.stringify(results));
    const { plain, secure, h2c, h2 } = ports;
    const targets = [plain, plain, secure, secure, plain, secure, h2c, h2, secure].map((port) => `127.0.0.1:${port}`);
    assert.deepEqual(connections.map(({ line }) => line.to), targets);
    assert.deepEqual([connections[2].line.ca, connections[2].line.insecure, connections[3].line.insecure], [ca, undefined, true]);

    const calls = records('call');
    assert.deepEqual(calls.map(({ connection, nth }) => [connection, nth]), connections.map(({ line }) => [line.connection, 1]));
    const lines = ['/http', '/hostHeader', '/ownCa', '/insecure', '/fetch', '/undici', '/http2', '/http2', '/ws'];
    calls.forEach((record, index) => assertAt(record, CLIENTS, `'${lines[index]}'`));
    assert.deepEqual(records('unrouted'), []);
  });

  test(`${runtime}: each client meets the error that it would meet alone`, async (t) => {
    const { results, connections } = await compare(t, 'failing', node);
    assert.deepEqual([results.refused.code, results.refusedFetch.cause.code, results.own599], ['ECONNREFUSED', 'ECONNREFUSED', 599]);
    assert.equal(connections.length, Object.keys(results).length);
  });

  test(`${runtime}: a client that heeds HTTP_PROXY has its line and its errors`, async (t) => {
    const { connections, records } = await compare(t, 'proxied', node);
    const [first] = records('call');
    assert.deepEqual([connections[0].line.to, connections[0].line.connection], [undefined, first.connection]);
    assertAt(first, CLIENTS, "'/axios'");
    assert.deepEqual([records('call').filter(appFrame).length, records('unrouted')], [5, []]);
  });

  test(`${runtime}: fifty concurrent calls over shared connections keep their request and their place on the connection`, async (t) => {
    const proxy = await standInProxy(t);
    const server = await serve(t, [app('gateway.mjs')], { node, env: { ...proxy.env, API: `http://127.0.0.1:${ports.plain}` } });
    await fifty((n) => server.get(`/first/${n}`));
    await fifty((n) => server.get(`/second/${n}`));
    const calls = server.records('call');
    assert.equal(calls.length, 200);
    for (const record of calls) {
      const { sent } = proxy.connections.find(({ line }) => line.connection === record.connection);
      assert.equal(sent.match(/(?<=GET )\S+/g)[record.nth - 1], record.url);
      assert.match(appFrame(record).code, /fetch\(url|http\.get\(url/);
    }
    assert.equal(server.records('output').filter(({ text, url }) => text === `answered ${url}\n`).length, 100);
  });
}

test('a name that the proxy cannot find is an error of the lookup', async (t) => {
  const { results } = await call(t, 'unknown', { env: (await standInProxy(t)).env });
  const { message, code, syscall } = results.fetch.cause;
  assert.deepEqual([message, code, syscall], ['getaddrinfo ENOTFOUND nowhere.test', 'ENOTFOUND', 'getaddrinfo']);
});

test('what cannot be routed goes direct, and HTTP among it is told once for each server', async (t) => {
  const { connections, records } = await compare(t, 'direct');
  assert.deepEqual(connections, []);
  assert.deepEqual(records('unrouted').map(({ to, why }) => [to, why]), [
    [`127.0.0.1:${ports.secure}`, 'the client has a client certificate'],
    [`127.0.0.1:${ports.plain}`, 'the client opened its connection itself'],
  ]);
});

test('nothing is routed once exec has gone', async (t) => {
  const { pid } = spawnSync(process.execPath, ['--version']);
  const { connections, records } = await compare(t, 'routed', undefined, { TAPLINE_EXEC_PID: pid });
  assert.deepEqual([connections, records('unrouted')], [[], []]);
});

test('the OTLP receiver is neither routed nor reported', async (t) => {
  const { connections, records } = await compare(t, 'routed', undefined, { TAPLINE_OTLP: `http://127.0.0.1:${ports.plain}` });
  assert.deepEqual([connections.length, records('call').length, records('unrouted')], [6, 6, []]);
});

test('with no spool, connections are routed and nothing else is done', async (t) => {
  const { connections, all } = await compare(t, 'routed', undefined, { TAPLINE_SPOOL: '' });
  assert.deepEqual([connections.length, all()], [9, []]);
});
