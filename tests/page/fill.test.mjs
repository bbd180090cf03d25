// Filling each kind of control, and pressing keys.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, refusal, repeat, show, value } from '../support/page.mjs';

const fill = (target, text, more) => call('fill', { target, value: text, ...more });

test('a field that tracks its own value, as React does, sees the input', async () => {
  await show(`<input id=text aria-label=Name value=old><input id=day type=date aria-label=Day><button id=go disabled>Send</button>
    <script>
      const state = {};
      const native = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value');
      for (const input of [text, day]) {
        let tracked = input.value;
        Object.defineProperty(input, 'value', { get: native.get, set: (next) => native.set.call(input, (tracked = next)) });
        input.oninput = () => { if (input.value !== tracked) { state[input.id] = input.value; go.disabled = false; } };
      }
    </script>`);
  const reply = await fill('textbox "Name"', 'Ada');
  assert.deepEqual(reply.match(/^[-+~] \w+ "\w+"/gm), ['~ button "Send"']);
  await fill('textbox "Day"', '2026-03-31');
  assert.deepEqual(await value('state'), { text: 'Ada', day: '2026-03-31' });
});

test('typing key by key enters every character, with key events', async () => {
  await show('<textarea id=t aria-label=Text onkeydown="keys.push(event.key)">old</textarea><script>const keys = []</script>');
  const text = `${repeat(95, (n) => String.fromCharCode(31 + n))}日本語😀\nend`;
  await fill('textbox', text, { per_key: true });
  assert.equal(await value('t.value'), text);
  assert.equal(await value('keys.filter((key) => key !== "Backspace").join("")'), text.replace('\n', 'Enter'));
});

test('keys submit, select, move the focus and carry their modifiers', async () => {
  await show(`<form onsubmit="event.preventDefault(); out.textContent = 'Sent ' + a.value"><input id=a aria-label=A value=old></form>
    <input id=b aria-label=B onkeydown="out.textContent = [event.ctrlKey, event.shiftKey, event.key, event.code]"><p id=out></p>`);
  await call('press', { key: 'ControlOrMeta+a', target: 'textbox "A"' });
  await call('press', { key: '.' });
  assert.match(await call('press', { key: 'Enter' }), /\+ text "Sent \."/);
  await call('press', { key: 'Tab' });
  assert.match(await call('press', { key: 'Ctrl+Shift+y' }), /"true,true,Y,KeyY"/);
  await call('fill', { value: 'focused' });
  assert.equal(await value('b.value'), 'focused');
  assert.match(await refusal('press', { key: 'hello' }), /not a key[^]*use fill/);
});

test('a field that cannot take the value is refused untouched', async () => {
  await show(`<input aria-label=Fixed readonly value=a><input aria-label=Off disabled value=b>
    <input aria-label=Day type=date value=2020-01-01><input aria-label=Count type=number value=1>
    <input aria-label=Box type=checkbox><input aria-label=Upload type=file><button>Go</button>`);
  for (const [target, why] of Object.entries({
    'textbox "Fixed"': /read-only/,
    'textbox "Off"': /disabled/,
    'textbox "Day"': /a date such as/,
    spinbutton: /a number/,
    checkbox: /"true" or "false"/,
    'button "Upload"': /file input/,
    'button "Go"': /not a control that takes a value/,
  })) {
    assert.match(await refusal('fill', { target, value: 'next week' }), why);
  }
  const values = await value('[...document.querySelectorAll("input")].slice(0, 4).map((input) => input.value)');
  assert.deepEqual(values, ['a', 'b', '2020-01-01', '1']);
});

test('each type of input takes its value, and the reply has what it kept', async () => {
  const values = { time: '14:30', 'datetime-local': '2026-03-31T14:30', month: '2026-03', week: '2026-W14', color: '#3366ff', range: '70', number: '-1.5', email: 'a@b.test', search: '' };
  await show(`${Object.keys(values).map((type) => `<input type=${type} id=${type} value=5>`).join('')}<input id=short maxlength=3>`);
  for (const [type, text] of Object.entries(values)) {
    await fill(`css=#${type}`, text);
    assert.equal(await value('el.value', `css=#${type}`), text);
  }
  assert.match(await fill('css=#short', 'abcdef'), /"abc"/);
});

test('checkboxes, switches and radios end in the state asked for', async () => {
  await show(`<label><input id=box type=checkbox> Box</label>
    <button id=dark role=switch aria-checked=false onclick="this.ariaChecked = this.ariaChecked !== 'true'">Dark</button>
    <div role=radiogroup aria-label=Size><label><input type=radio name=s checked> Small</label><label><input id=large type=radio name=s> Large</label></div>`);
  for (const state of [true, true, false]) {
    await call('fill', { fields: ['text "Box"', 'switch'].map((target) => ({ target, value: String(state) })) });
    assert.deepEqual(await value('[box.checked, dark.ariaChecked]'), [state, String(state)]);
  }
  await fill('radiogroup', 'Large');
  assert.equal(await value('large.checked'), true);
  assert.match(await refusal('fill', { target: 'radio "Large"', value: 'false' }), /cannot be unchecked/);
});

test('a select refuses an ambiguous or absent choice and lists the candidates', async () => {
  await show(`<select id=one aria-label=One><option value=x>None<option value=2>1<option value=3>2
      <option value=a>Twin<option value=b>Twin<option disabled>Sold out</select>
    <select id=many multiple aria-label=Many><option>Red<option>Green<option>Blue</select>`);
  const refused = (text) => refusal('fill', { target: 'combobox', value: text });
  assert.match(await refused('2'), /"1 \(value=2, nth=2\)", "2 \(value=3, nth=3\)"/);
  assert.match(await refused('Twin'), /value=a[^]*value=b/);
  assert.match(await refused('Other'), /no option "Other"; it has "None", "1"/);
  assert.match(await refused('Sold out'), /disabled/);
  assert.equal(await value('one.value'), 'x');
  for (const [text, chosen] of Object.entries({ 'label=2': '3', 'value=2': '2', b: 'b', none: 'x' })) {
    await fill('combobox', text);
    assert.equal(await value('one.value'), chosen);
  }
  await fill('listbox', 'Red, Blue');
  assert.deepEqual(await value('[...many.selectedOptions].map((option) => option.text)'), ['Red', 'Blue']);
});

test('editable content, and a combobox and a slider that a script draws, can be filled', async () => {
  await show(`<div id=editor contenteditable aria-label=Editor><p>old <b>words</b></p></div>
    <div id=pick role=combobox aria-label=Pet aria-expanded=false aria-controls=pets tabindex=0
      onclick="pets.hidden = false; this.ariaExpanded = true">None</div>
    <ul id=pets role=listbox hidden onclick="pick.textContent = event.target.textContent; pick.ariaExpanded = !(this.hidden = true)">
      <li role=option>Cat</li><li role=option>Dog</li></ul>
    <div id=level role=slider aria-label=Level aria-valuenow=2 tabindex=0
      onkeydown="this.ariaValueNow -= event.key === 'ArrowUp' ? -1 : 1">o</div>`);
  await fill('textbox "Editor"', 'new');
  await fill('combobox "Pet"', 'Dog');
  await fill('slider', '6');
  assert.deepEqual(await value('[editor.textContent, pick.textContent, level.ariaValueNow]'), ['new', 'Dog', '6']);
});

test('a password shows in no name, list of matches or time-out, even once revealed', async () => {
  await show(`<table><tr><td><label><input type=checkbox> Use <input id=p type=password aria-label=Key></label><td><button>Go</button>
    <tr><td><input type=password aria-label=Key><td><button>Go</button></table>`);
  const replies = [await fill('css=#p', 'swordfish')];
  await value('void (p.type = "text")');
  replies.push(
    await call('snapshot'),
    await call('snapshot', { find: 'key' }),
    await refusal('click', { target: 'textbox "Key"' }),
    await refusal('click', { target: 'button "Go"' }),
    await refusal('wait', { target: 'css=#p', value: 'other', timeout_ms: 50 }),
  );
  for (const reply of replies) assert.doesNotMatch(reply, /swordfish/);
});

test('a value that the page puts back is told as not the one given', async () => {
  await show(`<input aria-label=Code value=old oninput="requestAnimationFrame(() => (this.value = 'old'))">`);
  assert.match(await call('fill', { target: 'textbox', value: 'new' }), /= "old" \(not the value given\)/);
});
