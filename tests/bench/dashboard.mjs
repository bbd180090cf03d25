// The dashboard with 100,000 rows: loading, scrolling, a live update and a filter.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { LAUNCH } from '../support/dashboard.mjs';
import { entry, harOf } from '../support/formats.mjs';
import { sandbox } from '../support/tapline.mjs';
import { median, number, table } from './measure.mjs';

const [ROWS, BATCH, FRAMES] = [100_000, 10_000, 300];
const box = sandbox();

async function add(from, count) {
  const made = (n) => ({ ...entry(`http://shop.test/api/items/${n}`), startedDateTime: new Date(1.7e12 + n * 20).toISOString() });
  writeFileSync(join(box.project, 'a.har'), JSON.stringify(harOf(...Array.from({ length: count }, (_, n) => made(from + n)))));
  await box.ok('har', 'import', 'a.har');
}

const browser = await chromium.launch(LAUNCH);
try {
  for (let from = 0; from < ROWS; from += BATCH) await add(from, BATCH);
  const [{ url }, page] = [await box.json('dashboard'), await browser.newPage()];
  const rows = [];
  async function until(name, text, act) {
    const started = performance.now();
    await act?.();
    await page.locator('.totals').getByText(text).waitFor({ timeout: 300_000 });
    rows.push([name, number(performance.now() - started)]);
  }
  await until('The latest rows show, ms', /^[\d,]+ events$/, () => page.goto(url));
  await until('The rest have loaded, ms', `${number(ROWS)} events`);

  for (const [how, pixels] of [['5 rows', 120], ['290 rows', 7000]]) {
    const gaps = await page.getByRole('treegrid').evaluate(async (grid, [frames, pixels]) => {
      const times = [];
      for (grid.scrollTop = 0; times.length <= frames; grid.scrollTop += pixels) times.push(await new Promise(requestAnimationFrame));
      return times.slice(1).map((time, index) => time - times[index]).sort((a, b) => a - b);
    }, [FRAMES, pixels]);
    rows.push([`A frame, scrolling ${how} in each: median and 95th percentile, ms`, `${number(median(gaps))}, ${number(gaps[FRAMES * 0.95])}`]);
  }

  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable');
  const metric = async (wanted) => (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === wanted).value;
  const before = await metric('TaskDuration');
  for (let added = 1; added <= 10; added++) {
    await add(ROWS + added, 1);
    await page.waitForFunction((text) => document.querySelector('.totals').textContent.includes(text), `${number(ROWS + added)} events`, { polling: 200 });
  }
  rows.push(["The page's work for one live update, ms", number(((await metric('TaskDuration')) - before) * 100)]);
  await devtools.send('HeapProfiler.collectGarbage');
  rows.push(["The page's heap, MiB", number((await metric('JSHeapUsedSize')) / 2 ** 20)]);
  await until('A filter that one row matches, ms', /^1 event$/, () => page.getByRole('searchbox', { name: 'Filter', exact: true }).fill('/api/items/7'));
  table([['', 'tapline'], ...rows]);
} finally {
  await browser.close();
  await box.close();
}
