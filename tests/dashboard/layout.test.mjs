// Every view can be read in a narrow window, keeps its place across a reload, and works by key.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { VIEWS, dashboards } from '../support/dashboard.mjs';
import { projectFor } from '../support/formats.mjs';
import { json, siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';

const open = dashboards();

/** Runs in the page. What can be pressed or read, and is cut off at the side with no way to scroll to it. */
function outOfReach() {
  const scrolls = (element) => element && (/auto|scroll/.test(getComputedStyle(element).overflowX) || scrolls(element.parentElement));
  const shown = [...document.querySelectorAll('a, button, input, select, h2, th')].filter((element) => element.checkVisibility());
  const isCut = (element) => element.getBoundingClientRect().right > innerWidth + 1 && (element.closest('.bar, .toolbar, .calls, .sums') || !scrolls(element));
  return shown.filter(isCut).map((element) => element.outerHTML);
}

test('at 760 px every view is within reach, empty and full, and a reload keeps the place', async (t) => {
  const [box, { serve }] = [projectFor(t), await siteFor(t)];
  const { page, role, go, sees } = await open(t, box, { viewport: { width: 760, height: 700 } });
  async function visitAll(state) {
    for (const view of VIEWS) {
      await go(view);
      const shown = role('region', view);
      await (state === 'empty' && view !== 'Agents' ? shown.locator('.empty') : shown.locator('h2, th, img, [role=row]')).filter({ visible: true }).first().waitFor();
      assert.deepEqual(await page.evaluate(outOfReach), [], `${view}, ${state}`);
    }
  }
  await visitAll('empty');

  await box.ok('mock', '/api/a-rather-long-path/that-goes/on-and-on/*', '--status', '503');
  await box.ok('navigate', serve(`<button onclick="fetch('${serve(json({}, 500))}')">Save</button>`));
  const failed = (await box.ok('click', 'button "Save"')).match(/! (r\d+)/)[1];
  for (const title of ['First', 'Second']) await box.ok('case', 'open', failed, '--title', title, '--expect', '{"text":"Save"}');
  await box.ok('source', 'open', `${box.write('long.js', 'let line;\n'.repeat(3000))}:2990`);
  await eventually(() => page.locator('[aria-current=location]').evaluate((line) => document.elementFromPoint(400, line.getBoundingClientRect().y + 5) === line));
  await visitAll('full');

  await go('Cases');
  await role('option', /First/).click();
  await go('Timeline');
  await role('searchbox', 'Filter').fill('status:500');
  await role('row', new RegExp(`${failed} `)).click();
  assert.deepEqual(await page.evaluate(outOfReach), []);
  await page.reload();
  await sees(failed, role('complementary', 'Detail'));
  assert.equal(await role('searchbox', 'Filter').inputValue(), 'status:500');
  await page.keyboard.press('5');
  await role('heading', /First/).waitFor();

  for (const view of ['Rules', 'Cases', 'Agents', 'Source', 'Artifacts']) {
    await go(view);
    await role('region', view).locator('.rule, [role=option], tr[tabindex], .tree button').first().waitFor();
    await page.keyboard.press('ArrowDown');
    assert.ok(await role('region', view).evaluate((shown) => shown.contains(document.activeElement)), `↓ in ${view}`);
    await page.keyboard.press('/');
    assert.equal(await page.evaluate(() => document.activeElement.type), 'search', `/ in ${view}`);
  }
});
