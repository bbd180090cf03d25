// JavaScript dialogs: none hangs a call, and answering one reports what followed.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, cause, click, refusal, serve, show, stage } from '../support/traffic.mjs';

test('a confirm from a zero timer is reported, blocks quickly, and its answer has effects', async () => {
  assert.match(await cause(`setTimeout(() => say(confirm('Delete?') ? 'Deleted' : 'Kept'))`), /confirm.*"Delete\?".*blocks the page/);
  assert.match(await refusal('snapshot'), /blocked by its confirm dialog "Delete\?"/);
  assert.match(await refusal('wait', { text: 'Deleted' }), /blocked by its confirm/);
  assert.match(await call('tabs'), /Delete\?/);
  assert.match(await call('dialog', { accept: true }), /\+ text "Deleted"/);
  assert.match(await refusal('dialog', { accept: true }), /no dialog is open/);
});

test('an alert on load is reported, and answering it shows the page', async () => {
  assert.match(await show(`<script>alert('Welcome')</script><h1>Home</h1>`), /alert.*"Welcome"/);
  assert.match(await call('dialog', { accept: true }), /heading "Home"/);
});

test('a prompt takes text, or keeps what the page proposed', async () => {
  await cause(`say(prompt('Name?', 'Ada'))`);
  assert.match(await call('dialog', { accept: true, text: 'Grace' }), /text "Grace"/);
  await click();
  assert.match(await call('dialog', { accept: true }), /text "Ada"/);
});

test('one dialog can follow another', async () => {
  await cause(`alert('One'); alert('Two'); say('Done')`);
  assert.match(await call('dialog', { accept: true }), /"Two".*blocks the page/);
  assert.match(await call('dialog', { accept: true }), /\+ text "Done"/);
});

test('beforeunload can be refused or accepted', async () => {
  await cause(`onbeforeunload = (event) => event.preventDefault(); say('Unsaved')`);
  const url = serve('<h1>Away</h1>');
  const asked = await call('navigate', { url });
  assert.match(asked, /has not left the page[^]*beforeunload dialog is open/);
  await call('dialog', { accept: false });
  assert.match(await call('snapshot'), /Unsaved/);
  await call('navigate', { url });
  assert.match(await call('dialog', { accept: true }), /heading "Away"/);
});

test('a dialog between calls is told, and navigating dismisses it', async () => {
  await stage('');
  await call('evaluate', { expression: `void setTimeout(() => alert('Late'), 600)` });
  assert.match(await refusal('wait', { text: 'Never' }), /"Late"/);
  assert.match(await show('<h1>Fresh</h1>'), /heading "Fresh"/);
  assert.doesNotMatch(await call('tabs'), /Late/);
});

test('a dialog in an out-of-process frame is answered like any other', async () => {
  await show(`<iframe src="${serve(`<button onclick="this.append(confirm('Sure?'))">Go</button>`, { site: 'other' })}"></iframe>`);
  assert.match(await click(), /"Sure\?"/);
  assert.match(await call('dialog', { accept: true }), /Gotrue/);
});

test('a standing answer answers each dialog until it is withdrawn', async () => {
  await stage(`say(confirm('One?') + ' ' + confirm('Two?'))`);
  await call('dialog', { accept: true, standing: true });
  const reply = await click();
  assert.match(reply, /text "true true"[^]*"One\?".*accepted[^]*"Two\?".*accepted/);
  await call('dialog', { standing: false });
  assert.match(await click(), /blocks the page/);
});
