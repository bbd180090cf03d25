// What must work on every system. With EMULATOR set, the binary is another platform's, and runs under that program.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { runningChromium } from '../support/chromium.mjs';
import { BROWSER } from '../support/playwright.mjs';
import { json, siteFor } from '../support/site.mjs';
import { BINARY, agent, eventually, sandbox } from '../support/tapline.mjs';

const { EMULATOR } = process.env;
const IS_WINDOWS = BINARY.endsWith('.exe');
// Without help from the kernel, a program under QEMU cannot start another of its kind.
const STARTS_DAEMON = !EMULATOR?.startsWith('qemu') || existsSync('/proc/sys/fs/binfmt_misc/qemu-aarch64');

const box = sandbox();
const { serve, origins } = await siteFor({ after });
const [program, ...first] = [EMULATOR ?? [], BINARY].flat();
const start = (args, env) => spawn(program, [...first, ...args], { cwd: box.project, env: { ...box.env, ...env } });

/** It waits for the end of the output, as an agent's shell does. */
async function run(args, env) {
  const child = start(args, env);
  let stderr = '';
  // Wine hands its own standard error on to every program, whatever that was given.
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, EMULATOR === 'wine' ? 'exit' : 'close')]);
  child.stderr.destroy();
  return { code, stdout: stdout.replaceAll('\r\n', '\n').trimEnd(), stderr };
}

async function ok(...args) {
  const { code, stdout, stderr } = await run(args);
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

function write(name, content) {
  mkdirSync(join(box.project, name, '..'), { recursive: true });
  writeFileSync(join(box.project, name), content, { mode: 0o755 });
}

if (EMULATOR === 'wine') {
  // Wine's own services would otherwise start with the first command, and keep its output open.
  await once(spawn('wine', ['wineboot'], { env: box.env, stdio: 'ignore' }), 'exit');
  const holder = spawn('wine', ['cmd'], { env: box.env, stdio: ['pipe', 'ignore', 'ignore'] });
  after(() => holder.stdin.end('exit\r\n'));
}
after(async () => {
  await run(['stop']);
  box.remove();
});

test('the daemon starts with its output captured, also past a large log', async () => {
  mkdirSync(join(box.home, 'run'), { recursive: true, mode: 0o700 });
  writeFileSync(join(box.home, 'run/daemon.log'), Buffer.alloc(2 << 20, 'x'));
  if (!STARTS_DAEMON) {
    const daemon = start(['daemon']);
    await eventually(() => daemon.exitCode === null && existsSync(join(box.home, 'run/daemon.sock')), 'the daemon');
  }
  assert.match(await ok('mock', '/api/me', '--body', '{"name":"Ada"}'), /^m1 /);
  assert.match(await ok('rules'), /m1 .*\/api\/me/);
  assert.doesNotMatch((await run(['status'])).stdout, /\\\\\?\\/);
});

test("exec finds a script by its bare name, and its output and exit code are the program's", async () => {
  if (IS_WINDOWS) write('bin/greet.cmd', '@echo hello %1\r\n@exit /b 3\r\n');
  write('bin/greet', '#!/bin/sh\necho hello $1\nexit 3\n');
  const folder = join(box.project, 'bin');
  const env = EMULATOR === 'wine' ? { WINEPATH: `Z:${folder}` } : { PATH: folder + delimiter + process.env.PATH };
  const { code, stdout, stderr } = await run(['exec', '--', 'greet', 'there'], env);
  assert.deepEqual([code, stdout], [3, 'hello there'], stderr);
  assert.match(await ok('logs'), /hello there/);
});

test('the proxy forwards and mocks', async () => {
  const { port } = new URL(JSON.parse(await ok('--json', 'proxy', 'start')).url);
  const through = async (path) => text((await once(request({ host: '127.0.0.1', port, path, agent: false }).end(), 'response'))[0]);
  assert.deepEqual([await through(serve(json('real'))), await through(`${origins.own}/api/me`)], ['"real"', '{"name":"Ada"}']);
});

test('serve answers from a mapping and its file', async () => {
  write('mocks/mappings/a.json', '{"request":{"url":"/a"},"response":{"bodyFileName":"sub/a.txt"}}');
  write('mocks/__files/sub/a.txt', 'from the file');
  const server = start(['serve', '--json', '--port', '0', '--root-dir', 'mocks']);
  const { url } = JSON.parse(await once(server.stdout, 'data'));
  assert.equal(await (await fetch(`${url}/a`)).text(), 'from the file');
  await Promise.all([fetch(`${url}/__admin/shutdown`, { method: 'POST' }), once(server, 'exit')]);
});

test('an agent writes within its file roots, and nowhere else', async (t) => {
  const client = new Client({ name: 'tests', version: '1' });
  await client.connect(new StdioClientTransport({ command: program, args: [...first, 'mcp'], cwd: box.project, env: box.env }));
  t.after(() => client.close());
  const { call, refusal } = agent(client);
  await call('call', { tool: 'rule_export', args: { path: 'tapline/kept.yaml' } });
  assert.match(readFileSync(join(box.project, 'tapline/kept.yaml'), 'utf8'), /\/api\/me/);
  for (const path of ['out.yaml', 'tapline/../out.yaml', ...(IS_WINDOWS ? ['tapline\\..\\out.yaml'] : [])]) {
    assert.match(await refusal('call', { tool: 'rule_export', args: { path } }), /denied/);
  }
  assert.match(await refusal('call', { tool: 'rule_import', args: { path: '../elsewhere.yaml' } }), /denied/);
});

test('a click and its flow work through an attached browser', async (t) => {
  // Under an emulator, tapline would look for the other platform's browser.
  const own = EMULATOR ? { json: async () => ({ browser: { name: BROWSER } }) } : box;
  const attach = ['--attach', (await runningChromium(t, own)).port];
  await ok(...attach, 'navigate', serve(`<button onclick="fetch('/api/me').then((r) => r.json()).then(({ name }) => textContent = name)">Who</button>`));
  assert.match(await ok(...attach, 'click', 'button "Who"'), /GET \/api\/me 200 mocked by m1[^]*button "Ada"/);
  await ok(...attach, 'expect', 'Ada');
  await ok(...attach, 'flow', 'save', 'tapline/who.yaml');
  assert.match(await ok(...attach, 'flow', 'verify', 'tapline/who.yaml'), /^passed "who"/);
});

test('stop ends the daemon', async () => {
  assert.match(await ok('stop'), /^stopped the daemon/);
  assert.equal(await ok('stop'), 'no daemon was running');
});
