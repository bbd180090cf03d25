// A client that starts the server outside the project: by its written config, by its roots, or with neither.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { BINARY, agent, sandboxFor } from '../support/tapline.mjs';

/** A sandbox whose user has a home folder. */
function withHome(t) {
  const box = sandboxFor(t);
  const home = join(box.top, 'user');
  mkdirSync(home);
  const env = { HOME: home, XDG_CONFIG_HOME: join(home, '.config') };
  const asks = `fetch('http://api.invalid/plan').then((response) => response.text()).then(console.log, () => console.log('no mock'))`;
  return { ...box, user: { cwd: home, env }, backendGets: () => box.ok('exec', '--', process.execPath, '-e', asks) };
}

for (const name of ['vscode', 'cursor', 'claude-desktop']) {
  test(`as ${name} starts it, in the home folder, an agent shares its rules with exec and can save`, async (t) => {
    const box = withHome(t);
    const { path } = JSON.parse(await box.ok('--json', 'setup', name, { env: box.user.env }));
    const { servers, mcpServers } = JSON.parse(readFileSync(path, 'utf8'));
    const [, ...flags] = (servers ?? mcpServers).tapline.args.map((arg) => arg.replace('${workspaceFolder}', box.project));
    const { call } = await box.connect(flags, box.user);
    assert.doesNotMatch(await call('mock', { url: '/plan', body: name }), /no project/);
    assert.equal(await box.backendGets(), name);
    await call('call', { tool: 'rule_export', args: { path: 'tapline/kept.yaml' } });
    assert.match(readFileSync(join(box.project, 'tapline/kept.yaml'), 'utf8'), /\/plan/);
  });
}

test("with no --project-dir, the client's roots name the project", async (t) => {
  const box = withHome(t);
  const client = new Client({ name: 'tests', version: '1' }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(box.project).href }] }));
  await client.connect(new StdioClientTransport({ command: BINARY, args: ['mcp', '--project-dir', '${workspaceFolder}'], cwd: box.user.cwd, env: { ...box.env, ...box.user.env } }));
  assert.doesNotMatch(await agent(client).call('mock', { url: '/plan', body: 'rooted' }), /no project/);
  await client.close();
  assert.equal(await box.backendGets(), 'rooted');
});

test('with neither, status and the first reply say so, and a folder that is not there is refused', async (t) => {
  const box = withHome(t);
  const { call, raw } = await box.connect([], box.user);
  const said = /which is no project[^]*--project-dir/;
  assert.match((await raw('status')).content[0].text, said);
  assert.match(await call('mock', { url: '/a' }), said);
  assert.doesNotMatch(await call('mock', { url: '/b' }), said);
  assert.doesNotMatch(await box.ok('mock', '/c', box.user), said);
  assert.match(await (await box.connect(['--project-dir', 'nowhere'], box.user)).refusal('mock', { url: '/a' }), /there is no folder nowhere/);
});
