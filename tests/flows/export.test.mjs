// Exported tests, run by the real Playwright.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { PASSWORD, libraryFor } from '../support/library.mjs';
import { withPlaywright } from '../support/playwright.mjs';
import { isRunning } from '../support/processes.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');

test('an exported flow and exported cases fail on the broken app and pass on the repaired one', async (t) => {
  const [broken, repaired, box] = [await libraryFor(t), await libraryFor(t, { fixed: true }), projectFor(t)];
  const playwright = withPlaywright(box);
  const steps = [
    { navigate: '/login' },
    { fill: { target: 'textbox "Password"', value: '${PASSWORD}' } },
    { press: 'return' },
    { click: 'button "Renew"' },
    { expect: { request: 'POST /api/loans/*', status: 200, json_at: { '/due': 7 }, count: 1, max_ms: 60_000, url: '/members', text: 'Renewed', no_errors: true } },
  ];
  await box.ok('flow', 'export', box.write('renew.json', { steps }), '--output', 'tests/flow.spec.js');
  await box.ok('navigate', broken.url);
  for (const [button, id] of [['Poems', 'k1'], ['Renew', 'k2']]) {
    const failure = (await box.ok('click', `button "${button}"`)).match(/! ([cr]\d+)/)[1];
    // The expectation holds on both, so only the failure itself tells them apart.
    await box.ok('case', 'open', failure, '--expect', '{"text":"Desk"}');
    await box.ok('flow', 'export', '--case', id, '--output', `tests/${id}.spec.ts`);
  }
  assert.match((await playwright('tests', { BASE_URL: broken.url, PASSWORD })).stdout, /3 failed/);
  const { stdout } = await playwright('tests', { BASE_URL: repaired.url, PASSWORD });
  assert.match(stdout, /3 passed/);
});

test('mocks, controls, frames, dialogs and popups carry over, and text stays text', async (t) => {
  const [{ serve, origins }, box] = [await siteFor(t), projectFor(t)];
  const playwright = withPlaywright(box);
  const odd = '"); process.exit(); // `${x}` \\ /*';
  const framed = serve(`<button onclick="fetch('${origins.own}/api/items/7?a=1').then((r) => r.json()).then(({ name }) => (this.after(name)))">Load</button>`, { site: 'other' });
  serve(`<select aria-label=Size><option>S<option value=large>L</select><input type=checkbox aria-label=Gift><input aria-label=Note>
    <table><tr><td>Ada<td><button onclick="this.nextSibling.append(prompt('Why?'))">Edit</button><i></i></table><iframe title=Card src="${framed}"></iframe>
    <a href="${serve('<h1>Terms apply</h1>')}" target=_blank>Terms</a>`, { path: '/' });
  const steps = [
    { mock: { url: '/api/items/{id}?a', body: { name: odd } } },
    { navigate: '/' },
    { fill: { fields: [{ target: 'combobox "Size"', value: 'L' }, { target: 'checkbox "Gift"', value: 'true' }, { target: 'textbox "Note"', value: odd, per_key: true }] } },
    { expect: { target: 'textbox "Note"', value: odd } },
    { expect: { target: 'combobox "Size"', value: 'L' } },
    { expect: { target: 'checkbox "Gift"', state: 'checked' } },
    { click: 'row "Ada" >> button "Edit"' },
    { dialog: { text: 'Because' } },
    { expect: { text: 'Because', target: 'row "Ada"' } },
    { click: 'iframe "Card" >> button "Load"' },
    { expect: odd },
    { evaluate: '() => document.querySelector("table").remove()' },
    { expect: { text: 'Because', state: 'gone' } },
    { click: 'link "Terms"' },
    { wait: { text: 'Terms apply', tab: 't2' } },
    { snapshot: {} },
  ];
  box.write('f.json', { name: `${odd}\nend`, base_url: origins.own, steps });
  await box.ok('flow', 'verify', 'f.json');
  assert.match(await box.ok('flow', 'export', 'f.json', '--output', 'f.spec.mjs'), /\n! warning: step 16 \(line 1\): snapshot only reads, and is left out$/);
  assert.ok((await box.ok('flow', 'export', 'f.json')).startsWith(box.read('f.spec.mjs')));
  assert.match((await playwright('f.spec')).stdout, /1 passed/);
});

test('an export stays in the write roots, and replaces only the file whose hash it is given', async (t) => {
  const box = projectFor(t);
  const { call, refusal } = await box.connect();
  const args = { path: box.write('f.json', { steps: [{ navigate: '/' }] }), output: 'tapline/f.spec.js' };
  assert.match(await refusal('flow_export', { ...args, output: 'f.spec.js' }), /may not be written/);
  const [hash] = (await call('flow_export', args)).match(/[0-9a-f]{64}/);
  assert.equal(hash, sha256(box.read(args.output)));
  box.write(args.output, 'mine');
  assert.match(await refusal('flow_export', args), /^! exists[^]*hash/);
  assert.match(await refusal('flow_export', { ...args, hash }), /^! conflict/);
  assert.equal(box.read(args.output), 'mine');
  await call('flow_export', { ...args, hash: sha256('mine') });
  assert.equal(sha256(box.read(args.output)), hash);
});

test('test_run runs one allowed, unchanged file, with only the variables that it declares', async (t) => {
  const box = projectFor(t);
  withPlaywright(box);
  const spec = (name, body) => {
    const text = `// Variables: GREETING\nimport { expect, test } from '@playwright/test';\ntest('it', async () => { ${body} });`;
    return { path: box.write(`tests/${name}.spec.mjs`, text), hash: sha256(text), variables: { GREETING: 'hi' } };
  };
  const good = spec('a+(b)', `expect([process.env.GREETING, process.env.PRIVATE]).toEqual(['hi', undefined]);`);
  const bad = spec('bad', `expect(1, 'the sum').toBe(2);`);
  assert.match(await (await box.connect()).refusal('test_run', good), /^! denied[^]*--allow-test-run-root/);
  const { call, refusal } = await box.connect(['--allow-test-run-root', join(box.project, 'tests')], { env: { PRIVATE: 'x' } });
  assert.match(await refusal('test_run', { ...good, path: 'playwright.config.mjs' }), /may not be run/);
  assert.match(await refusal('test_run', { ...good, hash: bad.hash }), /^! conflict/);
  assert.match(await refusal('test_run', { ...good, variables: { NODE_OPTIONS: '-v' } }), /does not declare "NODE_OPTIONS"/);
  assert.match(await refusal('test_run', { ...good, variables: {} }), /GREETING/);
  assert.match(await call('test_run', good), /^passed: 1 of 1 test passed/);
  assert.match(await refusal('test_run', bad), /^! failed: 0 of 1 test passed.*\n {2}"it", at line 3\n.*the sum/);

  const endless = (name) => spec(name, `(await import('node:fs')).writeFileSync('${name}.pid', String(process.pid)); await new Promise(() => {});`);
  assert.match(await refusal('test_run', { ...endless('late'), timeout_ms: 100 }), /^! timeout/);
  for (const name of ['one', 'two']) await call('call', { tool: 'test_run', args: endless(name), background: true });
  const pid = await eventually(() => existsSync(join(box.project, 'one.pid')) && Number(box.read('one.pid')));
  assert.match(await refusal('test_run', good), /2 tests are running already/);
  for (const id of ['j1', 'j2']) await call('job_cancel', { id });
  await eventually(() => !isRunning(pid));
});

test('an exported replay table fails on the broken app, passes on the repaired one, and holds no secret', async (t) => {
  const box = projectFor(t);
  const playwright = withPlaywright(box);
  const token = 'Bearer 9f8e7d6c5b4a39281706';
  let broken = true;
  const app = createServer(async (request, response) => {
    const { page } = (await json(request).catch(() => null)) ?? {};
    const status = request.url === '/' ? 200 : request.headers.authorization !== token ? 401 : page < 0 ? (broken ? 500 : 400) : 200;
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ page, at: Math.random(), size: broken ? page : 2, rows: page > 1 ? null : [{ id: 1 }] }));
  });
  await once(app.listen(0, '127.0.0.1'), 'listening');
  t.after(() => app.close().closeAllConnections());
  await box.ok('navigate', `127.0.0.1:${app.address().port}`);
  const [id] = (await box.ok('evaluate', `fetch('/api/rows', { method: 'POST', headers: { authorization: '${token}' }, body: '{"page":1}' }).then((r) => r.json())`).then(() => box.ok('requests', 'POST'))).match(/r\d+/);
  const table = [
    { name: '"); process.exit(); //', merge: { page: -1 }, expect: { status: 400 } },
    { merge: { page: 2 }, expect: { type: 'application/json', json_at: { '/page': 2 }, same: false, changed: ['/rows/*/id'], only_changed: ['/page', '/rows'] } },
    { expect: { same: true, max_ms: 60_000 } },
  ].flatMap((row) => ['--table', JSON.stringify({ id, credentials: true, ignore: ['/at'], ...row })]);
  assert.match(await box.ok('flow', 'export', ...table, '--output', 'table.spec.js'), /reads AUTHORIZATION, BASE_URL/);
  assert.ok(!box.read('table.spec.js').includes(token.slice(7)));
  assert.match((await playwright('table', { AUTHORIZATION: token })).stdout, /2 failed[^]*1 passed/);
  broken = false;
  assert.match((await playwright('table', { AUTHORIZATION: token })).stdout, /3 passed/);
  assert.match(await box.ok('flow', 'export', '--table', JSON.stringify({ id, expect: { status: 200 } })), /warning: row 1: authorization left out/);
});
