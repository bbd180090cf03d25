// status says that something is there, or that it works, only on evidence.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { sandboxFor } from '../support/tapline.mjs';

/** Runs `look` while the process is stopped. */
async function whileFrozen(id, look) {
  process.kill(id, 'SIGSTOP');
  try {
    return await look();
  } finally {
    process.kill(id, 'SIGCONT');
  }
}

test('a hung daemon is not called absent or empty, to a new client or to one that it had greeted', async (t) => {
  const box = sandboxFor(t);
  const agent = await box.connect();
  await agent.call('mock', { url: '/a' });
  const look = () => Promise.all([box.ok('status'), agent.refusal('status', { check: true }), box.json('status')]);
  const [user, connected, report] = await whileFrozen((await box.json('status')).daemon, look);
  for (const said of [user, connected]) {
    assert.match(said, /the daemon does not answer[^]*daemon not reached[^]*could not be read/);
    assert.doesNotMatch(said, /no daemon|0 rules|starts on first use/);
  }
  assert.deepEqual([report.daemon_unreached, report.rules, report.timeline_bytes], [true, null, null]);
  assert.match(await agent.call('status', { check: true }), /1 rule/);
});

test('a hung browser fails the check', async (t) => {
  const box = sandboxFor(t);
  await box.ok('navigate', 'about:blank');
  const { code, stdout } = await whileFrozen((await box.json('status')).browser.process_id, () => box.cli('status', '--check'));
  assert.deepEqual([code, stdout.split('\n')[0]], [1, '! browser: the browser does not answer']);
  await box.ok('status', '--check');
});

test('a browser to attach to passes the check only while something listens there', async (t) => {
  const [box, server] = [sandboxFor(t), createServer((socket) => socket.destroy())];
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const flags = ['--check', '--attach', String(server.address().port)];
  const listening = await box.cli('status', ...flags);
  await once(server.close(), 'close');
  assert.equal(listening.code, 0);
  const { code, stdout } = await box.cli('status', ...flags);
  assert.equal(code, 1);
  assert.match(stdout, /^! no_browser: cannot attach/);
});
