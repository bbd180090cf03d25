// Pages with no development server: throws and input, layout, cookies, what was sent, and production builds.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { buildSync } from 'esbuild';
import { json, siteFor } from '../../support/site.mjs';
import { sandbox } from '../../support/tapline.mjs';
import { HERE } from '../node/support.mjs';
import { alarms, effects } from './support.mjs';

const [box, { serve }] = [sandbox(), await siteFor({ after })];
after(box.close);
const { call, refusal, value } = await box.connect();
const use = (tool, args) => call('call', { tool, args });
const show = (html) => call('navigate', { url: serve(html) });
const go = () => call('click', { target: 'button "Go"' });
const script = (text) => `<script src="${serve((_, response) => response.setHeader('content-type', 'text/javascript').end(text))}"></script>`;
const bundle = (contents, options) => buildSync({ stdin: { contents, resolveDir: HERE, sourcefile: 'app.js' }, bundle: true, minify: true, write: false, ...options }).outputFiles[0].text;

test('no press, release or key is lost or doubled while the page pauses at throws', async () => {
  await show(`<button>Go</button><input aria-label=Name><script>
    const counts = {};
    // Each is a function of its own, so that none becomes routine.
    const throwing = () => eval('(function () { try { null.a } catch {} })\\n//# sourceURL=' + Math.random() + '.js');
    for (const type of ['mousemove', 'mousedown', 'click', 'keydown']) {
      addEventListener(type, () => {
        counts[type] = (counts[type] ?? 0) + 1;
        if (type === 'mousedown') throwing()();
        setTimeout(throwing());
      });
    }
  </script>`);
  for (let round = 0; round < 10; round++) await go();
  assert.deepEqual(await value('[counts.mousedown, counts.click]'), [10, 10]);
  for (let round = 0; round < 10; round++) {
    await value('(counts.keydown = 0, document.querySelector("input").value = "")');
    await call('fill', { target: 'textbox "Name"', value: 'aabbccd', per_key: true });
    assert.deepEqual(await value('[counts.keydown, document.querySelector("input").value]'), [7, 'aabbccd']);
  }
});

test('a loop that throws by design, and a debugger statement, leave a healthy click silent', async () => {
  await show(`<button onclick="debugger; for (let n = 0; n < 5000; n++) try { JSON.parse('{') } catch {} this.after('Done')">Go</button>`);
  assert.equal(effects(await go()), '+ text "Done"');
});

test("a library's swallowed throw is silent, and no getter runs for an error's values", async () => {
  const library = serve((_, response) => response.setHeader('content-type', 'text/javascript').end('function detect() { try { null.a } catch {} }'), { path: '/node_modules/lib.js' });
  await show(`<script src="${library}"></script><button onclick="detect()">Go</button>`);
  assert.doesNotMatch(await go(), /TypeError/);
  await show(`<button>Go</button>${script('let reads = 0;\nconst user = { get name() { reads++; }, plan: null };\ndocument.querySelector("button").onclick = () => {\n  user.plan.renew();\n};')}`);
  assert.match(await go(), /with user={name:\[getter\],plan:null}$/);
  assert.equal(await value('reads'), 0);
});

test('a swallowed error shows beside the failure that the page reports', async () => {
  await show(`<button>Go</button>${script('document.querySelector("button").onclick = ({ target }) => {\n  const plan = null;\n  try { plan.renew(); } catch { target.after("Something went wrong"); }\n};')}`);
  assert.match(effects(await go()), /^! c# caught TypeError: .*:3\n.*\n {2}with plan=null.*\n\+ text "Something went wrong"$/);
});

test('with no_inside, an error has no values', async (t) => {
  const other = await box.connect(['--no-inside', '--namespace', 'outside']);
  t.after(() => other.client.close());
  await other.call('navigate', { url: serve('<button onclick="const plan = null; plan.renew()">Go</button>') });
  assert.match(await other.call('click', { target: 'button "Go"' }), /uncaught TypeError[^]*plan.renew\(\)[^\n]*$/);
});

test('a minified place has its column, a stub map is not believed, and a real one gives the names back', async () => {
  const source = `globalThis.filler = '${'x'.repeat(3000)}';\nfunction renew(account) {\n  return account.plan.id;\n}\ndocument.querySelector('button').onclick = () => globalThis.sink(renew({ plan: null }), renew);`;
  const stub = btoa(JSON.stringify({ version: 3, sources: ['bundle.js'], mappings: 'AAu7FA' }));
  await show(`<button>Go</button>${script(`globalThis.sink = 0;${bundle(source)}//# sourceMappingURL=data:application/json;base64,${stub}`)}`);
  assert.match(alarms(await go())[0], / at \/\w+:1:3\d{3}$/);
  await show(`<button>Go</button>${script(bundle(source, { sourcemap: 'inline' }))}`);
  assert.match(await go(), / at \S*app.js:3\n.*\n {2}with account={plan:null}$/);
});

test('a production build says what it does not tell', async () => {
  const app = "import { createElement } from 'react'; import { createRoot } from 'react-dom/client'; createRoot(app).render(createElement(() => createElement('button', null, 'Go')));";
  await show(`<div id=app></div>${script(bundle(app))}`);
  assert.match(await use('element_explain', { target: 'button "Go"' }), /\nReact tells no component, place, props or state for it, as in a production build\n/);
});

test("a probe in a script with no map outlasts a reload, and a loop's hits are cut and counted", async () => {
  const text = 'document.querySelector("button").onclick = () => {\n  for (let n = 0; n < 100000; n++) {\n    globalThis.last = n;\n  }\n};\n';
  writeFileSync(join(box.project, 'loop.js'), text);
  await show(`<button>Go</button><script src="${serve((_, response) => response.end(text), { path: '/loop.js' })}"></script>`);
  await use('probe_add', { at: 'loop.js:3', values: ['n', 'class'] });
  await call('navigate', { url: 'reload' });
  assert.match(await go(), /\np\d+ loop.js:3 n=0 class=\[not in scope\]\n[^]* n=4 .*\(and \d+ more hits\)/);
  await use('probe_delete', { all: true });
});

test('rendering the same again is no effect, and a change of class is one', async () => {
  await show('<button onclick="list.innerHTML = list.innerHTML; list.className = list.className">Go</button><ul id=list class=a><li>Lamp</ul>');
  assert.match(alarms(await go())[0], /^! no-effect .*; it ran the click handler at /);
  await show('<button onclick="list.className = `b`">Go</button><ul id=list class=a><li>Lamp</ul>');
  assert.deepEqual(alarms(await go()), []);
});

test('overflow names its element once, and a table in its own scroller is healthy', async () => {
  const wide = '<div class=toolbar style="width: 2000px">Tools</div>';
  assert.deepEqual(alarms(await show(`<main>${wide}</main><button onclick="this.after(1)">Go</button>`)).map((line) => line.replace(/of \d+/, 'of N')), [
    '! overflow div.toolbar is 2000 px wide in a viewport of N px, so the page scrolls sideways',
  ]);
  assert.deepEqual(alarms(await go()), []);
  assert.deepEqual(alarms(await show(`<main style="overflow: auto">${wide}</main>`)), []);
});

test('a control that is clipped out of reach is refused, and one that a user can scroll to or that escapes is clicked', async () => {
  const card = (overflow, position, holder = 'relative') =>
    show(`<div class=card style="position: ${holder}; height: 40px; overflow: ${overflow}"><button style="position: ${position}; top: 200px" onclick="this.after('Done')">Go</button></div>`);
  await card('hidden', 'absolute');
  assert.match(await refusal('click', { target: 'button "Go"' }), /is clipped by div.card \(overflow: hidden\), and no scrollbar brings it into view/);
  assert.match(await refusal('scroll', { target: 'button "Go"' }), /is clipped by/);
  for (const reachable of [['auto', 'absolute'], ['hidden', 'fixed'], ['hidden', 'absolute', 'static']]) {
    await card(...reachable);
    assert.match(await go(), /"Done"/);
  }
});

test('a refused cookie is told in plain words, and a kept one is not', async () => {
  const setting = (cookie) => show(`<button onclick="fetch('${serve(json({}, 200, { 'set-cookie': cookie }))}')">Go</button>`).then(go);
  assert.deepEqual(alarms(await setting('session=abcdef123456; SameSite=None')), ['! c# the browser refused to keep the cookie session, since SameSite=None needs Secure (set by r#)']);
  assert.deepEqual(alarms(await setting('theme=dark')), []);
});

test('a key says which button it clicked, and the write what it sent', async () => {
  await show(`<form method=post action="${serve('Saved')}"><input type=hidden name=csrf_token value=${'x'.repeat(300)}><input name=title aria-label=Title>
    <button name=clear>Clear all</button><button>Save</button></form>`);
  await call('fill', { target: 'textbox "Title"', value: 'Lamp' });
  assert.match(await call('press', { key: 'Enter' }), /\(it clicked button "Clear all" e\d+, the form's default button\)[^]*\n {2}sent title=Lamp&clear=\n/);
});

test('a revalidated response says 304, and an HTML body can be read and searched as text', async () => {
  const page = '<!doctype html><style>p{}</style><h1>Key<b>Error</b></h1><p>at line 48</p><p>Other</p>';
  const url = serve((request, response) => response.writeHead(request.headers['if-none-match'] ? 304 : 200, { etag: '"a"', 'cache-control': 'no-cache', 'content-type': 'text/html' }).end(page));
  await show(`<button onclick="fetch('${url}').then((it) => it.text())">Go</button>`);
  const id = (await go()).match(/r\d+/)[0];
  assert.match(await go(), /GET \S+ 304, so 200 from cache/);
  assert.match(await call('request', { id, view: 'text' }), /\n +KeyError\n +at line 48\n +Other$/);
  assert.match(await call('request', { id, search: 'keyerror' }), /\n +1: KeyError\n +2- at line 48$/);
});
