// Preloaded scripts, the virtual authenticator and raw commands.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { box, call, misuse, serve, show, use, value } from '../support/page.mjs';

test('a preloaded script runs first in each document and frame, until it is removed', async () => {
  writeFileSync(join(box.project, 'second.js'), 'window.marks += "b"');
  await use('preload', { source: 'window.marks = "a"' });
  assert.match(await use('preload', { path: 'second.js' }), /^1 .*marks.*^2 /ms);
  const note = '<p id=seen><script>seen.textContent = String(window.marks)</script>';
  const html = `${note}<iframe src="${serve(note.replaceAll('seen', 'inner'), { site: 'other' })}"></iframe>`;
  const seen = async () => [await value('seen.textContent'), await value('el.textContent', 'css=#inner')];
  await show(html);
  assert.deepEqual(await seen(), ['ab', 'ab']);
  await use('preload', { remove: 2 });
  await show(html);
  assert.deepEqual(await seen(), ['a', 'a']);
  assert.match(await misuse('preload', { remove: 2 }), /no script 2/);
  assert.match(await misuse('preload', { source: 'let (' }), /SyntaxError/);
  assert.match(await misuse('preload', { path: '../outside.js' }), /denied/);
});

test('a page registers a passkey and signs in with it, unless its user fails verification', async () => {
  await show('', { site: 'other' });
  assert.match(await misuse('webauthn', { enabled: false }), /no authenticator/);
  await use('webauthn', { enabled: true });
  const made =
    await value(`const publicKey = { challenge: new Uint8Array(16), rp: { name: 'Shop' }, pubKeyCredParams: [{ type: 'public-key', alg: -7 }],
      user: { id: new Uint8Array([7]), name: 'ada', displayName: 'Ada' }, authenticatorSelection: { residentKey: 'required' } };
    (await navigator.credentials.create({ publicKey })).id.slice(0, 8)`);
  const signIn = `navigator.credentials.get({ publicKey: { challenge: new Uint8Array(16), userVerification: 'required' } })
    .then(({ id }) => id.slice(0, 8), ({ name }) => name)`;
  assert.equal(await value(signIn), made);
  assert.match(await use('webauthn'), /1 passkey.*"ada" at localhost/s);
  await use('webauthn', { verified: false });
  assert.equal(await value(signIn), 'NotAllowedError');
  await use('webauthn', { enabled: false });
  assert.match(await use('webauthn'), /no authenticator/);
});

test('a raw command acts on the tab, and the block list is the user’s to change', async () => {
  await show('');
  await use('cdp', { method: 'Emulation.setEmulatedMedia', params: { media: 'print' } });
  assert.equal(await value('matchMedia("print").matches'), true);
  assert.match(await use('cdp', { method: 'Runtime.evaluate', params: { expression: '6 * 7' } }), /"value":42/);
  assert.match(await misuse('cdp', { method: 'Page.nonsense' }), /Page\.nonsense.*found/);
  for (const method of ['Network.getAllCookies', 'Storage.getCookies', 'Browser.close', 'Target.createTarget', 'DOM.setFileInputFiles']) {
    assert.match(await misuse('cdp', { method }), /denied.*--cdp-allow/s);
  }
  const other = await box.connect(['--cdp-allow', 'Browser.getVersion', '--cdp-block', 'Runtime.*', '--tools', 'cdp']);
  const tab = (await call('tabs')).match(/t\d+/)[0];
  assert.match(await other.call('cdp', { method: 'Browser.getVersion', tab }), /protocolVersion/);
  assert.match(await other.refusal('cdp', { method: 'Runtime.evaluate', tab }), /cdp_block/);
});

test('the manual’s commands are spelled as the CLI takes them', async () => {
  await show('<h1>Title</h1>');
  await box.ok('emulate', 'pixel-7', '--location=-23.55,-46.63', '--reduced-motion');
  await box.ok('cdp', 'Emulation.setIdleOverride', '{"isUserActive":true,"isScreenUnlocked":true}');
  await box.ok('css', 'edit', 'h1', '{"z-index":"1"}');
  const seen = '[devicePixelRatio, matchMedia("(prefers-reduced-motion)").matches, getComputedStyle(el).zIndex]';
  assert.deepEqual(await value(seen, 'heading'), [2.625, true, '1']);
  assert.match(await box.ok('downloads', '--allow=false'), /denied/);
});
