// The npm launcher, laid out as npm installs it, and what the release archive takes from the binary.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { BINARY, sandboxFor } from '../support/tapline.mjs';

test('the launcher starts the MCP server, passes on arguments, exit codes and signals, and names a missing package', async (t) => {
  const box = sandboxFor(t);
  const [launcher, holder] = ['tapline/tapline.cjs', `tapline-${process.platform}-${process.arch}`].map((name) => join(box.top, 'node_modules', name));
  cpSync(new URL('../../npm/tapline.cjs', import.meta.url), launcher);
  const node = { binary: process.execPath };
  const missing = await box.cli(launcher, '--version', node);
  assert.deepEqual([missing.code, missing.stdout], [1, '']);
  assert.match(missing.stderr, /the package tapline-\w+-\w+, which holds the binary, is not installed/);

  mkdirSync(holder);
  symlinkSync(BINARY, join(holder, 'tapline'));
  assert.equal(await box.ok(launcher, '--version', node), await box.ok('--version'));
  assert.equal((await box.cli(launcher, 'no such command', node)).code, 2);

  const client = new Client({ name: 'tests', version: '1' });
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [launcher], cwd: box.project, env: { TAPLINE_HOME: box.home } }));
  assert.ok((await client.listTools()).tools.some(({ name }) => name === 'click'));

  const server = box.start([launcher, '--json', 'serve', '--port', '0'], node);
  t.after(() => server.kill());
  const { url } = JSON.parse((await once(server.stdout, 'data'))[0]);
  assert.equal((await fetch(`${url}/__admin/health`)).status, 200);
  server.kill('SIGTERM');
  // Its output closes only once the binary has ended too.
  const [, signal] = await once(server, 'close');
  assert.equal(signal, null);
});

test('bash completes commands and their flags, and each command has a man page', async (t) => {
  const box = sandboxFor(t);
  const script = join(box.top, 'tapline.bash');
  writeFileSync(script, await box.ok('completions', 'bash'));
  const complete = 'source "$0"; COMP_WORDS=(tapline "$@"); COMP_CWORD=$#; _tapline tapline "${@: -1}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"';
  const offered = (...words) => execFileSync('bash', ['-c', complete, script, ...words]).toString().trim();
  assert.deepEqual([offered('navi'), offered('har', 'ex'), offered('har', 'export', '--over'), offered('mcp', '--reado')], ['navigate', 'export', '--overwrite', '--readonly']);

  await box.ok('man', 'man1');
  const page = (name) => readFileSync(join(box.project, 'man1', name), 'utf8').replaceAll('\\-', '-');
  assert.match(page('tapline.1'), /--allow-host[^]*tapline-click\(1\)/);
  assert.match(page('tapline-har-export.1'), /Write captured requests as HAR[^]*--overwrite/);
});
