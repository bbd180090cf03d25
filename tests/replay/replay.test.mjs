// Sending a captured request again.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { box, cause, idOf, json, op, origins, redirect, refusal, serve, value } from '../support/traffic.mjs';

const TOKEN = 'tk9Xq7Lm2Zt41vBn';
const refused = (args) => refusal('call', { tool: 'replay', args });

/** Serves `answer`, and lists what the server got. */
function endpoint(path, answer) {
  const got = [];
  serve(
    async (request, response) => {
      got.push({ method: request.method, url: request.url, headers: request.headers, body: await text(request) });
      answer(got.at(-1))(request, response);
    },
    { path },
  );
  return got;
}

async function captured(url, init = {}) {
  const reply = await cause(`await (await fetch(${JSON.stringify(url)}, ${JSON.stringify(init)})).text()`);
  return idOf(reply, url.split('?')[0]);
}

test("a page's header with an accent is sent again in the same bytes", async () => {
  const got = endpoint('/named', () => json({}));
  await op('replay', { id: await captured('/named', { headers: { 'x-name': 'Zoë' } }) });
  assert.deepEqual(got.map(({ headers }) => headers['x-name']), ['Zoë', 'Zoë']);
});

test('a replay takes overrides, says what differs, and links to its original', async () => {
  const got = endpoint('/items', ({ url }) => json({ page: Number(url.at(-1)), items: ['a'] }));
  const id = await captured('/items?sort=a%20z&old=1&page=1', { headers: { 'x-app': 'shop', 'x-old': '1' } });
  const reply = await op('replay', { id, query: { page: 2 }, headers: { 'X-Try': 'b' }, without: ['old', 'X-Old'] });
  const row = `^r\\d+ replay of ${id}: GET /items\\?sort=a%20z&page=2 200 .*\\{"page":2,"items":\\["a"\\]\\}`;
  assert.match(reply, new RegExp(`${row}\nagainst ${id}: 1 JSON change, \\d+ → \\d+ ms\n  ~ /page 1 → 2$`));
  const { host, 'x-app': app, 'x-try': added, 'x-old': old } = got[1].headers;
  assert.deepEqual([got.length, `http://${host}`, app, added, old], [2, origins.own, 'shop', 'b', undefined]);
  assert.match(await op('requests', { filter: 'source:replay' }), new RegExp(`replay of ${id}: GET /items`));
  assert.match(await op('replay', { id }), /: the same answer/);
});

test('credentials go along only when asked, and show in no reply', async () => {
  const got = endpoint('/me', ({ headers }) => json({}, headers.authorization ? 200 : 401));
  await cause(`document.cookie = 'sid=c00k1e7Lm2Zt41vBn; path=/me'`);
  const id = await captured(`/me?api_key=k3y${TOKEN}&tab=1`, { headers: { authorization: `Bearer ${TOKEN}` } });
  const bare = await op('replay', { id });
  assert.match(bare, /^! r\d+ .* 401 [^]*status 200 → 401[^]*since credentials was not given: \?api_key, authorization, cookie$/i);
  assert.doesNotMatch(JSON.stringify(got[1]), /7Lm2Zt41vBn/);

  const replies = [await op('replay', { id, credentials: true, preview: true }), await op('replay', { id, credentials: true })];
  const sent = ({ url, headers }) => [url, headers.authorization, headers.cookie];
  assert.deepEqual([got.length, sent(got[2])], [3, sent(got[0])]);
  assert.match(replies[0], /authorization: Bearer \[masked:/);
  assert.doesNotMatch(replies.join() + bare, /7Lm2Zt41vBn/);
});

test('an unsafe method needs confirming, and a preview sends nothing', async () => {
  const got = endpoint('/orders', ({ body }) => json(JSON.parse(body), 201));
  const id = await captured('/orders', { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"n":1,"note":"é"}' });
  assert.match(await refused({ id }), /would be sent as a POST.*\nset confirm/);
  const preview = await op('read', { tool: 'replay', args: { id, merge: { n: 2, note: null }, preview: true } });
  assert.match(preview, /^would send, with confirm, POST http:.*\/orders\n[^]*\n {2}\{"n":2\}$/);
  assert.match(await refusal('read', { tool: 'replay', args: { id, confirm: true } }), /read takes only what reads/);
  assert.equal(got.length, 1);
  await op('replay', { id, merge: { n: 2 }, confirm: true });
  assert.deepEqual([got[1].method, got[1].body], ['POST', '{"n":2,"note":"é"}']);
});

test('it stays on its origin, and follows no redirect', async () => {
  const got = endpoint('/elsewhere', () => json(1));
  serve(json(1), { path: '/here' });
  serve(redirect(`${origins.other}/elsewhere`), { path: '/away' });
  const id = await captured('/here');
  assert.match(await refused({ id, url: `${origins.other}/elsewhere` }), /^! denied: a replay of r\d+ stays on http:\/\/127/);
  assert.match(await op('replay', { id, url: '/away' }), /302 → localhost:\d+\/elsewhere/);
  assert.equal(got.length, 0);
  assert.match(await refused({ id: 'r99999' }), /r99999 has not happened/);
});

test('no answer in time is a failure with a row', async () => {
  serve(() => {}, { path: '/never' });
  serve(json(1), { path: '/quick' });
  const reply = await refused({ id: await captured('/quick'), url: '/never', timeout_ms: 100, mock: true });
  assert.match(reply, /^! r\d+ .*no whole answer within 100 ms[^]*status 200 → no answer[^]*no rule was made/);
});

test('rules apply to a replay, and a replay becomes a rule', async () => {
  const got = endpoint('/cart', ({ url }) => json(url.includes('empty') ? [] : [1]));
  const [id, fetched] = [await captured('/cart'), (url) => value(`fetch('${url}').then((it) => it.json())`)];
  const reply = await op('replay', { id, query: { empty: 'yes' }, mock: true });
  const [rule] = reply.match(/^m\d+/m);
  assert.deepEqual([await fetched('/cart'), got.length], [[], 2]);
  assert.match(await op('replay', { id }), new RegExp(`200 mocked by ${rule}`));
  await op('rule_delete', { id: rule });

  await op('rule_import', { request: idOf(reply, 'replay of') });
  assert.deepEqual([await fetched('/cart?empty=yes'), await fetched('/cart'), got.length], [[], [1], 3]);
  await op('mock', { url: '/cart', fail: 'reset' });
  assert.match(await op('replay', { id }), /the rule broke the connection/);
});

test('the command line replays and compares', async () => {
  serve((request, response) => json({ url: request.url })(request, response), { path: '/cli' });
  const id = await captured('/cli');
  const { request } = await box.json('replay', id, '--query', '{"a":"b c"}');
  assert.equal(request.replay_of, id);
  assert.match(await box.ok('compare', request.id), /~ \/url "\/cli" → "\/cli\?a=b\+c"/);
  assert.equal((await box.cli('compare', id, request.id, '--expect', '{"same":true}')).code, 1);
});

test("a request from the proxy replays too, and no breakpoint holds it", async () => {
  const got = endpoint('/backend', () => json('real'));
  const { port } = new URL((await box.json('proxy', 'start')).url);
  const [response] = await once(get({ host: '127.0.0.1', port, path: `${origins.own}/backend`, agent: false }), 'response');
  await text(response);
  const id = idOf(await op('requests', { filter: '/backend' }), '/backend');
  await box.ok('rule', 'add', JSON.stringify({ when: { url: '/backend' }, then: { hold: {} } }));
  assert.match(await op('replay', { id }), /GET \/backend 200 (?!.*(held|delayed)).*"real"\nagainst r\d+: the same answer/);
  assert.equal(got.length, 2);
});
