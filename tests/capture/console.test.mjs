// Console entries, uncaught errors and the browser's own complaints.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { transformSync } from 'esbuild';
import { call, cause, click, idOf, raw, script, serve, show, typed, value } from '../support/traffic.mjs';

const SOURCE = 'function total(cart: any) {\n  return cart.items.length;\n}\n(window as any).total = total;\n';

for (const sourcemap of ['inline', 'external']) {
  test(`an error in a minified bundle is placed by its ${sourcemap} source map`, async () => {
    const { code, map } = transformSync(SOURCE, { loader: 'ts', minify: true, sourcemap, sourcefile: 'src/cart.ts' });
    serve(typed('application/json', map), { path: '/cart.js.map' });
    script(`/${sourcemap}.js`, map ? `${code}//# sourceMappingURL=cart.js.map` : code);
    const reply = await cause('total({})', `<script src=/${sourcemap}.js></script>`);
    assert.match(reply, /^! c\d+ .*TypeError: .* at src\/cart.ts:2\n.*return cart.items.length;/m);
    assert.match(await call('logs', { id: idOf(reply, 'TypeError') }), /at .*src\/cart.ts:2:\d+/);
  });
}

test('logged errors and objects are readable', async () => {
  const reply = await cause(`console.error('Saving', new RangeError('too far')); console.log('%s has %d', 'Ada', 3, { a: { b: [1] } })`);
  assert.match(reply, /error "Saving RangeError: too far" at \/page\d+:\d+/);
  assert.match(reply, /log "Ada has 3 {a: {b: \[1\]}}"/);
});

test('a rejection is reported, whatever it holds', async () => {
  assert.match(await cause(`Promise.reject({ code: 7 })`), /^! c\d+ unhandled rejection {code: 7}/m);
});

test('a rejection that is handled late is no error', async () => {
  const reply = await cause(`const early = Promise.reject(new Error('soon caught')); await new Promise((r) => setTimeout(r, 50)); await early.catch(() => say('Handled'))`);
  assert.doesNotMatch(reply, /^!/m);
});

test('a CSP violation is reported once', async () => {
  const reply = await show('<script>1</script>', { headers: { 'content-security-policy': "script-src 'none'" } });
  assert.equal(reply.match(/^! c\d+ .*Content Security Policy/gm).length, 1);
});

test('half a surrogate pair in the title and the console is replaced', async () => {
  assert.match(await cause(`document.title = 'a\\ud83cb'; console.log('c\\ud83cd')`), /log "c\uFFFDd"/);
  assert.match(await call('tabs'), /"a\uFFFDb"/);
});

test('a 20 MB message does not end the connection', async () => {
  assert.match(await cause(`console.log('x '.repeat(10e6))`), /log "x x /);
  const { content } = await raw('evaluate', { expression: `'x '.repeat(10e6)` });
  assert.ok(content[0].text.length < 10_000);
  assert.equal(await value('1 + 1'), 2);
});

test('repeats fold', async () => {
  assert.match(await cause(`for (let n = 0; n < 300; n++) console.warn('again')`), /warn "again" .*\(300 times\)/);
});

test('a debugger statement does not stop the page', async () => {
  assert.match(await cause(`debugger; say('Past')`), /\+ text "Past"/);
});

test("an attribute's handler shows its own code, beside a script on the same line", async () => {
  await show('<button onclick="void 0; void 0; void 0; void 0; missing()">Go</button><script>var a = 1, b = 2, c = 3, d = 4, e = 5, f = 6</script>');
  assert.match(await click(), /missing is not defined.*\n {2}.*void 0; missing\(\)/);
});
