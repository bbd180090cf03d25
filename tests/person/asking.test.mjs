// The person points at elements, or takes the tab over.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { developing } from '../inside/page/support.mjs';
import { withApps } from '../inside/support.mjs';
import { siteFor } from '../support/site.mjs';
import { bannerIn, ownBrowser, reachFor } from './support.mjs';

const { box, call, raw, use, misuse, open } = await ownBrowser({ after });
const { serve } = await siteFor({ after });
const SPACE = '<p style="height:110px"></p>';

function filesWith({ home }, text) {
  const files = readdirSync(home, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
  return files.map((file) => join(file.parentPath, file.name)).filter((path) => readFileSync(path).includes(text));
}

async function clickOn(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  await locator.page().mouse.click(x + width / 2, y + height / 2);
}

test('a pick gives each element with its target and picture, and the note; the page hears nothing of it', async () => {
  const frame = serve('<button>Pay</button>', { site: 'other' });
  const page = await open(serve(`${SPACE}<p>Total: 12</p><button onclick="heard++">Buy</button> <a href=/away>Help</a>
    <iframe title=Payment src="${frame}"></iframe><script>let heard = 0</script>`));
  const picking = raw('call', { tool: 'pick', args: { prompt: '<b>Which</b> is wrong?' } });
  const banner = await bannerIn(page);
  await banner.says('<b>Which</b> is wrong?');
  assert.match(await misuse('handover', { message: 'Sign in' }), /conflict: the person has yet to answer/);
  for (const [text, count] of [['Total', 1], ['Help', 2], ['Buy', 3], ['Help', 2]]) {
    await clickOn(page.getByText(text));
    await banner.says(`${count} chosen`);
  }
  await clickOn(page.frameLocator('iframe').getByText('Pay'));
  await banner.says('3 chosen');
  assert.equal(await page.evaluate('heard'), 0);
  await banner.press('Use the page');
  await banner.says('The page works as usual');
  await clickOn(page.getByText('Buy'));
  await banner.write('should be 13');
  await banner.press('Done');

  const [{ text }, ...pictures] = (await picking).content;
  assert.match(text, /^the person pointed at 3 elements, and wrote "should be 13"\n.*"Total: 12".*\n {2}picture .*\nbutton "Buy" e\d+ in t\d+\n {2}picture .*\nbutton "Pay" e\d+ .*target .*Payment/);
  assert.deepEqual(pictures.map(({ mimeType }) => mimeType), Array(3).fill('image/png'));
  await banner.hasGone();
  assert.equal(await page.evaluate('heard'), 1);
  await call('click', { target: text.match(/"Buy" (e\d+)/)[1] });
  assert.equal(await page.evaluate('heard'), 2);
  await page.close();
});

test('a pick ends when the person cancels, the time runs out or the tab closes, also over a modal dialog', async () => {
  const page = await open(serve('<dialog><button>Close</button></dialog><script>document.querySelector("dialog").showModal()</script>'));
  const banner = await bannerIn(page);
  const cancelled = raw('call', { tool: 'pick' });
  await banner.press('Cancel');
  assert.match((await cancelled).content[0].text, /^! the person cancelled/);
  assert.match(await misuse('pick', { timeout_seconds: 1 }), /timeout: the person did not answer in 1 s/);
  await banner.hasGone();
  const left = misuse('pick');
  await banner.says('Point at what you mean');
  await page.close();
  assert.match(await left, /the tab closed before the person was done/);
});

test("a pick in a development build gives the element's component and line", async (t) => {
  const app = await developing(t, 'vite');
  const own = await ownBrowser(t, { cwd: app.cwd });
  const page = await own.open(app.url);
  const [picking, banner] = [own.use('pick'), await bannerIn(page)];
  await banner.press('Move this banner');
  await clickOn(page.getByRole('button', { name: 'Coupon' }));
  await banner.says('1 chosen');
  await banner.press('Done');
  assert.ok((await picking).includes(`\n  React component Cart at ${app.place('src/Cart.tsx', '>Coupon<')}\n`));
});

test('nothing that is typed in a handover is kept, by the tab, its popup, the backend or an observation', async (t) => {
  const TYPED = 'Zq7-typed-by-hand';
  const box = withApps(t);
  const shop = await box.serve(['node', 'shop.mjs']);
  const own = await ownBrowser(t, { box });
  const page = await own.open(shop.url);
  await own.use('observe_start');
  const [handedOver, banner] = [own.use('handover', { message: 'Please sign in' }), await bannerIn(page)];
  await banner.says('Please sign in');
  await banner.press('Move this banner');
  for (const tool of ['snapshot', 'screenshot']) assert.match(await own.refusal(tool), /conflict: the person has taken over/);

  await page.getByLabel('Call').fill(JSON.stringify(['/api/rename', { id: 1, name: TYPED }]));
  await page.getByText('Send').click();
  await page.getByText('Done').waitFor();
  const [popup] = await Promise.all([page.waitForEvent('popup'), page.evaluate((url) => void window.open(url), serve(`${SPACE}<form><input name=code></form>`))]);
  await (await bannerIn(popup)).says('Please sign in');
  await popup.getByRole('textbox').fill(TYPED);
  await popup.keyboard.press('Enter');
  await popup.waitForURL(/code=/);
  await popup.evaluate((text) => console.error(text), TYPED);
  await popup.close();
  await page.goto(`${shop.url}/?code=${TYPED}`);
  await banner.press('Done');
  assert.match(await handedOver, new RegExp(`^the person is done; t\\d+ is at ${shop.url}/\nnothing was recorded meanwhile`));

  await reachFor();
  await page.getByLabel('Call').fill('["/api/list"]');
  const observed = await own.use('observe_stop');
  assert.match(observed, /^observed 1 step in t\d+, but not all that they caused\n! .*the person took over/);
  await page.close();
  await shop.stop();
  await own.client.close();
  await box.ok('stop');
  assert.notDeepEqual(filesWith(box, 'Please sign in'), []);
  assert.deepEqual(filesWith(box, TYPED), []);
});

test('nor is what the page sends afterwards, what is typed in a popup that was open, or what outlasts the time', async () => {
  const [PASSWORD, CODE] = ['Pw7-sent-later', 'Cd9-in-popup'];
  serve((_, response) => response.end(), { path: '/in' });
  const form = `${SPACE}<input aria-label=Code onkeydown="event.preventDefault(); value += event.key"><input aria-label=Password type=password>
    <button onclick="fetch('/in', { method: 'POST', body: JSON.stringify([...document.querySelectorAll('input')].map(({ value }) => value)) })">Send</button>`;
  const page = await open(serve(`${form}<button onclick="window.open('${serve(form)}')">Other</button>`));
  const [popup] = await Promise.all([page.waitForEvent('popup'), call('click', { target: 'button "Other"' })]);
  const [handedOver, banner] = [use('handover', { message: 'Sign in', timeout_seconds: 3, tab: page.tab }), await bannerIn(page)];
  await (await bannerIn(popup)).says('Sign in');
  await popup.getByLabel('Code').pressSequentially(CODE);
  await Promise.all([popup.waitForResponse(/\/in/), popup.getByText('Send').click()]);
  await page.bringToFront();
  await page.getByLabel('Password').pressSequentially(PASSWORD, { delay: 250 });
  await page.getByLabel('Code').pressSequentially('4711');
  await page.evaluate(() => void (location.hash = 'code=4711'));
  await banner.press('Done');
  assert.match(await handedOver, /^the person is done; t\d+ is at [^#]*\n/);

  assert.match(await call('snapshot'), /textbox "Code" e\d+ = "\[typed by the person\]"/);
  assert.match(await call('click', { target: 'button "Send"' }), /sent .*\[masked:/);
  assert.doesNotMatch(await call('press', { key: '2', target: 'textbox "Code"' }), /4711/);
  await Promise.all([page.close(), popup.close()]);
  await use('timeline');
  assert.deepEqual([PASSWORD, CODE].flatMap((text) => filesWith(box, text)), []);
});

test('the person can decline, or answer from a terminal, which an agent cannot', async () => {
  const page = await open(serve('<p>Bank</p>'));
  const banner = await bannerIn(page);
  const declined = raw('call', { tool: 'handover', args: { message: 'Approve the payment' } });
  await banner.press('Decline');
  assert.match((await declined).content[0].text, /^! the person declined\ndo not try another way round/);

  const done = use('handover', { message: 'Enter the code' });
  await banner.says('Enter the code');
  assert.match(await misuse('live_answer', { answer: 'done' }), /denied: only the user can answer/);
  assert.match(await misuse('live_input', { go: 'reload' }), /only the dashboard can call this/);
  assert.match(await box.ok('live', 'status'), /waits for a handover in t\d+ .*"Enter the code"/);
  await box.ok('live', 'answer', 'done', '--note', 'it was expired');
  assert.match(await done, /^the person is done, and wrote "it was expired"/);
  await page.close();
});
