// What capture and 1,000 rules that miss cost a page, beside raw CDP with only the Network domain on.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { executable } from '../support/chromium.mjs';
import { sandbox } from '../support/tapline.mjs';
import { rawPage } from './cdp.mjs';
import { inTurns, median, spread, table, targets, untilIdle } from './measure.mjs';
import { FETCHES, pages } from './pages.mjs';

const ROUNDS = Number(process.env.BENCH_RUNS ?? 5);
const [box, site] = [sandbox(), await pages()];
const raw = await rawPage(await executable(box), join(box.top, 'raw'));
await raw.send('Network.enable');
const { call, value } = await box.connect();
const rules = Array.from({ length: 1000 }, (_, n) => ({ when: { url: `/api/other${n}/*` }, then: { respond: { status: 204 } } }));
writeFileSync(join(box.project, 'rules.json'), JSON.stringify({ version: 1, rules }));
await box.ok('rule', 'import', 'rules.json');

const withRules = (enabled) => async () => {
  await box.ok('clear');
  await call('call', { tool: 'rule_toggle', args: { all: true, enabled } });
  await call('navigate', { url: site.busy });
  const ms = await value('fetchAll()');
  const { requests } = await box.json('requests', '/api/ping status:200 "ok"', '--limit', '10000');
  assert.equal(requests.length, FETCHES);
  return untilIdle().then(() => ms);
};

const runs = await inTurns(ROUNDS, {
  plain: withRules(false),
  mocking: withRules(true),
  async raw() {
    await raw.open(site.busy);
    return raw.value('fetchAll()');
  },
  // What the browser itself charges for being able to mock at all.
  async intercepting() {
    await raw.send('Fetch.enable', { patterns: [{ urlPattern: '*/api/other/*' }] });
    await raw.open(site.busy);
    return raw.value('fetchAll()').finally(() => raw.send('Fetch.disable'));
  },
});
await Promise.all([raw.close(), box.close()]);
site.close();
table([['', 'tapline, with its rules off', 'With 1,000 rules that miss', 'Raw CDP', 'The same, with one pattern that misses'], ['2,000 fetches, ms', ...Object.values(runs).map(spread)]]);
targets([
  ["With no rule, of raw CDP's time", median(runs.plain) / median(runs.raw), 1.15],
  ['With rules that miss, of the same', median(runs.mocking) / median(runs.raw), 1.15],
]);
