// What a person does by hand becomes actions, and a flow that replays.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { json, siteFor } from '../support/site.mjs';
import { NO, YES, answering } from '../support/tapline.mjs';
import { bannerIn, ownBrowser, reachFor, steps } from './support.mjs';

const { box, call, use, misuse, open } = await ownBrowser({ after });
const { serve } = await siteFor({ after });
const PASSWORD = 'tr0ub4dor-horse';

/** Lets `act` use a new tab at `url` while it is observed, and gives the reply of `observe_stop`. */
async function observed(url, act) {
  const page = await open(url);
  await use('observe_start');
  await act(page);
  const reply = await use('observe_stop');
  await page.close();
  return reply;
}

const filterOf = (reply) => reply.match(/"filter":"(.*?)"/)[1];

/** Saves the steps, and runs them in a browser of tapline's own. */
async function replayed(reply, name, ...args) {
  const path = `tapline/${name}.yaml`;
  await use('flow_save', { path, filter: filterOf(reply) });
  const text = readFileSync(join(box.project, path), 'utf8');
  return { text, ...(await box.cli('--namespace', 'replay', 'flow', 'verify', path, ...args)) };
}

test('a sign-in and an order: typing is one fill, the password a variable, and the failure a case', async () => {
  const signIns = [];
  serve(json({ error: 'out of stock' }, 500), { path: '/api/order' });
  serve((request, response) => {
    request.on('data', (body) => signIns.push(String(body))).on('end', () => response.writeHead(303, { location: '/shop' }).end());
  }, { path: '/session' });
  serve(`<label>Size <select><option>S<option>M</select></label> <label><input type=checkbox> Gift</label>
    <button onclick="fetch('/api/order', { method: 'POST' })">Order</button>`, { path: '/shop' });
  const form = '<form method=post action=/session style="margin-top:80px"><label>Name <input name=name></label><label>Password <input type=password name=password></label><button>Sign in</button></form>';

  const reply = await observed(serve(form), async (page) => {
    await (await bannerIn(page)).says('tapline is observing this tab');
    await page.getByLabel('Name').click();
    await page.keyboard.type('Adx');
    await page.keyboard.press('Backspace');
    await page.keyboard.type('a');
    await page.keyboard.press('Tab');
    await page.keyboard.type(PASSWORD);
    await page.keyboard.press('Enter');
    await page.getByLabel('Size').focus();
    await page.keyboard.press('ArrowDown');
    await page.getByText('Gift').click();
    await page.getByRole('button', { name: 'Order' }).click();
  });
  assert.match(reply, /^observed 6 steps in t\d+, 1 with a problem\n/);
  assert.deepEqual(steps(reply).map((step) => step.replace(/masked:\w+/, 'masked')), [
    'filled textbox "Name" = "Ada"',
    'filled textbox "Password" = "[masked]"',
    'pressed Enter in textbox "Password"',
    'filled combobox "Size" = "M"',
    'clicked checkbox "Gift"',
    'clicked button "Order"',
  ]);
  assert.match(reply, /clicked button "Order".*\n {2}! r\d+ POST \/api\/order 500 .*out of stock/);
  const timeline = await use('timeline', { filter: filterOf(reply) });
  assert.match(timeline, /a\d+ the person clicked button "Order"/);

  const { text, code, stdout } = await replayed(reply, 'order', '--variables', JSON.stringify({ PASSWORD }));
  assert.match(text, /\$\{PASSWORD\}/);
  assert.ok(!(text + reply + timeline).includes('tr0ub'));
  assert.equal(code, 0, stdout);
  assert.match(stdout, /no step checks for r\d+ POST \/api\/order 500/);
  assert.deepEqual(signIns, Array(2).fill(`name=Ada&password=${PASSWORD}`));

  const opened = await use('case_open', { id: reply.match(/! (r\d+) POST/)[1], expect: { request: 'POST /api/order status:200' } });
  const verify = { id: opened.match(/k\d+/)[0] };
  serve(json({ id: 1 }), { path: '/api/order' });
  assert.match(await use('case_verify', verify), /fixed/);
});

test("it lasts across the browser's own navigations, frames of other sites, popups and dialogs", async () => {
  const pressed = [];
  serve((request, response) => response.end(String(pressed.push(request.url))), { path: '/pressed' });
  const button = (name) => `<button onclick="fetch('/pressed?${name}')">${name}</button>`;
  const second = serve(`<p style="height:60px"></p><iframe title=Payment src="${serve(button('Pay'), { site: 'other' })}"></iframe>
    <button onclick="window.open('${serve(`<p style="height:60px"></p>${button('Agree')}`)}')">Terms</button>
    <button onclick="confirm('Sure?') && fetch('/pressed?Remove')">Remove</button>`);

  const reply = await observed(serve(button('First')), async (page) => {
    await page.goto(second);
    await page.frameLocator('iframe').getByText('Pay').hover();
    await reachFor();
    await page.frameLocator('iframe').getByText('Pay').click();
    const [popup] = await Promise.all([page.waitForEvent('popup'), page.getByText('Terms').click()]);
    await (await bannerIn(popup)).says('tapline is observing this tab');
    await Promise.all([popup.waitForResponse(/pressed/), popup.getByText('Agree').click()]);
    await popup.close();
    page.once('dialog', (dialog) => dialog.accept());
    await Promise.all([page.waitForResponse(/pressed/), page.getByText('Remove').click()]);
    await reachFor();
    await page.goBack();
    await page.getByText('First').click();
  });
  const expected = ['Pay', 'Agree', 'Remove', 'First'].map((name) => `/pressed?${name}`);
  assert.deepEqual(pressed.splice(0), expected);
  const { code, stdout, stderr } = await replayed(reply, 'around');
  assert.equal(code, 0, stdout + stderr);
  assert.deepEqual(pressed, expected);
  assert.deepEqual(steps(reply).map((step) => step.replace(/ in t\d+$/, ' in another tab')), [
    `opened ${second}`,
    'clicked button "Pay"',
    'clicked button "Terms"',
    'clicked button "Agree" in another tab',
    'clicked button "Remove" in another tab',
    'accepted the dialog',
    'went back',
    'clicked button "First"',
  ]);
});

test('a double click, a drag, keys and a scroll that loads are one step each, and a scroll that does nothing is none', async () => {
  const url = serve(`<p style="height:60px"></p><p ondblclick="say('renamed')">Title</p><p draggable=true>Card</p>
    <p ondragover="event.preventDefault()" ondrop="say('moved')">Done</p><output></output>
    <div id=list role=list aria-label=Feed style="height:80px;overflow:auto" onscroll="say('more')"><p style="height:900px">Posts</div><p style="height:3000px">
    <script>const say = (text) => document.querySelector('output').textContent.includes(text) || document.querySelector('output').append(text + ' ');
    onkeydown = (event) => event.key === 'k' && event.ctrlKey && say('palette')</script>`);
  const reply = await observed(url, async (page) => {
    await page.getByText('Title').dblclick();
    await page.getByText('Card').dragTo(page.getByText('Done'));
    await page.keyboard.press('Control+k');
    await page.getByRole('list').hover();
    await page.mouse.wheel(0, 100);
    await page.mouse.wheel(0, 100);
    await page.getByText('more').waitFor();
    await page.getByText('Title').hover();
    await page.mouse.wheel(0, 300);
    await page.waitForFunction(() => scrollY > 0);
  });
  const { code, stdout, stderr } = await replayed(reply, 'gestures');
  assert.equal(code, 0, stdout + stderr);
  assert.match(await box.ok('--namespace', 'replay', 'timeline'), /"renamed moved palette more"/);
  assert.match(steps(reply).join('\n'), /^double-clicked clickable "Title"\ndragged text "Card" to text "Done".*\npressed Control\+k\nscrolled down in list "Feed"$/);
});

test('a drag whose copy follows the pointer ends at its place, and not at that copy', async () => {
  const url = serve(`<p style="margin-top:80px">Card</p><script>let copy;
    onpointerdown = (event) => (event.preventDefault(), document.body.append((copy = event.target.cloneNode(true))));
    onpointermove = ({ x, y }) => copy && (copy.style = \`position: fixed; margin: 0; left: \${x - 5}px; top: \${y - 5}px\`);
    onpointerup = () => (copy = undefined)</script>`);
  const reply = await observed(url, async (page) => {
    await page.getByText('Card').hover();
    await page.mouse.down();
    await page.mouse.move(300, 400, { steps: 4 });
    await page.mouse.up();
  });
  assert.match(steps(reply).join(), /^dragged \w+ "Card" to (at )?300,400$/);
});

test('input that a busy page has yet to report when the observation ends is part of it', async () => {
  const stopped = new Promise((resolve) => {
    serve((request, response) => {
      resolve(use('observe_stop'));
      setTimeout(() => response.end(), 500);
    }, { path: '/released' });
  });
  const page = await open(serve(`<p style="margin-top:80px">Card</p><p>Done</p><script>
    onpointerdown = (event) => event.preventDefault();
    addEventListener('pointerup', () => { const wait = new XMLHttpRequest(); wait.open('GET', '/released', false); wait.send(); }, true)</script>`));
  await use('observe_start');
  await page.getByText('Card').dragTo(page.getByText('Done'));
  assert.match(steps(await stopped).join(), /^dragged \w+ "Card" to text "Done"/);
  await page.close();
});

test('the last action is watched to its end, though the observation ends before that', async () => {
  const slow = serve((request, response) => setTimeout(() => response.end('Saved'), 600));
  const reply = await observed(serve(`<p style="margin-top:80px">Notes</p><button onclick="fetch('${slow}').then(() => this.after('Saved'))">Save</button>`), (page) => page.getByText('Save').click());
  assert.deepEqual(reply.match(/^ +\+ .*/gm), ['  + text "Saved"']);
});

test('a click that does something stays, and so does typing that a field empties or takes itself', async () => {
  const sent = [];
  serve((request, response) => response.end(String(sent.push(request.url.split('?')[1]))), { path: '/sent' });
  const url = serve(`<p style="height:60px"></p><input aria-label=City onclick="fetch('/sent?cities')">
    <input aria-label=Title readonly onclick="this.readOnly = false">
    <input aria-label=Tags oninput="if (value.endsWith(',')) { fetch('/sent?' + value); value = '' }">
    <input aria-label=Pin onkeydown="event.preventDefault(); value += event.key; value.length === 2 && fetch('/sent?' + value)">`);
  const reply = await observed(url, async (page) => {
    await Promise.all([page.waitForResponse(/cities/), page.getByLabel('City').click()]);
    await page.keyboard.type('Oslo');
    for (const [label, text] of [['Title', 'Lamp'], ['Tags', 'red,blue,'], ['Pin', '57']]) {
      await page.getByLabel(label).click();
      await page.keyboard.type(text, { delay: 30 });
    }
  });
  const expected = ['cities', 'red,', 'blue,', '57'];
  assert.deepEqual(sent.splice(0), expected);
  const { code, stdout } = await replayed(reply, 'fields');
  assert.equal(code, 0, stdout);
  assert.deepEqual([...new Set(sent)], expected, reply);
});

test('no beginning of a password shows, and a request with no response is not called no problem', async () => {
  serve(json({}), { path: '/strength' });
  const url = serve(`<p style="height:60px"></p><input type=password aria-label=Password oninput="fetch('/strength', { method: 'POST', body: JSON.stringify({ candidate: value }) })">
    <button onclick="fetch('${serve(() => {})}')">Wait</button><button onclick="textContent = 'Went'">Go</button>`);
  const reply = await observed(url, async (page) => {
    await page.getByLabel('Password').pressSequentially('Qx4horsebatt');
    await page.getByText('Wait').click();
    await page.getByText('Go').click();
  });
  assert.match(reply, /^observed 3 steps in t\d+, but not all that they caused\nno response yet to 1 request/);
  const requests = JSON.stringify(await box.json('har', 'export', 'strength.har', '--filter', '/strength').then(({ path }) => readFileSync(path, 'utf8')));
  assert.doesNotMatch(reply + requests, /Qx4hor/);
});

test("the banner's Stop ends it, the page hears nothing of that, and the agent's next reply tells of it", async () => {
  const page = await open(serve('<button onclick="this.textContent = \'Saved\'">Save</button><script>let heard = 0; addEventListener("click", () => heard++)</script>'));
  await use('observe_start');
  assert.match(await misuse('observe_start'), /conflict: t\d+ is being observed already/);
  assert.doesNotMatch(await call('snapshot'), /tapline|Stop/);
  await page.getByText('Save').click();
  await call('click', { target: 'button "Saved"' });
  const banner = await bannerIn(page);
  await banner.press('Stop');
  await banner.hasGone();
  assert.equal(await page.evaluate('heard'), 2);
  await page.getByText('Saved').click();
  assert.match(await call('snapshot'), /the person has shown something by hand: .*observe_stop/);
  assert.deepEqual(steps(await use('observe_stop')), ['clicked button "Save"', 'clicked button "Saved", by a call']);
  assert.doesNotMatch(await call('snapshot'), /the person/);
  await page.close();
});

test("events that the page makes up are not the person's", async () => {
  const url = serve('<input><button>Buy</button>');
  const reply = await observed(url, (page) =>
    page.evaluate(() => {
      document.querySelector('button').dispatchEvent(new PointerEvent('pointerdown', { bubbles: true, isPrimary: true }));
      document.querySelector('button').click();
      document.querySelector('input').dispatchEvent(new InputEvent('input', { bubbles: true }));
      if (window.taplinePerson) throw new Error('the page has the binding');
    }),
  );
  assert.match(reply, /^the person did nothing in t\d+$/);
});

test('in their own browser the person is asked first, through elicitation, and each time', async (t) => {
  const user = answering(NO, YES, NO);
  const own = await ownBrowser(t, { user });
  const page = await own.open(serve('<button>Buy</button>'));
  user.asked.length = 0;
  assert.match(await own.misuse('observe_start'), /denied: .*the user said no/);
  assert.equal(await page.locator('tapline-banner').count(), 0);
  assert.match(await own.use('observe_start'), /^observing t\d+/);
  await (await bannerIn(page)).says('tapline is observing this tab');
  await own.use('observe_stop');
  assert.equal(await page.locator('tapline-banner').count(), 0);
  assert.match(await own.misuse('observe_start'), /the user said no/);
  assert.match(user.asked[0], /record what you click and type in t\d+, which is at http/);
});
