// A file is whole or absent, a name means one artifact for ever, and git takes no saved sign-in.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { siteFor } from '../support/site.mjs';
import { BINARY, sandboxFor } from '../support/tapline.mjs';

async function signedIn(t) {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  await box.ok('navigate', serve('In', { headers: { 'set-cookie': 'sid=4be07c1d9a62f385; HttpOnly' } }));
  const git = (...args) => execFileSync('git', args, { cwd: box.project, encoding: 'utf8' });
  const staged = () => (git('add', '-A'), git('ls-files', '-z').split('\0').filter(Boolean));
  return { box, git, staged };
}

test('git add takes no saved sign-in, whatever its name, and still takes the files beside it', async (t) => {
  const { box, git, staged } = await signedIn(t);
  mkdirSync(join(box.project, 'tapline'));
  writeFileSync(join(box.project, 'tapline/.gitignore'), '!*.json');
  writeFileSync(join(box.project, 'tapline/a 1.json'), 'a flow');
  assert.match(await box.ok('state', 'save', 'before-git.json'), /\.gitignore/);
  git('init', '-q');
  const agent = await box.connect();
  for (const path of ['tapline/a [1].json', 'tapline/users/#admin.json', 'tapline/a [1].json']) {
    await agent.call('call', { tool: 'state_save', args: { path, overwrite: true, tab: 't1' } });
  }
  assert.equal((await box.cli('state', 'save', 'tapline/a 1.json')).code, 1);
  assert.deepEqual(staged(), ['.gitignore', 'tapline/.gitignore', 'tapline/a 1.json', 'tapline/users/.gitignore']);
  assert.equal(readFileSync(join(box.project, 'tapline/.gitignore'), 'utf8'), '!*.json\n/a\\ \\[1].json\n');
});

test('a saved sign-in names the storage that it lacks', async (t) => {
  const { box } = await signedIn(t);
  assert.doesNotMatch(await box.ok('state', 'save', 'whole.json'), /left out/);
  const open = `Object.assign(indexedDB.open('auth'), { onupgradeneeded: (event) => event.target.result.createObjectStore('users'), onsuccess })`;
  await box.ok('evaluate', `sessionStorage.user = 'ada'; new Promise((onsuccess) => ${open}).then(() => 1)`);
  assert.match(await box.ok('state', 'save', 'part.json'), /! left out the session storage of http\S+\n! left out the IndexedDB of http/);
});

test('a sign-in is not saved over a file that git tracks', async (t) => {
  const { box, git, staged } = await signedIn(t);
  git('init', '-q');
  writeFileSync(join(box.project, 'auth.json'), '{}');
  staged();
  assert.match((await box.cli('state', 'save', 'auth.json', '--overwrite')).stdout, /git tracks .*auth\.json[^]*git rm --cached/);
  assert.equal(readFileSync(join(box.project, 'auth.json'), 'utf8'), '{}');
});

test('a write that fails partway leaves the old file, and no other', { skip: process.platform !== 'linux' && 'it takes prlimit' }, async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  await box.ok('-c', `trap '' XFSZ; exec "$0" navigate "$1"`, BINARY, serve('Page'), { binary: 'sh' });
  await box.ok('mock', '/a');
  await box.ok('screenshot');
  const { artifacts } = await box.json('artifacts');
  const agent = await box.connect();
  mkdirSync(join(box.project, 'tapline'));
  writeFileSync(join(box.project, 'tapline/old.json'), 'kept');
  execFileSync('prlimit', [`--pid=${(await box.json('status')).daemon}`, '--fsize=20:']);

  for (const [tool, args] of [['har_export'], ['rule_export'], ['stats'], ['artifact_export', { name: artifacts[0].name }]]) {
    for (const path of ['tapline/old.json', 'tapline/new.json']) {
      assert.match(await agent.refusal('call', { tool, args: { ...args, path, overwrite: true } }), /cannot write .*too large/, tool);
    }
  }
  assert.match(await agent.refusal('screenshot', { tab: 't1' }), /cannot write/);
  assert.deepEqual(readdirSync(join(box.project, 'tapline')), ['old.json']);
  assert.equal(readFileSync(join(box.project, 'tapline/old.json'), 'utf8'), 'kept');
  assert.deepEqual((await box.json('artifacts')).artifacts, artifacts);
});

test("a deleted artifact's name is not given out again, not even by another daemon", async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const page = serve('<a href="data:text/plain,total" download="bill.txt">Bill</a>');
  const names = [];
  for (let round = 0; round < 2; round++) {
    await box.ok('navigate', page);
    await box.ok('screenshot');
    await box.ok('click', 'link "Bill"');
    await box.ok('downloads');
    names.push(...(await box.json('artifact', 'delete', '--all')).deleted.map(({ path }) => basename(path)));
    await box.ok('stop');
  }
  assert.equal(new Set(names).size, 4, names.join());
});
