// A browser with a window, on a virtual display.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

const skip = spawnSync('Xvfb', ['-help']).error && 'Xvfb is not installed';

test('a tab behind another takes clicks and screenshots', { skip }, async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const screen = spawn('Xvfb', ['-displayfd', '1', '-nolisten', 'tcp', '-screen', '0', '1280x900x24']);
  t.after(() => screen.kill());
  const [number] = await once(screen.stdout, 'data');
  const { call } = await box.connect([], { env: { DISPLAY: `:${Number(number)}`, TAPLINE_HEADLESS: '0' } });
  const url = serve(`<button onclick="this.textContent = 'Done'">Go</button>`);
  await call('navigate', { url });
  assert.doesNotMatch(await call('status'), /headless/);
  await call('navigate', { url, new_tab: true });
  assert.match(await call('click', { target: 'button "Go"', tab: 't1' }), /button "Done"/);
  assert.match(await call('screenshot', { tab: 't1' }), /^screenshot \d+×\d+/);
  assert.match(await call('screenshot', { tab: 't2' }), /^screenshot \d+×\d+/);
});
