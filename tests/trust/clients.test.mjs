// Nobody's settings change what another client has stored or captures.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { json, siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

/** A page whose button fetches a body and logs an error. */
async function clinic(t) {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const record = serve(json({ diagnosis: 'private' }));
  return { box, url: serve(`<button onclick="fetch('${record}').then((answer) => answer.json()).then(() => console.error('oops'))">Go</button>`) };
}

const GO = { target: 'button "Go"' };

/** Stops the daemon, and makes every stored event older. */
async function age(box, hours) {
  await box.ok('stop');
  const script = 'import sqlite3, sys\nwith sqlite3.connect(sys.argv[1]) as db: db.execute("UPDATE events SET at = at - ?", [int(sys.argv[2])])';
  execFileSync('python3', ['-c', script, join(box.home, 'store/traffic.db'), String(hours * 3_600_000)]);
}

test('traffic outlives the shorter retention of clients that read or act after it', async (t) => {
  const { box, url } = await clinic(t);
  await box.ok('navigate', `${url}?kept`, '--retention-hours', '720');
  await age(box, 72);
  assert.match(await box.ok('requests', '--readonly'), /kept/);
  await box.ok('navigate', url, '--retention-hours', '1');
  await age(box, 1);
  assert.match(await box.ok('requests'), /kept/);
  await age(box, 720);
  assert.match(await box.ok('requests'), /expired/);
});

test("a client that only reads does not lengthen another's retention", async (t) => {
  const { box, url } = await clinic(t);
  await box.ok('navigate', url, '--retention-hours', '1');
  await box.ok('requests', '--retention-hours', '720');
  await age(box, 2);
  assert.match(await box.ok('requests', '--retention-hours', '720'), /expired/);
});

test('what one client has switched off, no other switches on', async (t) => {
  const { box, url } = await clinic(t);
  const [owner, other] = [await box.connect(['--capture-off', 'bodies']), await box.connect()];
  await box.ok('logs', '--readonly');
  await owner.call('navigate', { url });
  await box.ok('logs', '--readonly');
  await other.call('navigate', { url });
  assert.match(await other.refusal('call', { tool: 'capture', args: { on: ['bodies'] } }), /another client shares/);
  for (const agent of [owner, other]) assert.match(await agent.call('click', GO), /capture is off for bodies/);
  assert.match(await box.ok('requests', '"diagnosis" -type:document'), /nothing matches/);
});

test('what one client captures, no other switches off, and that one is not captured against its settings', async (t) => {
  const { box, url } = await clinic(t);
  const [owner, other] = [await box.connect(), await box.connect()];
  await owner.call('navigate', { url });
  await box.ok('logs', '--capture-off', 'console');
  assert.match((await box.cli('navigate', url, '--capture-off', 'console')).stdout, /is capturing console already[^]*--namespace/);
  assert.match(await other.refusal('call', { tool: 'capture', args: { off: ['console'] } }), /another client shares/);
  assert.match(await owner.call('click', GO), /oops/);
});

test('an agent cannot lift the setting that it was started with', async (t) => {
  const agent = await sandboxFor(t).connect(['--capture-off', 'bodies']);
  assert.match(await agent.refusal('call', { tool: 'capture', args: { on: ['bodies'] } }), /only the user can lift that/);
});

test('a stretch with capture off ends in a gap, and the next to begin capture has their own settings', async (t) => {
  const { box, url } = await clinic(t);
  await box.ok('navigate', url, '--capture-off', 'console');
  assert.doesNotMatch(await box.ok('click', GO.target), /oops/);
  await box.ok('browser', 'close');
  await box.ok('navigate', url);
  assert.match(await box.ok('click', GO.target), /oops/);
  await box.ok('capture', '--off', 'errors');
  await box.ok('capture', '--on', 'errors');
  await box.ok('capture', '--off', 'requests');
  await box.ok('stop');
  const reasons = (await box.json('timeline', 'type:gap')).events.map(({ gap }) => gap.reason.replace('capture was ', ''));
  assert.deepEqual(reasons, ['off for console', 'switched off for errors', 'off for errors', 'switched off for requests', 'off for requests']);
});

test("a project's file sets no retention, no capture and no excluded host", async (t) => {
  const box = sandboxFor(t);
  for (const line of ['retention_hours = 1', 'retention_mb = 1', 'capture_off = ["errors"]', 'proxy_exclude = ["pay.test"]']) {
    writeFileSync(join(box.project, 'tapline.toml'), line);
    assert.match((await box.cli('rules')).stdout, new RegExp(`a project's file may not set ${line.split(' ')[0]}`));
  }
  assert.match(await (await box.connect()).refusal('call', { tool: 'proxy_start' }), /tapline\.toml: .*may not set proxy_exclude/);
});

test("a client's excluded hosts hold for its own proxy alone, and no agent lifts them", async (t) => {
  const [box, { origins }] = [sandboxFor(t), await siteFor(t)];
  const agent = await box.connect();
  const exclude = (args = {}) => ['call', { tool: 'proxy_exclude', args }];
  await box.ok('proxy', 'start', '--upstream', origins.own);
  const { url } = await box.json('proxy', 'start', '--proxy-exclude', 'bank.test');
  assert.match(await agent.call(...exclude()), /bank\.test/);
  assert.match(await agent.refusal(...exclude({ remove: ['bank.test'] })), /only the user can lift that/);
  await box.ok('proxy', 'stop', '--port', new URL(url).port);
  assert.equal(await agent.call(...exclude()), 'no host is excluded');
});
