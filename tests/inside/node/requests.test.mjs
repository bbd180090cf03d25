import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { certificates } from './proxy.mjs';
import { app, appFrame, assertAt, fifty, runtimes, serve, variables } from './support.mjs';

/** Posts in two parts, the second only once the response has begun. */
async function postInParts(t, kind, port, path, ca) {
  const url = `${kind === 'https' ? 'https' : 'http'}://127.0.0.1:${port}`;
  let request;
  if (kind === 'http2') {
    const session = http2.connect(url).on('error', () => {});
    t.after(() => session.destroy());
    request = session.request({ ':method': 'POST', ':path': path });
  } else {
    request = { http, https }[kind].request(url + path, { method: 'POST', ca });
  }
  request.write('first');
  const [response] = await once(request, 'response');
  request.end('second');
  return text(kind === 'http2' ? request : response);
}

for (const [runtime, node] of runtimes()) {
  for (const kind of ['http', 'https', 'http2']) {
    test(`${runtime}, ${kind}: output keeps its request after a streamed response has begun`, async (t) => {
      const { ca, key, cert } = certificates(t);
      const server = await serve(t, [app('plain.cjs'), kind], { node, env: { KEY: key, CERT: cert } });
      await fifty((n) => postInParts(t, kind, server.port, `/streams?n=${n}`, ca));
      const output = server.records('output');
      for (const { text, url } of output) assert.equal(`/streams?n=${text.match(/\d+/)}`, url);
      assert.equal(output.filter(({ text }) => text.startsWith('end')).length, 50);
      assert.ok(output.length >= 100);
      assert.deepEqual(server.records('response').map(({ status }) => status), Array(50).fill(200));
    });
  }

  for (const args of [['plain.cjs', 'http'], ['express.mjs'], ['fastify.mjs']]) {
    test(`${runtime}, ${args[0]}: fifty concurrent failures cross no line`, async (t) => {
      const server = await serve(t, [app(args[0]), ...args.slice(1)], { node });
      await fifty((n) => server.get(`/throws?n=${n}`));
      const exceptions = server.records('exception');
      assert.equal(exceptions.length, 50);
      for (const exception of exceptions) {
        assertAt(exception, app('routes.cjs'), 'item.price.cents');
        assert.equal(`/throws?n=${variables(appFrame(exception)).order.id}`, exception.url);
      }
      const lines = server.records('output').filter(({ text }) => text.startsWith('working'));
      assert.equal(lines.length, 50);
      for (const { text, url } of lines) assert.equal(`/throws?n=${text.match(/\d+/)}`, url);
    });
  }
}

test('a request is told with its trace, after the secrets, and only if it has a record', async (t) => {
  const server = await serve(t, [app('express.mjs')], { env: { DATABASE: 'postgres://ada:pw@db/app', COLOUR: 'red' } });
  await server.get('/getters');
  const told = () => server.all().map(({ t }) => t).filter((kind) => kind !== 'loaded');
  assert.deepEqual(told(), ['hello', 'listening']);

  const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';
  await server.get('/throws?n=1', { headers: { traceparent, 'user-agent': 'tester' } });
  assert.deepEqual(told().slice(2), ['environment', 'request', 'output', 'exception', 'response']);
  const request = server.the('request');
  assert.deepEqual([request.method, request.host, request.traceparent, request.agent], ['GET', `127.0.0.1:${server.port}`, traceparent, 'tester']);
  const { DATABASE, PAYMENTS_KEY, COLOUR } = server.the('environment').variables;
  assert.deepEqual([DATABASE, PAYMENTS_KEY, COLOUR], ['postgres://ada:pw@db/app', 'set-after-the-start', undefined]);
});

test("pino's lines have their level, and its warnings are told wherever they go", async (t) => {
  const server = await serve(t, [app('fastify.mjs')]);
  await server.get('/throws?n=1');
  assert.equal(server.the('exception').fate, 'logged');
  const [error] = server.records('output').filter(({ level }) => level === 'error');
  assert.equal(error.stderr, false);
  assert.equal(JSON.parse(error.text).err.type, 'TypeError');

  await server.get('/elsewhere');
  const unprinted = server.records('output', '/elsewhere').filter(({ stderr }) => stderr === undefined);
  assert.deepEqual(unprinted.map(({ level, text }) => [level, JSON.parse(text).msg]), [['warn', 'running low']]);
});

test('a flood of output is cut and counted', async (t) => {
  const server = await serve(t, [app('plain.cjs'), 'http']);
  await server.get('/floods');
  assert.equal(server.records('output').length, 1000);
  const { what, count } = server.the('dropped', '/floods');
  assert.deepEqual([what, count], ['output', 4000]);
});
