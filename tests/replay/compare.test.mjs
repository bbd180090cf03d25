// Two requests, two runs, and a table of replays.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { box, call, cause, idOf, json, op, origins, refusal, script, serve, typed } from '../support/traffic.mjs';

const failed = (args) => refusal('call', { tool: 'compare', args });
const untimed = (reply) => reply.replace(/, \d+ → \d+ ms/g, '').replace(/\br\d+/g, 'r#');

async function answered(path, handler, init = {}) {
  serve(handler, { path });
  return idOf(await cause(`await (await fetch('${path}', ${JSON.stringify(init)})).text()`), path);
}

test('two requests differ by pointer, and expectations pass or fail', async () => {
  const before = await answered('/plan', json({ total: 5, at: 1, rows: [{ id: 1 }], token: 'tk9Xq7Lm2Zt41vBn' }));
  const after = await answered('/plan', json({ total: '5', at: 2, rows: [], token: 'tk0Xq7Lm2Zt41vBn' }));
  const reply = await op('read', { tool: 'compare', args: { before, after, ignore: ['/at'] } });
  assert.equal(
    untimed(reply).replace(/masked:\w+/g, 'masked'),
    'r# GET /plan 200 against r#: 3 JSON changes\n  ~ /total 5 → "5"\n  - /rows/0 {"id":1}\n  ~ /token "[masked]" → "[masked]"',
  );
  const expect = { status: 200, type: 'application/json', changed: ['/total'], json_at: { '/rows': [] } };
  assert.match(await op('compare', { before, after, expect }), /^passed \(4 expectations\)/);
  const wrong = await failed({ before, after, expect: { only_changed: ['/at'] } });
  assert.match(wrong, /^! failed[^]*expected no change outside \/at, found ~ \/total 5 → "5"/);
  assert.match(await failed({ before, after, expect: { json_at: { '/token': 'x' } } }), /^! inconclusive[^]*masked/);

  const [one, two] = [await answered('/t', typed('text/plain', 'a\nbcd')), await answered('/t', typed('text/html', 'a\nbXd'))];
  assert.match(await op('compare', { before: one, after: two }), /type text\/plain → text\/html, other text from line 2:2/);
});

test('a body that was not captured makes the result inconclusive', async (t) => {
  const before = await answered('/kept', json({ a: 1 }));
  await op('capture', { off: ['bodies'] });
  t.after(() => op('capture', { on: ['bodies'] }));
  const after = await answered('/kept', json({ a: 1 }));
  assert.match(await failed({ before, after, expect: { same: true } }), /^! inconclusive[^]*cannot check the same answer: r\d+ has no kept body/);
  assert.match(await op('compare', { before, after, expect: { status: 200 } }), /^passed/);
});

test('two runs pair by method and path, across origins, ids and order', async () => {
  const echo = (request, response) => json(request.url)(request, response);
  for (const path of ['/list', '/old', '/new']) serve(echo, { path });
  for (const path of ['/orders/17', '/orders/18']) serve(json('order'), { path });
  async function run(site, urls) {
    script(`/${site}.js`, `(async () => { for (const url of ${JSON.stringify(urls)}) await (await fetch(url)).text(); })()`);
    const [action] = (await call('navigate', { url: serve('<script src="/app.js"></script>', { site, path: '/app' }) })).match(/a\d+/);
    return `since:${action} until:${action}`;
  }
  const app = (site) => serve(typed('text/javascript', `document.write('<script src="/${site}.js"></scr' + 'ipt>')`), { path: '/app.js' });
  app('own');
  serve(json({ sum: 1 }), { path: '/sum' });
  const [before, again] = [await run('own', ['/list?a', '/list?b', '/orders/17', '/sum', '/old']), await run('own', ['/sum', '/old', '/list?b', '/list?a', '/orders/18'])];
  assert.match(await op('compare', { before, after: again, expect: { same: true } }), /^passed \(requests: 6 the same\)/);
  assert.match(await failed({ before, after: again, expect: { same: false } }), /expected the runs to differ/);

  app('other');
  serve(json({ sum: null }, 500), { path: '/sum' });
  const after = await run('other', ['/list?b', '/list?a', '/orders/18', '/sum', '/new']);
  assert.notEqual(origins.own, origins.other);
  const lines = untimed(await op('compare', { before, after })).split('\n');
  assert.deepEqual(lines.filter((line) => !line.endsWith('the same answer')), [
    'requests: 4 the same, 1 different, 1 only before, 1 only after',
    'r# GET /sum 500 against r#: status 200 → 500, 1 JSON change',
    '  ~ /sum 1 → null',
    'only before: r# GET /old 200',
    'only after: r# GET /new 200',
  ]);
  assert.match(await failed({ before, after, expect: { same: true } }), /^! failed[^]*expected it in both runs/);
  assert.match(await failed({ before, after: `${after} /nothing` }), /no request matches/);
});

test('a table replays each row, and one with lost evidence is inconclusive', async () => {
  const asked = [];
  const id = await answered('/search', (request, response) => {
    asked.push(request.method);
    json({ hits: request.url.includes('none') ? 0 : 3 }, request.url.includes('bad') ? 500 : 200)(request, response);
  });
  const table = [
    { id, expect: { same: true } },
    { id, name: 'no hits', query: { q: 'none' }, expect: { json_at: { '/hits': 0 }, only_changed: ['/hits'] } },
    { id: 'r99999', expect: { status: 200 } },
    { id, name: 'bad\n! r1', query: { q: 'bad' }, expect: { status: 400 } },
  ];
  assert.deepEqual(untimed(await failed({ table })).split('\n'), [
    '! failed (2 passed, 1 inconclusive, 1 failed)',
    'passed row 1: r# replay: GET /search 200 against r#: the same answer',
    'passed row "no hits": r# replay: GET /search?q=none 200 against r#: 1 JSON change',
    '! inconclusive row 3',
    '  cannot check the row: r# has not happened',
    '! failed row "bad\\n! r#": r# replay: GET /search?q=bad 500 against r#: status 200 → 500',
    '  expected status 400, found 500',
  ]);
  assert.match(await failed({ table: table.slice(0, 3) }), /^! inconclusive/);

  asked.length = 0;
  const unsafe = [table[0], { id, method: 'DELETE', expect: { status: 200 } }];
  assert.match(await failed({ table: unsafe }), /row 2: r\d+ would be sent as a DELETE/);
  assert.match(await refusal('read', { tool: 'compare', args: { table } }), /read takes only what reads/);
  assert.match(await op('read', { tool: 'compare', args: { table: [{ id, after: id, expect: { status: 200 } }] } }), /^passed/);
  assert.deepEqual(asked, []);
  assert.match(await op('compare', { table: unsafe, confirm: true }), /^passed \(2 passed\)/);
  assert.deepEqual(asked, ['GET', 'DELETE']);
});

test('a wrong call names its fault', async () => {
  const row = { id: 'r1', expect: { status: 200 } };
  for (const [args, fault] of [
    [{}, /give two requests/],
    [{ before: 'r1', after: 'since:a1' }, /give two requests/],
    [{ before: 'r1' }, /r1 is no replay/],
    [{ before: 'r1', after: 'r1', expect: {} }, /expect is empty/],
    [{ before: 'r1', after: 'r1', expect: { changed: ['a.b'] } }, /"a.b" is no JSON pointer/],
    [{ before: 'since:a1', after: 'since:a1', expect: { status: 200 } }, /only same, only_changed and max_ms/],
    [{ table: [{ ...row, querry: {} }] }, /did you mean query/],
    [{ table: Array(51).fill(row) }, /at most 50 rows/],
  ]) {
    assert.match(await failed(args), fault);
  }
});

test('two runs of a flow compare by the filters that flow_verify gives', async () => {
  const page = serve(`<script>fetch('/stock').then((it) => it.text()).then((text) => document.write('left ' + text))</script>`);
  writeFileSync(join(box.project, 'stock.yaml'), `version: 1\nsteps:\n  - navigate: ${page}\n  - expect: { text: left }\n`);
  async function run(left) {
    serve(json({ left }), { path: '/stock' });
    return (await op('flow_verify', { path: 'stock.yaml' })).match(/since:a\d+ until:a\d+/)[0];
  }
  const reply = await op('compare', { before: await run(2), after: await run(1), expect: { only_changed: ['/left'] } });
  assert.match(reply, /^passed \(requests: 1 the same, 1 different\)[^]*~ \/left 2 → 1/);
});
