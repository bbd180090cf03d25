// Outgoing HTTP goes through the proxy, and the client cannot tell.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { test } from 'node:test';
import { freePort } from '../../support/ports.mjs';
import { certificate, listening } from '../../support/proxy.mjs';
import { only, place, project, standInProxy } from './support.mjs';

const CLIENTS = 7;

function echo(request, response) {
  if (request.url === '/reset') request.socket.resetAndDestroy();
  else if (request.url === '/close') request.socket.end();
  else response.writeHead(request.url === '/599' ? 599 : 200).end(`${request.url} ${request.rawHeaders}`);
}

async function setUp(t, files) {
  const app = project(t, files);
  const own = certificate(app.top, 'server');
  const [port, tlsPort] = [await listening(t, createServer(echo)), await listening(t, createTlsServer(own, echo))];
  const fetchAll = async (cases, options) => JSON.parse(await app.ok(['clients.py', JSON.stringify(cases)], options));
  return { app, own, port, tlsPort, fetchAll, proxy: await standInProxy(t, app.top) };
}

test('every client sends the same request and meets the same error as it does alone', async (t) => {
  const { app, own, port, tlsPort, fetchAll, proxy } = await setUp(t);
  const [plain, secure] = [`http://127.0.0.1:${port}`, `https://localhost:${tlsPort}/a`];
  const cases = {
    plain: { url: `${plain}/a` },
    ownCa: { url: secure, ca: own.caFile },
    insecure: { url: secure, insecure: true },
    badCertificate: { url: secure },
    refused: { url: `http://127.0.0.1:${await freePort()}/` },
    reset: { url: `${plain}/reset` },
    closed: { url: `${plain}/close` },
    serversOwn599: { url: `${plain}/599` },
  };
  const [alone, watched] = await Promise.all([fetchAll(cases, { bare: true }), fetchAll(cases, { env: proxy.env })]);
  assert.deepEqual(watched, alone);
  assert.ok([alone.plain, alone.ownCa, alone.insecure].flatMap(Object.values).every((body) => body.startsWith('/a ')));
  const calls = app.records('call');
  assert.ok(calls.length >= CLIENTS * Object.keys(cases).length);
  assert.deepEqual(calls.map(({ connection }) => connection), proxy.lines.map(({ connection }) => connection));
  assert.ok(calls.every(({ nth, frames }) => nth === 1 && only(frames).function.startsWith('with_')));
  assert.deepEqual(app.records('unrouted'), []);
});

test('a host that only the proxy knows is reached, an unknown one fails, and a client certificate goes direct', async (t) => {
  const { app, own, tlsPort, fetchAll, proxy } = await setUp(t);
  const direct = { url: `https://localhost:${tlsPort}/a`, ca: own.caFile, cert: own.bothFile };
  const outcomes = await fetchAll({ mocked: { url: 'http://mocked.test/' }, unknown: { url: 'http://unknown.test/' }, direct }, { env: proxy.env });
  assert.deepEqual(Object.values(outcomes.mocked), Array(CLIENTS).fill('mocked'));
  assert.deepEqual(Object.values(outcomes.unknown), ['URLError gaierror', 'gaierror', 'ConnectionError', 'NameResolutionError', 'ConnectError', 'ConnectError', 'ClientConnectorDNSError']);
  assert.ok(Object.values(outcomes.direct).every((body) => body.startsWith('/a ')));
  assert.equal(proxy.lines.length, 2 * CLIENTS);
  const unrouted = app.records('unrouted')[0];
  assert.deepEqual([unrouted.to, unrouted.why], [`localhost:${tlsPort}`, 'the client has a certificate of its own']);
  only(app.records('unrouted'));
});

test('the calls on a kept connection are numbered, each with its line', async (t) => {
  const { app, port, proxy } = await setUp(t, {
    'main.py': `
      import asyncio, sys, aiohttp, httpx, requests
      for client in (requests.Session(), httpx.Client()):
          client.get(sys.argv[1] + "/one")
          client.get(sys.argv[1] + "/two")
      async def main():
          async with aiohttp.ClientSession() as client:
              await (await client.get(sys.argv[1] + "/one")).read()
              await (await client.get(sys.argv[1] + "/two")).read()
      asyncio.run(main())`,
  });
  await app.ok(['main.py', `http://127.0.0.1:${port}`], { env: proxy.env });
  const calls = app.records('call').map(({ nth, frames }) => `${nth} ${place(only(frames)).match(/one|two/)}`);
  assert.deepEqual(calls, ['1 one', '2 two', '1 one', '2 two', '1 one', '2 two']);
  assert.equal(proxy.lines.length, 3);
});

test('HTTP on a bare socket is said to be unrouted, once', async (t) => {
  const { app, port, proxy } = await setUp(t, {
    'main.py': `
      import socket, sys
      for _ in range(2):
          with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as sock:
              sock.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
              assert sock.recv(12) == b"HTTP/1.1 200"`,
  });
  await app.ok(['main.py', `${port}`], { env: proxy.env });
  const unrouted = only(app.records('unrouted'));
  assert.deepEqual([unrouted.to, only(unrouted.frames).line, proxy.lines], [`127.0.0.1:${port}`, 4, []]);
});

test('the OTLP receiver is never routed, nothing is once exec has gone, and routing needs no spool', async (t) => {
  const { app, port, proxy } = await setUp(t, { 'main.py': 'import sys, urllib.request\nurllib.request.urlopen(sys.argv[1])' });
  const url = `http://127.0.0.1:${port}`;
  const run = (env) => app.ok(['main.py', url], { env: { ...proxy.env, ...env } });
  await run({ TAPLINE_OTLP: url });
  await run({ TAPLINE_EXEC_PID: `${spawnSync('true').pid}` });
  assert.equal(proxy.lines.length, 0);
  await run({ TAPLINE_SPOOL: '', TAPLINE_EXEC_PID: '' });
  assert.deepEqual([only(proxy.lines).to, app.records('call'), app.records('unrouted')], [`127.0.0.1:${port}`, [], []]);
});
