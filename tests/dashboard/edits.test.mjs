// Nothing typed is lost, nothing is stored before it is saved, and one press is one answer.

import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { dashboards } from '../support/dashboard.mjs';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { proxyIn } from '../support/proxy.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';

const open = dashboards();
const SECRET = 'sk9f8a7Bc6d5E4f3a2b1';

test('the editor keeps what was typed, stores nothing until it is saved, and refuses in plain words', async (t) => {
  const box = projectFor(t);
  await box.ok('har', 'import', box.write('a.har', harOf(entry('http://a.test/api/me'))));
  const { page, role, press, go, sees } = await open(t, box);
  await role('row', /\/api\/me/).click();
  await press('Mock');
  await press('Cancel');
  assert.deepEqual(await box.rules(), []);

  await go('Rules');
  await press('New rule');
  const [editor, source] = [role('dialog', 'New rule'), role('textbox', 'The whole rule, as JSON')];
  await press('Add rule');
  await sees('It needs a URL', editor);
  await role('textbox', 'URL').fill('/kept');
  await role('textbox', 'Status').fill('soon');
  await sees('soon', editor.getByRole('alert'));
  assert.doesNotMatch(await editor.getByRole('alert').innerText(), /u16|tapline /);
  await role('textbox', 'Status').fill('201');
  await role('textbox', 'Body').fill('typed');
  await role('textbox', 'Headers').fill('X-By: me');
  for (const outcome of ['fail', 'respond']) await role('combobox', 'Outcome').selectOption(outcome);
  await page.keyboard.press('Escape');
  await page.keyboard.press('Escape');
  await sees('This is not saved', editor);

  const whole = await source.inputValue();
  await source.fill(`${whole},`);
  await role('textbox', 'Name').fill('Mine');
  await sees('This is not JSON', editor);
  assert.equal(await source.inputValue(), `${whole},`);
  await source.fill(whole);
  await press('Add rule');
  const [rule] = await eventually(async () => (await box.rules()).length && box.rules());
  assert.deepEqual([rule.name, rule.then.respond], ['Mine', { status: 201, body: 'typed', headers: { 'X-By': 'me' } }]);
});

test('a change made meanwhile is not overwritten unasked', async (t) => {
  const box = projectFor(t);
  await box.ok('mock', '/a', '--status', '200');
  const { role, press, go, sees } = await open(t, box);
  const status = async () => (await box.rules())[0].then.respond.status;
  await go('Rules');
  await press('Edit m1');
  await role('textbox', 'Status').fill('418');
  await box.ok('rule', 'update', 'm1', '--rule', JSON.stringify({ when: { url: '/a' }, then: { respond: { status: 503 } } }));
  await press('Save');
  await sees('has been changed since you opened it');
  assert.deepEqual([await status(), await role('textbox', 'Status').inputValue()], [503, '418']);
  await press('Replace that change');
  await eventually(async () => (await status()) === 418);
});

test("a group's switch and an undo put things back as they were, and quick moves all count", async (t) => {
  const box = projectFor(t);
  for (const name of ['a', 'b', 'c']) await box.ok('rule', 'add', JSON.stringify({ group: 'Shop', enabled: name !== 'b', when: { url: `/${name}` }, then: { respond: {} } }));
  await (await box.server())('GET', '/a');
  const { page, role, press, go, sees } = await open(t, box);
  const comesTo = (wanted) => eventually(async () => (await box.rules()).map(({ when, enabled }) => when.url + (enabled === false ? ' off' : '')).join() === wanted, wanted);
  await go('Rules');
  await comesTo('/c,/b off,/a');
  await role('switch', 'Shop is on').click();
  await comesTo('/c off,/b off,/a off');
  await eventually(async () => (await page.locator('.rule.off').count()) === 3);
  await role('switch', 'Shop is on').click();
  await comesTo('/c,/b off,/a');

  await press('Delete m1');
  await press('Undo', page.locator('.toast', { hasText: /Deleted/ }));
  await sees('undid a change', role('complementary', 'History'));
  await sees('1 hit', role('listitem', /^m1 /));
  await role('listitem', /^m3 /).focus();
  await page.keyboard.press('Alt+ArrowDown');
  await page.keyboard.press('Alt+ArrowDown');
  await comesTo('/b off,/a,/c');
});

test('a double click answers one card, and an edited body keeps its secret', async (t) => {
  const [box, { serve }] = [projectFor(t), await siteFor(t)];
  const echo = serve(async (request, response) => response.end(await text(request)));
  await box.ok('rule', 'add', JSON.stringify({ when: { url: echo }, then: { hold: {} } }));
  const [proxy, { page, role, press, go, sees }] = [await proxyIn(box), await open(t, box)];
  await go('Waiting');
  const send = () => proxy.ask(echo, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ password: SECRET, n: 1 }) });
  const aborted = send().catch((error) => error);
  await role('article', 'r1 POST').waitFor();
  const edited = send();
  await role('article', 'r2 POST').waitFor();

  await role('button', 'Abort', role('article', 'r1 POST')).click();
  await role('article', 'r1 POST').waitFor({ state: 'detached' });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.ok((await aborted) instanceof Error);
  await press('Edit…', role('article', 'r2 POST'));
  await sees('It goes on by itself in', role('dialog', 'Edit r2'));
  const shown = await role('textbox', 'Body').inputValue();
  assert.match(shown, /\[masked:/);
  await role('textbox', 'Body').fill(shown.replace(/"n": ?1/, '"n":2'));
  await press('Continue', role('dialog', 'Edit r2'));
  assert.deepEqual(JSON.parse((await edited).text), { password: SECRET, n: 2 });
});
