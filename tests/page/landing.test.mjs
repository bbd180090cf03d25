// An action lands where its reply says, or is refused.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, raw, refIn, refusal, repeat, serve, show, use, value } from '../support/page.mjs';

const click = (target, more) => call('click', { target, ...more });
const HITS = '<script>const hits = []; addEventListener("click", ({ target }) => hits.push(target.textContent))</script>';

test('500 clicks in a page that keeps shifting, sorting and recycling its rows never hit the wrong one', async () => {
  await show(`<div id=gap></div><div id=list></div>${HITS}<script>
    let seed = 15;
    const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
    const rows = Array.from({ length: 12 }, (_, n) => list.appendChild(Object.assign(document.createElement('button'), { textContent: 'Ticket ' + n, style: 'display: block' })));
    const upsets = [
      () => (gap.style.height = random(4) * 21 + 'px'),
      () => list.insertBefore(rows[random(12)], list.children[random(12)]),
      (a = rows[random(12)], b = rows[random(12)]) => ([a.textContent, b.textContent] = [b.textContent, a.textContent]),
      () => rows.map((row) => row.textContent).forEach((text, n) => (rows[(n + 1) % 12].textContent = text)),
    ];
    const upset = () => upsets[random(4)]();
    setInterval(upset, 60);
    for (const type of ['pointerover', 'pointerdown']) addEventListener(type, () => random(6) || setTimeout(upset));
  </script>`);
  const landed = [];
  for (let round = 0; round < 500; round++) {
    const name = `Ticket ${(round * 7) % 12}`;
    const { isError, content } = await raw('click', { target: `button "${name}"`, settle_ms: 0 });
    if (isError) assert.match(content[0].text, /nothing (?:got a click|was clicked)/);
    else landed.push(name);
  }
  assert.deepEqual(await value('hits'), landed);
  assert.ok(landed.length > 350, `only ${landed.length} landed`);
});

test('a click follows a button that its own press shifts, and never goes to what hovering lays over it', async () => {
  await show(`<input aria-label=Name onblur="hint.hidden = false"><p id=hint hidden style="height: 60px">Short</p><p><button>Save</button></p>${HITS}`);
  await call('fill', { target: 'textbox', value: 'Al' });
  await click('button "Save"');
  assert.deepEqual(await value('hits'), ['Save']);
  await show(`<style>div { position: relative; margin: 200px } .over { display: none; position: absolute; inset: 0 } div:hover .over { display: block }</style>
    <div><button>Preview</button><button class=over>Remove</button></div>${HITS}`);
  assert.match(await refusal('click', { target: 'button "Preview"' }), /is covered by button.over/);
  assert.deepEqual(await value('hits'), []);
});

test('a label that changes under the pointer, or with the press, is still the target', async () => {
  await show(`<button onmouseover="textContent = 'Unfollow'" onmousedown="textContent = 'Wait'">Following</button><button>Mute</button>${HITS}`);
  await click('button "Following"');
  assert.deepEqual(await value('hits'), ['Wait']);
});

test('a click reaches a turned frame, a cell beside a frozen column, and a shape under its label', async () => {
  await show(`<iframe style="margin: 100px; transform: rotate(140deg) skewX(10deg)" src="${serve('<button>One</button><button onclick="parent.hit = 2">Two</button>')}"></iframe>`);
  await click('button "Two"');
  assert.equal(await value('hit'), 2);
  await show(`<style>td { min-width: 120px } td:first-child { position: sticky; left: 0; min-width: 380px; background: white }</style>
    <div style="width: 700px; overflow: auto"><table><tr><td>Frozen${repeat(9, (n) => `<td><button>Edit ${n}</button>`)}</table></div>${HITS}`);
  await click('button "Edit 5"');
  assert.deepEqual(await value('hits'), ['Edit 5']);
  const drawing = await show('<svg><g><rect width=120 height=30 fill=teal onclick="window.hit = 1" /><text x=20 y=20 pointer-events=none>Start</text></g></svg>');
  assert.match(drawing, /\nclickable "Start" e\d+$/);
  await click('text "Start"');
  assert.equal(await value('hit'), 1);
});

const files = (names) => `<ul>${names.map((name) => `<li><span>${name}</span> <i>0 views</i> <button>Delete</button>`).join('')}</ul>`;
const rename = (names) => call('evaluate', { expression: `${JSON.stringify(names)}.forEach((name, n) => (document.querySelectorAll('span')[n].textContent = name))` });

test('a ref whose row shows another item is refused, with the ref that the item has now', async () => {
  const first = refIn(await show(files(['a.csv', 'b.csv', 'c.csv'])), 'button "Delete"');
  await rename(['c.csv', 'b.csv', 'a.csv']);
  const refused = await refusal('click', { target: first });
  const now = refused.match(/now shows another item, button "Delete" e\d+ in listitem "c.csv.*\nthe item that it stood for is now button "Delete" (e\d+)/)?.[1];
  assert.ok(now, refused);
  assert.equal(await value('el.parentNode.firstChild.textContent', now), 'a.csv');
  await rename(['x.csv', 'y.csv', 'z.csv']);
  assert.match(await refusal('click', { target: now }), /is not in the list now/);
});

test('a ref outlasts the renaming of its row, and counts that change in every row', async () => {
  const first = refIn(await show(files(['a.csv', 'b.csv', 'c.csv']) + HITS), 'button "Delete"');
  await call('evaluate', { expression: 'document.querySelectorAll("i").forEach((views, n) => (views.textContent = `${n + 1} views`))' });
  await click(first);
  await rename(['renamed.csv']);
  await click(first);
  assert.equal(await value('hits.length'), 2);
});

test('text never goes to a field that has taken the focus', async () => {
  await show('<p><input aria-label=Code id=code><p><input aria-label=Name onfocus="code.focus()">');
  assert.match(await refusal('fill', { target: 'textbox "Name"', value: 'Ada' }), /focus/);
  assert.equal(await value('code.value'), '');
});

test('a value that did not take is a problem, and one that is only formatted is not', async () => {
  await show(`<input aria-label=Short maxlength=2><input aria-label=Phone oninput="value = value.replace(/(...)(....)/, '($1) $2')">`);
  assert.match(await call('fill', { target: 'textbox "Short"', value: 'Ada' }), /\n! not-taken textbox "Short" e\d+ does not hold the value given$/);
  assert.doesNotMatch(await call('fill', { target: 'textbox "Phone"', value: '5551234' }), /^!/m);
});

test('a field that reacts only to keys gets them, and so does a canvas that has the focus', async () => {
  await show(`<input aria-label=Filter onkeyup="window.filter = value">
    <input aria-label=Pin onbeforeinput="event.preventDefault()" onkeydown="if (event.key.length === 1) value += event.key">
    <canvas tabindex=0 onkeydown="window.keys = (window.keys ?? '') + event.key"></canvas>`);
  await call('fill', { target: 'textbox "Filter"', value: 'lamp' });
  assert.match(await call('fill', { target: 'textbox "Pin"', value: '1234' }), /= "1234", settled/);
  await click('canvas');
  await call('fill', { value: 'wasd' });
  assert.deepEqual(await value('[filter, keys]'), ['lamp', 'wasd']);
});

test('an edit that a rich editor puts elsewhere is a problem', async () => {
  await show('<div contenteditable onbeforeinput="event.preventDefault(); prepend(event.data)"><p>one</p><p>two</p></div>');
  assert.match(await use('text_edit', { target: 'textbox', value: 'three' }), /^! not-taken/m);
});

test("a site's search and a palette of commands are only typed in", async () => {
  const list = '<ul id=list role=listbox><li role=option onclick="window.ran = true">lamp</ul>';
  for (const html of [`<search><input role=combobox aria-expanded=false aria-controls=list>${list}</search>`, `<input role=combobox aria-expanded=true aria-controls=list>${list}`]) {
    await show(html);
    assert.doesNotMatch(await call('fill', { target: 'combobox', value: 'lamp' }), /^!|chosen/m);
    assert.equal(await value('"ran" in window'), false);
  }
});

const table = (rows) => `<table>${rows.map((cells) => `<tr>${cells.map((cell) => `<td>${cell}`).join('')}<td><button>Delete</button>`).join('')}</table>${HITS}`;
const column = (index, texts) => call('evaluate', { expression: `${JSON.stringify(texts)}.forEach((text, n) => (document.querySelectorAll('tr')[n].cells[${index}].textContent = text))` });

test('a ref is refused when half of its row changes places, with no guess at the item, and outlasts a new status', async () => {
  const first = refIn(await show(table([['Running', 'build'], ['Queued', 'test'], ['Waiting', 'deploy']])), 'button "Delete"');
  await column(0, ['Passed', 'Running', 'Queued']);
  await click(first);
  await column(1, ['deploy', 'test', 'build']);
  assert.match(await refusal('click', { target: first }), /may show another item now, .*\nif that is the one you mean/);
});

test('the boxes of a layout are no list, and nor are a few buttons of which one changes on hover', async () => {
  const reply = await show(`<div><b id=items>1 item</b> <button onclick="items.textContent += 's'; shipping.textContent += '!'">Add</button></div><div><b id=shipping>Shipping</b></div><div><b>Total</b></div>
    <p><button onmouseover="textContent = 'Unfollow'">Following</button><button>Mute</button><button>Block</button></p>${HITS}`);
  for (const name of ['Add', 'Add', 'Following']) await click(refIn(reply, `button "${name}"`));
  assert.deepEqual(await value('hits'), ['Add', 'Add', 'Unfollow']);
});

test('a button that acts on the release and rebuilds itself has been clicked, and a code that submits itself is typed once', async () => {
  let posts = 0;
  const post = `fetch('${serve((_, response) => response.end(String(++posts)))}', { method: 'POST' })`;
  await show(`<button onpointerup="${post}; innerHTML = '<b>Sent</b>'"><b>Send</b></button><input aria-label=Code oninput="if (value.length === 6) { ${post}; value = '' }">`);
  await click('button');
  assert.doesNotMatch(await call('fill', { target: 'textbox', value: '123456' }), /^!/m);
  assert.equal(posts, 2);
});
