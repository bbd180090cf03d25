// Limits that are reached one thing at a time: the last that fits is taken, and the next is refused.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { MiB, grown, invalid, large, many } from '../support/limits.mjs';
import { json, siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';

const agentIn = (box, ...flags) => box.connect(['--tools', 'all', ...flags]);

test('a namespace has 32 proxies and 32 mock servers', async (t) => {
  const box = projectFor(t);
  const { origins } = await siteFor(t);
  for (const start of [(n) => ['proxy', 'start', '--port', '0', '--upstream', `${origins.own}/${n}`], (n) => ['server', 'start', '--root-dir', dirname(box.write(`${n}/empty`, ''))]]) {
    for (let n = 0; n < 32; n++) await box.ok(...start(n));
    assert.match((await box.cli(...start(32))).stdout, large('32'));
  }
});

test('a tab has 100 preloaded scripts', async (t) => {
  const { call, refusal } = await agentIn(projectFor(t));
  await call('navigate', { url: 'about:blank' });
  for (let n = 0; n < 100; n++) await call('preload', { source: `${n}` });
  assert.match(await refusal('preload', { source: '100' }), large('100'));
});

test('a client has 20 questions and 100 subscriptions', async (t) => {
  const box = projectFor(t);
  const { client, raw, refusal } = await agentIn(box, '--approve');
  for (let n = 0; n < 20; n++) raw('mock', { url: `/${n}` }).catch(() => {});
  await eventually(async () => (await box.json('approvals')).approvals.length === 20);
  assert.match(await refusal('mock', { url: '/more' }), large('20'));

  const subscribe = (n) => client.subscribeResource({ uri: `tapline://tabs/t${n}/console` });
  for (let n = 1; n <= 100; n++) await subscribe(n);
  await assert.rejects(subscribe(101), /at most 100 subscriptions/);
  await client.unsubscribeResource({ uri: 'tapline://tabs/t1/console' });
  await subscribe(101);
});

test('a sweep faults 100 calls', async (t) => {
  const [box, { serve }] = [projectFor(t), await siteFor(t)];
  const urls = many(101, (n) => serve(json({}), { path: `/api/${n.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}` }));
  const page = serve(`<body><script>Promise.all(${JSON.stringify(urls)}.map((url) => fetch(url))).then(() => document.body.append('Loaded'))</script>`);
  box.write('f.json', { steps: [{ navigate: page }, { expect: 'Loaded' }] });
  assert.match((await box.cli('flow', 'sweep', 'f.json')).stdout, large('101 calls, and a sweep takes 100'));
});

test('a case has fewer than 500 actions before its failure', async (t) => {
  const { call, refusal } = await agentIn(projectFor(t));
  await call('navigate', { url: 'about:blank' });
  for (let n = 0; n < 498; n++) await call('evaluate', { expression: '1', settle_ms: 0 });
  const expect = { text: 'Mended' };
  const [id] = (await call('evaluate', { expression: 'console.error("broken")' })).match(/\bc\d+/);
  assert.match(await refusal('case_open', { id, expect }), invalid('500 actions.* 499'));
  assert.match(await call('case_open', { id, expect, since: 'a499' }), /broken/);
});

test('an artifact too large to sum up or compare is refused unread', async (t) => {
  const box = projectFor(t);
  await box.ok('navigate', 'about:blank');
  const { artifact } = await box.json('heap', 'snapshot');
  grown(artifact.path, 2048 * MiB + 1);
  assert.match((await box.cli('heap', 'snapshot', artifact.name)).stdout, large('2048 MiB'));

  const { path } = await box.json('baseline', 'save', 'page');
  writeFileSync(path, claiming(readFileSync(path), 16_000));
  assert.match((await box.cli('baseline', 'diff', 'page', '--pixels')).stdout, large('512 MiB'));
});

/** The PNG with another width and height in its header. */
function claiming(png, side) {
  [16, 20].forEach((at) => png.writeUInt32BE(side, at));
  png.writeUInt32BE(crc32(png.subarray(12, 29)), 29);
  return png;
}

test('what reads many requests refuses more than it can hold, and takes a narrower filter', async (t) => {
  const box = projectFor(t);
  box.write('all.har', harOf(...many(100_001, (n) => entry(`http://a.test/${n < 2001 ? 'few' : 'rest'}/${n}`))));
  box.write('api.json', { openapi: '3.0.0', info: { title: 't', version: '1' }, paths: { '/o': { get: { responses: { 200: { description: 'd' } } } } } });
  await box.ok('har', 'import', 'all.har');
  for (const [limit, ...line] of [
    ['100000', 'contract', 'check', 'api.json'],
    ['100000', 'har', 'export'],
    ['100000', 'rule', 'import', '--filter', 'GET'],
    ['100000', 'otlp', 'export', '--preview'],
    ['2000', 'compare', 'url:/few/*', 'url:/few/*'],
  ]) {
    assert.match((await box.cli(...line)).stdout, large(`${limit}[^]*narrow the filter`), line.join(' '));
  }
  assert.match(await box.ok('har', 'export', '--filter', '/few/*'), /2001 requests/);
});
