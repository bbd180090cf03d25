// React, Vue and Svelte under Vite: errors with their values, components, probes, loops and the edit loop.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { eventually } from '../../support/tapline.mjs';
import { assertCounter } from './counter.mjs';
import { alarms, assertTwentyEdits, developing, effects } from './support.mjs';

const app = await developing({ after }, 'vite');
const { call, click, edit, open, place, use } = app;

test("a healthy load has none of the server's traffic and no cancelled twin, and the timeline has both", async () => {
  assert.match(effects(await open()), /^r# GET \/api\/session 200 {"ok":true}\npage "Shop"/);
  const timeline = await use('timeline', { filter: '-is:asset' });
  for (const kept of [/WS \/\?token/, /{"type":"connected"}/, /\/api\/session[^]*\/api\/session/]) assert.match(timeline, kept);
});

test('an error has its values, and a secret among them is masked', async () => {
  const reply = await click('Sign in');
  assert.match(effects(reply), new RegExp(`^! c# uncaught TypeError: .* at ${place('src/Shop.tsx', 'account.check')}\n.*\n  with account=undefined password="\\[masked:\\w+\\]"$`));
  assert.doesNotMatch(await call('logs', { id: reply.match(/c\d+/)[0] }), /adour/);
});

test('a swallowed error shows each time that the click does nothing, and one thrown by design never does', async () => {
  for (let round = 0; round < 4; round++) {
    assert.deepEqual(effects(await click('Export')).split('\n'), [
      `! c# caught TypeError: Cannot read properties of null (reading 'courier') at ${place('src/Shop.tsx', 'for (const order')}`,
      '  for (const order of ORDERS) order.shipping!.courier.trim();',
      '  with order={id:2,shipping:null} ORDERS=[{id:1,shipping:{courier:"DHL"}},{id:2,shipping:null}]',
      `! no-effect a# caused no request, console entry or page change; it ran the onClick handler exportAll at ${place('src/Shop.tsx', 'function exportAll')}`,
    ]);
  }
  assert.equal(effects(await click('Restore')), '+ text "nothing saved"');
  assert.doesNotMatch(await click('Restore'), /SyntaxError/);
});

test('an error that a boundary catches is one entry, and a warning is cut to its point', async () => {
  const reply = await click('Broken');
  assert.deepEqual(alarms(reply), [`! c# error "TypeError: Cannot read properties of null (reading 'courier'), in <Broken>" at ${place('src/faults.tsx', 'Courier:')}`]);
  assert.match(reply, /with order={id:2,shipping:null}/);
  await open();
  assert.deepEqual(alarms(await click('Keyless')), [`! c# error "Each child in a list should have a unique \\"key\\" prop, in <Keyless>" at ${place('src/faults.tsx', 'function Keyless')}`]);
});

test("the server's fallback page is not JSON", async () => {
  assert.deepEqual(alarms(await click('Report')), ['! html-for-json r# was answered with HTML, not JSON']);
});

test('an element leads to its component, and an action to the state that it changed', async () => {
  const explained = await use('element_explain', { target: 'button "Coupon"' });
  const line = place('src/Cart.tsx', '>Coupon<');
  const component = [`React component Cart at ${line}`, '  props owner="Ada"', '  state items=[{name:"Lamp",cents:2500}] discount=0', `  in Shop at ${place('src/Shop.tsx', '<Cart')}`];
  assert.ok(explained.includes(component.join('\n')), explained);
  assert.ok(explained.endsWith(`listeners:\n  onClick, React at ${line} "() => setDiscount(10)"`), explained);

  const reply = await click('Coupon');
  assert.equal(effects(reply), '~ text "Ada pays 2250"');
  const id = reply.match(/^a\d+/)[0];
  assert.match(await use('action', { id }), /\n~ text "Ada pays 2250"\nstate Cart discount: 0 → 10$/);
  assert.match(await use('timeline', { filter: `since:${id}` }), /\nstate Cart discount: 0 → 10/);
});

test('a probe reports from the first run of a load, after a hot update and in a late module, until it is deleted', async () => {
  const at = place('src/store.ts', 'return Math.round');
  assert.match(await use('probe_add', { at, values: ['subtotal', 'discountPercent', 'items[0].name'] }), /is set$/);
  assert.match(await use('probe_add', { at: place('src/store.ts', 'The discount') }), /^! .* that line has no code$/);
  assert.match(await use('probe_add', { at: place('src/later.ts', 'return'), values: ['factor'] }), /no page or process has loaded that file yet$/);
  const hit = (percent) => new RegExp(`^p\\d+ ${at} subtotal=2500 discountPercent=${percent} items\\[0\\]\\.name="Lamp" \\(2 times\\)$`, 'm');
  assert.match(await open(), hit(0));
  edit('src/store.ts', 'comes last', 'is taken last');
  assert.match((await click('Coupon')).split('meanwhile:')[0], hit(10));
  assert.match(await click('Later'), /^p\d+ src\/later.ts:2 factor=21$/m);
  await use('probe_delete', { all: true });
  assert.doesNotMatch(await open(), /^p\d/m);
});

for (const [button, finding] of [
  ['Hungry', `request-loop GET /api/sales was sent \\d+ times in \\d+ ms, each as the last was answered, at ${place('src/faults.tsx', '/api/sales')}`],
  ['Runaway', `render-loop Runaway sets range again after each render, at ${place('src/faults.tsx', 'setRange({')}`],
  ['Restless', `render-loop c# Too many re-renders, in <Restless>, at ${place('src/faults.tsx', 'function Restless')}`],
]) {
  test(`${finding.split(' ')[0]} names the line behind ${button}`, async () => {
    await open();
    assert.match(alarms((await click(button)).split('meanwhile:')[0]).join('\n'), new RegExp(`^! ${finding}$`));
  });
}

test('paging through a list is no loop', async () => {
  await open();
  assert.deepEqual(alarms(await click('Steady')), []);
});

test('twenty edits in a row each meet their click', () => assertTwentyEdits(app, 'src/store.ts', 'edition'));

test('an edit that changes nothing shown, and one of a stylesheet, are not put down to the click', async () => {
  edit('src/shop.css', '0, 0, 1', '0, 0, 2');
  edit('src/Shop.tsx', '<h1>Shop', '<h1>Store');
  assert.equal(effects(await click('Restore')), 'updated src/Shop.tsx, src/shop.css\n~ text "nothing saved"');
  assert.equal(await app.value('getComputedStyle(document.querySelector("h1")).color'), 'rgb(0, 0, 2)');
});

test('an edit of imported data, and one of the configuration, are waited for too', async () => {
  writeFileSync(join(app.cwd, 'src/labels.json'), '{ "saved": "nothing saved" }');
  edit('src/Shop.tsx', "'nothing saved'", 'labels.saved');
  edit('src/Shop.tsx', 'import ', "import labels from './labels.json';\nimport ");
  await click('Version');
  edit('src/labels.json', 'nothing saved', 'empty');
  assert.equal(effects(await click('Restore')), 'updated src/labels.json\n~ text "empty"');
  edit('vite.config.js', 'export', '\nexport');
  assert.equal(effects(await click('Restore')), 'updated vite.config.js\n+ text "empty"');
  edit('src/Shop.tsx', "import labels from './labels.json';\n", '');
  edit('src/Shop.tsx', 'labels.saved', "'nothing saved'");
  await open();
});

test('a broken build is one line, in an open page, in a new one and between actions, and no verdict passes on it', async () => {
  const error = new RegExp(`^! build-error ${place('src/Shop.tsx', '<h1>')} \\w[^\\\\]{5,60}$`);
  edit('src/Shop.tsx', '<h1>Store', '<h1>{Store');
  await eventually(async () => alarms(await call('snapshot')).some((line) => error.test(line)));
  const reply = await click('Version');
  assert.match(reply, /overlay was hidden first/);
  assert.match(alarms(reply).join('\n'), error);
  assert.match(await app.refusal('call', { tool: 'expect', args: { text: 'Store' } }), /inconclusive.*build-error/s);
  assert.match(alarms(await open()).join('\n'), error);
  edit('src/Shop.tsx', '<h1>{Store', '<h1>Shop');
  assert.match(effects(await click('Restore')), /^updated src\/Shop.tsx\n\+ text "nothing saved"$/);
});

test('a flow that starts after an edit runs the new code, and says so', async () => {
  const steps = [{ navigate: app.url }, { click: 'button "Restore"' }, { expect: 'nothing kept' }];
  writeFileSync(join(app.cwd, 'restore.json'), JSON.stringify({ steps }));
  edit('src/Shop.tsx', 'nothing saved', 'nothing kept');
  assert.match(await use('flow_verify', { path: 'restore.json' }), /^passed[^]*\nupdated src\/Shop.tsx/);
});

test('Vue', () => assertCounter(app, '/vue.html', 'Vue', 'src/Counter.vue', { component: '<p>', owner: place('src/Shop.vue', '<Counter'), add: 'function add', idle: 'function idle' }));

test('Svelte', () => assertCounter(app, '/svelte.html', 'Svelte', 'src/Counter.svelte', { component: '>Add<', owner: place('src/Shop.svelte', '<Counter'), add: 'function add', idle: 'function idle' }));
