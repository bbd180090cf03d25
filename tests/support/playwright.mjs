// The real Playwright, with the system's Chromium.

import { existsSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const onPath = (name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name));
export const BROWSER = process.env.TAPLINE_BROWSER ?? ['chromium', 'chromium-browser', 'google-chrome'].flatMap(onPath).find(existsSync);

/** Makes the project one that has Playwright, and gives a function that runs a test file in it. */
export function withPlaywright(box) {
  symlinkSync(fileURLToPath(new URL('../../node_modules', import.meta.url)), join(box.project, 'node_modules'));
  const use = { actionTimeout: 3000, launchOptions: { executablePath: BROWSER, args: ['--disable-background-networking'] } };
  box.write('playwright.config.mjs', `export default ${JSON.stringify({ use, workers: 1, expect: { timeout: 2000 } })};`);
  return (file, env) => box.cli('node_modules/@playwright/test/cli.js', 'test', file, '--reporter=list', { binary: process.execPath, env });
}
