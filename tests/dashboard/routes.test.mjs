// The dashboard's command and routes, and the operations that it reads, with no browser.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { proxyIn } from '../support/proxy.mjs';
import { eventually } from '../support/tapline.mjs';

async function boardOf(box, ...flags) {
  const url = new URL((await box.json('dashboard', ...flags)).url);
  const token = url.hash.slice('#token='.length);
  const bearer = { authorization: `Bearer ${token}` };
  async function open(path, headers, body = path.startsWith('api/call/') ? '{}' : undefined) {
    const [response] = await once(request(new URL(path, url), { method: body ? 'POST' : 'GET', headers, agent: false }).end(body), 'response');
    return response.on('error', () => {});
  }
  const call = async (tool, args = {}) => JSON.parse(await text(await open(`api/call/${tool}`, bearer, JSON.stringify(args))));
  return { url, token, bearer, open, call };
}

test('each route refuses a foreign Host and a foreign Origin, and all but the page a missing or wrong token', async (t) => {
  const box = projectFor(t);
  const [{ url, bearer, open, call }, other] = [await boardOf(box), await boardOf(box, '--namespace', 'other')];
  await box.ok('mock', '/a', '--body', '<script>alert(1)</script>');
  const artifact = `api/artifacts/${(await call('rule_export')).path.split(/[\\/]/).pop()}`;
  assert.equal(url.hostname, '127.0.0.1');
  for (const path of ['', 'web/main.js', 'api/call/rules', artifact, 'api/presence']) {
    const tries = [bearer, { ...bearer, origin: url.origin }, { ...bearer, host: `evil.test:${url.port}` }, { ...bearer, origin: 'http://evil.test' }, { ...bearer, origin: 'null' }, { ...bearer, origin: other.url.origin }, {}, other.bearer];
    const responses = await Promise.all(tries.map((headers) => open(path, headers)));
    const tokenless = path.startsWith('api/') ? 401 : 200;
    assert.deepEqual(responses.map(({ statusCode }) => statusCode), [200, 200, 403, 403, 403, 403, tokenless, tokenless], path);
    for (const response of responses) {
      assert.match(response.headers['content-security-policy'], /^default-src 'none'; script-src 'self';.* frame-ancestors 'none'/);
      assert.deepEqual(Object.keys(response.headers).filter((name) => /^access-control|^set-cookie/.test(name)), []);
      response.destroy();
    }
  }
  const { headers } = await open(artifact, bearer);
  assert.deepEqual([headers['content-type'], headers['content-disposition']], ['application/octet-stream', 'attachment']);
  assert.equal((await open('api/artifacts/..%2F..%2Fstore%2Fstate.db', bearer)).statusCode, 404);
  assert.match(await text(await open('api/call/rules', bearer, '{')), /"invalid_argument".*not JSON/);
  assert.deepEqual([(await call('rules')).total, (await other.call('rules')).total], [1, 0]);
});

test('the command keeps its URL, opens a browser only when it should, and is no operation', async (t) => {
  const box = projectFor(t);
  const opener = box.write('bin/xdg-open', '#!/bin/sh\necho "$1" >> "$0.log"\n');
  chmodSync(opener, 0o755);
  const env = { PATH: dirname(opener) + delimiter + process.env.PATH, DISPLAY: ':99', WAYLAND_DISPLAY: '' };
  const quiet = await box.ok('dashboard', '--no-open', { env });
  assert.equal((await box.json('dashboard', { env })).url, quiet);
  if (process.platform === 'linux') {
    await box.ok('dashboard', { env: { ...env, DISPLAY: '' } });
    const loud = await box.ok('dashboard', '--namespace', 'loud', { env });
    assert.equal(await eventually(() => existsSync(`${opener}.log`) && readFileSync(`${opener}.log`, 'utf8')), `${loud}\n`);
  }
  assert.match((await box.cli('dashboard', '--no-daemon')).stdout, /^! invalid_settings: the dashboard needs the daemon/);
  assert.match(await (await box.connect()).refusal('call', { tool: 'dashboard' }), /unknown_operation/);
  assert.equal((await (await boardOf(box, '--readonly')).call('mock', { url: '/a' })).error.code, 'denied');
});

test('the daemon stays while a page is connected, and goes idle after', async (t) => {
  const box = projectFor(t);
  const holder = await box.connect(['--idle-seconds', '1']);
  await holder.call('rules');
  const { open, bearer } = await boardOf(box, '--idle-seconds', '1');
  const presence = await open('api/presence', bearer);
  await holder.client.close();
  let beats = 0;
  for await (const chunk of presence) if ((beats += chunk.length) >= 4) break;
  assert.ok(beats >= 4);
  await eventually(() => open('', {}).then((response) => void response.destroy(), () => true), 'the daemon ending');
});

test('a proxy neither records the dashboard nor lets a rule answer for it', async (t) => {
  const box = projectFor(t);
  const [{ url, token, bearer }, proxy] = [await boardOf(box), await proxyIn(box)];
  await box.ok('mock', '/*', '--body', 'planted');
  assert.match((await proxy.ask(new URL('api/call/rules', url).href, { method: 'POST', headers: bearer, body: '{}' })).text, /"total":1/);
  assert.equal((await proxy.ask(`${url.origin}/worker.js`)).status, 401);
  const { path } = await box.json('har', 'export', 'all.har', '--unmasked');
  assert.ok(!readFileSync(path, 'utf8').includes(token));
  assert.deepEqual((await box.json('requests')).requests.map(({ type }) => type), ['tunnel', 'tunnel']);
});

test('waterfall pages backwards, masks, and reads again what was open', async (t) => {
  const box = projectFor(t);
  const { call } = await boardOf(box);
  await call('har_import', { path: box.write('a.har', harOf(...[1, 2, 3].map((n) => entry(`http://a.test/${n}?api_key=sk9f8a7Bc6d5E4f3a2b1`)))) });
  const latest = await call('waterfall', { limit: 2 });
  const rest = await call('waterfall', { until: latest.earlier });
  assert.deepEqual([latest, rest].map(({ rows }) => rows.map(({ id }) => id)), [['r2', 'r3'], ['r1']]);
  assert.match(await box.ok('waterfall', '/1'), /^\+0 ms r1 GET "http:\/\/a.test\/1\?api_key=\[masked:\w+\]" 200 in 12 ms$/);

  await call('rule_add', { rule: { when: { url: '/slow' }, then: { hold: {} } } });
  const asked = (await proxyIn(box)).ask('http://127.0.0.1/slow');
  await eventually(async () => (await call('holds')).held.length);
  const early = await call('waterfall', { filter: 'status:503', after: latest.head });
  assert.deepEqual([early.rows, early.unsettled], [[], [early.head]]);
  await call('hold_answer', { id: 'r4', action: 'respond', status: 503 });
  await asked;
  const [row] = await eventually(async () => {
    const { rows, unsettled } = await call('waterfall', { filter: 'status:503', after: early.head, again: early.unsettled });
    return !unsettled.length && rows;
  });
  assert.deepEqual([row.id, row.failed], ['r4', true]);
});

test('source_open holds an agent to its roots, reports each file, and gives it no text', async (t) => {
  const box = projectFor(t);
  const outside = join(box.top, 'outside.js');
  writeFileSync(outside, 'theirs');
  symlinkSync(outside, join(box.project, 'link.js'));
  box.write('src/a.js', 'one\nconst password = "sk9f8a7Bc6d5E4f3a2b1";\n');
  box.write('.env', 'KEY=1');
  box.write('a.bin', Buffer.from([1, 0, 2]));
  const { call, refusal } = await box.connect(['--readonly']);
  const reply = await refusal('source_open', { path: ['src/a.js:2:7', outside, 'link.js', '.env', 'absent.js', 'src', 'a.bin:0'] });
  assert.deepEqual(reply.match(/^(opened .*|! \w+)/gm), ['opened src/a.js:2:7', '! denied', '! denied', '! denied', '! not_found', '! invalid_argument', '! invalid_argument']);
  assert.match(await refusal('source_open', { path: Array(21).fill('src/a.js') }), /too_large: path takes at most 20, not 21/);
  assert.match(await refusal('sources', { path: 'src/a.js' }), /denied.*\n?.*--allow-source-context/);

  await box.ok('source', 'open', outside, 'a.bin');
  assert.equal(await call('sources'), '2 files in the viewer\nsrc/a.js:2, opened by agent "tests"\na.bin, opened by the user');
  assert.match((await box.json('sources', 'src/a.js')).lines.join('|'), /^one\|const password = "\[masked:\w+\]";$/);
  assert.match((await box.cli('sources', 'a.bin')).stdout, /3 B of binary/);
  assert.match((await box.cli('sources', '.env')).stdout, /^! not_found: .* is not open/);
  assert.equal(await box.ok('source', 'close'), '0 files in the viewer');
});
