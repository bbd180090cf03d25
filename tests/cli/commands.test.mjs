// The command line: its grammar, its output and its exit codes.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { json, siteFor } from '../support/site.mjs';
import { BINARY, sandboxFor } from '../support/tapline.mjs';

test('the main job, one command at a time', async (t) => {
  const [{ serve }, { ok, json: parsed }] = [await siteFor(t), sandboxFor(t)];
  serve(json({ error: 'out of stock' }, 409), { path: '/api/buy' });
  const page = `<input aria-label=Count><button onclick="fetch('/api/buy').then(({ ok }) => (out.textContent = ok ? 'Bought' : 'Failed'))">Buy</button><p id=out></p>`;
  assert.match(await ok('navigate', serve(page).replace('http://', '')), /button "Buy" e\d+/);
  assert.match(await ok('fill', 'textbox "Count"', '-2'), /= "-2"/);
  assert.match(await ok('click', 'button "Buy"'), /^! r\d+ GET \/api\/buy 409 \{"error":"out of stock"\}$/m);
  await ok('mock', '/api/buy', '--body', '{}', '--delay-ms', '1', '--cors=false');
  const { requests, changes, end } = await parsed('click', '--target', 'button "Buy"');
  assert.deepEqual([requests[0].status, requests[0].rule, changes[0].node.name, end], [200, 'm1', 'Bought', 'settled']);
  assert.match(await ok('requests', '-is:mocked is:api'), /^! r\d+ GET \/api\/buy 409 [^\n]*$/);
  await ok('mock', '/other');
  assert.equal(await ok('rule', 'delete', 'm1', 'm2'), 'deleted m2, m1; 0 left');
});

test('the exit code tells success, failure and misuse apart, in text and in JSON', async (t) => {
  const { cli } = sandboxFor(t);
  const codes = async (...lines) => Promise.all(lines.map(async (line) => (await cli(...line.split(' '))).code));
  assert.deepEqual(await codes('rules', 'rule_delete --all', 'snapshot', 'rule delete m1'), [0, 0, 1, 1]);
  assert.deepEqual(await codes('rulez', 'logs --limt', 'mock', 'mock /a --status ok', 'rule'), [2, 2, 2, 2, 2]);
  const { error } = JSON.parse((await cli('snapshot', '--json')).stdout);
  assert.deepEqual(error, { code: 'no_tab', message: 'you have no tab yet', hint: 'open a page: tapline navigate URL' });
  const misused = await cli('logs', '--limt', '3', '--json');
  assert.deepEqual([misused.code, JSON.parse(misused.stdout).error.code], [2, 'invalid_argument']);
});

test('help is grouped, and every example in the reference is a command that parses', async (t) => {
  const box = sandboxFor(t);
  assert.match(await box.ok('--help'), /\nrules:\n {2}mock .*\n(?: {2}.*\n)* {2}rule delete /);
  assert.match(await box.ok('tab', 'open', '--help'), /--isolated[^]*Settings:[^]*--namespace[^]*Example: tapline tab open/);
  assert.deepEqual(readdirSync(box.home), []);
  const examples = (await box.ok('reference')).match(/^tapline .*/gm);
  assert.ok(examples.length > 30);
  for (const example of examples) {
    const line = `tapline() { "$0" "$@" --readonly; }; ${example}`;
    const { code, stdout, stderr } = await box.cli('-c', line, BINARY, { binary: 'sh', env: { PASSWORD: 'x' } });
    assert.ok(code < 2, `${example}\n${stdout}${stderr}`);
  }
});

test('artifacts are listed, exported without overwriting, and deleted', async (t) => {
  const box = sandboxFor(t);
  await box.ok('navigate', 'about:blank');
  const { name, path } = await box.json('screenshot');
  assert.match(await box.ok('artifacts'), new RegExp(`^1 artifact in .*\n${name} `));
  await box.ok('artifact', 'export', name, 'out/blank.png');
  assert.deepEqual(readFileSync(join(box.project, 'out/blank.png')), readFileSync(path));
  assert.match((await box.cli('artifact', 'export', name, 'out/blank.png')).stdout, /^! exists/);
  await box.ok('artifact', 'export', name, 'out/blank.png', '--overwrite');
  assert.match((await box.cli('artifact', 'delete', '../../store/state.db')).stdout, /^! not_found/);
  await box.ok('artifact', 'delete', name);
  assert.equal(existsSync(path), false);
});

test('the demo finds its bug, mocks it, and leaves nothing behind', async (t) => {
  const box = sandboxFor(t);
  assert.match(await box.ok('demo'), /POST \/api\/renew 500 {"error":"Internal Server Error"}[^]*ParseIntError.* at \S+backend\.rs:\d+\n.*term\.parse\(\)[^]*\$ tapline mock[^]*mocked by m1[^]*"Renewed Team/);
  assert.deepEqual([readdirSync(box.home), readdirSync(box.temporary)], [[], []]);
});
