// A case is fixed only after a replay has shown its failure.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { withPlaywright } from '../support/playwright.mjs';
import { siteFor } from '../support/site.mjs';

/** An app of one button, whose handler can be changed. */
async function appWith(t, handler) {
  const [site, box] = [await siteFor(t), projectFor(t)];
  const app = { ...site, handler };
  const page = () => `<button onclick="go()">Go</button><p id=o></p><script>go = async () => { ${app.handler} }</script>`;
  app.url = site.serve((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(page()), { path: '/' });
  const crash = async () => (await box.ok('click', 'button')).match(/! (c\d+)/)[1];
  const verify = async (...flags) => (await box.cli('case', 'verify', 'k1', ...flags)).stdout;
  return { app, box, crash, verify };
}

test('a case starts from the cookies and storage that the failing run had, and keeps them to itself', async (t) => {
  const needsAll = 'if (document.cookie && localStorage.cart && sessionStorage.step) { localStorage.clear(); null.total; }';
  const { app, box, crash, verify } = await appWith(t, `${needsAll} o.textContent = 'Done'`);
  const ticket = 'k7Qw9zLm2Xv4Bn6T';
  await box.ok('navigate', app.url);
  await box.ok('evaluate', `document.cookie = 'ticket=${ticket}'; localStorage.cart = '[1]'; sessionStorage.step = 2`);
  await box.ok('navigate', app.url);
  const opened = await box.ok('case', 'open', await crash(), '--expect', '{"text":"Done"}');
  assert.match(opened, /starts from the cookies and storage.*\nreproduced in a fresh context.*\neach replay really submits/);
  assert.match(await verify(), /^! k1 still failing/);
  assert.match(await verify('--base-url', app.origins.other), /^! k1 inconclusive: .*are for another host/);

  const playwright = withPlaywright(box);
  assert.match(await box.ok('flow', 'export', '--case', 'k1', '--output', 'k1.spec.js'), /reads BASE_URL, \w*COOKIE_TICKET/);
  const name = box.read('k1.spec.js').match(/\w*COOKIE_TICKET/)[0];
  assert.match((await playwright('k1.spec', { [name]: ticket })).stdout, /1 failed/);
  app.handler = "o.textContent = localStorage.cart + sessionStorage.step === '[1]2' && 'Done'";
  assert.match((await playwright('k1.spec', { [name]: ticket })).stdout, /1 passed/);
  await box.ok('stop');
  assert.match(await verify(), /^k1 fixed/);

  const shown = [await box.ok('--json', 'case', 'show', 'k1'), box.read('k1.spec.js'), readFileSync(join(box.home, 'store', 'state.db'))];
  for (const content of shown) assert.ok(!content.includes(ticket));
  await box.ok('case', 'forget', 'k1');
  assert.deepEqual(readdirSync(join(box.home, 'cases')), []);
});

test('a failure that no replay shows is told at once, and is never fixed', async (t) => {
  const { app, box, crash, verify } = await appWith(t, "o.textContent = (await (await fetch('/api/claim', { method: 'POST' })).json()).prize.name");
  let claims = 0;
  app.serve((_, response) => response.end(claims++ ? '{"prize":{"name":"Lamp"}}' : '{}'), { path: '/api/claim' });
  await box.ok('navigate', app.url);
  const id = await crash();
  assert.match(await box.ok('case', 'open', id, '--expect', '{"text":"Lamp"}'), /\n! the failure did not show in a replay[^]*really submits .*: POST \/api\/claim/);
  const { code, stdout } = await box.cli('--json', 'case', 'verify', 'k1');
  const { verdict, unseen, to } = JSON.parse(stdout);
  assert.deepEqual([code, verdict, unseen.map(({ kind }) => kind), to], [1, 'inconclusive', ['reproduction'], 'open']);
  assert.match(await box.ok('case', 'open', id, '--expect', '{"text":"Lamp"}', '--replay=false'), /replay it before the fix/);
  assert.equal(claims, 3);
  claims = 0;
  assert.match(await verify(), /^! k1 still failing/);
});

test('an expectation that fails is a failure too, and the case has no step that another undoes', async (t) => {
  const { app, box, verify } = await appWith(t, "o.textContent = 'Total ' + (1 + '2')");
  await box.ok('emulate', '--network', '3g');
  await box.ok('emulate', '--reset');
  await box.ok('navigate', app.url);
  await box.ok('click', 'button');
  assert.match((await box.cli('case', 'open')).stdout, /no expectation failed/);
  await box.cli('expect', 'Total 3', '--timeout-ms', '200');
  assert.match(await box.ok('case', 'open'), /^k1 open: expected text "Total 3"\n {2}1\. navigate \/\n {2}2\. click button\n {2}3\. expect [^]*emulate .* is left out[^]*reproduced[^]*Total 12/);
  app.handler = "o.textContent = 'Total ' + (1 + 2)";
  assert.match(await verify(), /^k1 fixed/);
});
