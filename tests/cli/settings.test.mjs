// Where settings come from, and which wins.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

test('a flag beats the environment, which beats the project, which beats the user', async (t) => {
  const box = sandboxFor(t);
  const namespace = async (...args) => (await box.json('status', ...args)).namespace;
  assert.equal(await namespace(), null);
  writeFileSync(join(box.home, 'config.toml'), 'namespace = "user"');
  writeFileSync(join(box.top, 'other.toml'), 'namespace = "other"');
  assert.deepEqual([await namespace(), await namespace('--config', '../other.toml')], ['user', 'other']);
  writeFileSync(join(box.project, 'tapline.toml'), '\ufeffnamespace = "project"\r\n');
  const env = { TAPLINE_NAMESPACE: 'variable' };
  assert.deepEqual([await namespace(), await namespace({ env }), await namespace('--namespace', 'flag', { env })], ['project', 'variable', 'flag']);
});

test('a wrong setting names its place, and a project cannot choose a program or a grant', async (t) => {
  const box = sandboxFor(t);
  assert.match((await box.cli('rules', { env: { TAPLINE_HEADLESS: 'maybe' } })).stdout, /TAPLINE_HEADLESS: takes true or false/);
  assert.match((await box.cli('rules', '--capture-off', 'body')).stdout, /capture_off.*`bodies`/);
  for (const line of ['browser = "./evil"', 'allow_file_access = true']) {
    writeFileSync(join(box.project, 'tapline.toml'), line);
    const { code, stdout } = await box.cli('rules');
    assert.equal(code, 2);
    assert.match(stdout, /tapline\.toml: a project's file may not set/);
  }
});

test('the git root is the namespace, and each client brings its own folder and settings', async (t) => {
  const [box, { serve, origins }] = [sandboxFor(t), await siteFor(t)];
  const [inner, elsewhere] = [join(box.project, 'src/deep'), join(box.top, 'elsewhere')];
  for (const folder of [inner, elsewhere, join(box.project, '.git')]) mkdirSync(folder, { recursive: true });
  await box.ok('status', '--readonly', { cwd: elsewhere });
  await box.ok('mock', '/a');
  const count = async (...args) => (await box.json('rules', ...args)).rules.length;
  assert.deepEqual([await count({ cwd: inner }), await count({ cwd: elsewhere }), await count('--namespace', 'b')], [1, 0, 0]);
  serve('<h1>Based</h1>', { path: '/based' });
  assert.match(await box.ok('navigate', '/based', '--base-url', origins.own), /heading "Based"/);
});
