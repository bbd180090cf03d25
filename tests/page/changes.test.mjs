// The page changes in an action's reply, and how long the action waits for them.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, refusal, repeat, show } from '../support/page.mjs';

const click = () => call('click', { target: 'button "Go"' });

/** The change lines, without refs, after clicking a button that runs `script`. */
async function changes(html, script) {
  await show(`<button id=go>Go</button>${html}<script>go.onclick = () => { ${script} }</script>`);
  return ((await click()).match(/^[-+~±] .*/gm) ?? []).map((line) => line.replace(/ e\d+/g, ''));
}

const LIST = '<ul id=list><li>A</li><li>B</li><li>C</li></ul>';

for (const [behaviour, html, script, expected] of [
  ['replaced text is one line', '<p id=p role=status>Idle</p>', 'p.textContent = "Done"', ['~ status "Done"']],
  ['a class can reveal', '<style>.off p { display: none }</style><div id=d class=off><p>Shown</p></div>', 'd.className = ""', ['+ text "Shown"']],
  ['a popover appears', '<div id=p popover>Tip</div>', 'p.showPopover()', ['+ text "Tip"']],
  ['details open', '<details id=d><summary>More</summary>Inside</details>', 'd.open = true', ['~ button "More" expanded', '+ text "Inside"']],
  ['a state with no mutation changes', '<input id=c type=checkbox aria-label=C checked>', 'c.checked = false', ['~ checkbox "C" unchecked']],
  ['a field is cleared', '<input id=i aria-label=I value=x>', 'i.value = ""', ['~ textbox "I" = ""']],
  ['text off screen changes', '<p id=p style="margin-top:5000px">Far</p>', 'p.append(" away")', ['~ text "Far away"']],
  ['a list rendered again is no change', LIST, 'list.innerHTML += ""', []],
  ['a replaced list can be read', LIST, 'list.innerHTML = "<li>B<li>D"', ['- listitem "A"', '- listitem "C"', '+ listitem "B"', '+ listitem "D"']],
  ['a sorted list can be read', LIST, 'list.append(list.firstChild)', ['B', 'C', 'A'].map((item) => `~ listitem "${item}" reordered`)],
  ['a cell changes its row', '<table><tr><td>Tea<td id=n>1<tr><td>Jam<td>5</table>', 'n.textContent = 2', ['~ row: "Tea" | "2"']],
  ['a closed dialog is one line', '<dialog id=d open aria-label=Ask><p>Sure?</p><button>No</button></dialog>', 'd.close()', ['- dialog "Ask"']],
  ['a toast comes and goes', '<p id=p role=alert></p>', 'p.append("Failed"); setTimeout(() => p.replaceChildren(), 300)', ['± alert "Failed" (came and went)']],
  ['a delayed render is waited for', '<p id=p></p>', 'setTimeout(() => setTimeout(() => p.append("Late"), 200), 200)', ['+ text "Late"']],
  ['an animation is waited for', '<p id=p>Slide</p>', 'p.animate({ translate: "9px" }, 300).onfinish = () => p.append(" over")', ['~ text "Slide over"']],
]) {
  test(behaviour, async () => assert.deepEqual(await changes(html, script), expected));
}

test('a flood of changes is capped, and keeps its message', async () => {
  const lines = await changes('<div id=d></div>', `d.innerHTML = '${repeat(500, (n) => `<p>Item ${n}`)}<p role=alert>Too many'`);
  assert.ok(lines.length <= 40);
  assert.ok(lines.includes('+ alert "Too many"'));
});

test('tickers, pollers and spinners from before do not hold an action', async () => {
  await show(`<button onclick="this.append('!')">Go</button><p id=clock></p><p id=wheel>o</p><script>
    (function frame() { clock.textContent = performance.now(); requestAnimationFrame(frame); })();
    (function poll() { setTimeout(poll, 50); })();
    (async () => { for (;;) await new Promise((resolve) => setTimeout(resolve, 80)); })();
    wheel.animate({ rotate: '1turn' }, { duration: 500, iterations: Infinity });
  </script>`);
  assert.match(await click(), /settled in/);
});

test('a loading indicator is told from progress and prose', async () => {
  const isStuck = async (html) => {
    await show(`<button id=go>Go</button><div id=d></div><script>go.onclick = () => (d.innerHTML = '${html}')</script>`);
    return /still-loading/.test(await click());
  };
  for (const html of ['Loading…', '<progress></progress>', '<p aria-busy=true>List</p>', '<div class=spinner style="height:9px"></div>']) {
    assert.ok(await isStuck(html), html);
  }
  for (const html of ['Exporting… 60%', 'Loading docks open at nine.', '<progress value=1></progress>']) {
    assert.ok(!(await isStuck(html)), html);
  }
});

test('a click has no effect only when nothing at all stirred', async () => {
  const isIdle = async (script) => {
    await show(`<button id=go>Go</button><input id=i aria-label=I><p style="height:3000px"></p><script>go.onclick = () => { ${script} }</script>`);
    return /no-effect/.test(await click());
  };
  assert.ok(await isIdle(''));
  for (const script of ['i.focus()', 'scrollTo(0, 99)', 'document.body.className = "dark"']) assert.ok(!(await isIdle(script)), script);
});

test('a wait sees visible text and states, and a time-out says what is there', async () => {
  await show('<p>Unsaved <b>draft</b> 3</p><p hidden>Saved</p><input aria-label=Mail type=email value=x><button disabled>Send</button>');
  const timeout_ms = 50;
  await call('wait', { text: 'Unsaved draft', timeout_ms });
  await call('wait', { target: 'text "Saved draft 4"', state: 'gone', timeout_ms });
  await call('wait', { target: 'textbox', state: 'invalid', value: 'x', timeout_ms });
  assert.match(await refusal('wait', { text: 'Saved', timeout_ms }), /Unsaved draft 3/);
  assert.match(await refusal('wait', { target: 'button', state: 'enabled', timeout_ms }), /button "Send" e\d+ disabled/);
});
