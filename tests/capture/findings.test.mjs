// Each finding through a real page, beside a healthy twin that must raise none.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, cause, json, origins, serve, show, socket, typed } from '../support/traffic.mjs';

const api = (name, handler) => serve(handler, { path: `/api/${name}` });
const get = (name, options = '') => `await (await fetch('/api/${name}', {${options}})).json()`;
const post = (body) => `fetch('/api/ok', { method: 'POST', body: '${body}' }).then((r) => r.json())`;
const form = (value) => `fetch('/api/ok', { method: 'POST', body: ((data) => (data.set('v', '${value}'), data))(new FormData()) })`;
const AUTH = `headers: { authorization: 'Bearer abcdef123456' }`;
const closing = (code) => socket(`/close${code}`, (peer) => peer.close(code));
const sending = (path, last) => socket(path, (peer) => ['{"n":1}', '{"n":2}', last].forEach((text) => peer.send(text)));

api('ok', json({ success: true, items: [] }));
api('soft', json({ success: false, error: 'declined' }));
api('fallback', typed('text/html', '<!doctype html><html><title>App</title></html>'));
api('me', (request, response) => json({}, request.headers.authorization ? 200 : 401)(request, response));
api('open', json({}, 200, { 'access-control-allow-origin': '*' }));
api('events', typed('text/event-stream', 'data: 1\n\n'));

for (const [kind, broken, healthy, detail] of [
  ['failure-in-2xx', get('soft'), get('ok'), /success/],
  ['html-for-json', get('fallback'), `await (await fetch('/api/fallback', { headers: { accept: 'text/html' } })).text()`, /HTML/],
  ['auth-dropped', `${get('me', AUTH)}; ${get('me')}`, `${get('me', AUTH)}; ${get('me', AUTH)}`, /authorization/i],
  ['cors', `await fetch('${origins.other}/api/ok').catch(() => {})`, `await (await fetch('${origins.other}/api/open')).json()`, /Allow-Origin/i],
  ['cors', `await fetch('${origins.other}/api/open', { headers: { 'x-trace': 1 } }).catch(() => {})`, `await fetch('${origins.other}/api/ok', { mode: 'no-cors' })`, /x-trace/],
  ['error-after-response', `(${get('ok')}).rows.length`, `(${get('ok')}).items.length`, /items/],
  ['error-after-response', `try { (${get('ok')}).rows.length } catch (error) { console.error('Render:', error) }`, `${get('ok')}; console.warn('Slow')`, /success/],
  ['garbled-text', `say('Rows: ' + (${get('ok')}).count)`, `say('Rows: ' + (${get('ok')}).items.length)`, /undefined.*items/],
  ['malformed-message', sending('/bad', '{"n":'), sending('/good', 'ping'), /{"n":/],
  ['stream-broken', closing(1011), closing(1000), /1011/],
  ['stream-broken', `new EventSource('/api/events')`, `const s = new EventSource('/api/events'); s.onmessage = () => s.close()`, /EventSource/],
  ['duplicate-submit', `${post('a')}; ${post('a')}`, `${post('a')}; ${post('b')}`, /POST \/api\/ok/],
  ['duplicate-submit', `await Promise.all([${form('a')}, ${form('a')}])`, `await Promise.all([${form('a')}, ${form('b')}])`, /same body/],
  ['still-loading', `say('Loading…'); ${get('ok')}`, `say('Loading…'); ${get('ok')}; say('Done')`, /Loading…/],
  ['no-effect', '', `say('Done')`, /no request/],
]) {
  test(`${kind} tells ${detail.source}, and only when it is so`, async () => {
    const findings = (await cause(broken)).match(/^! [a-z]+(-\w+)* .*/gm) ?? [];
    assert.deepEqual(findings.map((line) => line.split(' ')[1]), [kind]);
    assert.match(findings[0], detail);
    assert.doesNotMatch(await cause(healthy), /^!|not settled/m);
  });
}

test('out-of-order needs the stale reply to reach the page', async () => {
  let stale;
  api('search', (request, response) => {
    if (request.url.endsWith('=a')) stale = response;
    else json({ hit: 'Abacus' })(request, response);
  });
  api('shown', (request, response) => {
    json({})(request, response);
    setTimeout(() => json({ hit: 'Apple' })(request, stale), 200);
  });
  async function search(guard) {
    await show(`<input aria-label=Search id=q><p id=out></p><script>q.oninput = async () => {
      const asked = q.value, { hit } = await (await fetch('/api/search?q=' + asked)).json();
      if (${guard}) out.textContent = hit;
      if (asked === 'ab') fetch('/api/shown');
    }</script>`);
    return call('fill', { target: 'textbox "Search"', value: 'ab', per_key: true });
  }
  assert.match(await search('true'), /^! out-of-order r\d+ \/api\/search\?q=a /m);
  assert.doesNotMatch(await search('asked === q.value'), /^!/m);
});

test('auth-dropped tells of a credential that was never sent', async () => {
  api('closed', json({}, 401));
  api('login', json({}, 200, { 'set-cookie': 'session=abcdef123456; Path=/elsewhere' }));
  await call('call', { tool: 'clear', args: {} });
  assert.doesNotMatch(await cause(get('closed')), /auth-dropped/);
  assert.match(await cause(get('closed', `headers: { authorization: 'Bearer ' + {}.token }`)), /^! auth-dropped .*"Bearer undefined"/m);
  assert.match(await cause(`${get('login', `method: 'POST'`)}; ${get('closed')}`), /^! auth-dropped .*no session cookie, which r\d+ \/api\/login had set/m);
});
