// Where documents come from: folders, URLs, standard input and Playwright.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { withPlaywright } from '../support/playwright.mjs';
import { json, siteFor } from '../support/site.mjs';

const rule = (url, then = { respond: {} }) => ({ when: { url }, then });

test('numbers pass unchanged from standard input, through a merge, into an export', async (t) => {
  const [box, site] = [projectFor(t), await siteFor(t)];
  site.serve((_, response) => response.setHeader('content-type', 'application/json').end('{"id":123456789012345678901234567890,"price":2.50}'), { path: '/item' });
  const child = box.start(['rule', 'import', '-']);
  child.stdin.end(`when: {url: /item, query: {v: 1.10}}\nthen: {forward: {to: '${site.origins.own}', merge: {tax: 0.190}}}`);
  assert.deepEqual(await once(child, 'close'), [0, null]);
  const send = await box.server();
  assert.equal((await send('GET', '/item?v=1.10')).text, '{"id":123456789012345678901234567890,"price":2.50,"tax":0.190}');
  assert.match(await box.ok('rules'), /setting \{"tax":0\.190\}/);
  assert.match(await box.ok('rule', 'get', 'm1'), /"merge":\{"tax":0\.190\}/);
  assert.match(await box.ok('rule', 'export'), /tax: 0\.190$/m);
});

test('a URL is fetched under the host list and the policy, and names no local file', async (t) => {
  const [box, site] = [projectFor(t), await siteFor(t)];
  box.write('private.txt', 'mine');
  let asked = 0;
  site.server.on('request', () => asked++);
  const url = site.serve(json([rule('/a'), rule('/b', { file: 'private.txt' })]), { site: 'other' });
  const moved = site.serve((_, response) => response.writeHead(302, { location: url }).end());
  assert.match(await box.ok('rule', 'import', moved), /1 added, 1 left out\n! left out \/b: a document from a URL cannot name a file/);
  const listed = await box.connect(['--block-host', 'localhost']);
  assert.match(await listed.refusal('rule_import', { url: moved }), /the host list refuses localhost/);
  assert.match((await box.cli('rule', 'import', url, '--preview', '--readonly')).stdout, /read-only/);
  assert.equal(asked, 3);
});

test("a Bruno folder is read with its environment's variables", async (t) => {
  const box = projectFor(t);
  box.write('depot/bruno.json', { name: 'Depot', type: 'collection' });
  box.write('depot/environments/Local.bru', 'vars {\n  base: http://localhost:3000/v1\n}\n');
  const example = "example {\n  response: {\n    body: {\n      content: '''\n        []\n      '''\n    }\n  }\n}\n";
  box.write('depot/parcels/List.bru', `meta {\n  name: List\n}\n\nget {\n  url: {{base}}/parcels\n}\n\n${example}`);
  assert.match(await box.ok('rule', 'import', 'depot'), /^imported 1 rule from bruno: 1 added\nm1 GET \/v1\/parcels → 200 \[\]$/);
});

test("a failed Playwright run's trace is read with its findings", async (t) => {
  const [box, site] = [projectFor(t), await siteFor(t)];
  const run = withPlaywright(box);
  site.serve(json({ ok: false }), { path: '/api/pay' });
  const pay = `fetch('/api/pay', { method: 'POST' }).then((answer) => answer.json()).then((paid) => paid.order.id)`;
  const url = site.serve(`<input id=a type=password><button onclick="${pay}">Pay</button>`);
  box.write(
    'pay.spec.mjs',
    `import { test, expect } from '@playwright/test';
    test.use({ trace: 'on' });
    test('pay', async ({ page }) => {
      await page.goto('${url}');
      await page.locator('#a').fill('tr0ub4dor-9');
      await Promise.all([page.waitForEvent('pageerror'), page.getByRole('button', { name: 'Pay' }).click()]);
      await expect(page.getByText('Paid')).toBeVisible({ timeout: 200 });
    });`,
  );
  assert.equal((await run('pay.spec.mjs')).code, 1);
  const folder = readdirSync(join(box.project, 'test-results')).find((name) => name.startsWith('pay'));
  const reply = await box.ok('trace', 'import', join('test-results', folder, 'trace.zip'));
  assert.match(reply, /3 actions \(a1 to a3\).*\n! the test failed: .*pay\.spec\.mjs:7: .*getByText\('Paid'\)/);
  assert.match(reply, /a3 clicked button "Pay"\n {2}! c\d+ uncaught TypeError.*\n {2}! failure-in-2xx r\d+ is 200/);
  assert.match(await box.ok('action', 'a3'), /POST \/api\/pay 200 \{"ok":false\}/);
  assert.doesNotMatch(await box.ok('--json', 'timeline'), /tr0ub4dor/);
});
