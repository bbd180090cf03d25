// Replies that must tell what the page really got, or why it got nothing.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { box, call, json, misuse, refusal, serve, show, use, value } from '../support/page.mjs';

test('a selector that matches nothing is not found', async () => {
  await show('<button id=more onclick="this.remove()">More</button><a href="/">Home</a>');
  assert.match(await refusal('screenshot', { target: 'css=#absent' }), /^! not_found/);
  await use('exhaust', { target: 'css=#more' });
  assert.equal(await value('document.querySelector("#more")'), null);
});

test('a patched response is recorded as the page got it', async () => {
  const url = serve(json({ real: 1, kept: 2 }));
  await show('Shop');
  await use('rule_add', { rule: { when: { url }, then: { forward: { merge: { real: null, added: 3 } } } } });
  assert.match(await call('evaluate', { expression: `fetch('${url}').then((r) => r.json()).then(() => 0)` }), /200 .*\{"kept":2,"added":3\}/);
});

test('a reload that does not load fails', async () => {
  await show('Shop');
  await use('emulate', { network: 'offline' });
  assert.match(await refusal('navigate', { url: 'reload' }), /^! unreachable: .*did not load/);
  await use('emulate', { reset: true });
  assert.match(await call('navigate', { url: 'reload' }), /Shop/);
});

test('a masked link leaves its neighbours whole', async () => {
  await show('<p><a href="/x?token=abcSECRET123456">One</a><a href="/y">Two</a>');
  assert.match(await use('markdown'), /\[One\]\(<\S+token=\[masked:\w+\]>\)\[Two\]/);
});

test('a database that is held open says so, with what was cleared before it', async () => {
  await show('<script>indexedDB.open("shop").onsuccess = ({ target }) => { window.held = target.result; document.write("Open") }</script>');
  await call('wait', { text: 'Open' });
  assert.match(await misuse('storage_clear'), /local, session, cache, workers are cleared, but not indexeddb/);
  assert.match(await misuse('storage_get', { area: 'indexeddb' }), /shop is waiting for a page to close it/);
});

test("a read-only client cannot end another's recording, profile or trace", async () => {
  const reader = await box.connect(['--readonly']);
  for (const [tool, args] of [['record_stop'], ['profile_stop'], ['input_trace', { stop: true }]]) {
    assert.match(await reader.refusal('read', { tool, args }), /^! denied/);
  }
});
