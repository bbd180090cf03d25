// Next under `exec`: client and server components, a server action, hydration and the edit loop.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { alarms, assertTwentyEdits, developing, effects } from './support.mjs';

const app = await developing({ after }, 'next-page', { exec: true });
const { call, click, edit, open, place, use } = app;

test('a load has no socket, no badge and no announcer', async () => {
  const reply = await open();
  assert.match(effects(reply), /^page/);
  assert.doesNotMatch(reply, /Dev Tools|badge|alert/);
});

test('elements lead to client and server components', async () => {
  const [client, server] = [place('app/Buttons.jsx', '>Ship<'), place('app/page.jsx', '<Buttons')];
  assert.match(await use('element_explain', { target: 'button "Ship"' }), new RegExp(`React component Buttons at ${client}\n  state shown=""\n  in Home at ${server}\n`));
  const form = await use('element_explain', { target: 'button "Save"' });
  assert.match(form, new RegExp(`React component Home at ${place('app/page.jsx', '>Save<')}\n[^]*action on an ancestor, React at ${place('app/actions.js', 'function save')}`));
});

test('an error in the page, in an action and in a server component is each one entry', async () => {
  const shipped = await click('Ship');
  assert.deepEqual(alarms(shipped), [`! c# uncaught TypeError: Cannot read properties of null (reading 'courier') at ${place('app/Buttons.jsx', 'return order')}`]);
  assert.match(shipped, /with order={id:2,shipping:null}/);

  await call('fill', { target: 'textbox "Title"', value: 'wrong' });
  const saved = await click('Save');
  assert.match(saved, /\n {2}sent form title="wrong"\n/);
  assert.deepEqual(alarms(saved).slice(1), [`! c# TypeError: Cannot read properties of null (reading 'trim') at ${place('app/actions.js', 'trim')}`]);

  await open();
  const broken = await call('click', { target: 'link "Broken"' });
  assert.deepEqual(alarms(broken), [`! c# TypeError: Cannot read properties of undefined (reading 'length') at ${place('app/broken/page.jsx', 'notes.length')}`]);
});

test('a hydration mismatch is its component and its two values', async () => {
  const mismatch = 'Hydration mismatch in <Greeting>: the server has "guest", and the client "friend"';
  assert.deepEqual(alarms(await open('/greeting')), [`! c# uncaught ${mismatch} at ${place('app/greeting/page.jsx', 'function Greeting')}`]);
});

test('twenty edits in a row each meet their click', () => assertTwentyEdits(app, 'app/Buttons.jsx', 'version'));

test('an edit of a server component is waited for', async () => {
  edit('app/page.jsx', 'Heading 0', 'Heading 1');
  assert.equal(effects(await call('evaluate', { expression: '0' })), 'updated app/page.jsx');
  assert.match(await call('snapshot'), /Heading 1/);
});

test('a broken build is one line, in an open page and in a new one', async () => {
  const error = new RegExp(`^! build-error ${place('app/Buttons.jsx', 'return order')} \\w[^\n]*$`);
  edit('app/Buttons.jsx', 'ship()', 'ship(');
  assert.match(alarms(await click('Version')).filter((line) => !line.includes('no-effect')).join('\n'), error);
  assert.match(alarms(await open()).join('\n'), error);
});
