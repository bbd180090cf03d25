// The real Lighthouse.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

const env = { TAPLINE_LIGHTHOUSE: fileURLToPath(new URL('../../node_modules/.bin/lighthouse', import.meta.url)) };

test('it scores a page, holds it to budgets, names what fails, and leaves reports and no browser', async (t) => {
  const [{ serve }, box] = [await siteFor(t), sandboxFor(t)];
  const url = serve('<html lang=en><title>Shop</title><meta name=viewport content="width=device-width"><h1>Shop</h1><button id=buy></button><script>fetch("?access_token=ghp_Zq8sLw3Vb7Nc1Xd5Tf9Hg2Jk6Mp4Rr0Ys8Ua")</script>');
  const flags = ['--categories', 'performance,accessibility', '--device', 'desktop', '--runs', '2', '--budgets', '{"accessibility":100,"performance":0}'];
  const { code, stdout } = await box.cli('lighthouse', url, ...flags, { env });
  assert.equal(code, 1, stdout);
  assert.match(stdout, /^! accessibility \d+ misses its budget of 100\nperformance [\d.]+, accessibility \d+: .*, desktop, median of 2 runs\nFCP \d+ ms, LCP [^]*\n {2}button-name: .*button#buy/);
  const [, html] = stdout.match(/reports: (\S+)/);
  const report = JSON.parse(readFileSync(html.replace(/html$/, 'json')));
  assert.deepEqual([report.configSettings.formFactor, Object.keys(report.categories)], ['desktop', ['performance', 'accessibility']]);
  const page = readFileSync(html, 'utf8');
  assert.deepEqual(JSON.parse(page.match(/__LIGHTHOUSE_JSON__ = (.*);<\/script>/)[1]), report);
  assert.match(page, /Lighthouse Report[^]*access_token=\*{8}/);
  assert.doesNotMatch(page, /Zq8sLw3Vb7/);
  assert.deepEqual(readdirSync(box.temporary).filter((name) => name.startsWith('tapline-')), []);
  assert.match((await box.cli('lighthouse', url, '--timeout-ms', '100', { env })).stdout, /^! timeout/);
});

test('what is missing comes with how to install it, and a budget must be for a category', async (t) => {
  const box = sandboxFor(t);
  const said = async (env, ...flags) => (await box.cli('lighthouse', 'localhost:1', ...flags, { env })).stdout;
  assert.match(await said({ PATH: box.temporary }), /needs Node[^]*install Node 22/);
  assert.match(await said({ PATH: dirname(process.execPath), TAPLINE_LIGHTHOUSE: 'absent' }), /was not found[^]*npm install --global lighthouse/);
  assert.match(await said(env, '--budgets', '{"speed":1}'), /speed is not for a category[^]*best-practices/);
  assert.match(await said(env, '--runs', '6'), /runs .*5/);
});
