// Ten minutes of agents coming and going, with traffic through the proxy. It fails if the daemon grows or leaves anything.
// It reads /proc, and so runs on Linux. SOAK_MINUTES sets another length.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { processesWith } from '../support/processes.mjs';
import { proxyIn } from '../support/proxy.mjs';
import { eventually, sandbox } from '../support/tapline.mjs';
import { median, number, table } from './measure.mjs';
import { PASSWORD, pages } from './pages.mjs';

const MINUTES = Number(process.env.SOAK_MINUTES ?? 10);
const [box, site] = [sandbox(), await pages()];
writeFileSync(join(box.home, 'config.toml'), 'retention_mb = 20');
writeFileSync(join(box.project, 'flow.yaml'), JSON.stringify({ version: 1, steps: [{ navigate: site.counter }, { click: 'button' }, { expect: '1' }] }));
const [proxy, { daemon }] = [await proxyIn(box), await box.json('status')];
const ping = new URL('/api/ping', site.login).href;

async function session(round) {
  const { call, client } = await box.connect(['--tools', 'all']);
  for (let turn = 0; turn < 5; turn++) {
    await call('navigate', { url: site.login });
    const [id] = (await call('mock', { url: '/api/session', body: `{"user":{"id":${round}}}` })).match(/m\d+/);
    await call('run', { steps: [{ fill: { target: 'textbox "Password"', value: `${PASSWORD}${round}` } }, { click: 'button' }, { screenshot: {} }] });
    await call('rule_delete', { id });
    await call('tab_open', { url: site.parcels });
    await call('tab_close');
    for (let n = 0; n < 20; n++) await Promise.all(Array.from({ length: 5 }, () => proxy.ask(`${ping}?${round}-${n}`)));
    await call('requests', { filter: 'source:proxy' });
  }
  await call('flow_verify', { path: 'flow.yaml' });
  await client.close();
}

const [samples, began] = [[], Date.now()];
while (Date.now() < began + MINUTES * 60_000) {
  await session(samples.length);
  await eventually(() => processesWith(box.temporary).length === 0 && readdirSync(box.temporary).length === 0, 'the browser and its folders going');
  const count = (what) => readdirSync(`/proc/${daemon}/${what}`).length;
  // Idle connections to the server close after 4 s, and free pages go back as often.
  await pause(4500);
  // Without the pages of the binary, which come and go with the system's cache.
  const KiB = Number(readFileSync(`/proc/${daemon}/status`, 'utf8').match(/RssAnon:\s+(\d+)/)[1]);
  samples.push({ KiB, descriptors: count('fd'), threads: count('task') });
}
assert.equal((await box.json('status')).daemon, daemon);
await box.close();
site.close();

const fifth = (n, field) => median(samples.slice((samples.length * n) / 5, (samples.length * (n + 1)) / 5).map((sample) => sample[field]));
const fields = Object.keys(samples[0]);
table([[`${samples.length} sessions in ${MINUTES} minutes`, 'First fifth', 'Second', 'Third', 'Fourth', 'Last'], ...fields.map((field) => [field, ...[0, 1, 2, 3, 4].map((n) => number(fifth(n, field)))])]);
for (const [field, slack] of Object.entries({ KiB: 1024, descriptors: 5, threads: 1 })) assert.ok(fifth(4, field) <= fifth(1, field) + slack, `${field} grew`);
