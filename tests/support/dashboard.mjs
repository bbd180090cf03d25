// The dashboard, in a Chromium that stands for the user's own.

import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { chromium } from 'playwright-core';
import { BROWSER } from './playwright.mjs';

export const LAUNCH = { executablePath: BROWSER, args: ['--disable-background-networking'] };

const SECTIONS = { Checks: ['Cases', 'Proofs', 'Explorations', 'Sweeps'], Files: ['Source', 'Artifacts', 'Recordings'] };
export const VIEWS = ['Timeline', 'Live', 'Backend', 'Rules', 'Waiting', 'Agents', ...Object.values(SECTIONS).flat()];

/** One browser for a file's tests. Gives a function that opens a box's dashboard, and fails the test on any error of the page. */
export function dashboards() {
  let browser;
  before(async () => (browser = await chromium.launch(LAUNCH)));
  after(() => browser.close());
  return async (t, box, options = {}) => {
    const [{ url }, page] = await Promise.all([box.json('dashboard'), browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'], ...options })]);
    const errors = [];
    page.setDefaultTimeout(Number(process.env.WAIT ?? 30_000));
    page.on('pageerror', (error) => errors.push(error.stack));
    page.on('console', (entry) => /Content Security Policy|Trusted/.test(entry.text()) && errors.push(entry.text()));
    t.after(async () => {
      await page.close();
      assert.deepEqual(errors, []);
    });
    await page.goto(url);
    return helpers(page, url);
  };
}

function helpers(page, url) {
  const role = (kind, name, within = page) => within.getByRole(kind, { name, exact: true });
  return {
    page,
    url,
    role,
    press: (name, within) => role('button', name, within).click(),
    async go(name) {
      const [section] = Object.entries(SECTIONS).find(([, views]) => views.includes(name)) ?? [];
      await role('navigation', 'Views').getByRole('link', { name: section ?? name }).click();
      if (section) await role('link', name, role('navigation', section)).click();
    },
    /** The latest that the page has copied. */
    copied: () => page.evaluate(() => navigator.clipboard.readText()),
    sees: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
    /** The text of the file that `act` downloads. */
    async downloaded(act) {
      const [download] = await Promise.all([page.waitForEvent('download'), act()]);
      return Buffer.concat(await (await download.createReadStream()).toArray()).toString();
    },
  };
}
