// Streams through the proxy, with no tab: waiting, paging, and answers joined.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { WebSocket, WebSocketServer } from 'ws';
import { AS_NODE, idIn, proxyIn } from '../support/proxy.mjs';
import { json, site } from '../support/site.mjs';
import { repeat, sandbox } from '../support/tapline.mjs';

const box = sandbox();
const { server, serve, close } = await site();
const proxy = await proxyIn(box);
const { call, refusal } = await box.connect();
after(() => (close(), box.close()));

const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
const chunk = (delta, more) => event({ model: 'm-1', choices: [{ index: 0, delta, ...more }] });

/** An event stream that stays open, with its request's id. */
async function stream(path, text) {
  let sending;
  const url = serve((_, response) => (sending = response.writeHead(200, { 'content-type': 'text/event-stream' })).write(text), { path });
  (await proxy.open(url)).on('error', () => {}).resume();
  return { sending, id: idIn(await proxy.row(new RegExp(path))) };
}

test('a wait needs no tab, misses nothing from before it, and when repeated is for the next', async () => {
  const url = serve(json({ n: 1 }), { path: '/orders' });
  await proxy.ask(url, AS_NODE);
  assert.match(await call('wait', { request: 'GET /orders' }), /\nr1 node: GET \S+\/orders 200 {"n":1}$/);
  assert.match(await refusal('wait', { request: 'GET /orders', timeout_ms: 100 }), /^! timeout: .*no new one/);
  const [next] = await Promise.all([call('wait', { request: 'GET /orders' }), proxy.ask(url)]);
  assert.match(next, /\nr2 \w+: /);
  assert.match(await call('wait', { request: '/orders since:r1', count: 2 }), /\nr1 .*\nr2 /);
  assert.match(await refusal('wait', { text: 'Done' }), /^! no_tab/);
});

test("a WebSocket's messages are waited for and listed, with the first and the latest kept", async (t) => {
  new WebSocketServer({ server }).on('connection', (peer) => {
    peer.on('message', () => {
      for (let n = 2; n < 6500; n++) peer.send(`tick ${n}`);
      peer.send('finished');
    });
  });
  const host = `127.0.0.1:${server.address().port}`;
  const tunnel = await proxy.tunnel(host);
  const socket = new WebSocket(`ws://${host}/live`, { createConnection: () => tunnel });
  t.after(() => socket.terminate());
  await once(socket, 'open');
  socket.send('start');
  const met = await call('wait', { message: 'finished' });
  assert.match(met, /\nr\d+ \w+: WS \S+\/live 101 .*\n {2}← finished$/);
  const id = idIn(met);
  assert.match(await call('request', { id, view: 'events', limit: 2 }), /→ start\n {2}← tick 2\n… 5998 more messages: .*\n500 messages between the first and the latest not kept/);
  const { request } = await box.json('request', id, '--view', 'events', '--offset', '999', '--limit', '2');
  assert.deepEqual(request.messages.map(({ number, data }) => [number, data]), [[1000, 'tick 1000'], [1501, 'tick 1501']]);
});

test('an OpenAI-style answer is joined while it streams, with a secret that spans events masked', async () => {
  const tool = (call) => chunk({ tool_calls: [{ index: 0, ...call }] });
  const { sending, id } = await stream('/chat', chunk({ content: 'Use sk_li' }) + chunk({ content: 've_abcdef123456 now' }));
  await call('wait', { message: 'abcdef' });
  assert.match(await call('request', { id, view: 'assembled' }), /answer: openai-chat, m-1, unfinished\n {2}Use \[masked:\w+\] now$/);
  sending.end(`${tool({ id: 'c1', function: { name: 'find', arguments: '{"q":' } })}${tool({ function: { arguments: '"tea"}' } })}${chunk({}, { finish_reason: 'tool_calls' })}data: [DONE]\n\n`);
  await call('wait', { message: '[DONE]' });
  assert.match(await call('request', { id, view: 'assembled' }), /stopped for tool_calls\n {2}\[text\]\n.*\n {2}\[tool call find c1\]\n {2}{"q":"tea"}$/);
});

test('an Anthropic-style answer longer than the messages kept is whole, and paged', async () => {
  const start = event({ type: 'message_start', message: { model: 'c-1', usage: { input_tokens: 5 } } });
  const words = repeat(7000, (n) => event({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: `w${n} ` } }));
  const { id } = await stream('/messages', start + words + event({ type: 'message_stop' }));
  await call('wait', { message: 'message_stop' });
  assert.match(await call('request', { id, view: 'assembled' }), /answer: anthropic, c-1, 5 input_tokens\n {2}w1 w2 .*\n… \d+ more characters: .*6000/);
  const { assembled } = await box.json('request', id, '--view', 'assembled', '--limit', '100000');
  assert.equal(assembled.excerpt.text, repeat(7000, (n) => `w${n} `));
});

test('headers are paged across both sides', async () => {
  await proxy.ask(serve(json({}, 200, Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`x-${n}`, 'v']))), { path: '/many' }));
  const id = idIn(await proxy.row(/\/many 200/));
  assert.match(await call('request', { id, view: 'headers' }), /request headers:[^]*response headers:[^]*\n… more: .*100/);
  assert.match(await call('request', { id, view: 'headers', offset: 100 }), /^.*\nresponse headers:[^]*x-119: v/);
  assert.match(await call('request', { id, view: 'headers', offset: 500 }), /no headers here/);
});
