// Inspecting a page, with planted faults that each operation must name.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { call, misuse, origins, refIn, repeat, serve, show, use, value } from '../support/page.mjs';

const asset = (path, type, text) => serve((_, response) => response.writeHead(200, { 'content-type': type }).end(text), { path });

test('frames and elements are found across sites and shadow roots, with refs that work', async () => {
  const frame = serve('<title>Inner</title><button class=card onclick="this.textContent = `Hit`">Framed</button>', { site: 'other' });
  await show(`<p class=card style="position:absolute;margin:0;left:10px;top:300px;width:50px;height:20px;color:red">One</p>
    <p class=card hidden>Two</p><div><template shadowrootmode=open><i class=card>Three</i></template></div><iframe src="${frame}"></iframe>`);
  const [, ref] = (await use('frames')).match(/^ frame (e\d+) "Inner" http:\/\/localhost.* 300×150/m);
  const listed = await use('elements', { selector: '.card', styles: ['color'] });
  assert.match(listed, /50×20 at 10,300\n.*rgb\(255, 0, 0\).*"Two".*hidden.*"Three".*"Framed"/s);
  await call('click', { target: refIn(listed, 'button "Framed"') });
  assert.match(await use('elements', { selector: '.card', target: ref, html: true }), /^button.*\n {2}<button.*>Hit<\/button>$/);
  assert.match(await use('elements', { selector: '.card', limit: 1 }), /^1 of 4/);
  assert.match(await misuse('elements', { selector: 'p[' }), /not a valid selector/);
  assert.match(await misuse('elements', { selector: 'p', styles: ['colour'] }), /no CSS property/);
});

test('long HTML goes to an artifact, masked', async () => {
  await show(`<input type=password name=password value=hunter2hunter2>${repeat(1000, (n) => `<p>row ${n}</p>\n`)}`);
  const reply = await use('elements', { html: true });
  const saved = readFileSync(reply.match(/ in (\S+\.html)/)[1], 'utf8');
  assert.match(saved, /<p>row 1000<\/p>/);
  assert.doesNotMatch(reply + saved, /hunter2/);
});

test('an element is explained by its winning rules, its listeners and what covers or hides it', async () => {
  asset(
    '/main.css',
    'text/css',
    'body { cursor: help }\nbutton { color: green !important; margin: 1px }\n#save { color: red; margin: 2px }',
  );
  asset(
    '/app.js',
    'text/javascript',
    '\nsave.addEventListener("click", function onSave() {}, { once: true });\ndocument.onclick = function delegate() {}',
  );
  await show(`<link rel=stylesheet href=/main.css><button id=save>Save</button><script src=/app.js></script>
    <div id=veil style="position:fixed;inset:0;z-index:9"></div><section id=panel style="display:none"><b id=deep>x</b></section><p id=top style="position:relative;z-index:10">Top`);
  const account = await use('element_explain', { target: 'button "Save"' });
  assert.match(account, /! covered.*div#veil.*z-index: 9/);
  assert.match(account, /#save \{ margin: 2px \} \/main\.css:3; overridden: color: red/);
  assert.match(account, /button \{ color: green !important \} \/main\.css:2; overridden: margin: 1px/);
  assert.match(account, /click, once at \/app\.js:2 .*onSave.*\n.*click on document at \/app\.js:3/);
  assert.doesNotMatch(await use('element_explain', { target: 'button "Save"', styles: ['color'] }), /margin/);
  assert.match(await use('element_explain', { target: 'css=#deep' }), /! hidden: section#panel has display: none/);
  const plain = await use('element_explain', { target: 'css=#top' });
  assert.match(plain, /cursor: help.*inherited/);
  assert.doesNotMatch(plain, /^!/m);
});

test('!important wins in the earliest layer, and an animation over an ordinary declaration', async () => {
  await show(`<style>@layer base, theme; @layer base { p { color: red !important; margin: 1px } } @layer theme { .a { color: blue !important; margin: 2px } }
    #a { color: green !important; opacity: 1; animation: fade 1000s paused } @keyframes fade { from { opacity: 0.5 } }</style><p id=a class=a>Text`);
  const account = await use('element_explain', { target: 'css=#a', styles: ['color', 'margin', 'opacity'] });
  assert.match(account, /p \{ color: red !important \}.*overridden: margin: 1px/);
  assert.match(account, /\.a \{ margin: 2px \}.*overridden: color: blue/);
  assert.match(account, /@keyframes fade \{ opacity: 0.5 \}.*a running animation/);
  assert.match(account, /overridden: .*opacity: 1/);
});

test('the operations on forms count the frames that they did not look in', async () => {
  await show('<input aria-label=Name><iframe srcdoc="<input required>"></iframe><iframe hidden></iframe>');
  for (const tool of ['form_state', 'form_audit']) assert.match(await use(tool), /not looked in: 1 frame;/);
});

test('the accessibility tree is the browser’s, in frames too, without typed values', async () => {
  await show(`<h2>Plans</h2><input type=checkbox aria-label=Yearly checked><input aria-label=Code value=zebra><p aria-hidden=true>Muted</p>
    <iframe src="${serve('<button aria-expanded=false>Far</button>', { site: 'other' })}"></iframe>`);
  const tree = await use('accessibility');
  assert.match(tree, /heading "Plans" level=2.*checkbox "Yearly".*checked="true".*button "Far".*expanded=false/s);
  assert.doesNotMatch(tree, /Muted|zebra/);
  assert.doesNotMatch(await use('accessibility', { target: 'heading' }), /Yearly/);
});

test('Markdown has the main content as it is shown', async () => {
  await show(`<nav><a href=/>Home</a></nav><main><h1>Tea</h1><p>A <b>good</b> <a href=/cup>cup</a> costs 2*3.<span hidden>Secret</span></p>
    <ol><li>Boil<ul><li>water</li></ul></li> <li>Pour</li></ol><pre class=language-sh>brew\n  --hot</pre>
    <table><tr><th>Kind<th>Min<tr><td>Green|white<td>2</table></main>`);
  const blocks = [
    '# Tea',
    `A **good** [cup](${origins.own}/cup) costs 2\\*3.`,
    '1. Boil\n   - water\n2. Pour',
    '```sh\nbrew\n  --hot\n```',
    '| Kind | Min |\n| --- | --- |\n| Green\\|white | 2 |',
  ];
  assert.equal((await use('markdown')).replace(/^.*\n/, '').replace(/^ {2}/gm, ''), blocks.join('\n\n'));
  assert.match(await use('markdown', { all: true }), /\[Home\]/);
});

test('form state is live, with validity, and keeps secrets', async () => {
  await show(`<form><input aria-label=Age type=number min=18 value=20><input aria-label=Name required oninvalid="window.fired = 1">
    <input aria-label=Key type=password value=swordfish><input type=hidden name=csrf_token value=a8f3k2m9x7q1><select aria-label=Size><option>S<option>M</select></form>`);
  await call('fill', { target: 'spinbutton "Age"', value: '7' });
  const state = await use('form_state', { target: 'css=form' });
  assert.match(state, /5 controls, 2 invalid\n! .*"Age".* = "7".*changed.*rangeUnderflow.*\n! .*"Name".*valueMissing/);
  assert.match(state, /"Size".* = "S" \(select-one\)/);
  assert.doesNotMatch(state, /swordfish|a8f3k2m9x7q1/);
  assert.equal(await value('window.fired'), undefined);
});

test('the audit names each planted fault, and none in a sound form', async () => {
  await show(`<form id=bad><input placeholder=Search><input id=twin aria-label=A aria-describedby=nowhere><b id=twin></b>
    <input aria-label=B aria-invalid=true><input aria-label=C autocomplete=e-mail><input aria-label=D type=email autocomplete=tel></form>
    <form id=good><label>Mail <input type=email autocomplete="shipping work email" aria-invalid=true aria-errormessage=why></label>
    <p id=why>Too short</p><input type=hidden><input type=submit><label for=ok>OK</label><input id=ok type=checkbox></form>`);
  const kinds = async (target) => [...(await use('form_audit', { target })).matchAll(/^! (\S+)/gm)].map(([, kind]) => kind);
  assert.deepEqual(await kinds('css=#bad'), [
    'no-name',
    'duplicate-id',
    'broken-reference',
    'unlinked-error',
    'bad-autocomplete',
    'bad-autocomplete',
  ]);
  assert.deepEqual(await kinds('css=#good'), []);
});

test('a trace gives input events in order, and nothing that was typed in a password', async () => {
  await show(`<input aria-label=Digits onbeforeinput="/\\d/.test(event.data) || event.preventDefault()" oninput="event.stopPropagation()">
    <input aria-label=Key type=password>`);
  assert.match(await misuse('input_trace', { stop: true }), /none was started/);
  await use('input_trace');
  await call('fill', { target: 'textbox "Digits"', value: '1x', per_key: true });
  await call('fill', { target: 'textbox "Key"', value: 'qz', per_key: true });
  const trace = await use('input_trace', { stop: true });
  const types = [...trace.matchAll(/ms (\w+).*"Digits"/g)].map(([, type]) => type);
  assert.equal(types.join(' '), 'focus keydown beforeinput input keyup keydown beforeinput keyup change blur');
  assert.match(trace, / input .*= "1", stopped\n.*\n.*"x".*\n.* beforeinput .*prevented/);
  assert.doesNotMatch(trace, /"q|"z/);
  await use('input_trace');
  await show('');
  assert.match(await misuse('input_trace', { stop: true }), /has gone/);
});

test('a baseline outlives the page, and differs by structure and by pixels only where the page does', async () => {
  const page = (colour, text) => `<button>Pay</button><p style="color:transparent">${text}</p>
    <div style="position:absolute;left:100px;top:200px;width:30px;height:20px;background:${colour}"></div>`;
  await show(page('blue', 'Total 5'));
  await use('baseline_save', { name: 'cart' });
  await show(page('blue', 'Total 5'));
  for (const pixels of [false, true]) assert.match(await use('baseline_diff', { name: 'cart', pixels }), /^the same/);

  await use('highlight', { target: 'button "Pay"' });
  assert.match(await use('baseline_diff', { name: 'cart', pixels: true }), /pixels .* differ/);
  await use('highlight', { clear: true });
  assert.match(await use('baseline_diff', { name: 'cart', pixels: true }), /^the same/);

  await show(page('lime', 'Total 6'));
  assert.match(await use('baseline_diff', { name: 'cart' }), /2 lines\n {2}- .*Total 5.*\n {2}\+ .*Total 6/);
  const [, path] = (await use('baseline_diff', { name: 'cart', pixels: true })).match(/^600 pixels .* 30×20 at 100,200: (.*)/);
  assert.equal(readFileSync(path).subarray(1, 4).toString(), 'PNG');
  assert.match(await misuse('baseline_save', { name: 'cart' }), /overwrite/);
  assert.match(await misuse('baseline_save', { name: '../cart' }), /no name/);
  assert.match(await misuse('baseline_diff', { name: 'card' }), /there are: cart/);
});

test("a development server's sheet is named by its file, and React's handler is found", async () => {
  await show(`<div id=root><button class=buy>Add</button></div><script>
    const sheet = Object.assign(document.createElement('style'), { textContent: '.buy { color: red }' });
    sheet.dataset.viteDevId = '/app/src/App.css';
    document.head.append(sheet);
    root.firstChild['__reactProps$a1'] = { className: 'buy', onClick: () => addToCart(7) };
    for (const type of ['click', 'keydown', 'input']) for (const capture of [true, false]) root.addEventListener(type, Object.keys, capture);</script>`);
  assert.match(await use('element_explain', { target: 'button "Add"' }), /color: red } \/app\/src\/App.css\n[^]*onClick, React at \S+ "\(\) => addToCart\(7\)"\n {2}click, keydown, input on div#root[^\n]*$/);
  assert.match(await use('elements', { selector: 'css=.buy' }), /Add/);
});
