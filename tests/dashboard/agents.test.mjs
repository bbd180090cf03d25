// Answering agents' questions and watching their calls, from the dashboard in a real browser.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboards } from '../support/dashboard.mjs';
import { entry, harOf, projectFor } from '../support/formats.mjs';

const open = dashboards();
const MARKUP = '<i id=planted>';
const SECRET = 'sk9f8a7Bc6d5E4f3a2b1';

test('questions are denied, allowed once or for a while; every call shows, is summed up, exported and reset', async (t) => {
  const box = projectFor(t);
  const captured = entry('http://a.test/me');
  captured.request.headers = [{ name: 'Authorization', value: `Bearer ${SECRET}` }];
  await box.ok('har', 'import', box.write('a.har', harOf(captured, captured)));
  const { call, refusal } = await box.connect(['--approve', '--approval-seconds', '300', '--reply-seconds', '300'], { name: 'Editor' });
  const { page, role, press, go, sees, downloaded } = await open(t, box);

  const denied = refusal('mock', { url: '/denied', body: MARKUP });
  await sees('1', role('navigation', 'Views').getByRole('link', { name: 'Waiting' }));
  await go('Agents');
  const calls = role('table', 'Calls');
  await role('row', /Editor.* mock .*denied.* running/, calls).waitFor();
  await go('Waiting');
  await sees(MARKUP, role('article', 'q1 mock'));
  assert.equal(await role('button', 'Allow for 15 minutes').count(), 0);
  await press('Deny');
  assert.match(await denied, /the user said no/);

  const allowed = call('mock', { url: '/allowed', headers: { 'x-api-key': SECRET } });
  await sees('[masked:', role('article', 'q2 mock'));
  await press('Allow once');
  await allowed;
  assert.deepEqual((await box.rules()).map(({ when }) => when.url), ['/allowed']);

  const unmasked = (id) => call('request', { id, view: 'headers', unmasked: true });
  const first = unmasked('r1');
  await press('Allow for 15 minutes', role('article', 'q3 request'));
  for (const reply of [await first, await unmasked('r2')]) assert.ok(reply.includes(SECRET), reply);
  await sees('Nothing waits for you');

  await go('Agents');
  await role('row', /^request 2 0 /, role('table', 'By operation')).waitFor();
  await role('row', /Editor.* 4 1 /, role('table', 'By client')).waitFor();
  await press('mock', role('table', 'By operation'));
  await role('row', / request /, calls).first().waitFor({ state: 'detached' });
  await role('row', /\/denied/, calls).press('Enter');
  await sees(MARKUP, role('dialog', 'mock'));
  await page.keyboard.press('Escape');
  assert.ok(!(await page.content()).includes(SECRET));
  assert.equal(await page.locator('#planted').count(), 0);

  // What the user answered is on record, and what the page keeps asking for is not.
  const exported = JSON.parse(await downloaded(() => press('Export')));
  assert.deepEqual(exported.calls.filter(({ client }) => client === 'the user').map(({ tool }) => tool).sort(), ['har_import', ...Array(3).fill('approval_answer'), 'rules'].sort());
  await press('Reset');
  await press('Reset', role('dialog', 'Reset the counts?'));
  await role('button', 'request', role('table', 'By operation')).waitFor({ state: 'detached' });
  await role('row', /\/allowed/, calls).waitFor();
});
