// Registering the server with a client, installing skills, and checking that all is well.

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { BINARY, sandboxFor } from '../support/tapline.mjs';

/** A sandbox whose commands take its top folder for the user's home. */
function atHome(t) {
  const box = sandboxFor(t);
  const options = () => ({ env: { HOME: box.top, XDG_CONFIG_HOME: join(box.top, '.config'), CLAUDE_CONFIG_DIR: '', CODEX_HOME: '' } });
  function plant(path, text) {
    mkdirSync(dirname(join(box.top, path)), { recursive: true });
    writeFileSync(join(box.top, path), text);
  }
  return { box, plant, read: (path) => readFileSync(join(box.top, path), 'utf8'), cli: (...args) => box.cli(...args, options()) };
}

const command = realpathSync(BINARY);

test('each JSON client gets an entry beside what it had, once', async (t) => {
  const { box, plant, read, cli } = atHome(t);
  const projects = { 'claude-desktop': box.project, Cursor: '${workspaceFolder}', vscode: '${workspaceFolder}' };
  for (const [client, path, key, type] of [
    ['claude-code', '.claude.json', 'mcpServers', { type: 'stdio' }],
    ['claude-desktop', '.config/Claude/claude_desktop_config.json', 'mcpServers'],
    ['Cursor', '.cursor/mcp.json', 'mcpServers'],
    ['vscode', '.config/Code/User/mcp.json', 'servers', { type: 'stdio' }],
    ['gemini', '.gemini/settings.json', 'mcpServers'],
  ]) {
    const before = { theme: 'dark', [key]: { other: { command: 'x' } } };
    plant(path, JSON.stringify(before, null, 2));
    assert.match((await cli('setup', client, '--', '--approve')).stdout, /^registered tapline in/);
    assert.match((await cli('setup', client)).stdout, /already$/m);
    const args = ['mcp', '--approve', ...(projects[client] ? ['--project-dir', projects[client]] : [])];
    assert.deepEqual(JSON.parse(read(path)), { ...before, [key]: { ...before[key], tapline: { ...type, command, args } } });
  }
});

test('comments, a BOM and CRLF stay, and a broken file or a wrong flag changes nothing', async (t) => {
  const { box, plant, read, cli } = atHome(t);
  const toml = '\ufeff# Mine\r\nmodel = "m"\r\n\r\n[mcp_servers.other]\r\ncommand = "x" # kept\r\n';
  plant('.codex/config.toml', toml);
  await cli('setup', 'codex');
  assert.match(read('.codex/config.toml'), /\r\nenv_vars = \["DISPLAY", .*"TAPLINE_HOME".*\]\r\n$/);
  assert.equal(read('.codex/config.toml').split('env_vars')[0], `${toml}\r\n[mcp_servers.tapline]\r\ncommand = "${command}"\r\nargs = ["mcp"]\r\n`);
  plant('.config/Code/User/mcp.json', '\ufeff{\r\n  // Mine\r\n  "inputs": [],\r\n}\r\n');
  await cli('setup', 'vscode');
  assert.match(read('.config/Code/User/mcp.json'), /^\ufeff{\r\n {2}\/\/ Mine\r\n {2}"inputs": \[\],\r\n {2}"servers": {\r\n {4}"tapline"/);

  plant('.cursor/mcp.json', '{"mcpServers": {');
  assert.match((await cli('setup', 'cursor')).stdout, /mcp\.json is left as it is: it is not JSON/);
  assert.match((await cli('setup', 'gemini', '--', '--aprove')).stdout, /would not start.*--aprove/);
  assert.deepEqual([read('.cursor/mcp.json'), existsSync(join(box.top, '.gemini'))], ['{"mcpServers": {', false]);
  await cli('setup', 'claude-code', '--project');
  assert.equal(JSON.parse(readFileSync(join(box.project, '.mcp.json'), 'utf8')).mcpServers.tapline.command, 'tapline');
});

test('skills go to the user or the project, and an edited one is replaced only when forced', async (t) => {
  const { box, plant, read, cli } = atHome(t);
  await cli('skill', 'install', '--project');
  assert.deepEqual(readdirSync(join(box.project, '.claude/skills')), readdirSync(new URL('../../plugin/skills', import.meta.url)));
  const edited = '.claude/skills/tapline-mock-api/SKILL.md';
  plant(edited, 'Mine');
  assert.match((await cli('skill', 'install')).stdout, /exists and differs, so nothing was written\npass --force/);
  assert.deepEqual([read(edited), readdirSync(join(box.top, '.claude/skills')).length], ['Mine', 1]);
  assert.match((await cli('skill', 'install', '--force')).stdout, /^installed 9 skills/);
  assert.match(read(edited), /^---\nname: tapline-mock-api/);
});

test('the plugin has the version of the binary', async (t) => {
  const { version } = JSON.parse(readFileSync(new URL('../../plugin/.claude-plugin/plugin.json', import.meta.url), 'utf8'));
  assert.equal(await sandboxFor(t).ok('--version'), `tapline ${version}`);
});

test('status --check fails only when something needs fixing', async (t) => {
  const box = sandboxFor(t);
  const codes = [];
  for (const args of [['--check'], ['--browser', '/none'], ['--check', '--browser', '/none']]) codes.push((await box.cli('status', ...args)).code);
  assert.deepEqual(codes, [0, 0, 1]);
});
