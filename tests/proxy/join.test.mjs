// A backend's calls under the click that caused them, and breakpoints in a tab and in the proxy.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { after, beforeEach, test } from 'node:test';
import { idIn, proxyIn } from '../support/proxy.mjs';
import { box, call, cause, click, eventually, json, op, origins, refusal, serve, stage } from '../support/traffic.mjs';

const proxy = await proxyIn(box);
const billing = serve(json({ code: 'invoice_open' }, 409), { path: '/v2/invoices', site: 'other' });
const hold = (url, hold = {}, source = undefined) => op('rule_add', { rule: { when: { url, source }, then: { hold } } });
const held = () => eventually(async () => (await box.json('holds')).held[0]?.id);
const trusted = await box.connect(['--allow-breakpoints']);
const show = (url, options = '') => `say(await fetch('${url}', {${options}}).then(async (r) => r.status + ' ' + await r.text(), () => 'Broken'))`;

serve(async (request, response) => {
  const passed = request.url.includes('traced') ? { traceparent: request.headers.traceparent } : {};
  const { status } = await proxy.ask(billing, { method: 'POST', headers: { ...passed, 'user-agent': 'node' }, body: '{"plan":"team"}' });
  json({ billing: status }, status === 200 ? 200 : 500)(request, response);
}, { path: '/api/renew' });
serve(async (request, response) => response.end(`${request.method} ${request.url} ${request.headers['x-edit']} ${await text(request)}`), { path: '/echo' });

beforeEach(() => op('rule_delete', { all: true }));

test("a call with the click's trace shows as caused by its request, and one without only as during it", async () => {
  const traced = await cause(show('/api/renew?traced'));
  assert.match(traced, /^! (r\d+) GET \/api\/renew\?traced 500 .*\n {4}r\d+ node: POST localhost:\d+\/v2\/invoices 409 {"code":"invoice_open"}\n {6}sent {"plan":"team"}/m);
  assert.match(await call('requests', { limit: 1 }), new RegExp(`409 \\(caused by ${traced.match(/^! (r\d+)/m)[1]}\\)`));
  assert.match(await cause(show('/api/renew')), /500 .*\n {4}during it: r\d+ node: POST /);
  assert.match(await call('requests', { limit: 1 }), /409 \(during r\d+\)/);
});

test('a request comes before the call that it causes, though its page is too busy to tell of it', async () => {
  await cause(`const asked = fetch('/api/renew?traced'); for (const end = Date.now() + 400; Date.now() < end;); await asked`);
  assert.match(await call('requests', { limit: 2 }), /(r\d+) GET \/api\/renew\?traced 500 .*\n.*409 \(caused by \1\)/);
});

test('of two requests at once, each gets its own call', async () => {
  const reply = await cause(`await Promise.all([1, 2].map((n) => fetch('/api/renew?traced' + n)))`);
  assert.match(reply, /traced1 500 .*\n {4}r\d+ node: .*\n.*\n! r\d+ GET \S+traced2 500 .*\n {4}r\d+ node: /);
});

test("a trace goes only to the page's own origin, never over the page's own, and only while a proxy runs", async () => {
  const seen = {};
  serve((request, response) => ((seen[request.url.split('?')[1]] = request.headers.traceparent), json(1, 200, { 'access-control-allow-origin': '*' })(request, response)), { path: '/trace' });
  const mine = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
  await cause(`await fetch('/trace?own'); await fetch('${origins.other}/trace?other'); await fetch('/trace?mine', { headers: { traceparent: '${mine}' } })`);
  assert.match(seen.own, /^00-[\da-f]{32}-[\da-f]{16}-01$/);
  assert.deepEqual([seen.other, seen.mine], [undefined, mine]);
  const apart = await box.connect(['--namespace', 'apart']);
  await apart.call('navigate', { url: `${origins.own}/trace?none` });
  assert.deepEqual(Object.entries(seen).at(-1), ['none', undefined]);
});

test('the same rule mocks a call that a server makes while it renders', async () => {
  const code = `http.createServer(async (_, out) => out.setHeader('content-type', 'text/html').end('<link rel=icon href=data:,><h1>' + await (await fetch('https://cms.invalid/title')).text()))
    .listen(0, '127.0.0.1', function () { console.log(this.address().port); })`;
  const renderer = box.start(['exec', '--', process.execPath, '-e', code]);
  after(() => renderer.kill());
  const port = Number((await once(renderer.stdout, 'data'))[0]);
  await call('mock', { url: 'https://cms.invalid/title', body: 'Mocked' });
  assert.match(await call('navigate', { url: `http://127.0.0.1:${port}/` }), /GET \/ 200\n {4}r\d+ node: GET cms\.invalid\/title 200 mocked by m\d+ "Mocked"[^]*heading "Mocked"/);
  renderer.kill();
});

test('a request that a tab sends through the proxy is ruled and recorded once', async () => {
  const { url } = await proxyIn(box, origins.own);
  await op('rule_add', { rule: { when: { url: '/echo' }, then: { forward: { request_headers: { 'x-edit': 1 } } } } });
  await call('navigate', { url: `${url}/echo?once` });
  assert.equal((await box.json('requests', '/echo?once')).requests.length, 1);
  assert.match(await call('rules'), /1 hit/);
});

test("an action whose request is held returns and says so, and an agent needs leave to answer", async () => {
  await hold('/echo');
  const reply = await cause(show('/echo', `method: 'POST', body: 'first'`));
  assert.match(reply, /waits for a held request\n(r\d+) POST \/echo held by m\d+\n {2}sent first\n {2}its request waits for .*hold_answer/);
  const id = idIn(reply.split('\n')[1]);
  assert.match(await refusal('hold_answer', { id }), /--allow-breakpoints/);
  await trusted.call('hold_answer', { id, method: 'PUT', url: `${origins.own}/echo?moved`, headers: { 'x-edit': 'yes' }, body: 'second' });
  await call('wait', { text: '200 PUT /echo?moved yes second' });
  assert.match(await trusted.refusal('hold_answer', { id }), /not held/);
});

test("a click returns when its backend's call is held", async () => {
  await hold('/v2/invoices');
  assert.match(await cause(show('/api/renew?traced')), /waits for a held request\n.*waiting\n {4}r\d+ node: POST \S+ held by m\d+/);
  await box.ok('hold', 'answer', await held(), 'respond', '--body', '{}');
  await call('wait', { text: '200 {"billing":200}' });
});

test('navigate returns when its document is held', async () => {
  await hold('/echo');
  assert.match(await call('navigate', { url: `${origins.own}/echo?page` }), /waits for a held request/);
  await box.ok('hold', 'answer', await held());
  await call('wait', { text: 'GET /echo?page' });
});

const ANSWERS = [
  ['request', [], '200 GET /echo undefined'],
  ['request', ['--headers', '{"x-edit":"yes"}', '--method', 'POST', '--body', 'new'], '200 POST /echo yes new'],
  ['request', ['respond', '--status', '418', '--body', 'mine'], '418 mine'],
  ['request', ['abort'], 'Broken'],
  ['response', [], '200 GET /echo undefined'],
  ['response', ['--status', '503'], '503 GET /echo undefined'],
  ['response', ['--body', 'edited'], '200 edited'],
  ['response', ['abort'], 'Broken'],
];

for (const [at, answer, expected] of ANSWERS) {
  test(`held at the ${at}, then ${answer.join(' ') || 'continued'}: alike in a tab and in the proxy`, async () => {
    await hold('/echo', { at });
    await stage(show('/echo'));
    await click();
    if (at === 'response') assert.match(await box.ok('holds'), /200 held by m\d+ "GET \/echo undefined/);
    await box.ok('hold', 'answer', await held(), ...answer);
    await call('wait', { text: expected });

    const asked = proxy.ask(`${origins.own}/echo`).then(({ status, text }) => `${status} ${text.trim()}`, () => 'Broken');
    await box.ok('hold', 'answer', await held(), ...answer);
    assert.equal(await asked, expected);
  });
}

test('a hold ends by itself', async () => {
  await hold('/echo', { timeout_ms: 200 });
  assert.equal((await proxy.ask(`${origins.own}/echo`)).status, 200);
  assert.match(await box.ok('holds'), /nothing is held/);
  assert.equal((await box.json('rule', 'get', (await hold('/x')).split(' ')[0])).rule.then.hold.timeout_ms, 60_000);
});

test('a request that a development server passes on meets a rule once, and counts once', async () => {
  const backend = serve(json({ total: 7 }), { path: '/api/quote', site: 'other' });
  serve(async (request, response) => {
    if (request.headers.host.startsWith('localhost')) return json({ total: 7 })(request, response);
    const { 'user-agent': agent, traceparent } = request.headers;
    response.end((await proxy.ask(backend, { headers: { 'user-agent': agent, traceparent } })).text);
  }, { path: '/api/quote' });
  await op('rule_add', { rule: { when: { url: '/api/quote' }, then: { forward: {} }, delay_ms: 300 } });
  assert.match(await cause(show('/api/quote')), /GET \/api\/quote 200.*delayed by.*\n\+ text/);
  assert.match(await call('requests', { filter: '/api/quote source:proxy' }), /GET localhost:\d+\/api\/quote 200/);
  assert.match(await call('rules'), /\(1 hit\)/);
  for (const request of ['/api/quote', '/api/quote source:proxy']) {
    await op('expect', { request, count: 1, timeout_ms: 100 });
    await call('wait', { request, timeout_ms: 100 });
    assert.match(await refusal('wait', { request, count: 2, timeout_ms: 100 }), /1 matched/);
  }

  await op('rule_add', { rule: { when: { url: backend }, then: { respond: { body: 'From the rule' } } } });
  assert.match(await cause(show('/api/quote')), /200 From the rule/);
});
