// An agent in the user's own browser never gets at the dashboard there.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import { LAUNCH } from '../support/dashboard.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually, sandbox } from '../support/tapline.mjs';

test('its tab is not listed or claimed, and no driven tab loads it', async (t) => {
  const [box, { serve }] = [sandbox(), await siteFor(t)];
  const profile = join(box.top, 'profile');
  const browser = await chromium.launchPersistentContext(profile, { ...LAUNCH, args: [...LAUNCH.args, '--remote-debugging-port=0'] });
  t.after(() => browser.close().then(box.close));
  const { url } = await box.json('dashboard');
  const [early, late, driven] = [browser.pages()[0], await browser.newPage(), await browser.newPage()];
  await Promise.all([early.goto(url), late.goto(serve('<title>Late</title>')), driven.goto(serve('<title>Driven</title>'))]);

  const { call, refusal, raw } = await box.connect(['--port-file', profile]);
  const listed = await call('tabs');
  const [lateId, tab] = ['Late', 'Driven'].map((title) => listed.match(new RegExp(`(t\\d+) "${title}"`))[1]);
  assert.equal(listed.split('\n').length, 2, listed);

  await late.goto(url);
  await eventually(async () => !(await call('tabs')).includes(`${lateId} `), 'the offer being withdrawn');
  assert.match(await refusal('evaluate', { expression: 'sessionStorage', tab: lateId }), /no_tab/);

  assert.match(await refusal('navigate', { url, tab }), /denied: the dashboard acts as the user/);
  // A second dashboard comes after the tab was claimed, and a rule would plant a page on either.
  await call('snapshot', { tab });
  const { url: second } = await box.json('dashboard', '--namespace', 'second');
  await assert.rejects(driven.goto(second), /ERR_ACCESS_DENIED/);
  await call('mock', { url: '/planted', body: 'planted' });
  assert.match((await raw('evaluate', { expression: `location = '${new URL(url).origin}/planted'`, tab })).content[0].text, /planted/);
  await eventually(async () => /ERR_ACCESS_DENIED/.test(await call('requests', { filter: '/planted' })), 'the planted page being refused');
  assert.match(await call('timeline', { filter: second.split('=')[1] }), /nothing matches/);
  assert.ok(!readFileSync((await box.json('har', 'export', 'all.har', '--unmasked')).path, 'utf8').includes(second.split('=')[1]));

  for (const page of [early, late]) await page.getByRole('treegrid').waitFor();
});
