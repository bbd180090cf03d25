// Drag, touch, click until gone, uploads and edits, judged by what the page receives.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { box, call, json, misuse, refIn, serve, show, use, value } from '../support/page.mjs';
import { withPlaywright } from '../support/playwright.mjs';

const write = (name, text) => writeFileSync(join(box.project, name), text);
write('a.txt', 'alpha');
write('b.txt', 'beta');

const zone = (
  gap,
) => `<button draggable=true ondragstart="event.dataTransfer.setData('text', 'milk')" ondragend="window.ended = true">Milk</button>
  <div style="height:${gap}px"></div><button style="padding:30px" ondragover="event.preventDefault()"
  ondrop="dropped.textContent = 'Dropped ' + event.dataTransfer.getData('text')">Done</button><p id=dropped></p>`;
const PICKER = `<input id=hidden type=file hidden onchange="Promise.all([...this.files].map((file) => file.text())).then((all) => (got.textContent = 'Got ' + all))">
  <button onclick="document.getElementById('hidden').click()">Attach</button><button>Idle</button><p id=got></p>`;

test('an HTML5 drag carries its data to a zone that is off the screen', async () => {
  await show(zone(2000));
  assert.match(await use('drag', { target: 'button "Milk"', to: 'button "Done"' }), /\+ .*Dropped milk/);
  assert.equal(await value('window.ended'), true);
});

test('a drag that nothing takes says so', async () => {
  await show('<button>Milk</button><p><button>Done</button>');
  assert.match(await use('drag', { target: 'button "Milk"', to: 'button "Done"' }), /! no-effect/);
  await show('<p id=p>Some text to select</p>');
  assert.doesNotMatch(await use('drag', { target: 'css=#p', to: 'css=#p', x: 2, y: 8, to_x: 90, to_y: 8 }), /no-effect/);
  assert.match(await value('String(getSelection())'), /ome text/);
});

test('a sortable that follows the pointer sees many moves, and a failed drag lets go', async () => {
  await show(`<ul id=list><li>A<li>B<li>C</ul><style>li { height: 50px; user-select: none }</style><script>
    var held, moves;
    onpointerdown = ({ target }) => ([held, moves] = [target, 0]);
    onpointermove = ({ x, y, buttons }) => {
      const over = document.elementFromPoint(x, y).closest('li');
      if (held && buttons && ++moves > 3 && over && over !== held) over.after(held);
    };
    onpointerup = () => (held = null)</script>`);
  await use('drag', { target: 'text "A"', to: 'text "C"' });
  assert.equal(await value('list.textContent'), 'BCA');
  assert.match(await misuse('drag', { target: 'text "B"', to: 'text "Nowhere"' }), /nothing matches/);
  assert.equal(await value('held'), null);
  await use('drag', { x: 100, y: 40, to_x: 100, to_y: 90 });
  assert.equal(await value('list.textContent'), 'CBA');
  assert.match(await misuse('drag', { target: 'text "A"' }), /give to/);
});

test('fingers tap, swipe, pinch and hold', async () => {
  await show(`<div id=pad style="height:400px;touch-action:none" onclick="window.clicked = event.pointerType">Pad</div><script>
    var first, last, took;
    const places = ({ touches }) => [...touches].map(({ clientX }) => Math.round(clientX));
    pad.addEventListener('touchstart', (event) => ([first, took] = [places(event), event.timeStamp]));
    pad.addEventListener('touchmove', (event) => (last = places(event)));
    pad.addEventListener('touchend', (event) => (took = event.timeStamp - took))</script>`);
  const touch = (gesture, more) => use('touch', { gesture, target: 'css=#pad', ...more });
  await touch('tap');
  assert.equal(await value('clicked'), 'touch');
  await touch('swipe', { direction: 'left', pixels: 150 });
  assert.equal(await value('last[0] - first[0]'), -150);
  await touch('swipe', { to_x: 33, to_y: 60 });
  assert.equal(await value('last[0]'), 33);
  await touch('pinch', { scale: 3 });
  assert.equal(await value('(last[1] - last[0]) / (first[1] - first[0])'), 3);
  await touch('long_press', { hold_ms: 600 });
  assert.ok((await value('took')) >= 600);
  assert.match(await misuse('touch', { gesture: 'swipe', x: 1, y: 1 }), /direction/);
});

test('a button is clicked until it is gone, or until the limit', async () => {
  const more = `<ul id=rows></ul><button onclick="fetch('${serve(json({}))}').then(() => {
    rows.append(document.createElement('li')); if (rows.children.length === 4) this.remove() })">More</button>`;
  await show(more);
  assert.match(await use('exhaust', { target: 'button "More"' }), /4 clicks/);
  assert.equal(await value('rows.children.length'), 4);
  await show(more);
  assert.match(await misuse('exhaust', { target: 'button "More"', limit: 2 }), /still there/);
  assert.equal(await value('rows.children.length'), 2);
});

test('files reach a hidden input directly, through its button, and in a frame of another site', async () => {
  await show(PICKER);
  await use('upload', { paths: ['a.txt'] });
  await call('wait', { text: 'Got alpha' });
  await use('upload', { paths: ['b.txt'], target: 'button "Attach"' });
  await call('wait', { text: 'Got beta' });
  await use('upload', { paths: [] });
  assert.equal(await value('document.querySelector("[type=file]").files.length'), 0);
  assert.match(await misuse('upload', { paths: ['a.txt'], target: 'button "Idle"' }), /opened no chooser/);
  assert.match(await misuse('upload', { paths: ['a.txt', 'b.txt'] }), /takes one file/);
  assert.match(await misuse('upload', { paths: ['missing.txt'] }), /cannot read/);
  assert.match(await misuse('upload', { paths: ['.'] }), /not a file/);
  write('../outside.txt', 'no');
  assert.match(await misuse('upload', { paths: ['../outside.txt'] }), /denied/);
  await show(`<iframe src="${serve(PICKER.replace('type=file', 'type=file multiple'), { site: 'other' })}"></iframe>`);
  await use('upload', { paths: ['a.txt', 'b.txt'], target: 'button "Attach"' });
  await call('wait', { text: 'Got alpha,beta' });
});

test('text is appended, inserted and replaced, and the rest stays', async () => {
  await show(`<input id=plain value="hello world"><input id=mail type=email value=ada@><input id=face value="😀"><input id=tick type=checkbox>
    <input id=pass type=password value=open><div id=rich contenteditable>one <b>two</b> three</div>`);
  const edit = async (id, text, place) => {
    assert.doesNotMatch(await use('text_edit', { target: `css=#${id}`, value: text, ...place }), /not the value|sesame/);
    return id === 'pass' || value(`${id}.value ?? ${id}.innerHTML`);
  };
  assert.equal(await edit('plain', '!'), 'hello world!');
  assert.equal(await edit('plain', 'Bye', { start: 0, end: 5 }), 'Bye world!');
  assert.equal(await edit('plain', ',', { at_caret: true }), 'Bye, world!');
  assert.equal(await edit('plain', '', { start: 3, end: 10 }), 'Bye!');
  assert.equal(await edit('mail', 'example.test'), 'ada@example.test');
  assert.equal(await edit('rich', '-', { start: 5 }), 'one <b>t-wo</b> three');
  assert.equal(await edit('rich', 's'), 'one <b>t-wo</b> threes');
  await edit('pass', 'sesame');
  assert.equal(await value('pass.value.length'), 10);
  assert.match(await misuse('text_edit', { target: 'css=#plain', value: 'x', start: 99 }), /length is 4/);
  assert.match(await misuse('text_edit', { target: 'css=#face', value: 'x', start: 1 }), /middle of a character/);
  assert.match(await misuse('text_edit', { target: 'css=#tick', value: 'x' }), /no text/);
});

test('elements and style rules are edited, and the reply tells what changed', async () => {
  await show('<style>.note>b { display: none }</style><h1>Old</h1><p class=note><b>Psst</b></p><p id=later hidden>Later</p>');
  assert.match(await use('dom_edit', { target: 'heading', text: '<New>' }), /<New>/);
  await use('dom_edit', { target: 'css=#later', html: '<i>Now</i>', attributes: { lang: 'en' }, remove_attributes: ['hidden'] });
  assert.equal(await value('later.outerHTML'), '<p id="later" lang="en"><i>Now</i></p>');
  await use('dom_edit', { target: 'css=#later', remove: true });
  assert.equal(await value('typeof later'), 'undefined');
  await use('css_edit', { selector: '.note > b', properties: { display: '', color: 'red' } });
  assert.equal(await value('document.styleSheets[0].cssRules[0].style.cssText'), 'color: red;');
  await use('css_edit', { selector: 'h1', properties: { 'font-size': '9px !important' } });
  assert.equal(await value('getComputedStyle(el).fontSize', 'heading'), '9px');
  assert.match(await misuse('css_edit', { selector: 'h1', properties: { colour: 'red' } }), /does not take colour/);
  assert.match(await misuse('css_edit', { selector: 'h1[', properties: { color: 'red' } }), /invalid_argument/);
});

test('they are saved in a flow that replays, and Playwright runs those that it has', async () => {
  await use('tab_open');
  await use('emulate', { width: 800, height: 600 });
  const page = await show(`${zone(50)}${PICKER}<input aria-label=Title value=Draft>`);
  await use('drag', { target: refIn(page, 'button "Milk"'), to: refIn(page, 'button "Done"') });
  await use('upload', { paths: ['a.txt'], target: refIn(page, 'button "Attach"') });
  await use('text_edit', { target: 'textbox "Title"', value: 'X', start: 1 });
  await use('touch', { gesture: 'tap', target: 'button "Idle"' });
  for (const text of ['Dropped milk', 'Got alpha']) await use('expect', { text });
  await use('flow_save', { path: 'tapline/input.yaml' });
  assert.match(readFileSync(join(box.project, 'tapline/input.yaml'), 'utf8'), /emulate.*drag.*Done.*upload.*text_edit.*start: 1.*touch/s);
  await use('flow_verify', { path: 'tapline/input.yaml' });
  assert.match(await use('flow_export', { path: 'tapline/input.yaml', output: 'tapline/input.spec.js' }), /touch has no counterpart/);
  const { code, stdout, stderr } = await withPlaywright({ ...box, write })('input.spec');
  assert.equal(code, 0, stdout + stderr);
});
