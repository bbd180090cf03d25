// Rules in a tab: what the page gets, what the server no longer sees, and how replies tell it.

import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { site } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';
import { call, cause, click, idOf, json, op, origins, redirect, refusal, serve, show, stage, typed, value } from '../support/traffic.mjs';

const mock = async (rule) => (await call('mock', rule)).match(/m\d+/)[0];
const fetched = (url, options = '') => `say(await fetch('${url}', {${options}}).then((r) => r.text(), () => 'Refused'))`;

serve(json('real'), { path: '/api/plan' });
const down = await site();
down.close();
const BACKEND = `${down.origins.other}/api/plan`;
const PUT = `method: 'PUT', credentials: 'include', headers: { 'content-type': 'application/json', 'x-trace': 1 }, body: '{}'`;

beforeEach(() => op('rule_delete', { all: true }));

test('a mocked request shows its body, and is marked wherever it shows', async () => {
  const rule = await mock({ url: '/api/plan', body: '{"plan":"team"}' });
  const reply = await cause(`say((await (await fetch('/api/plan?v=2')).json()).plan)`);
  assert.match(reply, new RegExp(`GET /api/plan\\?v=2 200 mocked by ${rule} {"plan":"team"}\n\\+ text "team"`));
  const id = idOf(reply, '/api/plan');
  for (const listing of [call('requests'), call('request', { id }), op('timeline'), call('wait', { request: '/api/plan' })]) {
    assert.match(await listing, new RegExp(`^${id} .*mocked by ${rule}`, 'm'));
  }
  assert.match(await refusal('wait', { request: '/api/other', timeout_ms: 50 }), /mocked by/);
  assert.match(await call('rules'), /1 hit/);
  await op('rule_delete', { id: [rule] });
  assert.match(await click(), /200 "real"/);
});

test('a mocked body is kept if the page never reads it, or reads it as a blob', async () => {
  await mock({ url: '/api/plan', status: 503, body: '{"error":"down"}' });
  assert.match(await cause(`await fetch('/api/plan')`), /503 mocked by m\d+ {"error":"down"}/);
  assert.doesNotMatch(await call('requests', { limit: 1 }), /open/);
  assert.match(await cause(`await (await fetch('/api/plan')).blob()`), /503 mocked by m\d+ {"error":"down"}/);
});

test('a credentialed cross-origin PUT works with the backend down', async () => {
  await mock({ url: BACKEND, method: 'PUT', body: 'Saved' });
  const reply = await cause(fetched(BACKEND, PUT));
  assert.match(reply, /\+ text "Saved"/);
  assert.doesNotMatch(reply, /^!|OPTIONS/m);
  assert.match(await call('rules'), /1 hit/);
});

test('explicit headers win, and cors can be switched off', async () => {
  await mock({ url: BACKEND, body: 'Saved', headers: { 'Access-Control-Allow-Origin': 'https://elsewhere.test' } });
  assert.match(await cause(fetched(BACKEND)), /^! cors .*elsewhere\.test[^]*"Refused"/m);
  await mock({ url: BACKEND, body: 'Saved', cors: false });
  assert.match(await cause(fetched(BACKEND)), /mocked by[^]*^! cors [^]*"Refused"/m);
});

test('the target of a redirect is mocked, and a mock can redirect', async () => {
  serve(redirect('/api/plan'), { path: '/api/old' });
  await mock({ url: '/api/plan', body: 'Mocked' });
  await mock({ url: '/api/older', status: 302, headers: { location: '/api/old' } });
  assert.match(await cause(fetched('/api/older')), /older 302 → \/api\/old mocked by m\d+\n.*old 302 → \/api\/plan\n.*plan 200 mocked by m\d+ "Mocked"/);
});

test('times counts down, also among parallel requests', async () => {
  await mock({ url: '/api/plan', body: '"mock"', times: 2 });
  await show('Page');
  const answers = await value(`Promise.all([1, 2, 3, 4].map((n) => fetch('/api/plan?' + n).then((r) => r.json())))`);
  assert.deepEqual(answers.sort(), ['mock', 'mock', 'real', 'real']);
  assert.match(await cause(fetched('/api/plan')), /m\d+ .*(used up|times)/);
});

test('a delay holds the request, and alone lets the server answer', async () => {
  await mock({ url: '/api/plan', delay_ms: 300 });
  const reply = await cause(fetched('/api/plan'));
  assert.match(reply, /200 delayed by m\d+ .*"real"/);
  await mock({ url: '/api/plan', body: 'Late', delay_ms: 60_000 });
  await click({ settle_ms: 0 });
  await eventually(async () => /plan waiting/.test(await call('requests', { limit: 1 })));
});

for (const [fail, error] of Object.entries({ reset: 'CONNECTION_RESET', timeout: 'TIMED_OUT', refused: 'CONNECTION_REFUSED', empty: 'CONNECTION_CLOSED', blocked: 'BLOCKED_BY_CLIENT' })) {
  test(`fail: ${fail}`, async () => {
    await mock({ url: '/api/plan', fail, delay_ms: 1 });
    assert.match(await cause(fetched('/api/plan')), new RegExp(`^! r\\d+ GET /api/plan failed: net::ERR_${error}.* mocked by m\\d+\n\\+ text "Refused"`, 'm'));
  });
}

test('a rule that nearly matched says which field failed', async () => {
  const rule = await mock({ url: '/api/plan', method: 'POST', body: '1' });
  assert.match(await cause(fetched('/api/plan')), new RegExp(`\n  .*${rule}.*POST`));
  assert.match(await refusal('mock', { url: '/api/plan', stauts: 500 }), /stauts/);
});

test('a document, a frame and its requests can be mocked', async () => {
  await mock({ url: '/made-up', body: `<!doctype html><h1>Made up</h1><iframe src="${origins.other}/frame"></iframe>` });
  await mock({ url: '/frame', body: `<!doctype html><script>fetch('/api/plan').then((r) => r.text()).then((text) => document.body.append(text))</script><body>` });
  await mock({ url: '/api/plan', body: 'Framed' });
  assert.match(await call('navigate', { url: `${down.origins.own}/made-up` }), /made-up 200 mocked by[^]*heading "Made up"[^]*Framed/);
});

test('a rule changes nothing about the traffic that it does not answer', async () => {
  let seen = [];
  const noting = (path, handler) => serve((request, response) => (seen.push([request.method, request.url, request.headers]), handler(request, response)), { path });
  noting('/api/enter', (request, response) => redirect('/api/inside', { 'set-cookie': `visit=${request.url.split('?')[1]}` })(request, response));
  noting('/api/inside', json(1));
  noting('/api/cached', typed('text/plain', 'a', { 'cache-control': 'max-age=600' }));
  await stage('');
  async function visit(number) {
    seen = [];
    await value(`for (const url of ['/api/enter?${number}', '/api/cached']) await (await fetch(url)).text()`);
    return seen;
  }
  await visit(1);
  const before = await visit(2);
  await visit(1);
  await mock({ url: '/api/*', method: 'DELETE', status: 204 });
  assert.deepEqual(await visit(2), before);
  assert.equal(before.length, 2);
  assert.doesNotMatch(await call('requests', { limit: 3 }), /nearly/);
});

test('rules outlast the daemon', async (t) => {
  const { ok } = sandboxFor(t);
  await ok('mock', '/kept', '--body', '<!doctype html><h1>Kept</h1>');
  await ok('stop');
  assert.match(await ok('navigate', `${origins.own}/kept`), /mocked by m1[^]*heading "Kept"/);
});
