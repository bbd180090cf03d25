// The log of every call, and its sums.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sandboxFor } from '../support/tapline.mjs';

const SECRET = 'tk9Qw7Lm2Zt41vBnX';

test('each call is logged with its client and its end, masked on disk too, and outlives the daemon', async (t) => {
  const box = sandboxFor(t);
  const [writer, reader] = [await box.connect([], { name: 'Writer' }), await box.connect(['--readonly'], { name: 'Reader' })];
  await writer.call('call', { tool: 'rules' });
  await writer.refusal('fill', { target: 'e1', value: SECRET });
  await writer.refusal('run', { steps: JSON.stringify([{ fill: { value: SECRET } }]) });
  await reader.refusal('mock', { url: `/a?token=${SECRET}` });
  await Promise.all([writer, reader].map(({ client }) => client.close()));
  await box.ok('stop');

  const { calls } = await box.json('calls');
  assert.deepEqual(
    calls.map(({ client, tool, outcome }) => [client.match(/Writer|Reader/)[0], tool, outcome]),
    [['Writer', 'rules', 'done'], ['Writer', 'fill', 'failed'], ['Writer', 'run', 'failed'], ['Reader', 'mock', 'denied']],
  );
  assert.match(await box.ok('calls', '--client', 'Reader'), /^! 4 agent "Reader".*: mock {"url":"\/a\?token=\[masked:\w+\]"} → denied, \d+ ms$/);
  for (const name of readdirSync(join(box.home, 'store'))) assert.ok(!readFileSync(join(box.home, 'store', name)).includes(SECRET), name);
  assert.match(await (await box.connect(['--namespace', 'other'])).call('calls'), /no call matches/);
});

test('stats sums up, exports and resets, and the log keeps what was reset', async (t) => {
  const box = sandboxFor(t);
  const { call, refusal } = await box.connect();
  for (const url of ['/a', '/b']) await call('mock', { url });
  await refusal('mock', { url: 're:(' });
  assert.match(await call('stats'), /^3 calls .*, 1 failed\nby operation:\n {2}mock ×3 \(1 failed\), median \d+ ms/);
  assert.match(await (await box.connect(['--readonly'])).refusal('stats', { reset: true }), /read-only/);

  await box.ok('stats', '--path', 'stats.json', '--reset');
  const { stats, calls } = JSON.parse(readFileSync(join(box.project, 'stats.json'), 'utf8'));
  assert.deepEqual([stats.calls, calls.length], [5, 5]);
  assert.doesNotMatch(await box.ok('stats'), /mock/);
  assert.equal((await box.json('calls', 'mock')).calls.length, 3);
});
