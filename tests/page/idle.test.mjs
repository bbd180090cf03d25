// Waiting for the network and for paint, and choosing events by age and direction.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { WebSocketServer } from 'ws';
import { call, refusal, serve, server, show, use } from '../support/page.mjs';

test('the network is idle only once a slow request is answered, whatever streams stay open', async () => {
  let answer;
  const [slow, stream] = [serve((_, response) => (answer = () => response.end())), serve((_, response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: 1\n\n'))];
  await call('navigate', { url: serve(`<script>new EventSource('${stream}'); fetch('${slow}').then(() => document.body.append('Here'))</script>`), settle_ms: 200 });
  assert.match(await refusal('wait', { load: 'networkidle', timeout_ms: 700 }), /the latest request:\n.*(waiting|200)/);
  assert.match(await refusal('wait', { load: 'fcp', timeout_ms: 100 }), /^! timeout/);
  answer();
  assert.match(await call('wait', { load: 'networkidle' }), /^saw the network idle/);
  assert.match(await call('wait', { load: 'fcp' }), /^saw the first content painted/);
});

test('a filter takes a direction, and a span of time', async (t) => {
  const sockets = new WebSocketServer({ server }).on('connection', (socket) => socket.on('message', () => socket.send('pong')));
  t.after(() => sockets.clients.forEach((socket) => socket.terminate()));
  await show(`<script>const socket = new WebSocket('/live'); socket.onopen = () => socket.send('ping')</script>`);
  await call('wait', { message: 'pong' });
  const listed = async (filter) => (await use('timeline', { filter })).match(/p[io]ng/g);
  assert.deepEqual([await listed('is:sent'), await listed('is:received since:1h'), await listed('is:sent since:0s')], [['ping'], ['pong'], null]);
});
