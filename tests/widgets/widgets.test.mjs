// The selects, sliders, dates, editors and terminals of real packages, named as a snapshot names them.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { buildSync } from 'esbuild';
import { call, refusal, serve, show, use, value } from '../support/page.mjs';

const HERE = import.meta.dirname;
const file = (type, text) => serve((_, response) => response.setHeader('content-type', `${type}; charset=utf-8`).end(text));
const tagFor = (name, text) => (name.endsWith('css') ? `<link rel=stylesheet href="${file('text/css', text)}">` : `<script src="${file('text/javascript', text)}"></script>`);
const packaged = (name) => tagFor(name, readFileSync(`${HERE}/node_modules/${name}`, 'utf8').replace(/@import url\([^)]*\);/g, ''));
function bundled(contents) {
  const options = { bundle: true, minify: true, write: false, jsx: 'automatic', outdir: 'out', loader: { '.ttf': 'empty' } };
  return buildSync({ stdin: { contents, resolveDir: HERE }, ...options }).outputFiles.map(({ path, text }) => tagFor(path, text)).join('');
}

const app = bundled('import "./app.jsx"');
const open = (widget) => call('navigate', { url: `${serve(`<main style="width: 400px; margin: 40px"></main>${app}`)}#${widget}` });
const fill = (target, text) => call('fill', { target, value: text });
const alarms = (reply) => reply.match(/^! .*/gm) ?? [];

const FOMANTIC = ['jquery/dist/jquery.min.js', ...['dropdown', 'transition', 'slider'].flatMap((part) => ['css', 'js'].map((kind) => `fomantic-ui-css/components/${part}.min.${kind}`))].map(packaged).join('');
const fomantic = (kind) =>
  show(`${FOMANTIC}<select class="ui ${kind} dropdown" onchange="window.got = value"><option value="">Fruit</option>
    ${['Apple', 'Cherry', 'Cherry plum', 'Seedling 50'].map((fruit) => `<option>${fruit}</option>`).join('')}</select>
    <input aria-label=Note><script>$('select').dropdown()</script>`);

const SELECTS = [
  ...['ReactSelect', 'ReactSelectPlain', 'ReactSelectAsync', 'MuiSelect', 'MuiAutocomplete', 'AntSelect', 'AntSearch', 'RadixSelect'].map((name) => [name, () => open(name), 'combobox']),
  ['Fomantic', () => fomantic('selection'), 'clickable'],
  ['FomanticSearch', () => fomantic('search selection'), 'textbox >> nth=1'],
];

for (const [name, load, target] of SELECTS) {
  test(`fill chooses in ${name}, and the choice outlasts the next field`, async () => {
    await load();
    for (const fruit of ['Cherry', 'Seedling 50']) {
      const reply = await call('fill', { fields: [{ target, value: fruit }, { target: 'textbox "Note"', value: 'ripe' }] });
      assert.deepEqual([await value('window.got'), alarms(reply), reply.includes(`= "${fruit}"`)], [fruit, [], true], reply);
      assert.doesNotMatch(reply, /Banana|came and went/);
    }
  });
}

for (const name of ['MuiSeveral', 'AntSeveral', 'ReactSelectSeveral']) {
  test(`fill adds to ${name}, takes nothing off it, and closes its list`, async () => {
    await open(name);
    for (const fruit of ['Apple', 'Banana']) assert.deepEqual(alarms(await fill('combobox', fruit)), []);
    await call('click', { target: 'textbox "Note"' });
    assert.deepEqual(await value('got'), ['Apple', 'Banana']);
  });
}

test('typing what no option is called is no choice, and an option that a fill has chosen may still be clicked', async () => {
  await open('ReactSelect');
  assert.match(await fill('combobox', 'Cher'), /typed, not chosen[^]*\n! not-taken combobox "Fruit" e\d+ keeps only an option/);
  await call('click', { target: 'option "Cherry plum"' });
  assert.equal(await value('got'), 'Cherry plum');
  await fill('combobox', 'Apple');
  assert.match(await call('click', { target: 'option "Apple"' }), /^a\d+ clicked option "Apple" \(the fill before it has chosen it already\), settled in \d+ ms$/);
  await open('MuiSelect');
  assert.match(await refusal('fill', { target: 'combobox', value: 'Mango' }), /has no option "Mango"; it has "Apple"/);
});

for (const name of ['MuiSlider', 'AntSlider', 'RadixSlider']) {
  test(`fill sets ${name}`, async () => {
    await open(name);
    assert.deepEqual([alarms(await fill('slider "Limit"', '65')), await value('got')], [[], 65]);
  });
}

test("fill sets Fomantic's slider", async () => {
  await show(`${FOMANTIC}<div class="ui slider" aria-label=Limit></div><script>$('.slider').slider({ max: 100, step: 5, onMove: (value) => (window.got = value) })</script>`);
  assert.deepEqual([alarms(await fill('slider', '65')), await value('got')], [[], 65]);
});

test('fill sets a date in sections, as it is shown or in ISO form', async () => {
  await open('MuiDate');
  assert.match(await fill('group "Start"', '03/04/2027'), /= "03\/04\/2027", settled/);
  assert.equal(await value('got'), '2027-03-04');
  await fill('textbox "Start"', '2028-11-30');
  assert.equal(await value('got'), '2028-11-30');
  assert.match(await refusal('fill', { target: 'group "Start"', value: 'soon' }), /give its month, day, year in that order/);
});

test('a drag waits out the hold that dnd-kit asks for', async () => {
  await open('HeldDrag');
  await use('drag', { target: 'button "Card"', to: 'region "Done"' });
  assert.equal(await value('got'), 'done');
});

test("a reply waits for React's transition, with the CPU six times slower too", async () => {
  for (const cpu of [6, 1]) {
    await open('Transition');
    await use('emulate', { cpu });
    assert.match(await call('click', { target: 'button "Go"' }), /, settled in \d+ ms\n\+ heading "Report" h1$/);
  }
});

const CODE = 'function total(items) {\n  return items.map((item) => {\nitem["cents"]';

test('Monaco takes text as it is, with either kind of input, whether or not its object can be reached', async () => {
  const monaco = bundled('import * as monaco from "monaco-editor/editor/editor.api"; window.create = monaco.editor.create');
  for (const [editContext, isKnown] of [[true, false], [false, false], [true, true]]) {
    await show(`<div id=root style="height: 200px"></div>${monaco}<script>
      const editor = create(root, { value: 'old\\n'.repeat(300), ariaLabel: 'Code', editContext: ${editContext} });
      if (${isKnown}) window[Symbol.for('tapline.editors')] = new Set([editor]);
    </script>`);
    assert.doesNotMatch(await fill('textbox "Code"', CODE), /not-taken|not be read/);
    assert.doesNotMatch(await use('text_edit', { target: 'textbox "Code"', value: ' // end' }), /not-taken|not be read/);
    assert.equal(await value('editor.getValue()'), `${CODE} // end`);
  }
});

test('an edit in a long CodeMirror document lands at its offset, far out of view', async () => {
  const lines = Array.from({ length: 500 }, (_, n) => `line ${n}`).join('\n');
  await show(`<h1>Editor</h1><div id=root></div>${bundled(`import { EditorView } from "codemirror";
    window.view = new EditorView({ parent: root, doc: ${JSON.stringify(lines)}, extensions: [EditorView.theme({ '&': { height: '100px' }, '.cm-scroller': { overflow: 'auto' } })] })`)}`);
  await use('text_edit', { target: 'textbox', value: '!' });
  await use('text_edit', { target: 'textbox', value: 'LINE', start: lines.indexOf('line 300'), end: lines.indexOf(' 300') });
  assert.equal(await value('view.state.doc.toString()'), `${lines.replace('line 300', 'LINE 300')}!`);
});

test('a terminal gets the text, by its name or by the focus, with Enter for a new line', async () => {
  await show(`<div id=root></div>${packaged('@xterm/xterm/css/xterm.css')}${packaged('@xterm/xterm/lib/xterm.js')}<script>
    let got = '';
    const terminal = new Terminal();
    terminal.open(root);
    terminal.onData((data) => terminal.write(data.replace('\\r', '\\r\\n'), () => (got += data)));
  </script>`);
  assert.match(await fill('textbox "Terminal input"', 'ls -a\n'), /\+ text "ls -a"/);
  await call('fill', { value: 'pwd' });
  assert.equal(await value('got'), 'ls -a\rpwd');
});
