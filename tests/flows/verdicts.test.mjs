// What must not pass, and what must not be written.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { withPlaywright } from '../support/playwright.mjs';
import { json, siteFor } from '../support/site.mjs';

test('an expectation does not pass on part of a number, a popup that crashed, one bad status of two, or an open call', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  serve((request, response) => response.writeHead(Number(request.url.slice(-3))).end(), { path: '/api/item' });
  serve(() => {}, { path: '/api/never' });
  const page = serve(`Items: 10 <a target=_blank href="${serve('<script>missing()</script>')}">Open</a>
    <button onclick="fetch('/api/item?500').then(() => fetch('/api/item?200'))">Two</button><button onclick="fetch('/api/never')">Hang</button>`);
  const verify = async (...steps) => (await box.cli('flow', 'verify', box.write('f.json', { steps: [{ navigate: page }, ...steps] }))).stdout;
  const expect = (args) => ({ expect: { ...args, timeout_ms: 100 } });
  assert.match(await verify(expect({ text: 'Items: 10' }), expect({ text: 'Items: 1' })), /^! failed "f" at step 3/);
  const popup = [{ click: 'link "Open"' }, { wait: { load: 'load', tab: 't2' } }];
  assert.match(await verify(...popup, expect({ no_errors: true, tab: 't1' })), /^! failed "f" at step 4[^]*missing is not defined/);
  assert.match(await verify({ click: 'button "Two"' }, expect({ request: '/api/item', count: 2, status: 200 })), /its status is 500/);
  const none = (request) => expect({ request, count: 0, whole: true });
  assert.match(await verify({ click: { target: 'button "Hang"', settle_ms: 300 } }, none('is:failed /api/item'), none('is:failed /api/*')), /^! inconclusive "f" at step 4[^]*may yet fail/);
  const actionless = box.write('h.yaml', 'steps:\n  - request: r999\n');
  assert.match((await box.cli('flow', 'verify', actionless)).stdout, /^! failed "h" at step 1 \(line 2\), request\n/);
  assert.match((await box.cli('flow', 'verify', box.write('g.yaml', 'steps:\n  - expect: 1.50\n'))).stdout, /step 1 \(line 2\): text is a number[^]*quotes/);
});

test('a secret that only its label gives away is in no saved traffic', async (t) => {
  const [{ serve }, box, key] = [await siteFor(t), projectFor(t), 'keyKKK123456789'];
  const send = `fetch('${serve(json({}))}', { method: 'POST', body: JSON.stringify({ k: document.querySelector('input').value }) })`;
  await box.ok('navigate', serve(`<input aria-label="API key"><button onclick="${send}">Send</button>`));
  await box.ok('fill', 'textbox', key);
  await box.ok('click', 'button');
  assert.match(await box.ok('flow', 'save', 'f.yaml', '--traffic'), /needs values for API_KEY/);
  assert.ok(!box.read('f.yaml').includes(key));
});

test('an exported test does not pass on hidden text, an error with a secret in it, or an expectation that it lacks', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  const playwright = withPlaywright(box);
  const page = serve(`<p id=s>Due <span hidden>Paid</span></p><input type=password aria-label=Password>
    <button onclick="console.error('the login at ' + location + ' is odd for ' + document.querySelector('input').value)">Go</button>`);
  for (const [name, expect] of Object.entries({ hidden: { target: 'css=#s', text: 'Paid' }, lost: { request: 'host:a.test' } })) {
    await box.ok('flow', 'export', box.write('f.json', { steps: [{ navigate: page }, { expect }] }), '--output', `${name}.spec.js`);
  }
  await box.ok('navigate', page);
  await box.ok('fill', 'textbox', 'open-sesame-42');
  await box.ok('case', 'open', (await box.ok('click', 'button')).match(/! (c\d+)/)[1], '--expect', '{"text":"Due"}');
  await box.ok('flow', 'export', '--case', 'k1', '--output', 'case.spec.js', '--name', 'the login');
  assert.match(box.read('case.spec.js'), /^test\("the login"/m);
  assert.match((await playwright('spec', { PASSWORD: 'open-sesame-42' })).stdout, /not\.toContain[^]*2 failed[^]*1 skipped/);
});

test('a flow does not pass on a gateway with no app behind it, or with a write unanswered', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  const verify = async (...steps) => (await box.cli('flow', 'verify', box.write('f.json', { steps }))).stdout;
  const gateway = serve((request, response) => response.writeHead(502, { 'content-type': 'text/html' }).end('<p>Bad Gateway</p>'));
  assert.match(await verify({ navigate: gateway }, { expect: { no_errors: true } }), /^! inconclusive.*the app is down: its page r\d+ was a 502/);
  const page = serve(`<button onclick="fetch('${serve(() => {})}', { method: 'POST' }); this.textContent = 'Saved'">Save</button>`);
  const steps = [{ navigate: page }, { click: { target: 'button', settle_ms: 0 } }, { expect: 'Saved' }];
  assert.match(await verify(...steps), /^! inconclusive.*r\d+ has had no response, and may yet fail/);
});
