// From a click to the backend's line: what an agent reads when the backend runs under `exec`.

import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { freePort } from '../support/ports.mjs';
import { json, siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';
import { PYTHON, browsing, steady, withApps } from './support.mjs';

const SECRET = 'k9Qx-signing-71zz';
const box = withApps({ after });
await box.ok('mock', 'https://payments.invalid/charges', '--body', '{"id":"ch_1","outcome":{"state":"paid"}}');
const shop = await box.serve([process.execPath, 'shop.mjs'], { env: { SHOP_SIGNING_SECRET: SECRET } });
const { call, raw, refusal, post } = await browsing(box, shop.url);
const at = (text) => box.place('shop.mjs', text);
const expect = async (args) => (await raw('expect', { ...args, timeout_ms: 1 })).content[0].text;

test('a generic 500 shows its upstream call, and its exception with the line and the values at fault', async () => {
  const reply = await post('/api/pay', { cents: 2500 });
  assert.deepEqual(steady(reply).split('\n'), [
    '! r# POST /api/pay 500 {"error":"Internal Server Error"}',
    '  sent {"cents":2500}',
    `    r# POST payments.invalid/charges 200 mocked by m1 at ${at('const response = await fetch')} {"id":"ch_1","outcome":{"state":"paid"}}`,
    `  ! c# TypeError: Cannot read properties of undefined (reading 'state') at ${at('receipt.result')}`,
    "      return existsSync('fixed') ? receipt.outcome.state : receipt.result.state;",
    '      with receipt={id:"ch_1",outcome:{state:"paid"}}',
  ]);
  const whole = await call('logs', { id: reply.match(/! (c\d+)/)[1] });
  assert.match(whole, /^! c\d+ node: TypeError.*\(caused by r\d+\)\n {2}at charge shop\.mjs:\d+[^]*\n {6}cents=2500\n/);
  assert.match(await expect({ no_errors: true }), /^! failed[^]*TypeError/);
});

test('a healthy action gains its writes, and counts the rest', async () => {
  const reply = await post('/api/rename', { id: 2, name: "Bob's" });
  assert.equal(steady(reply), `r# POST /api/rename 200 {}\n  sent {"id":2,"name":"Bob's"}\n    s# UPDATE item SET name='Bob''s' WHERE id=2, 1 row; 1 read, 1 log line`);
  const under = `under:${reply.match(/^r\d+/m)[0]}`;
  assert.match(await call('queries', { filter: `${under} is:read` }), new RegExp(`^s\\d+ SELECT \\* FROM item WHERE id=2, 1 row, [\\d.]+ ms at ${at('SELECT * FROM')} \\(caused by r\\d+\\)$`));
  assert.match(await call('logs', { filter: `${under} source:process` }), /^c\d+ node: "renaming" \(caused by r\d+\)$/);
  assert.equal(await expect({ max_queries: 2 }), 'passed: at most 2 queries; saw 2 queries');
  assert.match(await expect({ query: 'is:write "Bob"' }), /^passed/);
  assert.match(await expect({ query: 'is:write', max_queries: 0 }), /^! failed[^]*1 ran/);
});

test('a failed statement and its exception say the message once', async () => {
  const reply = steady(await post('/api/rename', { id: 3, name: 'item 4' }));
  assert.match(reply, /\n {2}! s# UPDATE item SET name='item 4' WHERE id=3, failed\n {2}! c# SqliteError: UNIQUE constraint failed: item\.name at shop/);
});

test('the findings name a query for each row, a write with no commit, and a key that was not set', async () => {
  assert.match(await post('/api/list'), new RegExp(`13 reads\\n! n-plus-one r\\d+ ran 12 reads like s\\d+ SELECT name FROM item WHERE id=\\? at ${at('ids.map')}`));
  assert.match(await expect({ max_queries: 5 }), /^! failed[^]*13 ran, 12 of them like SELECT name/);
  assert.match(await call('queries', { filter: 'since:10s "SELECT name"' }), /\(and 11 like it\)/);
  assert.match(await post('/api/forget'), /^! uncommitted r\d+ answered 200, but s\d+ DELETE FROM item WHERE id=12 .*still open$/m);
  assert.doesNotMatch(await post('/api/undo'), /^\s*!/m);
  assert.match(await post('/api/unset'), /^! auth-dropped r\d+ has authorization "Bearer undefined"$/m);
});

test("variables, statements, output and the environment's secrets are masked, in every view", async () => {
  const reply = await post('/api/sign-up');
  assert.match(reply, /SET password='\[masked:\w+\]'[^]*signing with \[masked:\w+\][^]*password="\[masked:\w+\]" held="\[masked:\w+\]"/);
  const [error, statement] = [reply.match(/! (c\d+)/)[1], reply.match(/(s\d+) UPDATE/)[1]];
  for (const args of [['logs', '--id', error], ['queries', '--id', statement], ['timeline'], ['processes']]) {
    for (const shown of [await box.ok(...args), await box.ok('--json', ...args)]) assert.doesNotMatch(shown, new RegExp(`tr0ubadour-horse|${SECRET}`));
  }
});

test('fifty requests at once cross no line', async () => {
  const all = `Promise.all(Array.from({ length: 50 }, (_, n) => fetch('/api/own?n=' + n, { method: 'POST' }))).then(() => 1)`;
  const since = `since:${(await call('evaluate', { expression: all })).match(/^a\d+/)[0]}`;
  const { events } = await box.json('timeline', since, '--limit', '1000');
  const owners = new Map(events.filter(({ request }) => request?.source === 'tab').map(({ request }) => [request.id, request.url.split('=')[1]]));
  const inside = events.filter(({ origin }) => origin !== 'tab');
  assert.deepEqual([owners.size, inside.length], [50, 200]);
  for (const { cause, console, statement, request } of inside) {
    const own = statement ? String(statement.values[0] - 1000) : (console?.text ?? request.url).match(/\d+$/)[0];
    assert.equal(owners.get(cause.trace), own);
  }
});

test('what a healthy app catches on purpose is no error', async () => {
  await call('navigate', { url: shop.url });
  assert.doesNotMatch(await post('/api/mild'), /^\s*!/m);
  assert.match(await post('/api/refuse', { link: 'none' }), /\n {4}c\d+ caught TypeError: Invalid URL at shop/);
  assert.match(await expect({ no_errors: true }), /^passed/);
});

test('an error that is made only to be logged as a warning is a fault at its line', async () => {
  assert.match(await post('/api/misuse'), /\n {2}! c\d+ .*params must be awaited at shop/);
});

test('an exception that is logged as a warning and then fails its request is one error', async () => {
  const reply = await post('/api/worse', { link: 'none' });
  assert.deepEqual(steady(reply).match(/^.*Invalid URL/gm), ['  ! c# TypeError: Invalid URL'], reply);
});

test('100,000 statements are cut and counted', async () => {
  assert.match(await post('/api/flood'), /\n {4}1001 reads, 98999 more statements$/m);
  assert.match(await expect({ max_queries: 99_999 }), /^! failed[^]*100000 ran/);
  assert.match(await expect({ query: 'is:write', max_queries: 0 }), /^! inconclusive[^]*only counted/);
});

test('a probe reports in the reply of the action that reaches it, and takes no code', async () => {
  const place = at("console.log('renaming')");
  assert.equal(await call('probe_add', { at: place, values: ['name', 'request.body.id'] }), `p1 ${place} (name, request.body.id) is set`);
  assert.match(await post('/api/rename', { id: 5, name: 'Eve' }), new RegExp(`\\n {4}p1 ${place} name="Eve" request.body.id=5\\n`));
  assert.match(await refusal('probe_add', { at: place, values: ['db.close()'] }), /runs no code/);
  assert.match(await refusal('probe_add', { at: 'shop.mjs:9999' }), /has only \d+ lines/);
  assert.match(await call('probe_add', { at: 'gateway.mjs:5' }), /no page or process has loaded that file/);
  assert.equal(await call('probe_delete', { all: true }), 'deleted p1, p2');
  assert.doesNotMatch(await post('/api/rename', { id: 5, name: 'Eva' }), /p1/);
});

test("a request from outside the browser gets a row, and is no part of a tab's verdict", async () => {
  await call('navigate', { url: shop.url });
  await fetch(`${shop.url}/api/pay?outside`, { method: 'POST' });
  const row = (await call('requests', { filter: '?outside' })).match(/^! (r\d+) node: POST \/api\/pay\?outside 500/m);
  assert.match(await call('logs', { filter: `under:${row[1]}` }), /TypeError/);
  assert.match(await expect({ no_errors: true }), /^passed/);
});

test('a case on a backend exception is fixed only where the backend can be seen', async (t) => {
  const [own, PORT] = [withApps(t), await freePort()];
  await own.ok('mock', 'https://payments.invalid/charges', '--body', '{"outcome":{}}');
  const backend = await own.serve([process.execPath, 'shop.mjs'], { env: { PORT } });
  const agent = await browsing(own, backend.url);
  const id = (await agent.post('/api/pay')).match(/! (c\d+)/)[1];
  assert.match(await agent.call('case_open', { id, expect: [{ text: 'Done', timeout_ms: 100 }] }), /TypeError.* at shop\.mjs[^]*reproduced/);
  writeFileSync(join(own.project, 'fixed'), '');
  assert.match(await agent.call('case_verify', { id: 'k1' }), /^k1 fixed/);
  await backend.stop();
  rmSync(join(own.project, 'fixed'));
  await own.serve([process.execPath, 'gateway.mjs'], { env: { API: backend.url, PORT: await freePort() } });
  const answerAll = `http.createServer((request, response) => response.setHeader('content-type', 'text/html').end(fs.readFileSync('page.html'))).listen(${PORT}, '127.0.0.1', console.log)`;
  const unwatched = own.start(['-e', answerAll], { binary: process.execPath });
  t.after(() => unwatched.kill());
  await new Promise((listening) => unwatched.stdout.once('data', listening));
  assert.match(await agent.refusal('case_verify', { id: 'k1' }), /inconclusive.*inside "node shop.mjs", which is not running under exec/);
  assert.match(await agent.refusal('expect', { max_queries: 0 }), /^! inconclusive/);
});

test("Vite's hop folds into the tab's request, and a crash, a restart and a probe go through a watcher", async (t) => {
  const [own, PORT] = [withApps(t), await freePort()];
  const api = await own.serve([process.execPath, '--watch', 'shop.mjs'], { env: { PORT } });
  const vite = await own.serve([process.execPath, 'gateway.mjs'], { env: { API: api.url, PORT: await freePort() } });
  const agent = await browsing(own, `${vite.url}/page.html`);
  assert.equal(steady(await agent.post('/api/rename', { id: 1, name: 'A' })), `r# POST /api/rename 200 {}\n  sent {"id":1,"name":"A"}\n    s# UPDATE item SET name='A' WHERE id=1, 1 row; 1 read, 1 log line`);
  assert.equal((await agent.call('requests')).match(/\/api\/rename/g).length, 1);
  await agent.call('probe_add', { at: own.place('shop.mjs', "log('renaming')"), values: ['id'] });

  const crash = await agent.post('/api/crash');
  assert.match(crash, /200 {}\n {2}! c\d+ uncaught TypeError.*\n.*\n {6}with job={kind:null}\n(.*log line\n)?! process \d+ \(node .*shop\.mjs\) crashed with code 1/);
  assert.equal((await own.json('logs', 'level:error')).entries.length, 1);
  assert.match(await agent.call('processes'), new RegExp(`^! \\d+ node .*shop\\.mjs: crashed with code 1, was on port ${PORT}$`, 'm'));
  own.start(['-e', "fs.appendFileSync('shop.mjs', '\\n')"], { binary: process.execPath });
  await eventually(async () => /restarted 1 time/.test(await own.ok('processes')));
  assert.match(await agent.post('/api/rename', { id: 7, name: 'B' }), /p1 shop\.mjs:\d+ id=7/);
  assert.match(await own.ok('timeline', 'type:process'), /crashed with code 1\nprocess \d+ \(node .*shop\.mjs\) restarted/);
});

test('Django with DEBUG off shows its exception and its SQL, though its start script sets PYTHONPATH', async (t) => {
  const own = withApps(t);
  const desk = await own.serve(['sh', '-c', 'export PYTHONPATH=.; exec "$0" desk.py', PYTHON]);
  const agent = await browsing(own, desk.url);
  assert.equal(steady(await agent.post('/close')), 'r# POST /close 200\n    s# UPDATE desk_ticket SET closed=true WHERE id=1, 1 row; 1 read');
  assert.deepEqual(steady(await agent.post('/escalate', { priority: 'High' })).split('\n').slice(2), [
    `  ! c# KeyError: 'High' at ${own.place('desk.py', 'QUEUES[priority]')}`,
    '      return HttpResponse(QUEUES[priority])',
    '      with QUEUES={high:"Second line"} priority="High"',
  ]);
});

for (const [name, command] of Object.entries({ Flask: ['frameworks.py', 'flask'], FastAPI: ['frameworks.py', 'fastapi'] })) {
  test(`${name} prints an exception too, and it is told once, with no secret of its statement`, async (t) => {
    const own = withApps(t);
    const agent = await browsing(own, (await own.serve([PYTHON, ...command], { env: { PORT: await freePort() } })).url);
    const reply = await agent.post('/twice');
    assert.deepEqual(steady(reply).match(/^ +! \S+ \S+/gm), ['  ! s# INSERT', '  ! c# sqlalchemy.exc.IntegrityError:'], reply);
    assert.doesNotMatch(await own.ok('--json', 'timeline'), /pw4711horse/);
    assert.doesNotMatch(await agent.post('/warn'), /^\s*!/m);
  });
}

test('a local 5xx from a server that is not under exec says once how to see its side', async (t) => {
  const { serve } = await siteFor(t);
  const page = serve(`<button onclick="fetch('${serve(json({}, 500))}')">Go</button>`);
  await call('navigate', { url: page });
  assert.match(await call('click', { target: 'button' }), /behind r\d+, start its server with `tapline exec -- COMMAND`/);
  assert.doesNotMatch(await call('click', { target: 'button' }), /tapline exec/);
  assert.match(await expect({ max_queries: 0 }), /^! inconclusive[^]*the server of r\d+ is not under exec/);
  assert.match(await call('status'), new RegExp(`process \\d+ node shop\\.mjs: running, on port ${shop.port}, preloaded in node \\d+`));
});
