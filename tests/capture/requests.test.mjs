// Requests on the timeline: their hops, headers and bodies, wherever they come from.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, cause, chromium, click, idOf, json, redirect, refusal, script, serve, show, stage, typed } from '../support/traffic.mjs';

serve(json({ ok: true }), { path: '/api/ok' });

test("capture starts before a page's first script", async () => {
  const reply = await show(`<script>console.log('first'); fetch('/api/ok').then((r) => r.json())</script>`);
  assert.match(reply, /GET \/api\/ok 200 {"ok":true}/);
  assert.match(reply, /log "first"/);
});

test("a link to a server that is down stays a failure, though the browser's error page loads", async () => {
  await show('<a href=http://127.0.0.1:2/down>Go</a>');
  assert.match(await call('click', { target: 'link "Go"' }), /! r\d+ GET .*down.*ERR_CONNECTION_REFUSED/);
  assert.match(await call('requests', { filter: 'is:failed /down' }), /ERR_CONNECTION_REFUSED/);
});

test('a login keeps each hop, its wire headers and its bodies after the page has gone', async () => {
  serve(redirect('/home', { 'set-cookie': 'theme=dark' }), { path: '/login' });
  serve('<h1>Home</h1>', { path: '/home' });
  await show('<form method=post action=/login><input type=hidden name=user value=ada><button>Go</button></form>');
  const reply = await click();
  await show('Elsewhere', { site: 'other' });
  const login = idOf(reply, 'POST /login 302 → /home');
  assert.match(await call('request', { id: login }), /user=ada/);
  assert.match(await call('request', { id: login, view: 'headers' }), /set-cookie: theme=/i);
  const home = idOf(await call('requests', { filter: '/home' }), '/home');
  assert.match(await call('request', { id: home, view: 'headers' }), / cookie: theme=/i);
  assert.match(await call('request', { id: home }), new RegExp(`<h1>Home</h1>[^]*redirected from ${login}`));
});

test('a body survives the navigation that follows it at once', async () => {
  const reply = await cause(`await (await fetch('/api/ok')).json(); location = '${serve('Next', { site: 'other' })}'`);
  assert.match(reply, /navigated to localhost:[^]*\/api\/ok 200 {"ok":true}/);
});

for (const [how, read] of [['never reads', ''], ['reads as a blob', 'await kept.blob()']]) {
  test(`a no-store body that the page ${how} is kept`, async () => {
    serve(json({ error: 'no stock' }, 409, { 'cache-control': 'no-store' }), { path: '/api/unread' });
    const reply = await cause(`window.kept = await fetch('/api/unread'); ${read}`);
    assert.match(reply, /^! r\d+ GET \/api\/unread 409 {"error":"no stock"}$/m);
  });
}

for (const [kind, send] of [
  ['a Blob', `fetch('/api/ok', { method: 'POST', body: new Blob(['payload']) })`],
  ['FormData with a file', `const body = new FormData(); body.append('f', new Blob(['payload']), 'a.txt'); fetch('/api/ok', { method: 'POST', body })`],
  ['a beacon', `navigator.sendBeacon('/api/ok', new Blob(['payload']))`],
  ['a cloned Request', `fetch(new Request('/api/ok', { method: 'POST', body: 'payload' }).clone())`],
]) {
  test(`the body of ${kind} is kept`, async () => {
    const id = idOf(await cause(send), 'POST /api/ok');
    assert.match(await call('request', { id, view: 'sent' }), /payload/);
  });
}

test('an out-of-process frame is captured from its first script', async () => {
  const frame = serve(`<script>console.warn('framed'); fetch('/api/ok?frame').then((r) => r.json())</script>`, { site: 'other' });
  const reply = await show(`<iframe src="${frame}"></iframe>`);
  assert.match(reply, /settled in/);
  assert.match(reply, /localhost:\d+\/api\/ok\?frame 200 {"ok":true}/);
  assert.match(reply, /warn "framed"/);
});

for (const [kind, start] of [
  ['dedicated', 'window.worker = new Worker'],
  // The extension relays none, and its own tests hold it to saying so.
  ...(chromium ? [] : [['shared', 'window.worker = new SharedWorker']]),
  ['service', 'navigator.serviceWorker.register'],
]) {
  test(`a ${kind} worker is captured and mocked from its first line`, async () => {
    await call('mock', { url: `/api/${kind}`, body: '{"from":"mock"}' });
    script(`/${kind}/worker.js`, `fetch('/api/${kind}').then((r) => r.text()).then((text) => console.error(text))`);
    assert.match(await cause(`${start}('/${kind}/worker.js')`), /, settled in/);
    assert.match(await call('wait', { error: 'mock' }), new RegExp(`${kind} worker: error`));
    assert.match(await call('wait', { request: `/api/${kind}` }), new RegExp(`${kind} worker: GET /api/${kind} 200 mocked by m\\d+ {"from":"mock"}`));
    assert.doesNotMatch(await call('requests', { filter: `/${kind}/worker.js` }), /waiting|open/);
  });
}

test('a response from a service worker says so', async () => {
  script('/app/worker.js', `onactivate = () => clients.claim(); onfetch = (e) => e.respondWith(e.request.url.endsWith('made') ? Response.json({ made: 1 }) : fetch(e.request))`);
  const register = `<script>navigator.serviceWorker.register('worker.js'); navigator.serviceWorker.oncontrollerchange = () => say('Controlled')</script>`;
  await stage(`await (await fetch('/api/made')).json(); await (await fetch('/api/ok', { method: 'POST' })).json()`, register, { path: '/app/' });
  await call('wait', { text: 'Controlled' });
  const reply = await click();
  assert.match(reply, /GET \/api\/made 200 from service worker {"made":1}/);
  assert.doesNotMatch(reply, /^!/m);
});

test('a large body is paged through and selected from', async () => {
  const items = Array.from({ length: 2000 }, (_, id) => ({ id, name: `Item ${id}` }));
  serve(json({ items }), { path: '/api/items' });
  const id = idOf(await cause(`await (await fetch('/api/items')).json()`), '/api/items');
  const first = await call('request', { id, view: 'body' });
  const offset = Number(first.match(/"offset":(\d+)/)[1]);
  assert.ok((await call('request', { id, offset, limit: 40 })).includes(JSON.stringify({ items }).slice(offset, offset + 40)));
  assert.match(await call('request', { id, select: 'items[1999].name' }), /"Item 1999"/);
  assert.match(await refusal('request', { id, select: 'itmes' }), /items/);
  assert.match(await call('request', { id }), /started by script/);
});

test('a body past the limit says that it was cut, and the connection lives', async () => {
  serve(typed('text/plain', 'x '.repeat(10 << 20)), { path: '/api/huge' });
  await cause(`say((await (await fetch('/api/huge')).text()).length)`);
  await call('wait', { text: String(20 << 20) });
  const id = idOf(await call('wait', { request: '/api/huge' }), '/api/huge');
  assert.match(await call('request', { id, limit: 10 }), /body: 21.0 MB .*only the beginning was kept/);
});

// The extension relays several events for each, which takes a busy machine longer than a call may last.
if (!chromium) {
  test('2,000 fetches are all kept', async () => {
    await cause(`for (let n = 0; n < 2000; n += 50) await Promise.all(Array.from({ length: 50 }, (_, i) => fetch('/api/ok?many=' + (n + i)).then((r) => r.json())))`);
    await call('wait', { request: '/api/ok "many="', count: 2000, timeout_ms: 45_000 });
    assert.match(await call('requests', { filter: '/api/ok "many=" status:200', limit: 1 }), /… 1999 earlier/);
  });
}
