// A React app under Vite's development server: what a load stores, and the times of a load and a click beside Playwright's.

import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { chromium } from 'playwright-core';
import { developing } from '../inside/page/support.mjs';
import { executable } from '../support/chromium.mjs';
import { inTurns, median, number, spread, table, targets, timed } from './measure.mjs';

const ROUNDS = Number(process.env.BENCH_RUNS ?? 21);

const endings = [];
const app = await developing({ after: (ending) => endings.push(ending) }, 'vite');
const browser = await chromium.launch({ executablePath: await executable(app.box), args: ['--disable-background-networking'] });
const page = await browser.newPage();
const outside = await app.box.connect(['--no-inside', '--namespace', 'outside'], { cwd: app.cwd });
const ms = (work) => async () => (await timed(work)).ms;
const stored = async () => JSON.parse((await app.box.cli('--json', 'status', { cwd: app.cwd })).stdout).timeline_bytes;

try {
  await app.open();
  const first = await stored();
  const load = await inTurns(ROUNDS, {
    tapline: ms(async () => assert.match(await app.open(), /Ada pays 2500/)),
    playwright: ms(() => page.goto(app.url).then(() => page.getByText('Ada pays 2500').waitFor())),
  });
  const again = ((await stored()) - first) / (ROUNDS + 1);

  await outside.call('navigate', { url: app.url });
  /** Each click changes the page, and one of the two throws by design. */
  const clicking = (click) => ms(async () => {
    await click('Version', 'version 0');
    await click('Restore', 'nothing saved');
  });
  const by = (agent) => async (name, text) => assert.ok((await agent.call('click', { target: `button "${name}"` })).includes(text));
  const click = await inTurns(ROUNDS, {
    tapline: clicking(by(app)),
    outside: clicking(by(outside)),
    playwright: clicking((name, text) => page.getByRole('button', { name }).click().then(() => page.getByText(text).waitFor())),
  });

  console.log(`${cpus().length} × ${cpus()[0].model}; median (range) of ${ROUNDS} rounds\n`);
  table([
    ['Work', 'tapline', 'With `no_inside`', 'Playwright'],
    ['A load, until the app shows, ms', spread(load.tapline), '', spread(load.playwright)],
    ['Two clicks, until their results show, ms', spread(click.tapline), spread(click.outside), spread(click.playwright)],
    ['Stored by the first load, KB', number(first / 1000), '', ''],
    ['Stored by each later load, KB', number(again / 1000), '', ''],
  ]);
  targets([
    ["A load, times Playwright's", median(load.tapline) / median(load.playwright), 1.5],
    ['A click, times its time with `no_inside`', median(click.tapline) / median(click.outside), 1.15],
    ["A later load's bytes, as a share of the first's", again / first, 0.05],
  ]);
} finally {
  await browser.close();
  for (const ending of endings) await ending();
}
