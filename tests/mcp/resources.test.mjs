// Resources and prompts.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ResourceUpdatedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { WebSocketServer } from 'ws';
import { bare, standingAlone } from '../support/rpc.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';

test("rules and a tab's console, requests and messages are listed, read, and told of when they change", async (t) => {
  const [box, { serve, server }] = [sandboxFor(t), await siteFor(t)];
  new WebSocketServer({ server }).on('connection', (socket) => socket.send('Pushed'));
  const { client, call, value } = await box.connect();
  await call('navigate', { url: serve('') });
  const uris = (await client.listResources()).resources.map(({ uri }) => uri);
  assert.deepEqual(uris, ['rules', 'tabs/t1/console', 'tabs/t1/requests', 'tabs/t1/messages'].map((path) => `tapline://${path}`));
  const updated = new Set();
  client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => updated.add(params.uri));
  for (const uri of uris) await client.subscribeResource({ uri });

  await box.ok('mock', '/mocked');
  await eventually(() => updated.size > 0);
  assert.deepEqual([...updated], [uris[0]]);
  await value('console.log("Logged"), new Promise((done) => new WebSocket(`ws://${location.host}/live`).onmessage = () => done(1))');
  await eventually(() => updated.size === 4);
  const texts = await Promise.all(uris.map(async (uri) => (await client.readResource({ uri })).contents[0].text));
  [/\/mocked/, /Logged/, /\/live/, /Pushed/].forEach((pattern, n) => assert.match(texts[n], pattern));
  await assert.rejects(client.readResource({ uri: 'tapline://tabs/t1/cookies' }), /no such resource; there are tapline:\/\/rules/);
});

test('a client on 2026-07-28 listens for a change', async (t) => {
  const box = sandboxFor(t);
  const { ask, hear } = bare(t, box);
  const { method } = await ask('subscriptions/listen', { notifications: { resourceSubscriptions: ['tapline://rules'] }, _meta: standingAlone() });
  assert.equal(method, 'notifications/subscriptions/acknowledged');
  let heard;
  hear().then((message) => (heard = message));
  await eventually(async () => (await box.ok('mock', '/a')) && heard);
  assert.deepEqual([heard.method, heard.params.uri], ['notifications/resources/updated', 'tapline://rules']);
});

test('the prompts are the skills, and each name that they put in code exists', async (t) => {
  const box = sandboxFor(t);
  const { client } = await box.connect();
  const { prompts } = await client.listPrompts();
  assert.equal(prompts.length, 9);
  await box.ok('skill', 'install', '--dir', 'skills');
  const known = (await box.ok('reference')) + readFileSync(new URL('../../docs/replies.md', import.meta.url), 'utf8');
  for (const { name, description } of prompts) {
    const [body, task] = (await client.getPrompt({ name, arguments: { task: 'Checkout' } })).messages[0].content.text.split('\n\nThe task: ');
    assert.equal(readFileSync(join(box.project, 'skills', name, 'SKILL.md'), 'utf8'), `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`);
    assert.equal(task, 'Checkout');
    for (const [, word] of body.matchAll(/`([a-z_-]+)`/g)) assert.match(known, new RegExp(`\\b${word}\\b`), `${name} names ${word}`.slice(0, 80));
  }
});
