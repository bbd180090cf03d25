// Opening, closing and recovering tabs, and the popups that pages open.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sandboxFor } from '../support/tapline.mjs';
import { call, cause, eventually, held, op, refusal, serve, show, stage, value } from '../support/traffic.mjs';

const tabIn = (reply) => reply.match(/\bt\d+\b/)[0];
const popupIn = (reply) => tabIn(reply.split('\n').find((line) => /opened/.test(line)) ?? reply);

test('a link to a new tab is reported with its opener, and the current tab stays', async () => {
  const opener = tabIn(await show(`<a target=_blank href="${serve('<h1>Help</h1>', { path: '/help' })}">Help</a>`));
  const reply = await call('click', { target: 'link "Help"' });
  assert.match(reply, /opened.*\/help/);
  assert.match(await call('tabs'), new RegExp(`^${opener} .*current`, 'm'));
  assert.match(await call('wait', { tab: popupIn(reply), text: 'Help' }), /Help/);
  assert.match(await op('tab_close'), new RegExp(`^closed ${popupIn(reply)}\n${opener} .*current`));
});

for (const [how, link, modifiers] of [
  ['a link', (url) => `<a target=_blank href="${url}">Go</a>`],
  ['a script', (url) => `<a href=# onclick="window.open('${url}')">Go</a>`],
  ['a modifier', (url) => `<a href="${url}">Go</a>`, [process.platform === 'darwin' ? 'Meta' : 'Control']],
]) {
  test(`a tab that ${how} opens is told, and is not loaded until its page is`, async () => {
    const page = held('/slow');
    await show(link('/slow'));
    const reply = await call('click', { target: 'link "Go"', modifiers });
    assert.match(reply, /new tab t\d+, opened by t\d+: .*\/slow/);
    const tab = popupIn(reply);
    assert.match(await refusal('wait', { tab, load: 'load', timeout_ms: 100 }), /a navigation is under way/);
    (await page).writeHead(200, { 'content-type': 'text/html' }).end('Here');
    await call('wait', { tab, load: 'load' });
    assert.match(await call('tabs'), new RegExp(`^${tab} .*/slow`, 'm'));
    await op('tab_close', { tab });
  });
}

test('a middle click says that its first page went unseen, and its tab is soon at that page, or at none', async () => {
  const [quick, none] = [serve('Quick'), serve((_, response) => response.writeHead(204).end())];
  for (const url of [quick, quick, quick, none]) {
    await show(`<a href="${url}">Go</a>`);
    const reply = await call('click', { target: 'link "Go"', button: 'middle' });
    assert.match(reply, /gap: .*first page before it could be captured or mocked/);
    const tab = popupIn(reply);
    await call('wait', { tab, load: 'load' });
    assert.match(await call('tabs'), new RegExp(`^${tab} .*${url === none ? 'about:blank' : url} \\(current\\)`, 'm'));
    await op('tab_close', { tab });
  }
});

test('a popup that gets no page is blank, and not loading for ever', async () => {
  for (const url of [serve((_, response) => response.writeHead(204).end()), '', 'javascript:void 0']) {
    const tab = popupIn(await cause(`window.open('${url}')`));
    await call('wait', { tab, load: 'load' });
    assert.match(await call('tabs'), new RegExp(`^${tab} about:blank`, 'm'));
    await op('tab_close', { tab });
  }
});

for (const site of ['own', 'other']) {
  test(`a late popup on the ${site} site is told in the next reply, captured and mocked from its start`, async () => {
    await call('mock', { url: '/api/who', body: '"mocked"' });
    const [signal, done] = [held('/signal'), held('/done')];
    const popup = serve(`<script>console.log('first'); fetch('/api/who').then((r) => r.text()).then((text) => fetch('/done?' + text))</script>`, { site });
    await stage('');
    await call('evaluate', { expression: `void fetch('/signal').then(() => open('${popup}'))`, settle_ms: 0 });
    (await signal).end();
    assert.match((await done).end().req.url, /mocked/);
    const reply = await call('snapshot');
    assert.match(reply, /meanwhile:[^]*opened/);
    assert.match(await call('logs', { filter: `tab:${popupIn(reply)}` }), /"first"/);
    assert.match(await call('requests', { filter: `tab:${popupIn(reply)}` }), new RegExp(`${new URL(popup).pathname} 200`));
    await op('tab_close', { tab: popupIn(reply) });
  });
}

test('a tab closed from outside is reported, and the others go on', async () => {
  const reply = await cause(`window.popup = open('${serve('Popup')}')`);
  const closing = held('/closing');
  await call('evaluate', { expression: `void fetch('/closing').then(() => popup.close())`, settle_ms: 0 });
  await op('tab_focus', { tab: popupIn(reply) });
  (await closing).end();
  await eventually(async () => !(await call('tabs')).includes('current'));
  assert.match(await refusal('snapshot'), /is not open/);
  assert.match(await show('<h1>Again</h1>'), /heading "Again"/);
});

test('isolated contexts keep their cookies apart, until their last tab closes', async () => {
  const url = serve('Site');
  const cookiesIn = async (isolated) => (await op('tab_open', { url, isolated }), value('document.cookie'));
  await cookiesIn('ada');
  await value(`document.cookie = 'who=ada'`);
  assert.deepEqual([await cookiesIn('ada'), await cookiesIn('bob'), await cookiesIn()], ['who=ada', '', '']);
  for (const line of (await call('tabs')).match(/^.*isolated as "ada".*/gm)) await op('tab_close', { tab: tabIn(line) });
  assert.equal(await cookiesIn('ada'), '');
});

/** Leaves a new tab in an endless script. */
async function stick(html) {
  const entered = held('/entered');
  const spin = `<script>const spin = () => { navigator.sendBeacon('/entered'); for (;;); }</script>`;
  const tab = tabIn(await call('navigate', { url: serve(spin + html), new_tab: true, settle_ms: 0 }));
  await entered;
  return tab;
}

for (const [when, html] of [['after', '<body onload="setTimeout(spin, 100)">'], ['while', '<script>spin()</script>']]) {
  test(`a tab stuck in a script ${when} loading can be listed, navigated and closed`, async () => {
    const tab = await stick(html);
    assert.ok((await call('tabs')).includes(tab));
    assert.match(await call('status'), /browser/);
    assert.match(await show('<h1>Freed</h1>'), /heading "Freed"/);
    const other = await stick(html);
    assert.match(await op('tab_close'), new RegExp(`^closed ${other}`));
  });
}

test('a crashed tab is reported, and navigating brings it back with capture and mocks', async (t) => {
  const agent = await sandboxFor(t).connect(['--browser-flag=--js-flags=--max-old-space-size=32']);
  const url = serve(`<script>fetch('/api/who').then((r) => r.json())</script><h1>Alive</h1>`);
  await agent.call('mock', { url: '/api/who', body: '"mocked"' });
  await agent.call('navigate', { url });
  const expression = 'for (const all = []; ; ) all.push(new Array(1e5).fill(0.5))';
  assert.match(await agent.refusal('evaluate', { expression }), /! tab t1 crashed/);
  assert.match(await agent.call('tabs'), /^! t1 .*crashed/);
  assert.match(await agent.refusal('snapshot'), /has crashed/);
  assert.match(await agent.call('navigate', { url }), /in t1, settled[^]*mocked by m1 "mocked"[^]*heading "Alive"/);
});
