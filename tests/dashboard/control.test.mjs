// Changing rules and answering what waits, from the dashboard in a real browser.

import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { dashboards } from '../support/dashboard.mjs';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { proxyIn } from '../support/proxy.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';

const open = dashboards();

test('a rule is made from a request, edited, switched, moved, exported, deleted, restored and imported', async (t) => {
  const box = projectFor(t);
  await box.ok('har', 'import', box.write('a.har', harOf(entry('http://a.test/api/me', { mimeType: 'application/json', text: '{"id":12345678901234567890}' }))));
  await box.ok('group', 'add', 'Checkout');
  const { page, role, press, go, sees, downloaded } = await open(t, box);
  const until = (holds) => eventually(async () => holds(await box.rules()), String(holds));

  await role('row', /\/api\/me/).click();
  await press('Mock');
  const editor = role('dialog', 'New rule');
  await role('textbox', 'Status').fill('9999');
  await sees('9999', editor.getByRole('alert'));
  await role('textbox', 'The whole rule, as JSON').fill((await role('textbox', 'The whole rule, as JSON').inputValue()).replace('9999', '418'));
  assert.equal(await role('textbox', 'Status').inputValue(), '418');
  await press('Add rule');
  await until(([rule]) => rule?.then.respond.status === 418);
  assert.match(await box.ok('rule', 'get', 'm1'), /12345678901234567890/);

  await go('Rules');
  const [row, group] = [role('listitem', /^m1 /), role('region', 'Checkout')];
  await role('switch', 'm1 is on').click();
  await until(([rule]) => rule.enabled === false);
  await page.locator('.rule.off').waitFor();
  await row.dragTo(group);
  await role('listitem', /^m1 /, group).press('Alt+ArrowDown');
  await role('listitem', /^m1 /, role('region', 'Ungrouped')).waitFor();
  await page.keyboard.press('Control+z');
  await until(([rule]) => rule.group === 'Checkout');

  await press('Export');
  const exported = await downloaded(() => press('Download'));
  assert.match(exported, /^version: 1\n[^]*status: 418/);
  await press('Delete m1');
  await until((rules) => !rules.length);
  await press('Undo', page.locator('.toast', { hasText: /Deleted/ }));
  await until((rules) => rules.length === 1);

  await press('Import');
  await page.getByLabel('A file').setInputFiles({ name: 'rules.yaml', mimeType: 'text/yaml', buffer: Buffer.from(exported.replaceAll('/api/me', '/api/you')) });
  await sees('1 rule to add');
  await press('Import', role('dialog', 'Import rules'));
  await until((rules) => rules.length === 2);

  await press('New rule');
  await role('textbox', 'URL').fill('re:(');
  await press('Add rule');
  await role('dialog', 'New rule').getByRole('alert').waitFor();
  await role('textbox', 'URL').fill('/down');
  await role('combobox', 'Outcome').selectOption('fail');
  await role('textbox', 'URL').press('Control+Enter');
  await until((rules) => rules.some(({ when, then }) => when.url === '/down' && then.fail === 'reset'));
});

test('a held request is edited or answered', async (t) => {
  const [box, { serve }] = [projectFor(t), await siteFor(t)];
  const echo = serve(async (request, response) => response.end(`${request.headers['x-by']} ${await text(request)}`));
  await box.ok('rule', 'add', JSON.stringify({ when: { url: echo }, then: { hold: {} } }));
  const [proxy, { page, role, press, go, sees }] = [await proxyIn(box), await open(t, box)];
  await go('Waiting');
  await sees('Nothing waits for you');

  const edited = proxy.ask(echo, { method: 'POST', body: 'one' });
  await press('Edit…', role('article', 'r1 POST'));
  assert.equal(await role('textbox', 'Body').inputValue(), 'one');
  assert.equal(await page.title(), '(1) Waiting · tapline');
  await role('textbox', 'Body').fill('two');
  await role('textbox', 'Headers to set').fill('X-By: me');
  await press('Continue', role('dialog', 'Edit r1'));
  assert.equal((await edited).text, 'me two');

  const answered = proxy.ask(echo);
  await press('Respond…', role('article', 'r2 GET'));
  await role('textbox', 'Status').fill('503');
  await press('Respond');
  assert.equal((await answered).status, 503);
});
