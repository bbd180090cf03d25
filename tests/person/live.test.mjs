// With a headless browser, the person shows, points and takes over in the dashboard's Live view.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboards } from '../support/dashboard.mjs';
import { json, siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';
import { steps } from './support.mjs';

const open = dashboards();
const FORM = `<p style="height:150px"></p><label>Name <input></label> <label>Size <select><option>S<option>M<option>L</select></label>
  <button onclick="confirm('Order?') && fetch('/api/order')">Order</button>`;

async function atLive(t) {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  serve(json({}, 500), { path: '/api/order' });
  const agent = await box.connect();
  await agent.call('navigate', { url: serve(FORM) });
  const places = await agent.value(`Object.fromEntries(['input', 'select', 'button'].map((tag) => {
    const { x, y } = document.querySelector(tag).getBoundingClientRect();
    return [tag, [(x + 8) / innerWidth, (y + 8) / innerHeight]];
  }))`);
  async function openLive() {
    const dashboard = await open(t, box);
    await dashboard.go('Live');
    const picture = dashboard.role('img', 'The tab');
    await eventually(() => picture.evaluate((image) => image.naturalWidth > 0));
    async function clickOn(tag) {
      const [{ x, y, width, height }, [across, down]] = [await picture.boundingBox(), places[tag]];
      await dashboard.page.mouse.click(x + across * width, y + down * height);
    }
    return { ...dashboard, clickOn };
  }
  return { ...agent, box, openLive, use: (tool, args = {}) => agent.call('call', { tool, args }) };
}

test('the pointer, keys, lists and dialogs reach the tab, and are observed', async (t) => {
  const { use, value, openLive } = await atLive(t);
  assert.match(await use('observe_start'), /the browser is headless: ask them to run `tapline dashboard`/);
  const { page, role, press, sees, clickOn } = await openLive();
  await clickOn('input');
  await page.keyboard.type('Adx');
  await page.keyboard.press('Backspace');
  await page.keyboard.insertText('å');
  await clickOn('select');
  await press('L', role('group', 'Options'));
  await role('group', 'Options').waitFor({ state: 'detached' });
  await clickOn('button');
  await press('OK', role('alertdialog', 'The page asks'));
  await role('alertdialog', 'The page asks').waitFor({ state: 'detached' });
  await press('Stop observing');
  await sees('GET /api/order 500', role('dialog', 'What you did'));

  assert.match(await use('tabs'), /the person has shown something by hand/);
  assert.deepEqual(steps(await use('observe_stop')), ['filled textbox "Name" = "Adå"', 'filled combobox "Size" = "L"', 'clicked button "Order"', 'accepted the dialog']);
  assert.equal(await value(`document.querySelector('input').value`), 'Adå');
});

test('a handover waits as a job until the dashboard is open, and the person starts a pick there', async (t) => {
  const { use, call, raw, value, openLive } = await atLive(t);
  const job = await use('handover', { message: 'Enter the code' });
  assert.match(job, /ask the person to run `tapline dashboard`/);
  const { page, role, press, sees, clickOn } = await openLive();
  await sees('Enter the code', role('group', 'handover'));
  await clickOn('input');
  await page.keyboard.type('481516');
  await press('Done');
  assert.match(await use('job_result', { id: job.match(/\bj\d+/)[0] }), /the person is done/);
  assert.equal(await value(`document.querySelector('input').value.length`), 6);
  assert.doesNotMatch(await use('timeline'), /481516|textbox/);
  assert.match(await call('snapshot'), /textbox "Name" e\d+ = "\[typed by the person\]"/);
  assert.match(await call('fill', { target: 'textbox', value: 'Ada' }), /^a\d+ filled textbox "Name" e\d+ = "Ada"/);

  await press('Point at elements');
  await role('group', 'pick').waitFor();
  await clickOn('button');
  await sees('1 chosen', role('group', 'pick'));
  await role('textbox', 'Note').fill('too small');
  await press('Done');
  await sees('tells of the 1 element that you chose');
  const [{ text }, picture] = (await raw('tabs')).content;
  assert.match(text, /the person pointed at 1 element, and wrote "too small"\nbutton "Order" e\d+ in t1/);
  assert.equal(picture.mimeType, 'image/png');
  assert.doesNotMatch(await call('tabs'), /the person/);
});
