// Running a script in the page.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { refIn, refusal, show, value } from '../support/page.mjs';

test('a script may be an expression, statements or a function, and runs once', async () => {
  await show('<script>let runs = 0; const el = "the page\'s own";</script>');
  const forms = ['++runs', 'const n = ++runs; n', 'await ++runs;', 'return ++runs', '() => ++runs', 'async function () { return ++runs; }', 'const n = await ++runs; n // done'];
  for (const [index, form] of forms.entries()) assert.equal(await value(form), index + 1, form);
  assert.deepEqual(await value('{ a: 1 }'), { a: 1 });
  assert.equal(await value('el.localName', 'css=body'), 'body');
});

test('what JSON cannot hold comes out readable', async () => {
  await show('<p id=p>Hi</p>');
  const script = 'const o = { m: new Map([["k", 1n]]), s: new Set([NaN]), e: new RangeError("bad"), p }; o.o = o; o';
  const expected = { m: { k: '1n' }, s: ['NaN'], e: { name: 'RangeError', message: 'bad' }, p: '<p id="p">Hi</p>', o: '[circular]' };
  assert.deepEqual(await value(script), expected);
});

test('a ref is an argument, and the error says so when it is used as a selector', async () => {
  const ref = refIn(await show('<button>Save</button>'), 'button "Save"');
  assert.equal(await value('(button) => button.textContent', ref), 'Save');
  const misused = await refusal('evaluate', { expression: `document.querySelector('[ref=${ref}]').click()` });
  assert.match(misused, new RegExp(`TypeError[^]*pass ${ref} as \`target\``));
});

test('an endless script is ended, and the page goes on', async () => {
  await show('<p>Alive</p>');
  assert.match(await refusal('evaluate', { expression: 'for (;;);', timeout_ms: 300 }), /terminated/);
  assert.equal(await value('document.body.innerText'), 'Alive');
});
