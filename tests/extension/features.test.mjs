// What the extension adds to a captured tab, and what it does where Chrome refuses it a domain.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { after, test } from 'node:test';
import { pairedChromium } from '../support/extension.mjs';
import { json, site } from '../support/site.mjs';
import { eventually, sandbox } from '../support/tapline.mjs';

const box = sandbox();
const { serve, origins, close } = await site();
const chromium = await pairedChromium(box);
const { options } = chromium;
const { call, refusal, raw, value } = await box.connect(['--extension']);

after(async () => {
  close();
  await chromium.close();
  await box.close();
});

/** @param {string} tool @param {object} [args] */
const use = (tool, args) => call('call', { tool, args });
/** @param {string} tool @param {object} [args] */
const misuse = (tool, args) => refusal('call', { tool, args });

/** Has the agent go to a page, and gives the user's hold on it. @param {string} html */
async function show(html) {
  const url = serve(html);
  await call('navigate', { url });
  return chromium.attach((await chromium.targets()).find((target) => target.url === url).targetId);
}

/** Whether a picture has the orange of a pressing cursor on its white page. @param {string} base64 */
function hasCursor(base64) {
  const pixels = execFileSync('ffmpeg', ['-v', 'error', '-i', '-', '-vf', 'format=rgb24,crop=200:200:0:0', '-f', 'rawvideo', '-'], { input: Buffer.from(base64, 'base64') });
  return pixels.some((red, at) => at % 3 === 0 && Math.abs(red - pixels[at + 2]) > 100);
}

test('the cursor shows to the user, and to no snapshot, screenshot, script or hit test', async () => {
  const page = await show(`<button style="all:unset;position:fixed;inset:0 auto auto 0;width:160px;height:160px" aria-label=Spot onclick="hits.push(event.target.localName)"></button>
    <script>hits = []; changes = 0; onload = () => new MutationObserver(() => changes++).observe(document, { subtree: true, childList: true, attributes: true })</script>`);
  const seen = async () => hasCursor((await page.command('Page.captureScreenshot')).data);
  const click = () => call('click', { target: 'button "Spot"', settle_ms: 0 });
  await click();
  const before = await call('snapshot');
  await eventually(async () => (await click(), seen()), 'the cursor showing');
  await value('void (hits = [])');
  await click();
  await click();
  assert.deepEqual(await value('[hits, changes, document.elementFromPoint(84, 88).localName]'), [['button', 'button'], 0, 'button']);
  assert.equal(await call('snapshot'), before);
  await click();
  assert.equal(hasCursor((await raw('screenshot')).content[1].data), false);

  await chromium.choose('cursor', false);
  await click();
  assert.equal(await seen(), false);
});

test('errors are notified only if the user asks, and a burst once', async () => {
  const worker = await chromium.worker();
  // The system's notification centre is no part of a test, so what Chrome accepts for it is noted on the way.
  await worker.run(`notified = []; { const { create } = chrome.notifications; chrome.notifications.create = (id, note) => create(id, note).then(() => notified.push(note.title + ': ' + note.message)) }`);
  await show('<title>Shop</title>');
  await value(`console.error('unasked')`);
  await chromium.choose('notifications', true);
  await value(`console.warn('mild'); console.error('first'); console.error('second')`);
  const failing = serve(json({}, 503), { path: '/api/down' });
  for (const [title, script] of [['Throwing', `throw new Error('boom')`], ['Failing', `fetch('${failing}?key=secret')`]]) {
    await call('navigate', { url: serve(`<title>${title}</title>`), new_tab: true });
    await value(`void setTimeout(() => { ${script} })`);
  }
  await worker.until('notified.length >= 3');
  assert.deepEqual((await worker.run('notified')).sort(), [`Error in Failing: 503 from ${failing}`, 'Error in Shop: first', 'Error in Throwing: Error: boom']);
  await chromium.choose('notifications', false);
});

test('the popup switches one rule and all of them, and shows their text as text', async () => {
  const page = await show('Rules');
  serve(json('real'), { path: '/api/plan' });
  const [id] = (await use('rule_add', { rule: { name: '<img src=x>', when: { url: '/api/plan' }, then: { respond: { body: '"mocked"' } } } })).match(/m\d+/);
  const popup = await chromium.popup(page);
  await popup.shows('<img src=x>');
  for (const [selector, answer] of [[`#${id}`, 'real'], [`#${id}`, 'mocked'], ['#all-rules', 'real'], ['#all-rules', 'mocked']]) {
    await popup.click(selector);
    await page.until(`fetch('/api/plan').then((response) => response.json()).then((answer) => answer === '${answer}')`);
    await popup.until(`document.querySelector('${selector}').checked === ${answer === 'mocked'}`);
  }
  await use('rule_delete', { all: true });
  await popup.close();
});

test('audio is recorded once the user has armed the tab, for one recording', async () => {
  const page = await show(`<button onclick="const sound = new AudioContext(), tone = sound.createOscillator(); tone.connect(sound.destination); tone.start(); window.sound = sound">Play</button>`);
  const unarmed = async () => assert.match(await misuse('record_start', { audio: true, video: 'none' }), /audio is not armed[^]*popup/);
  await unarmed();
  const popup = await chromium.toolbarPopup(page);
  await popup.click('#armed');
  await options.until(`chrome.tabCapture.getCapturedTabs().then((all) => all.some(({ status }) => status === 'active'))`);
  await popup.close();

  await use('record_start', { audio: true, video: 'webm' });
  await call('click', { target: 'button "Play"' });
  await page.until('sound.currentTime > 1');
  const reply = await use('record_stop');
  for (const what of ['audio', 'video']) {
    const { stderr } = spawnSync('ffmpeg', ['-i', reply.match(new RegExp(`${what}: (.*)`))[1], '-vn', '-af', 'volumedetect', '-f', 'null', '-'], { encoding: 'utf8' });
    assert.ok(Number(stderr.match(/max_volume: (\S+)/)?.[1]) > -20, `${reply}\n${stderr}`);
  }
  await unarmed();
});

test('a CPU profile comes from a trace and says so, and a trace is read without the browser\'s events', async () => {
  await show(`<button onclick="crunch()">Work</button><script>function crunch() { for (const end = performance.now() + 400; performance.now() < end; ); }</script>`);
  await use('profile_start', { kind: 'cpu' });
  await call('click', { target: 'button "Work"' });
  const reply = await use('profile_stop');
  assert.match(reply, /\d+ ms (crunch|onclick) at /);
  assert.match(reply, /taken from a trace/);
  await use('profile_start', { kind: 'trace' });
  await call('click', { target: 'button "Work"' });
  assert.match(await use('profile_stop'), /\d+ ms at \+\d{1,5} ms, for "click", in (crunch|onclick) at /);
});

test('a navigation carries the cookies that one from the address bar would', async () => {
  await call('navigate', { url: serve('Signed in', { headers: { 'set-cookie': 'strict=kept; SameSite=Strict' } }) });
  assert.match(await call('navigate', { url: serve((request, response) => response.end(request.headers.cookie)) }), /text "strict=kept"/);
});

test('a streamed mock is played, and a page that Chrome keeps from loopback is told as a gap', async () => {
  await use('rule_add', { rule: { when: { url: '/feed' }, then: { stream: { every_ms: 10, events: [{ data: 'one' }, { data: 'two' }] } } } });
  const read = `fetch('/feed').then((response) => response.text(), () => 'refused')`;
  await show('Local');
  assert.match(await value(read), /one[^]*two/);
  // Chrome takes a document that came from no address for a public one.
  await call('mock', { url: '/made-up', body: '<!doctype html>Made up' });
  await call('navigate', { url: `${origins.own}/made-up` });
  assert.equal(await value(read), 'refused');
  assert.match(await use('timeline', { limit: 5 }), /Chrome kept the page from loopback/);
  await use('rule_delete', { all: true });
});

test('a shared worker is told as a gap, and leaves no request pending', async () => {
  const script = serve((_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(';'), { path: '/shared.js' });
  await show(`<button onclick="window.worker = new SharedWorker('${script}')">Start</button>`);
  await call('click', { target: 'button "Start"' });
  await eventually(async () => /shared worker, which is neither captured nor mocked/.test(await use('timeline')));
  await eventually(async () => /shared\.js 200 [\d.]+ m?s/.test(await call('requests', { filter: '/shared.js' })));
});

test('what has no substitute says that a launched browser is needed', async () => {
  await show('Page');
  const refused = [
    ['heap_snapshot', {}],
    ['navigate', { url: 'data:text/html,Inline' }],
    ['profile_start', { kind: 'allocations' }],
    ['profile_start', { kind: 'coverage' }],
    ['tab_open', { url: serve('Apart'), isolated: 'apart' }],
  ];
  for (const [tool, args] of refused) assert.match(await misuse(tool, args), /Chrome does not let an extension [^]*a launched browser is needed/);
  const stuck = await refusal('evaluate', { expression: '() => { for (;;); }', timeout_ms: 1000 });
  assert.match(stuck, /does not let an extension end it[^]*close the tab/);
  assert.match(await refusal('navigate', { url: serve('Next') }), /does not let an extension end it/);
  assert.match(await use('tab_close'), /^closed t\d+/);
});
