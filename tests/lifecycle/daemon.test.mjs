// Starting, sharing, replacing and ending the daemon.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, copyFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { isRunning, processesWith } from '../support/processes.mjs';
import { siteFor } from '../support/site.mjs';
import { BINARY, eventually, sandboxFor } from '../support/tapline.mjs';

const daemon = async (box, ...args) => (await box.json('status', ...args)).daemon;

test('ten clients at once start one daemon, in folders that only its user can enter', async (t) => {
  const box = sandboxFor(t);
  const ids = await Promise.all(Array.from({ length: 10 }, () => daemon(box)));
  assert.deepEqual([new Set(ids).size, isRunning(ids[0])], [1, true]);
  for (const path of ['run', 'store', 'store/traffic.db', 'store/state.db']) assert.equal(statSync(join(box.home, path)).mode & 0o077, 0, path);
  assert.deepEqual(processesWith(box.temporary), [], 'status starts no browser');
  assert.deepEqual([await box.ok('stop'), await box.ok('stop')], ['stopped the daemon', 'no daemon was running']);
  await eventually(() => !isRunning(ids[0]));
});

test('a cold start keeps none of the pipes that its caller gave it', async (t) => {
  const box = sandboxFor(t);
  const child = box.start(['navigate', 'about:blank'], { stdio: Array(6).fill('pipe') });
  for (const pipe of child.stdio.slice(1)) pipe.resume();
  assert.deepEqual(await once(child, 'close'), [0, null]);
  assert.match(await box.ok('tabs'), /about:blank/);
});

test('after the daemon is killed, rules and the timeline are there, and a connected agent carries on', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const { call, refusal } = await box.connect();
  await call('mock', { url: '/kept' });
  await call('navigate', { url: serve('<script>console.log("before")</script>') });
  const [first, waiting] = [await daemon(box), refusal('wait', { text: 'Never', timeout_ms: 30_000 })];
  await call('logs');
  process.kill(first, 'SIGKILL');
  assert.match(await waiting, /^! daemon: the daemon stopped before it answered/);
  assert.match((await call('rules')) + (await call('logs')), /m1 \/kept[^]*c1 log "before"/);
  assert.match(await call('navigate', { url: serve('') }), /^a2 .* in t2/);
  assert.notEqual(await daemon(box), first);
});

test('another build replaces an unused daemon, and leaves alone one that has a client', async (t) => {
  const box = sandboxFor(t);
  const binary = join(box.top, 'tapline');
  copyFileSync(BINARY, binary);
  appendFileSync(binary, 'another build');
  const first = await daemon(box);
  const { stderr, code } = await box.cli('rules', { binary });
  assert.deepEqual([code, /replaced the daemon/.test(stderr)], [0, true]);
  await eventually(() => !isRunning(first));

  await (await box.connect()).call('rules');
  assert.match((await box.cli('rules', { binary })).stdout, /is serving other clients[^]*`tapline stop`/);
  assert.equal(await box.ok('stop', { binary }), 'stopped the daemon');
});

test('status and stop do not wait for a page that is stuck', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const spinning = new Promise((heard) => serve((_, response) => heard(response.end()), { path: '/spinning' }));
  await box.ok('navigate', serve(''));
  const script = 'const sign = new XMLHttpRequest(); sign.open("GET", "/spinning", false); sign.send(); for (;;);';
  const stuck = box.cli('evaluate', script, '--timeout-ms', '600000');
  await spinning;
  assert.match(await box.ok('status'), /t1 .*\(current\)/);
  await box.ok('stop');
  assert.equal((await stuck).code, 1);
  await eventually(() => processesWith(box.temporary).length === 0);
});

test('a daemon that does not answer is named by status and ended by stop', async (t) => {
  const box = sandboxFor(t);
  const frozen = await daemon(box);
  process.kill(frozen, 'SIGSTOP');
  assert.match(await box.ok('status'), /^! daemon: the daemon does not answer\n`tapline stop`/);
  await box.ok('stop');
  await eventually(() => !isRunning(frozen));
  assert.match(await box.ok('rules'), /no rules/);
});

test('an idle daemon exits, with its browser', async (t) => {
  const box = sandboxFor(t);
  await box.ok('navigate', 'about:blank');
  const id = await daemon(box, '--idle-seconds', '1');
  await eventually(() => !isRunning(id));
  await eventually(() => processesWith(box.temporary).length === 0);
});

test('a long home or namespace does not make the socket path too long', async (t) => {
  const box = sandboxFor(t);
  const options = { env: { TAPLINE_HOME: join(box.top, 'deep'.repeat(40)) } };
  assert.match(await box.ok('mock', '/a', '--namespace', 'n/'.repeat(200), options), /^m1/);
  assert.equal(await box.ok('stop', options), 'stopped the daemon');
});

test('a home that cannot be made is named, status still answers, and --no-daemon works', async (t) => {
  const box = sandboxFor(t);
  writeFileSync(join(box.top, 'file'), '');
  const options = () => ({ env: { TAPLINE_HOME: join(box.top, 'file/home') } });
  assert.match((await box.cli('rules', options())).stdout, /^! storage: cannot make .*file\/home.*\nset TAPLINE_HOME .*--no-daemon/);
  assert.match(await box.ok('status', options()), /^! storage: cannot make[^]*no daemon[^]*browser: /);
  const steps = JSON.stringify([{ navigate: 'about:blank' }, { evaluate: '6 * 7' }]);
  assert.match(await box.ok('run', steps, '--no-daemon', options()), /returned 42/);
  assert.deepEqual([readdirSync(box.temporary), processesWith(box.temporary)], [[], []]);
});

test('a proxy comes back on its port, which running programs still have', async (t) => {
  const box = sandboxFor(t);
  const { url } = await box.json('proxy', 'start');
  await box.ok('stop');
  assert.equal((await box.json('proxy', 'start')).url, url);
});
