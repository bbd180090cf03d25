// WebSockets and streamed responses, and waiting on them.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, cause, click, held, idOf, json, refusal, serve, socket, stage } from '../support/traffic.mjs';

test('a WebSocket shows text and binary both ways, and how it closed', async () => {
  const open = socket('/echo', (peer) => peer.on('message', (data, binary) => {
    peer.send(data, { binary });
    if (binary) peer.close(1000, 'bye');
  }));
  const reply = await cause(`const ws = ${open}; ws.onopen = () => { ws.send('hi'); ws.send(new Uint8Array([1, 2, 3])); }`);
  assert.match(reply, /^r\d+ WS \S*\/echo 101 4 messages, closed 1000 "bye"$/m);
  const events = await call('request', { id: idOf(reply, '/echo'), view: 'events' });
  for (const line of ['→ hi', '← hi', '→ binary 3 B, in Base64 AQID', '← binary 3 B']) assert.ok(events.includes(line), events);
});

test('the answer on a socket opened earlier is part of the reply', async () => {
  const open = socket('/slow', (peer) => peer.on('message', () => setTimeout(() => peer.send('Stored'), 100)));
  await stage(`say('Saving…'); ws.send('store')`, `<script>const ws = ${open}; ws.onmessage = ({ data }) => say(data)</script>`);
  const reply = await click();
  assert.match(reply, /→ store\n {2}← Stored/);
  assert.match(reply, /\+ text "Stored"/);
});

const READ = `const reader = (await fetch('/feed')).body.getReader(); while (!(await reader.read()).done);`;
for (const [kind, type, open, record] of [
  ['an EventSource', 'text/event-stream', `window.source = new EventSource('/feed')`, (n) => `event: step\ndata: {"n":${n}}\n\n`],
  ['fetched SSE', 'text/event-stream', READ, (n) => `data: {"n":${n}}\n\n`],
  ['NDJSON', 'application/x-ndjson', READ, (n) => `{"n":${n}}\n`],
]) {
  test(`${kind} is captured as it arrives`, async () => {
    const feed = held('/feed');
    feed.then((response) => response.writeHead(200, { 'content-type': type }).write(record(1)));
    assert.match(await cause(open), /, settled in[^]*\/feed 200 1 message, open\n.*{"n":1}/);
    (await feed).write(record(2));
    assert.match(await call('wait', { message: '"n":2' }), /← .*{"n":2}/);
    assert.match(await refusal('wait', { message: 'never', timeout_ms: 50 }), /{"n":2}/);
  });
}

test('a busy stream and a poller from before do not hold an action', async () => {
  serve(json({}), { path: '/api/poll' });
  await stage(`say('Done')`);
  held('/ticks').then((response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const timer = setInterval(() => response.write('data: tick\n\n'), 50);
    response.on('close', () => clearInterval(timer));
  });
  await call('evaluate', { expression: `new EventSource('/ticks'); setInterval(() => fetch('/api/poll').then((r) => r.json()), 200)`, settle_ms: 0 });
  await call('wait', { message: 'tick', request: '/api/poll', count: 2 });
  assert.match(await click(), /, settled in[^]*\+ text "Done"/);
});

test('a request with no answer is named as pending, and wait sees it through', async () => {
  const late = held('/api/late');
  const reply = await cause(`say((await (await fetch('/api/late')).json()).word)`);
  assert.match(reply, new RegExp(`not settled[^]*pending: ${idOf(reply, '/api/late waiting')}`));
  assert.match(await refusal('wait', { request: '/api/late', timeout_ms: 50 }), /\/api\/late waiting/);
  json({ word: 'Arrived' })(null, await late);
  assert.match(await call('wait', { request: '/api/late', text: 'Arrived' }), /\/api\/late 200 .*{"word":"Arrived"}/);
});

test('wait follows the URL, the load state and an element', async () => {
  await cause(`setTimeout(() => { history.pushState(0, '', '/done'); box.checked = true; }, 600)`, '<input id=box type=checkbox aria-label=Agree>');
  assert.match(await call('wait', { url: '/done', load: 'load', target: 'checkbox "Agree"', state: 'checked' }), /\/done/);
  assert.match(await refusal('wait', { url: '/other', timeout_ms: 50 }), /the URL is .*\/done/);
});

test('a record with an error shows although later ones follow it', async () => {
  const records = [1, 2, 3, 4, 5].map((id) => JSON.stringify({ id, error: id === 2 ? 'bad row' : null }) + '\n');
  serve((_, response) => response.writeHead(200, { 'content-type': 'application/x-ndjson' }).end(records.join('')), { path: '/feed' });
  assert.match(await cause(READ), /5 messages, ended\n {2}← {"id":2,"error":"bad row"}\n/);
});
