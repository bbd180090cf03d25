// Angular under `ng serve`, which says nothing of an edit until it has built it.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertCounter } from './counter.mjs';
import { alarms, developing, effects } from './support.mjs';

const app = await developing({ after }, 'angular');
const { click, edit, place } = app;
const FILE = 'src/counter.ts';

test('a counter', () => assertCounter(app, '/', 'Angular', FILE, { component: 'class Counter', owner: place('src/main.ts', 'class Shop'), add: '>Add<', idle: '>Idle<' }));

test('an edit of a class reloads, one of a template does not, and a broken one is named', async () => {
  edit(FILE, '+ 1', '+ 2');
  assert.equal(effects(await click('Add')), `updated ${FILE}\n~ text "Lamps: 2"`);
  edit(FILE, '>Add<', '>More<');
  assert.equal(effects(await click('More')), `updated ${FILE}\n~ text "Lamps: 4"`);
  edit(FILE, '+ 2', '+ (2');
  assert.deepEqual(alarms(await click('More')), [`! build-error ${place(FILE, '+ (2')} TS1005: ')' expected.`]);
});
