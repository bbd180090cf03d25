// A snapshot has all that a person can use, and a reply nothing that its reader has seen or does not want.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { box, call, json, misuse, origins, raw, refusal, repeat, screenshot, serve, show, use, value } from '../support/page.mjs';

const lines = async (html) => (await show(html)).split('\npage ""\n')[1].replace(/ e\d+/g, ' e#');

for (const [what, html, expected] of [
  ['an icon menu in a heading', '<h3>Ada <span role=menu onclick=";"><svg class="svg octicon-kebab" width=16 height=16></svg></span></h3>', 'heading h3: "Ada" | menu e# clickable marked "octicon-kebab"'],
  ["a custom combobox's value", '<div role=combobox tabindex=0 aria-label=Hash><input type=hidden><div>sha1</div></div>', 'combobox "Hash" e# = "sha1"'],
  ["a canvas's grid", '<canvas><table role=grid><tr><td>Lamp</table></canvas>', 'canvas e#\n grid e#\n  row: "Lamp"'],
  ['no word for old browsers in a canvas', '<canvas>Your browser is too old</canvas>', 'canvas e#'],
  ['a shape by its title', '<svg><rect width=80 height=30 onclick=";"><title>Seat 4</title></rect></svg>', 'clickable "Seat 4" e#'],
  ['rows whose list listens', '<ul onclick=";"><li>One</ul><ul><li>Two</ul>', 'listitem "One" e# clickable\nlistitem "Two"'],
  ['no measuring copy', '<div aria-hidden=true style="position: absolute; width: 1px; height: 1px; overflow: hidden"><button>Chat</button></div><b>Tabs</b>', 'text "Tabs"'],
]) {
  test(`a snapshot has ${what}`, async () => assert.equal(await lines(html), expected));
}

test("what a canvas holds for assistive technology meets an expectation, unless the canvas is hidden", async () => {
  await show('<canvas><table role=grid><tr><td>Lamp</table></canvas><canvas style="opacity: 0"><button>Bell</button></canvas>');
  assert.match(await use('expect', { text: 'Lamp' }), /^passed/);
  assert.match(await misuse('expect', { text: 'Bell', timeout_ms: 100 }), /failed/);
});

const menu = (links, current) => `<nav style="float: left; font-size: 3px">${repeat(links, (n) => `<p><a href=/${n} ${n === current ? 'aria-current=page' : ''}>Section ${n}</a></p>`)}</nav>`;

test('a sidebar is cut before the main content is', async () => {
  await show(`${menu(90)}<main>${repeat(30, (n) => `<h2>Part ${n}</h2><p>Words</p>`)}</main>`);
  assert.match(await call('snapshot', { budget: 800 }), /navigation e\d+\n[^]*more links[^]*"Part 1"[^]*"Part 30"/);
});

test('a menu that was just shown is one line after a navigation, and whole in a snapshot', async () => {
  assert.match(await lines(`${menu(6, 1)}<h1>One</h1>`), /Section 6/);
  assert.equal(await lines(`${menu(6, 2)}<h1>Two</h1>`), 'navigation e# as before at "Section 2"\nheading "Two" h1');
  assert.match(await call('snapshot'), /Section 6/);
  assert.match(await lines(`${menu(7, 2)}<h1>Three</h1>`), /Section 6/);
});

test('a word in a search box is no secret, whatever keeps autofill away', async () => {
  await show('<input role=combobox aria-label=Fruit autocomplete=new-password><input aria-label="Search API keys">');
  const fields = [{ target: 'combobox', value: 'Damson' }, { target: 'textbox', value: 'production' }];
  assert.doesNotMatch(await call('fill', { fields }), /masked/);
});

test('a picture that a scrolling box cuts says so, and a whole one does not', async () => {
  await show('<main style="height: 600px; overflow: auto"><section aria-label=Report style="height: 3000px">Start</section><p>End</p></main>');
  assert.match((await screenshot({ target: 'region' })).text, /×600, [^]*only a part: 600 of 3000 px, since main scrolls/);
  assert.match((await screenshot({ full_page: true })).text, /only a part/);
  assert.doesNotMatch((await screenshot({ target: 'text "End"' })).text, /only a part/);
});

test('a PDF says what it is, and gives its text', async () => {
  await show('<h1>Invoice 7</h1><p>Total due 42</p>');
  const pdf = readFileSync((await use('pdf')).match(/\/\S+\.pdf/)[0]);
  const url = serve((_, response) => response.setHeader('content-type', 'application/pdf').end(pdf));
  assert.match(await call('navigate', { url }), /\n… this is a PDF\ntext "Invoice 7"\ntext "Total due 42"$/);
  assert.match(await use('markdown'), /this is a PDF[^]*Total due 42/);
  assert.match(await use('expect', { text: 'Total due 42' }), /^passed/);
});

test('axe-core audits the state that the page is in', async () => {
  await show('<html lang=en><title>Shop</title><main><h1>Shop</h1><button onclick="this.after(document.createElement(`input`))">Add</button></main>');
  assert.match(await misuse('accessibility', { audit: true }), /axe-core was not found/);
  mkdirSync(join(box.project, 'node_modules'), { recursive: true });
  symlinkSync(join(import.meta.dirname, '../../node_modules/axe-core'), join(box.project, 'node_modules/axe-core'));
  assert.match(await use('accessibility', { audit: true }), /: 0 rules broken/);
  await call('click', { target: 'button' });
  assert.match(await use('accessibility', { audit: true }), /critical label, 1 element: .*\n +textbox e\d+ css=input: /);
});

test('a muted problem is counted and not shown, and a refused host is told once', async (t) => {
  const project = join(box.project, 'muted');
  mkdirSync(join(project, '.git'), { recursive: true });
  writeFileSync(join(project, 'tapline.toml'), 'mute = ["/metrics", "level:error ResizeObserver"]\n');
  const agent = await box.connect(['--block-host', 'localhost'], { cwd: project });
  t.after(() => agent.client.close());
  const [metrics, save] = [serve(json({}, 500), { path: '/metrics' }), serve(json({}, 500))];
  const calls = `fetch('${metrics}'); fetch('${save}'); console.error('ResizeObserver loop'); new Image().src = '${origins.other}/' + Date.now()`;
  await agent.call('navigate', { url: serve(`<button onclick="${calls}">Go</button>`) });
  const [first, second] = [await agent.call('click', { target: 'button' }), await agent.call('click', { target: 'button' })];
  assert.deepEqual([first, second].map((reply) => reply.match(/^! /gm).length), [2, 1], first + second);
  assert.match(second, /^2 muted problems$/m);
  assert.match(await agent.call('requests', { filter: '/metrics' }), /metrics 500/);
});

test('a sign-in by HTTP authentication goes to its one origin, and a wrong password gives the 401', async () => {
  const seen = [];
  const url = serve((request, response) => {
    seen.push(request.headers.authorization);
    const isRight = request.headers.authorization === `Basic ${btoa('ada:tea-Secret-7431')}`;
    response.writeHead(isRight ? 200 : 401, { 'www-authenticate': 'Basic realm="staging"', 'content-type': 'text/html' }).end(isRight ? 'Welcome' : 'Staff only');
  });
  assert.match(await refusal('navigate', { url }), /answered 401, and wants a sign-in/);
  await use('emulate', { http_user: 'ada', http_password: 'wrong-Secret-1' });
  assert.match((await raw('navigate', { url })).content[0].text, /^! .*(?:\n.*)? 401/m);
  assert.doesNotMatch(await use('emulate', { http_user: 'ada', http_password: 'tea-Secret-7431' }), /Secret/);
  assert.match(await call('navigate', { url }), /Welcome/);
  seen.length = 0;
  await refusal('navigate', { url: url.replace(origins.own, origins.other) });
  assert.deepEqual([...new Set(seen)], [undefined]);
  await use('emulate', { reset: true });
});

test('permissions are granted, denied and given back', async () => {
  await show('');
  const states = () => value('Promise.all(["notifications", "camera"].map(async (name) => (await navigator.permissions.query({ name })).state))');
  assert.match(await use('emulate', { grant: ['camera'], deny: ['notifications'] }), /camera granted, notifications denied/);
  assert.deepEqual(await states(), ['denied', 'granted']);
  assert.match(await misuse('emulate', { grant: ['telepathy'] }), /knows no permission "telepathy"/);
  await use('emulate', { reset: true });
  assert.equal((await states())[1], 'prompt');
});

test("the page's clock is set, frozen and advanced, in this document and the next", async () => {
  const html = '<script>const fired = []; setTimeout(() => fired.push("late"), 7200e3); setTimeout(() => fired.push("due"), 1800e3); setInterval(() => fired.push("tick"), 600e3)</script>';
  await show(html);
  assert.match(await use('emulate', { timezone: 'Europe/Paris', time: '2031-03-01T09:00', freeze: true }), /its clock says 2031-03-01 09:00:00 CET$/);
  const now = () => value('[new Date().toISOString(), new Intl.DateTimeFormat("sv").format(), new Date(0).getTime(), new Date() instanceof Date]');
  assert.deepEqual(await now(), ['2031-03-01T08:00:00.000Z', '2031-03-01', 0, true]);
  await use('emulate', { advance_ms: 3600e3 });
  assert.deepEqual(await value('new Promise((resolve) => setTimeout(resolve, 20, fired))'), ['tick', 'due']);
  await show(html);
  assert.equal((await now())[0], '2031-03-01T09:00:00.000Z');
  await use('emulate', { reset: true });
  assert.ok(Math.abs((await value('Date.now()')) - Date.now()) < 60e3);
});
