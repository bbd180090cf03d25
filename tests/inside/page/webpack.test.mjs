// webpack-dev-server, with its default of no source maps, and with one map for the app and its libraries.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { alarms, assertTwentyEdits, developing, effects } from './support.mjs';

const FILE = 'src/actions.js';

for (const DEVTOOL of ['eval', 'source-map']) {
  test(`with devtool ${DEVTOOL}`, async (t) => {
    const app = await developing(t, 'webpack', { env: { DEVTOOL } });
    const { click, edit, open, place, use } = app;

    await t.test("a load has none of the server's chatter, and an error has its place and values", async () => {
      assert.match(effects(await open()), /^page "Shop"/);
      const error = `! c# uncaught TypeError: Cannot read properties of null (reading 'courier') at ${place(FILE, 'return order')}`;
      assert.equal(effects(await click('Ship')), `${error}\n  return order.shipping.courier;\n  with order={id:2,shipping:null}`);
      assert.match(await use('element_explain', { target: 'button "Ship"' }), new RegExp(`React component Shop at ${place('src/main.js', "'Ship'")}`));
    });

    await t.test('a probe on a function of one line reports when that is called, after a hot update too', async () => {
      await use('probe_add', { at: `${FILE}:1` });
      assert.match(await click('Version'), /\np\d+ src\/actions.js:1\n\+ text "version 0"$/);
      edit(FILE, 'ship(order)', 'ship(order) ');
      assert.match((await click('Version')).split('meanwhile:')[0], /\np\d+ src\/actions.js:1\n/);
      await use('probe_delete', { all: true });
    });

    // Each of the other's builds maps all of React again.
    if (DEVTOOL === 'eval') await t.test('twenty edits in a row each meet their click', () => assertTwentyEdits(app, FILE, 'version'));

    await t.test('a broken build is one line, in an open page and in a new one', async () => {
      const error = `! build-error ${place(FILE, 'function ship')} Module parse failed: Unexpected token`;
      edit(FILE, 'ship(order)', 'ship(order');
      assert.equal(alarms(await click('Version'))[0], error);
      assert.deepEqual(alarms(await open()), [error]);
    });
  });
}
