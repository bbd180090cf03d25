// The dashboard shows the inside: an action's story, processes, probes, a proof and an exploration.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { browsing, withApps } from '../inside/support.mjs';
import { repository } from '../proof/project.mjs';
import { dashboards } from '../support/dashboard.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';

const open = dashboards();

test('a click reads as one story, down to the line; a probe is set there, and the process shows with its output', async (t) => {
  const box = withApps(t);
  const shop = await box.serve(['node', 'shop.mjs']);
  const { call, post } = await browsing(box, shop.url);
  await call('mock', { url: 'https://payments.invalid/*', body: '{}' });
  const { page, role, press, go, sees } = await open(t, box);

  const id = (await post('/api/own?n=3')).match(/^a\d+/)[0];
  await role('row', new RegExp(`${id} .*clicked`)).click();
  const story = role('list', 'Story');
  await sees('Error: error for 3', story);
  const lines = await story.getByRole('listitem').evaluateAll((all) => all.map((line) => `${line.ariaLevel} ${line.innerText.replace(/\s+/g, ' ')}`));
  const under = [/^2 c\d+ line for 3/, /^2 s\d+ UPDATE item .*1003.* shop.mjs:\d+/, /^2 r\d+ GET \/charges\?n=3 .*mocked by m1/, /^2 c\d+ Error: error for 3 shop.mjs:\d+ n="3"/];
  assert.match(lines[0], /^1 r\d+ POST \/api\/own\?n=3 500/);
  for (const told of under) assert.ok(lines.slice(1, 5).some((line) => told.test(line)), `${told} in\n${lines.join('\n')}`);

  const place = box.place('shop.mjs', 'error for');
  await press(place, story);
  await sees('throw new Error', page.locator('[aria-current=location]'));
  const line = page.locator(`[data-line="${box.place('shop.mjs', 'line for').split(':')[1]}"]`);
  await line.click({ position: { x: 20, y: 5 } });
  await role('textbox', 'Values').fill('n, request.method');
  await press('Set probe');
  await page.locator('.probe').waitFor();
  await post('/api/own?n=4');
  await sees('n="4" request.method="POST"', page.locator('.probe'));

  await go('Backend');
  await sees(`port ${shop.port}`, role('option', /shop\.mjs/));
  await sees('line for 4', role('log', 'Output'));
  await press('Delete p1');
  await eventually(async () => (await box.json('probes')).probes.length === 0);
  await post('/api/crash');
  await sees('crashed', role('option', /shop\.mjs/));
  await sees("reading 'trim'", role('log', 'Output'));
});

test('a proof is its diff, with what ran and what did not, under the verdict that the CLI gave', async (t) => {
  const repo = await repository(t);
  repo.edit('price.mjs', '  return count * 10;', '  if (count > 9) {\n    return count * 8;\n  }\n  return 10 * count;');
  const app = repo.start(['exec', '--', process.execPath, 'server.mjs'], { env: { PORT: repo.PORT } });
  await eventually(() => fetch(repo.url).catch(() => false));
  const { stdout } = await repo.cli('prove', '--base-url', repo.url).finally(() => (app.kill(), once(app, 'exit')));

  const { page, role, press, go, sees } = await open(t, repo);
  await go('Proofs');
  await sees(stdout.split('\n')[0]);
  assert.match(stdout, /^! partly|^partly/);
  assert.equal(await page.locator('.badge.good').filter({ visible: true }).count(), 0);
  const diff = role('group', 'price.mjs');
  const marked = await diff.getByRole('img').evaluateAll((marks) => marks.map((mark) => `${mark.ariaLabel}: ${mark.nextSibling.textContent.trim()}`));
  assert.deepEqual(marked, ['ran: if (count > 9) {', 'never ran: return count * 8;', 'changed, and not counted: }', 'ran: return 10 * count;']);
  await press('3', diff);
  await sees('return count * 8', page.locator('[aria-current=location]'));
});

test('an exploration shows its progress, then its map and its failing flow', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  let openGate;
  const gate = new Promise((resolve) => (openGate = resolve));
  serve((_, response) => gate.then(() => response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>Loans</h1><button onclick="renew()">Renew</button>')), { path: '/loans' });
  const { page, role, press, go, sees } = await open(t, box);
  await go('Explorations');
  await sees('No explorations yet');

  const exploring = box.cli('explore', serve('<h1>Library</h1><a href=/loans>Loans</a>', { path: '/' }));
  await role('progressbar', 'Progress').waitFor();
  openGate();
  assert.equal((await exploring).code, 1);
  await sees('renew is not defined', page.getByRole('article'));
  await sees('1 bug', role('list', 'Map of states').getByRole('list'));
  await press(/\.yaml$/);
  await sees('button "Renew"', role('region', /\.yaml$/));
});
