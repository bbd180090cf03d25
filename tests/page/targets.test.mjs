// Naming an element, across frames and shadow roots.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, refIn, refusal, serve, show, value } from '../support/page.mjs';

const SHADOWS = `<x-outer><span slot=label>Slotted</span></x-outer><script>
  const outer = document.querySelector('x-outer').attachShadow({ mode: 'closed' });
  outer.innerHTML = '<button><slot name=label></slot></button><div></div><p></p>';
  const middle = outer.querySelector('div').attachShadow({ mode: 'open' });
  middle.innerHTML = '<span></span>';
  middle.firstChild.attachShadow({ mode: 'closed' }).innerHTML = '<input class=deep aria-label=Deep>';
  outer.firstChild.onclick = () => (outer.lastChild.textContent = 'Pressed');
</script>`;

test('an exact name beats a partial one, and equal matches are listed', async () => {
  await show(`<button>Save draft</button><button>Save</button><table>
    <tr><td>Order 7<td><button id=seven>Edit</button><tr><td>Order 70<td><button id=seventy>Edit</button></table>`);
  assert.equal(await value('el.textContent', 'button "Save"'), 'Save');
  assert.equal(await value('el.textContent', 'button "draft"'), 'Save draft');
  assert.equal(await value('el.id', 'row "Order 7" >> button "Edit"'), 'seven');
  assert.equal(await value('el.id', 'button "Edit" >> nth=2'), 'seventy');
  assert.equal(await value('el.id', 'css=tr >> text "Edit" >> nth=1'), 'seven');
  const twins = await refusal('click', { target: 'button "Edit"' });
  assert.match(twins, /2 elements[^]*e\d+ in row "Order 7 Edit"[^]*e\d+ in row "Order 70 Edit"/);
});

test('a target that finds nothing says what came nearest, or what hides it', async () => {
  await show('<a href=#>Sign in</a><div id=menu hidden><button>Sign out</button></div>');
  assert.match(await refusal('evaluate', { expression: 'el', target: 'button "Sign in"' }), /nearest:\s+link "Sign in" e\d+/);
  assert.match(await refusal('evaluate', { expression: 'el', target: 'button "Sign out"' }), /hidden, by div#menu/);
  assert.match(await refusal('click', { target: 'css=a[' }), /not a valid CSS selector/);
  assert.match(await refusal('click', { target: '#menu' }), /css=#menu/);
});

test('nested frames of two sites are one tree, and take input where they are drawn', async () => {
  const inner = serve(`<button onclick="this.append(' done')">Inner</button><input aria-label=Code>`);
  const middle = serve(`<p style="height:500px">Middle</p>
    <iframe title=Second src="${inner}" style="margin:30px;border:9px solid;padding:7px"></iframe>`, { site: 'other' });
  const snapshot = await show(`<p style="height:2000px">Top</p>
    <iframe title=First src="${middle}" width=600 height=300 style="margin-left:150px;scale:0.8"></iframe>`);
  assert.match(snapshot, /^iframe "First" e\d+\n(?: .*\n)* iframe "Second" e\d+\n {2}button "Inner"/m);
  assert.match(await call('click', { target: 'iframe "First" >> button "Inner"' }), /~ button "Inner done"/);
  await call('fill', { target: 'textbox "Code"', value: 'ab' });
  await call('press', { key: 'c' });
  assert.deepEqual(await value('[el.value, window === top]', 'textbox "Code"'), ['abc', false]);
});

test('a frame that an action adds is reported, and its refs die with it', async () => {
  const late = serve('<button>Late</button>', { site: 'other' });
  await show(`<button onclick="box.innerHTML = '<iframe src=${late}></iframe>'">Add</button><div id=box></div>`);
  const added = await call('click', { target: 'button "Add"' });
  assert.match(added, /\+ button "Late" e\d+/);
  await value(`box.innerHTML = ''`);
  assert.match(await refusal('click', { target: refIn(added, 'button "Late"') }), /stale/);
});

test('something over a frame covers what is in it', async () => {
  await show(`<iframe src="${serve('<button>Pay</button>', { site: 'other' })}"></iframe>
    <div id=veil style="position:absolute;inset:0"></div>`);
  assert.match(await refusal('click', { target: 'button "Pay"' }), /covered by div#veil/);
});

test('a frame without scripts is read and clicked without a word in its console', async () => {
  await show('<iframe sandbox srcdoc="<input type=checkbox aria-label=Boxed>"></iframe>');
  const reply = await call('click', { target: 'checkbox "Boxed"' });
  assert.match(reply, /~ checkbox "Boxed" e\d+ checked/);
  assert.doesNotMatch(reply, /^!|Blocked/m);
});

for (const [where, page] of Object.entries({
  'the page': () => SHADOWS,
  'a frame of the same site': () => `<iframe src="${serve(SHADOWS)}"></iframe>`,
  'a frame of another site': () => `<iframe src="${serve(SHADOWS, { site: 'other' })}"></iframe>`,
})) {
  test(`open and closed shadow roots in ${where} are seen, searched and hit`, async () => {
    assert.match(await show(page()), /button "Slotted" e\d+\n *textbox "Deep"/);
    assert.match(await call('click', { target: 'text "Slotted"' }), /\+ text "Pressed"/);
    await call('fill', { target: 'css=.deep', value: 'down' });
    assert.equal(await value('el.value', 'textbox "Deep"'), 'down');
  });
}

test('a page cannot tamper with what is seen', async () => {
  const snapshot = await show(`<button>Honest</button><script>
    Element.prototype.getAttribute = Element.prototype.checkVisibility = Array.prototype.map = () => { throw 1; };
  </script>`);
  assert.match(snapshot, /button "Honest"/);
  assert.equal(await value(`Object.getOwnPropertyNames(window).some((name) => /tapline(?!Stream)/i.test(name))`), false);
});
