// Listing the timeline, clearing it, switching capture off, and what retention drops.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sandboxFor } from '../support/tapline.mjs';
import { call, cause, click, idOf, json, op, refusal, serve, stage, typed } from '../support/traffic.mjs';

serve(json({ ok: true }), { path: '/api/ok' });
const BUSY = `await (await fetch('/api/ok')).json(); console.log('fetched'); history.pushState(0, '', '/next'); say('Done')`;

test('an empty answer says that nothing has been opened', async () => {
  assert.match(await call('requests'), /no page has been opened/);
});

test('the timeline lists a stretch in order', async () => {
  const action = idOf(await cause(BUSY), 'clicked');
  await call('navigate', { url: 'back' });
  const lines = (await op('timeline', { filter: `since:${action} until:${action} -/favicon.ico` })).split('\n');
  assert.equal(lines.length, 5, lines.join('\n'));
  [/clicked/, /\/api\/ok 200/, /fetched/, /\/next/, /Done/].forEach((line, index) => assert.match(lines[index], line));
  assert.match(await call('logs', { filter: '"absent"' }), /nothing matches/);
});

test('back, forward and reload say where they led', async () => {
  await stage('', '', { path: '/one' });
  await stage('', '', { path: '/two' });
  for (const [url, path] of [['back', '/one'], ['forward', '/two'], ['reload', '/two']]) {
    assert.match(await call('navigate', { url }), new RegExp(`settled in[^]*${path}[^]*button "Go"`));
  }
  assert.match(await refusal('navigate', { url: 'forward' }), /no page to go forward to/);
});

test('clear with a filter takes only what matches, and leaves a gap', async () => {
  const id = idOf(await cause(BUSY), '/api/ok');
  assert.match(await op('clear', { filter: 'type:console' }), /cleared \d+ event/);
  assert.doesNotMatch(await call('logs'), /fetched/);
  assert.match(await call('request', { id }), /200/);
  assert.match(await refusal('logs', { filter: 'tab:t999' }), /there has been no tab t999/);
  assert.match(await op('timeline', { filter: 'type:gap' }), /cleared by the filter type:console/);
});

test('clear starts afresh, and says what became of an id', async () => {
  const id = idOf(await cause(BUSY), '/api/ok');
  await op('clear');
  assert.match(await call('requests'), /cleared/);
  assert.match(await refusal('request', { id }), /was cleared/);
  assert.match(await click(), /\/api\/ok 200/);
});

test('a category that is off is left out, and the replies say so', async () => {
  await op('capture', { off: ['bodies', 'console'] });
  const reply = await cause(BUSY);
  assert.doesNotMatch(reply, /fetched|"ok"/);
  assert.match(reply, /capture is off for console/);
  assert.match(await call('request', { id: idOf(reply, '/api/ok') }), /capture of bodies is off/);
  assert.match(await call('logs'), /capture is off for console/);
  await op('capture', { on: ['bodies', 'console'], off: ['requests'] });
  assert.doesNotMatch(await click(), /\/api\/ok/);
  assert.match(await refusal('wait', { request: '/api/ok', timeout_ms: 50 }), /capture .*off/);
  await op('capture', { on: ['requests'] });
  assert.match(await click(), /{"ok":true}[^]*fetched/);
});

test('retention drops the oldest traffic, and says so', async (t) => {
  const agent = await sandboxFor(t).connect(['--retention-mb', '1']);
  serve(typed('text/plain', 'word '.repeat(40_000)), { path: '/api/big' });
  await agent.call('navigate', { url: serve('Poller') });
  const reply = await agent.call('evaluate', { expression: `for (let n = 0; n < 12; n++) void (await (await fetch('/api/big')).text())` });
  assert.match(reply, /expired/);
  assert.match(await agent.refusal('request', { id: 'r1' }), /has expired/);
  assert.match(await agent.call('requests'), /expired[^]*\/api\/big 200/);
});
