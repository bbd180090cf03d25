// A full disk hides nothing, and what is cleared leaves the disk.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { json, siteFor } from '../support/site.mjs';
import { BINARY, sandboxFor } from '../support/tapline.mjs';

const LINUX = { skip: process.platform !== 'linux' && 'it takes prlimit' };

/** A tab at a page whose button fails twice over, under a daemon whose writes `room(0)` makes fail as on a full disk. */
async function failingShop(t) {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const page = serve(`<button onclick="fetch('${serve(json({ error: 'declined' }, 500))}').then(() => null.receipt)">Pay</button>`);
  await box.ok('-c', `trap '' XFSZ; exec "$0" navigate "$1"`, BINARY, page, { binary: 'sh' });
  const { daemon } = await box.json('status');
  return { box, page, room: (bytes) => execFileSync('prlimit', [`--pid=${daemon}`, `--fsize=${bytes}:`]) };
}

function filesWith(folder, text) {
  const files = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isFile());
  return files.filter((name) => readFileSync(join(folder, name)).includes(text));
}

test('on a full disk a click shows its errors, a failing flow fails, and status says so', LINUX, async (t) => {
  const { box, page, room } = await failingShop(t);
  const steps = [{ navigate: page }, { click: 'button "Pay"' }, { expect: { no_errors: true } }];
  writeFileSync(join(box.project, 'pay.yaml'), JSON.stringify({ version: 1, steps }));
  room(0);
  assert.match(await box.ok('click', 'button "Pay"'), /! r\d+ GET \S+ 500 {"error":"declined"}[^]*TypeError/);
  const flow = await box.cli('flow', 'verify', 'pay.yaml');
  assert.notEqual(flow.code, 0);
  assert.match(flow.stdout, /TypeError/);
  const status = await box.cli('status', '--check');
  assert.equal(status.code, 1);
  assert.match(status.stdout, /^! storage: cannot write the timeline.*in memory only[^]*make room/);

  room('unlimited');
  await box.ok('status', '--check');
  await box.ok('stop');
  assert.match(await box.ok('requests'), /500[^]*500/);
  assert.deepEqual((await box.json('timeline', 'type:gap')).events, []);
});

test('status finds a full disk before any event has met it', LINUX, async (t) => {
  const box = sandboxFor(t);
  await box.ok('-c', `trap '' XFSZ; exec "$0" rules`, BINARY, { binary: 'sh' });
  execFileSync('prlimit', [`--pid=${(await box.json('status')).daemon}`, '--fsize=0:']);
  assert.match(await box.ok('status'), /^! storage: [^]*make room on the disk/);
});

test('events that a full disk never took are a gap after a restart', LINUX, async (t) => {
  const { box, room } = await failingShop(t);
  room(0);
  await box.ok('click', 'button "Pay"');
  await box.ok('stop');
  assert.match(await box.ok('timeline'), /gap: tapline stopped with events that the disk had refused/);
});

test('clear works on a disk that takes no write at all, says what is left, and finishes later', LINUX, async (t) => {
  const { box, room } = await failingShop(t);
  await box.ok('click', 'button "Pay"');
  room(0);
  assert.match(await box.ok('clear'), /^cleared \d+ events\n! the disk still has them/);
  assert.doesNotMatch(await box.ok('requests'), /500/);
  room('unlimited');
  await box.ok('status', '--check');
  assert.deepEqual(filesWith(box.home, 'declined'), []);
});

test('clear takes passwords, tokens and bodies off the disk while the daemon runs, and masking goes on', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const [password, token, note] = ['Gr33n-hedgehog-77', 'Kp3Vx8Qm2Zr7Wd5Nf9Bt4Hs6', 'a private diagnosis'];
  const login = serve(json({ access_token: token, note }));
  const page = serve(`<input type=password aria-label=Password>
    <button onclick="fetch('${login}', { method: 'POST' }).then((answer) => answer.json()).then((body) => (kept = body.access_token))">In</button>`);
  await box.ok('navigate', page);
  await box.ok('fill', 'textbox "Password"', password);
  await box.ok('click', 'button "In"');
  for (const text of [password, token, note]) assert.notDeepEqual(filesWith(box.home, text), [], text);

  await box.ok('clear', '--filter', 'type:action');
  assert.deepEqual(filesWith(box.home, password), []);
  assert.match(await box.ok('clear'), /^cleared \d+ events$/);
  for (const text of [password, token, note]) assert.deepEqual(filesWith(box.home, text), [], text);

  await box.ok('evaluate', `console.log('still ' + kept)`);
  await box.ok('stop');
  assert.match(await box.ok('logs'), /still \[masked:\w+\]/);
});
