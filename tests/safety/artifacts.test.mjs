// A secret stays hidden where a mask does not fit: in binary traffic, in profiles, and in a file that is read in pages.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { show, use, value } from '../support/page.mjs';
import { call, cause, idOf, json, serve, socket } from '../support/traffic.mjs';

const TOKEN = 'tk9Qw7Lm2Zt41vBnXc5R';
const HIDDEN = '*'.repeat(TOKEN.length);
/** The byte before it is a letter, as the length of a longer field may be. */
const framed = (text) => Buffer.concat([Buffer.from([0, 1, 0x41]), Buffer.from(text), Buffer.from([0xff])]);

async function signIn() {
  await show('<p>Signed in</p>');
  await value(`fetch('${serve(json({ access_token: TOKEN }))}').then((answer) => answer.json()).then((body) => void (window.kept = body.access_token))`);
}

test('a binary message and a saved binary body have their secrets overwritten, and keep their length', async () => {
  await signIn();
  const open = socket('/binary', (peer) => peer.send(framed(TOKEN)));
  const opened = await cause(`window.ws = ${open}`);
  const events = await call('request', { id: idOf(opened, '/binary'), view: 'events' });
  assert.ok(events.includes(framed(HIDDEN).toString('base64')), events);

  serve((_, response) => response.end(framed(TOKEN)), { path: '/packed' });
  const id = idOf(await cause(`await (await fetch('/packed')).arrayBuffer()`), '/packed');
  const [, path] = (await call('request', { id, view: 'body' })).match(/saved to (.*)\nthe file has \* in place of its secrets/);
  assert.deepEqual(readFileSync(path), framed(HIDDEN));
});

test('a heap snapshot and a trace hold no secret, and are still JSON', async () => {
  await signIn();
  const fileOf = (reply) => JSON.stringify(JSON.parse(readFileSync(reply.match(/all of it, .*?: (.*)/)[1])));
  const heap = fileOf(await use('heap_snapshot'));
  await use('profile_start', { kind: 'trace' });
  await value(`fetch('${serve(json({}))}?q=' + kept).then((answer) => answer.text())`);
  const trace = fileOf(await use('profile_stop'));
  for (const file of [heap, trace]) assert.deepEqual([file.includes(TOKEN), file.includes(HIDDEN)], [false, true]);
});

test('a download is masked before it is cut into pages', async () => {
  const headers = { 'content-disposition': 'attachment; filename="settings.txt"' };
  await show(`<a href="${serve((_, response) => response.writeHead(200, headers).end('DB_PASSWORD=swordfish'))}">Get</a>`);
  await call('click', { target: 'link "Get"' });
  assert.match(await use('artifact_read', { name: 'download-settings.txt', offset: 12 }), /^\s*\[masked:/);
});
