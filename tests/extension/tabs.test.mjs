// Which of the user's tabs an agent gets, and for how long.

import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { pairedChromium, tabNamed } from '../support/extension.mjs';
import { json, site } from '../support/site.mjs';
import { eventually, sandbox } from '../support/tapline.mjs';

const box = sandbox();
const { serve, origins, close } = await site();
const chromium = await pairedChromium(box, { agents: 'none' });
const { options } = chromium;
const { call, refusal, raw, value } = await box.connect(['--extension']);
const ping = serve(json('real'), { path: '/ping' });

afterEach(() => Promise.all([chromium.reset(), call('call', { tool: 'rule_delete', args: { all: true } })]));
after(async () => {
  close();
  await chromium.close();
  await box.close();
});

/** @param {string} title @param {Parameters<typeof serve>[1]} [where] */
const titled = (title, where) => serve(`<title>${title}</title><h1>${title}</h1><a target=_blank href=/opened>More</a>`, where);
titled('Opened', { path: '/opened' });

/** @param {string} tool @param {object} args @param {RegExp} pattern */
const comesTo = (tool, args, pattern) => eventually(async () => pattern.test((await raw('call', { tool, args })).content[0].text), `${tool} giving ${pattern}`);

/** A tab that the user has enabled, and the agent has used. @param {string} title */
async function captured(title) {
  const page = await chromium.open(titled(title));
  await chromium.enable(page);
  const tab = await tabNamed(call, title);
  await call('snapshot', { tab });
  return { page, tab };
}

test('nothing is listed or captured until the popup enables a tab, nor after it disables it', async () => {
  const page = await chromium.open(titled('Mine'));
  const act = (word) => page.run(`console.log('${word}'); fetch('${ping}?${word}').then((response) => response.text())`);
  assert.match(await call('tabs'), /^no tab is enabled/);
  assert.match(await refusal('navigate', { url: ping }), /^! denied: the extension does not let agents open tabs/);
  await act('early');
  assert.equal(await chromium.badge(page), '');

  const popup = await chromium.popup(page);
  await popup.shows('Nothing is captured');
  await popup.click('#enabled');
  await popup.shows('Captured by');
  await chromium.badgeComesTo(page, 'LIVE');
  // The agent has not named the tab, and capture has begun all the same.
  await eventually(async () => (await act('during'), (await call('requests')).includes('/ping?during')));
  const tab = await tabNamed(call, 'Mine');
  assert.match(await call('snapshot', { tab }), /heading "Mine"/);

  await popup.click('#enabled');
  await chromium.badgeComesTo(page, '');
  await comesTo('timeline', {}, new RegExp(`capture of tab ${tab} stopped: the user disabled it`));
  await act('late');
  assert.match(await refusal('snapshot', { tab }), /^! no_tab/);
  assert.doesNotMatch(await call('tabs'), /Mine/);
  assert.doesNotMatch(await call('call', { tool: 'timeline' }), /\?early|late/);
});

test('a tab keeps its id, its capture and its badge when the user goes to another site', async () => {
  const { page, tab } = await captured('First');
  await page.command('Page.navigate', { url: titled('Second', { site: 'other', path: '/second' }) });
  assert.equal(await tabNamed(call, 'Second'), tab);
  assert.match(await call('wait', { tab, text: 'Second' }), /Second/);
  assert.match(await call('requests', { filter: `tab:${tab}` }), /\/second 200/);
  await chromium.badgeComesTo(page, 'LIVE');
});

test('a pattern enables the tabs that come to it, and none that only quotes it', async () => {
  const pattern = `${new URL(origins.other).host}/app`;
  await options.fill('patterns', 'not a pattern');
  await options.shows('is no pattern');
  await chromium.choose('patterns', pattern);
  await chromium.open(`${titled('Quoting', { path: '/app' })}?next=http://${pattern}`);
  await chromium.open(titled('Longer', { site: 'other', path: '/apple' }));
  const page = await chromium.open(titled('Matching', { site: 'other', path: '/app/home' }));
  await tabNamed(call, 'Matching');
  assert.doesNotMatch(await call('tabs'), /Quoting|Longer/);
  await chromium.badgeComesTo(page, 'LIVE');
});

test('a tab that a page opens is followed only if agents may open tabs', async () => {
  const { tab } = await captured('Opener');
  await call('click', { tab, target: 'link "More"' });
  await comesTo('timeline', {}, /the page opened a tab, which is not captured/);
  assert.doesNotMatch(await call('tabs'), /opened/i);
  await chromium.allow('open');
  await call('click', { tab, target: 'link "More"' });
  assert.match(await call('wait', { tab: await tabNamed(call, 'Opened'), text: 'Opened' }), /Opened/);
  assert.match(await call('navigate', { url: titled('Own'), new_tab: true }), /heading "Own"/);
});

test('with leave for any tab, an agent enables one by using it, but not one that the user switched off', async () => {
  const [page, off] = [await chromium.open(titled('Any')), await chromium.open(titled('Off'))];
  await (await chromium.enable(off)).click('#enabled');
  await chromium.badgeComesTo(off, '');
  await chromium.allow('any');
  const tab = await tabNamed(call, 'Any');
  assert.equal(await chromium.badge(page), '');
  assert.match(await call('snapshot', { tab }), /heading "Any"/);
  await chromium.badgeComesTo(page, 'LIVE');
  assert.doesNotMatch(await call('tabs'), /Off/);
});

test("the dashboard, the extension's pages and the browser's are never enabled", async () => {
  const { url } = await box.json('dashboard');
  await chromium.allow('any');
  await chromium.choose('patterns', '127.0.0.1');
  const [dashboard, own] = [await chromium.open(url), await chromium.open('chrome://version/')];
  for (const [page, why] of [[dashboard, 'dashboard is for the user alone'], [own, 'out of bounds'], [options, 'out of bounds']]) {
    const popup = await chromium.popup(page);
    await popup.shows(why);
    assert.deepEqual(await popup.run('[enabled.checked, enabled.disabled]'), [false, true]);
  }
  const page = await chromium.open(titled('Beside'));
  const tab = await tabNamed(call, 'Beside');
  assert.doesNotMatch(await call('tabs'), /tapline|chrome/);
  for (const to of [url, `chrome-extension://${chromium.id}/pages/options.html`, 'chrome://version/']) {
    assert.match(await refusal('navigate', { tab, url: to }), /^! (denied|invalid)/);
  }
  await page.command('Page.navigate', { url });
  await eventually(async () => !(await call('tabs')).includes(`${tab} `), 'the tab being withdrawn');
  assert.match(await refusal('evaluate', { tab, expression: 'sessionStorage' }), /^! no_tab/);
  assert.doesNotMatch(await call('call', { tool: 'timeline', args: { limit: 500 } }), new RegExp(url.split('=')[1]));
});

test("a blank tab does not have the extension's origin, and no frame gets its pages", async () => {
  await chromium.allow('open');
  const files = `chrome-extension://${chromium.id}`;
  const reach = () => value(`[origin, await fetch('${files}/port.json').then(() => 'read', () => 'refused')]`);
  await call('call', { tool: 'tab_open' });
  assert.deepEqual(await reach(), ['null', 'refused']);
  await call('navigate', { url: ping });
  await call('navigate', { url: 'about:blank' });
  assert.deepEqual(await reach(), [origins.own, 'refused']);
  await raw('evaluate', { expression: `void document.body.append(Object.assign(document.createElement('iframe'), { src: '${files}/pages/options.html' }))` });
  await comesTo('snapshot', {}, /Chrome refused the extension this tab[^]*an extension's frame/);
});

test('an idle tab is detached unless it is mocked, and using it attaches again under the same id', async () => {
  const { page, tab } = await captured('Idle');
  await call('evaluate', { tab, expression: `console.log('said once')` });
  await chromium.choose('idleMinutes', 0.005);
  await chromium.badgeComesTo(page, 'ON');
  await comesTo('timeline', {}, new RegExp(`capture of tab ${tab} stopped: it was idle`));
  await chromium.choose('idleMinutes', 30);
  assert.match(await call('snapshot', { tab }), /heading "Idle"/);
  await chromium.badgeComesTo(page, 'LIVE');
  assert.match(await call('logs', { filter: `tab:${tab}` }), /^c\d+ log "said once"$/);

  await call('mock', { url: '/ping', body: '"mocked"' });
  await chromium.choose('idleMinutes', 0.005);
  assert.equal(await page.run(`new Promise((resolve) => setTimeout(resolve, 900)).then(() => fetch('/ping')).then((response) => response.json())`), 'mocked');
  await call('call', { tool: 'rule_delete', args: { all: true } });
  await chromium.badgeComesTo(page, 'ON');
});

test('an idle tab stays attached for as long as it has an emulation', async () => {
  const { page, tab } = await captured('Emulated');
  await call('call', { tool: 'emulate', args: { tab, timezone: 'Asia/Tokyo' } });
  await chromium.choose('idleMinutes', 0.005);
  const zoneLater = `new Promise((resolve) => setTimeout(resolve, 900)).then(() => Intl.DateTimeFormat().resolvedOptions().timeZone)`;
  assert.equal(await page.run(zoneLater), 'Asia/Tokyo');
  await call('call', { tool: 'emulate', args: { tab, reset: true } });
  await chromium.badgeComesTo(page, 'ON');
});

test('capture and mocks resume by themselves after Chrome has taken the debugger away', async () => {
  const { page, tab } = await captured('Taken');
  await call('mock', { url: '/ping', body: '"mocked"' });
  await page.command('Page.navigate', { url: 'chrome://version/' });
  await comesTo('timeline', {}, new RegExp(`capture of tab ${tab} stopped`));
  await comesTo('snapshot', { tab }, /^! no_tab/);
  await page.command('Page.navigate', { url: titled('Back') });
  await page.until(`fetch('/ping').then((response) => response.json()).then((answer) => answer === 'mocked')`);
  assert.match(await call('snapshot', { tab }), /heading "Back"/);
});

test('a tab that is withdrawn just as an agent takes it up has not closed, and keeps its id', async () => {
  await chromium.allow('any');
  const page = await chromium.open(titled('Withdrawn'));
  const [tab, worker] = [await tabNamed(call, 'Withdrawn'), await chromium.worker()];
  await worker.run(`self.held = []; self.realSend = WebSocket.prototype.send; WebSocket.prototype.send = function (text) { held.push([this, text]) }`);
  let taken;
  try {
    await page.command('Page.navigate', { url: 'chrome://version/' });
    await worker.until(`held.some(([, text]) => text.includes('Target.detachedFromTarget'))`);
    taken = refusal('snapshot', { tab });
    await worker.until(`held.some(([, text]) => text.includes('went away'))`);
  } finally {
    await worker.run(`WebSocket.prototype.send = realSend; for (const [socket, text] of held) socket.send(text)`);
  }
  assert.match(await taken, /^! no_tab/);
  await page.command('Page.navigate', { url: titled('Offered again') });
  assert.equal(await tabNamed(call, 'Offered again'), tab);
  assert.match(await call('snapshot', { tab }), /heading "Offered again"/);
  assert.match(await call('call', { tool: 'timeline', args: {} }), new RegExp(`capture of tab ${tab} stopped`));
});

test('a tab goes on working while DevTools is open on it', async () => {
  const { page, tab } = await captured('Inspected');
  const { targetId } = await chromium.send('Target.openDevTools', { targetId: page.targetId });
  await eventually(async () => (await chromium.targets()).some((target) => target.targetId === targetId && target.url.startsWith('devtools:')));
  assert.match(await call('evaluate', { tab, expression: `(await fetch('/ping?inspected')).json()` }), /returned "real"[^]*ping\?inspected 200/);
});

test('a client with a host list is refused every tab', async () => {
  const { tab } = await captured('Listed');
  await chromium.allow('any');
  for (const flags of [['--allow-host', '127.0.0.1'], ['--block-host', 'elsewhere.test', '--namespace', 'blocking']]) {
    const listed = await box.connect(['--extension', ...flags]);
    for (const [tool, args] of [['tabs', {}], ['navigate', { url: ping }]]) assert.match(await listed.refusal(tool, args), /^! denied: .*host list/);
    assert.match(await listed.refusal('snapshot', { tab }), /^! (denied|no_tab)/);
  }
});

test('with two namespaces, the first to use a tab has it, until it leaves', async () => {
  const second = await box.connect(['--extension', '--namespace', 'second']);
  await second.call('tabs');
  await chromium.choose('patterns', '127.0.0.1');
  const page = await chromium.open(titled('Shared'));
  const [mine, theirs] = [await tabNamed(call, 'Shared'), await tabNamed(second.call, 'Shared')];
  await chromium.badgeComesTo(page, 'ON');
  await second.call('snapshot', { tab: theirs });
  assert.match(await refusal('snapshot', { tab: mine }), /^! no_tab/);
  await second.call('call', { tool: 'browser_close' });
  assert.match(await call('snapshot', { tab: await tabNamed(call, 'Shared') }), /heading "Shared"/);
});
