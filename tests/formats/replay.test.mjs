// Recorded traffic as rules: from real Playwright, from a proxy's raw bodies, and from the timeline.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';
import { WebSocketServer } from 'ws';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { BROWSER } from '../support/playwright.mjs';
import { json, siteFor } from '../support/site.mjs';

const TOKEN = 'tk9Xq7Lm2Zt41vBn';
const PLAIN = '{"packed":true}';
/** One raw block in a Zstandard frame, since Node 20 has no encoder. */
const zstd = (text) => Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, text.length, (text.length << 3) | 1, 0, 0, ...Buffer.from(text)]);
const PACKERS = [['gzip', gzipSync], ['deflate', deflateSync], ['br', brotliCompressSync], ['zstd', zstd]];
const SHOWN = `done 0 1 Me Cart ${'true '.repeat(4)}one=1; two=2 0,255 hello pong`;

/** The script of a page that shows what each kind of request brought. */
async function script() {
  const get = async (url, init) => (await fetch(url, init)).json();
  const post = (url, body) => get(url, { method: 'POST', body: JSON.stringify(body) });
  const { token } = await post('/login', { user: 'ann', password: `pw-${Math.random()}` });
  const count = () => get(`/count?_=${Date.now()}`, { headers: { authorization: `Bearer ${token}` } });
  const seen = [await count(), (await post('/count', { at: Date.now() }), await count())];
  for (const name of ['Me', 'Cart']) seen.push(await post('/graphql', { query: `query ${name} { id }` }));
  for (const name of ['gzip', 'deflate', 'br', 'zstd']) seen.push((await get(`/${name}`)).packed);
  seen.push(document.cookie, new Uint8Array(await (await fetch('/bytes')).arrayBuffer()));
  const socket = new WebSocket('/live');
  const heard = () => new Promise((resolve) => (socket.onmessage = ({ data }) => resolve(data)));
  seen.push(await heard(), (socket.send('ping'), await heard()));
  document.body.textContent = `done ${seen.join(' ')}`;
}

async function app(t) {
  const site = await siteFor(t);
  const at = (path, handler) => site.serve(handler, { path });
  let count = 0;
  at('/home', '<body><script src="/app.js"></script>');
  at('/app.js', (_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(`(${script})()`));
  at('/login', (...args) => ((count = 0), json({ token: TOKEN }, 200, { 'set-cookie': ['one=1', 'two=2'] })(...args)));
  at('/count', (request, response) => json(request.method === 'POST' ? ++count : count)(request, response));
  at('/graphql', (request, response) => request.on('data', (body) => json(String(body).match(/query (\w+)/)[1])(request, response)));
  at('/bytes', (_, response) => response.writeHead(200, { 'content-type': 'application/octet-stream' }).end(Buffer.from([0, 255])));
  for (const [name, pack] of PACKERS) {
    at(`/${name}`, (_, response) => response.writeHead(200, { 'content-type': 'application/json', 'content-encoding': name }).end(pack(PLAIN)));
  }
  new WebSocketServer({ server: site.server }).on('connection', (peer) => peer.on('message', () => peer.send('pong')).send('hello'));
  return { ...site, url: at('/', (_, response) => response.writeHead(302, { location: '/home' }).end()) };
}

async function shown(agent, url) {
  await agent.call('navigate', { url });
  await agent.call('wait', { text: 'done' });
  return agent.value('document.body.textContent');
}

test("Playwright's HAR replays its page with the backend stopped: embedded, attached or zipped", async (t) => {
  const [box, site] = [projectFor(t), await app(t)];
  const browser = await chromium.launch({ executablePath: BROWSER, args: ['--disable-background-networking'] });
  t.after(() => browser.close());
  const recordings = { 'embedded.har': {}, 'attached/a.har': { content: 'attach', mode: 'minimal' }, 'zipped.zip': {} };
  for (const [name, options] of Object.entries(recordings)) {
    const context = await browser.newContext({ recordHar: { path: join(box.project, name), ...options } });
    const page = await context.newPage();
    await page.goto(site.url);
    await page.getByText(SHOWN).waitFor();
    await context.close();
  }
  site.close();
  const agent = await box.connect();
  for (const path of Object.keys(recordings)) {
    assert.doesNotMatch(await agent.call('rule_import', { path, mode: 'replace' }), /^!(?!.*(favicon|login: answers with "redacted" in place of token$))/m);
    assert.equal(await shown(agent, site.url), SHOWN, path);
    await agent.value('cookieStore.delete("one").then(() => cookieStore.delete("two"))');
  }
  await box.ok('rule', 'export', 'all.yaml', '--unmasked');
  assert.doesNotMatch(box.read('all.yaml'), new RegExp(`${TOKEN}|pw-0`));
});

test('the timeline replays the same page, and so does the masked HAR of it on another origin', async (t) => {
  const [box, site] = [projectFor(t), await app(t)];
  const agent = await box.connect();
  assert.equal(await shown(agent, site.url), SHOWN);
  site.close();
  await agent.call('har_export', { path: 'tapline/seen.har' });
  assert.match(await agent.call('rule_import', { filter: '-/favicon.ico' }), /^imported 14 rules from the timeline: 14 added\n/);
  assert.equal(await shown(agent, site.url), SHOWN);
  await agent.call('rule_import', { path: 'tapline/seen.har', mode: 'replace', origin: site.origins.other });
  assert.equal(await shown(agent, site.origins.other), SHOWN.replace('one=1; two=2', 'one=redacted; two=redacted'));
});

test('bodies that a proxy wrote as they were on the wire are served decoded', async (t) => {
  const box = projectFor(t);
  const packers = [...PACKERS, ['deflate', deflateRawSync]];
  const headers = (name) => [['Content-Encoding', name], ['Content-Length', '9'], ['Set-Cookie', 'a=1'], ['Set-Cookie', 'b=2']];
  const raw = ([name, pack], n) => entry(`https://a.test/${n}`, { text: pack(PLAIN).toString('base64'), encoding: 'base64' }, headers(name));
  await box.ok('rule', 'import', box.write('raw.har', harOf(...packers.map(raw))), '--origin', 'drop');
  const send = await box.server();
  for (const n of packers.keys()) {
    const { text, headers } = await send('GET', `/${n}`);
    assert.deepEqual([text, headers['content-encoding'], headers['content-length'], headers['set-cookie']], [PLAIN, undefined, '15', ['a=1', 'b=2']]);
  }
});

test('twenty calls at once each get their own recorded response', async (t) => {
  const box = projectFor(t);
  const numbers = [...Array(20).keys()];
  await box.ok('rule', 'import', box.write('n.har', harOf(...numbers.map((n) => entry('https://a.test/n', { text: `${n}` })))), '--origin', 'drop');
  const send = await box.server();
  assert.deepEqual((await Promise.all(numbers.map(() => send('GET', '/n')))).map((reply) => reply.json()).sort((a, b) => a - b), numbers);
});

test('a stream keeps its timing, and an unfinished or cut capture is refused alone and listed among many', async (t) => {
  const box = projectFor(t);
  const send = await box.server();
  const agent = await box.connect();
  const events = [{ data: 'one' }, { data: 'two', event: 'tick', after_ms: 300 }];
  for (const [url, then] of Object.entries({
    '/sse': { stream: { events } },
    '/big': { file: box.write('big.txt', 'x'.repeat(9 << 20)) },
    '/open': { stream: { format: 'chunks', events: [{ data: 'a' }], end: 'open' } },
  })) {
    await agent.call('rule_add', { rule: { when: { url }, then } });
  }
  const recorded = await send('GET', '/sse');
  await send('GET', '/big');
  const open = await fetch(`${send.url}/open`);
  assert.match(await agent.refusal('rule_import', { request: 'r2' }), /r2 GET \/big cannot become a rule: its body is truncated/);
  assert.match(await agent.refusal('rule_import', { request: 'r3' }), /r3 GET \/open cannot become a rule: it has not finished/);
  assert.match(await agent.call('rule_import', { filter: 'GET', mode: 'replace' }), /1 added, 3 deleted, 2 left out\n! left out r2 .*\n! left out r3 /);
  await open.body.cancel();
  const start = performance.now();
  assert.equal((await send('GET', '/sse')).text, recorded.text);
  assert.ok(performance.now() - start > 150);
});
