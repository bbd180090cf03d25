// A filtered `requests` with a million stored, beside the same with 100,000.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { sandbox } from '../support/tapline.mjs';
import { inTurns, median, number, spread, table, targets, timed } from './measure.mjs';

const BATCH = 20_000;
const SETTLE_MS = 20_000;
const tokenOf = (n) => createHash('sha1').update(String(n)).digest('hex').slice(0, 24);
const FILTERS = {
  'status:404': 'One in 50',
  'is:failed POST /api/checkout': 'One in 1,000',
  '/api/refunds/*': 'Ten in all',
  'status:503': 'None',
  'out-of-stock': 'None; text',
  'discontinued': 'Ten in all; text',
  [tokenOf(4321)]: 'One; an id in a body',
};

function entry(n, total) {
  const [method, path, status] =
    n % (total / 10) === 7 ? ['GET', `refunds/${n}`, 200] : n % 1000 === 1 ? ['POST', 'checkout', 500] : ['GET', `${['items', 'users', 'carts'][n % 3]}/${n}`, n % 50 ? 200 : 404];
  const state = n % (total / 10) === 9 ? 'discontinued' : ['in-stock', 'low-stock', 'out for delivery'][n % 3];
  const text = JSON.stringify({ id: n, token: tokenOf(n), state, price: (n * 7919) % 100_000, updated: new Date(1.7e12 + n * 977) });
  const response = { status, headers: [{ name: 'content-type', value: 'application/json' }], content: { mimeType: 'application/json', text } };
  return { startedDateTime: new Date().toISOString(), time: 5, request: { method, url: `https://shop.test/api/${path}`, headers: [] }, response };
}

async function filled(total) {
  const box = sandbox();
  const { call } = await box.connect(['--retention-mb', '4096', '--tools', 'har_import']);
  for (let done = 0; done < total; done += BATCH) {
    const entries = Array.from({ length: BATCH }, (_, n) => entry(done + n, total));
    writeFileSync(join(box.project, 'batch.har'), JSON.stringify({ log: { version: '1.2', entries } }));
    await call('har_import', { path: 'batch.har' });
  }
  assert.match(await call('requests', { filter: 'GET', limit: 1 }), new RegExp(`r${total} `));
  assert.doesNotMatch(await call('call', { tool: 'timeline', args: { filter: 'type:gap' } }), /! gap/);
  return { box, time: (filter) => async () => (await timed(() => call('requests', { filter }))).ms };
}

const [small, large, rows, ratios] = [await filled(100_000), await filled(1_000_000), [], []];
// Text is indexed while traffic is light.
await pause(SETTLE_MS);
for (const [filter, matches] of Object.entries(FILTERS)) {
  const runs = await inTurns(21, { small: small.time(filter), large: large.time(filter) });
  const ratio = median(runs.large) / median(runs.small);
  rows.push([`\`${filter}\``, matches, spread(runs.small), spread(runs.large), number(ratio)]);
  ratios.push([`\`${filter}\` at a million, of its time at 100,000`, ratio, 2]);
}
const afresh = async ({ box }) => {
  await box.ok('stop');
  await box.ok('requests', '--retention-mb', '4096');
  return (await timed(() => box.ok('requests', 'out-of-stock', '--retention-mb', '4096'))).ms;
};
const cold = await inTurns(5, { small: () => afresh(small), large: () => afresh(large) });
rows.push(['`out-of-stock`', "A daemon's first search, by the CLI", spread(cold.small), spread(cold.large), number(median(cold.large) / median(cold.small))]);
await Promise.all([small.box.close(), large.box.close()]);
table([['Filter', 'Matches', '100,000 stored, ms', 'A million, ms', 'Ratio'], ...rows]);
targets(ratios);
