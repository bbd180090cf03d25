// A mock applies, or the request's row says why not; and what is sent is recorded, or marked as not kept.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeEach, test } from 'node:test';
import { siteFor } from '../support/site.mjs';
import { box, call, json, op, origins, script, serve, show, value } from '../support/traffic.mjs';

const evaluate = (expression) => call('evaluate', { expression });

beforeEach(() => op('rule_delete', { all: true }));

test('a service worker that answers by itself is named, and one that passes the request on is not', async () => {
  for (const name of ['own', 'passed']) serve(json('real'), { path: `/sw/${name}`, site: 'other' });
  script('/sw/worker.js', `onactivate = (event) => event.waitUntil(clients.claim());
    onfetch = (event) => event.respondWith(event.request.url.endsWith('/own') ? Response.json('worker') : fetch(event.request))`);
  await show('', { path: '/sw/', site: 'other' });
  await value(`new Promise((done) => (navigator.serviceWorker.oncontrollerchange = () => done(), navigator.serviceWorker.register('worker.js')))`);
  assert.doesNotMatch(await evaluate(`(await fetch('own')).json()`), /did not apply/);
  await call('mock', { url: '/sw/*', body: '"mock"' });
  assert.match(await evaluate(`(await fetch('own')).json()`), /returned "worker"[^]*\n {2}m\d+ did not apply: a service worker answered by itself/);
  const passed = await evaluate(`(await fetch('passed')).json()`);
  assert.match(passed, /returned "mock"/);
  assert.doesNotMatch(passed, /did not apply/);
  await op('storage_clear', { area: 'workers' });
});

test('a page that was prefetched before its rule is mocked, or says so', async () => {
  let prefetched;
  const asked = new Promise((resolve) => (prefetched = resolve));
  const next = serve((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>Real</h1>', prefetched));
  await show(`<a href="${next}">Next</a><script type=speculationrules>{"prefetch":[{"urls":["${next}"]}]}</script>`);
  await asked;
  await call('mock', { url: next, body: '<h1>Mocked</h1>' });
  assert.match(await call('click', { target: 'link "Next"' }), /heading "Mocked"|did not apply: the page had prefetched it/);
});

test('a shared worker that is older than every rule is named', async () => {
  serve(json('real'), { path: '/api/old' });
  script('/old.js', `onconnect = ({ ports: [port] }) => (port.onmessage = async () => port.postMessage(await (await fetch('/api/old')).json()))`);
  await show(`<script>const { port } = new SharedWorker('/old.js'); const ask = () => new Promise((done) => (port.onmessage = ({ data }) => done(data), port.postMessage(0)))</script>`);
  await value('ask()');
  await call('mock', { url: '/api/old', body: '"mock"' });
  assert.match(await evaluate('ask()'), /returned "mock"|did not apply: the shared worker started before any rule/);
});

test("a middle-clicked tab's first page is mocked, or the reply says that it could not be", async () => {
  const next = serve('<h1>Real</h1>');
  await show(`<a href="${next}">Next</a>`);
  await call('mock', { url: next, body: '<h1>Mocked</h1>' });
  const reply = await call('click', { target: 'link "Next"', button: 'middle' });
  assert.match(reply, /mocked by m\d+|first page before it could be captured or mocked/);
});

test("an upload's file is marked as not kept, no rule reads it unsaid, and beacons are kept", async () => {
  writeFileSync(join(box.project, 'notes.txt'), 'quarterly figures');
  serve(json({}), { path: '/upload' });
  await show(`<form id=paper><input name=note value=hi><input type=file name=file></form>`);
  await op('upload', { paths: ['notes.txt'], target: 'css=[type=file]' });
  await op('rule_add', { rule: { when: { url: '/upload', form: { note: 'hi' } }, then: { respond: { status: 418 } } } });
  const reply = await evaluate(`(await fetch('/upload', { method: 'POST', body: new FormData(paper) })).status`);
  assert.match(reply, /returned 418|was not tried: it reads the body/);
  assert.match(reply, /sent form note="hi" file=file "notes.txt"/);
  const id = reply.match(/r\d+/)[0];
  assert.match(await call('request', { id, view: 'sent' }), /quarterly figures|part is missing: the browser does not hand over the content of notes.txt/);

  for (const body of [`'left'`, `new Blob(['left'])`, `new URLSearchParams('left')`]) {
    const beacon = (await evaluate(`navigator.sendBeacon('/upload', ${body})`), await call('requests', { filter: '/upload', limit: 1 })).match(/^r\d+/m)[0];
    assert.match(await call('request', { id: beacon, view: 'sent' }), /left|not available/, body);
  }
});

test('a body that is too large for the browser to hand over is named', async () => {
  serve((request, response) => text(request).then(() => response.end()), { path: '/large' });
  await show('');
  await op('rule_add', { rule: { when: { url: '/large', body: { contains: 'x' } }, then: { respond: { status: 418 } } } });
  assert.match(await evaluate(`(await fetch('/large', { method: 'POST', body: new Blob(['x'.repeat(3e7)]) })).status`), /returned 418|was not tried: it reads the body/);
});

test("a batch's other operations go to the server, and only those", async () => {
  const heard = [];
  serve(async (request, response) => {
    const batch = JSON.parse(await text(request));
    heard.push(...batch.map(({ operationName }) => operationName));
    json(batch.map(({ operationName }) => ({ real: operationName })))(request, response);
  }, { path: '/graphql' });
  await show('');
  await op('rule_add', { rule: { when: { url: '/graphql', graphql: 'Pay' }, then: { respond: { json: { mock: 'Pay' } } } } });
  const body = JSON.stringify(['Me', 'Pay', 'Cart'].map((operationName) => ({ operationName })));
  const expected = [{ real: 'Me' }, { mock: 'Pay' }, { real: 'Cart' }];
  assert.deepEqual(await value(`(await fetch('/graphql', { method: 'POST', body: '${body}' })).json()`), expected);
  const { url } = await box.json('proxy', 'start', await value('location.origin'));
  assert.deepEqual(await (await fetch(`${url}/graphql`, { method: 'POST', body })).json(), expected);
  assert.deepEqual(heard, ['Me', 'Cart', 'Me', 'Cart']);
});

test('a mocked page still reaches another local port', async (t) => {
  const other = await siteFor(t);
  const api = other.serve(json('reached', 200, { 'access-control-allow-origin': '*' }));
  await call('mock', { url: '/mocked-page', body: '<h1>Mocked</h1>' });
  await call('navigate', { url: `${origins.own}/mocked-page` });
  assert.equal(await value(`(await fetch('${api}')).json()`), 'reached');
});

test('with no Origin and no Referer, only a request to the own origin gets a trace', async (t) => {
  const [other, traces] = [await siteFor(t), []];
  const note = (request, response) => response.end(String(traces.push('traceparent' in request.headers)));
  await box.json('proxy', 'start');
  await show('<meta name=referrer content=no-referrer>');
  for (const url of [serve(note), other.serve(note)]) await value(`void (await fetch('${url}', { mode: 'no-cors' }))`);
  assert.deepEqual(traces, [true, false]);
});
