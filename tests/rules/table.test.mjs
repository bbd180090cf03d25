// The table of rule cases through each source, with the same browser as the client of all.

import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, before, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { box, call, op, origins, value } from '../support/traffic.mjs';
import { CASES, helpers } from './cases.mjs';

const upstream = createServer(async (request, response) => {
  const headers = Object.keys(request.headers).filter((name) => name.startsWith('x-'));
  const echo = JSON.stringify({ method: request.method, url: request.url, headers: headers.sort(), body: await text(request) });
  response.writeHead(200, { 'content-type': 'application/json', 'content-encoding': 'gzip', 'x-echo': 'real' }).end(gzipSync(echo));
});
await once(upstream.listen(0, '127.0.0.1'), 'listening');
after(() => upstream.close().closeAllConnections());

mkdirSync(join(box.project, 'files/sub'), { recursive: true });
const files = { 'data.json': '{"from":"disk"}', 'sub/a b.txt': 'spaced', 'sub/index.html': 'index', '.hidden': 'no', '../outside.txt': 'no' };
for (const [name, content] of Object.entries(files)) writeFileSync(join(box.project, 'files', name), content);
symlinkSync('../outside.txt', join(box.project, 'files/link.txt'));

const SOURCES = {
  tab: async () => origins.own,
  proxy: async () => (await box.json('proxy', 'start', origins.own)).url,
  server: async () => (await box.json('server', 'start')).url,
};

for (const [source, start] of Object.entries(SOURCES)) {
  describe(`through the ${source}`, () => {
    before(async () => {
      const origin = await start();
      await op('rule_add', { rule: { when: { url: '/blank', source }, then: { respond: { body: '<!doctype html><link rel=icon href=data:,>' } } } });
      await call('navigate', { url: `${origin}/blank` });
    });

    for (const [name, [rules, run, expected]] of Object.entries(CASES)) {
      test(name, async () => {
        await op('rule_delete', { all: true });
        const placed = JSON.stringify(rules).replaceAll('FILES', 'files').replaceAll('UPSTREAM', `http://127.0.0.1:${upstream.address().port}`);
        for (const rule of JSON.parse(placed).reverse()) await op('rule_add', { rule: { ...rule, when: { ...rule.when, source } } });
        const reply = await call('evaluate', { expression: `(${run})((${helpers})())`, settle_ms: 0 });
        assert.deepEqual(JSON.parse(reply.match(/returned (.*)/)[1]), expected);
      });
    }
  });
}

test('a rule for one source leaves the others alone', async () => {
  await op('rule_delete', { all: true });
  await op('rule_add', { rule: { when: { url: '/x', source: 'har' }, then: { respond: {} } } });
  assert.equal(await value(`(await fetch('/x')).status`), 404);
});
