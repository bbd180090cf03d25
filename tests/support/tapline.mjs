// The real binary, in folders of its own, as a CLI and behind the official MCP client.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';

export const BINARY = process.env.TAPLINE ?? fileURLToPath(new URL('../../target/debug/tapline', import.meta.url));

/** A home, a project and a temporary folder. `close` stops everything that ran in them. */
export function sandbox() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'tl-')));
  const [home, project, temporary] = ['home', 'project', 'tmp'].map((name) => mkdtempSync(join(top, name)));
  const inherited = Object.entries(process.env).filter(([name]) => name === 'TAPLINE_BROWSER' || !/^TAPLINE_|^OTEL_|_proxy$/i.test(name));
  const env = { ...Object.fromEntries(inherited), TAPLINE_HOME: home, TAPLINE_HEADLESS: '1', TMPDIR: temporary };
  const clients = [];

  const start = (args, { binary = BINARY, env: more, ...options } = {}) =>
    spawn(binary, args, { cwd: project, env: { ...env, ...more }, ...options });

  /** An object after the arguments holds options for `spawn`. */
  async function cli(...args) {
    const options = typeof args.at(-1) === 'object' ? args.pop() : {};
    const child = start(args, options);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code, stdout: stdout.trimEnd(), stderr };
  }

  /** What a command that must succeed printed. */
  async function ok(...args) {
    const { code, stdout, stderr } = await cli(...args);
    assert.equal(code, 0, stdout + stderr);
    return stdout;
  }

  /** `user` answers the questions that the client is asked to put. Without one, the client cannot ask. */
  async function connect(flags = [], { env: more, cwd = project, user, name = 'tests' } = {}) {
    const transport = new StdioClientTransport({ command: BINARY, args: ['mcp', ...flags], cwd, env: { ...env, ...more } });
    const client = new Client({ name, version: '1' }, { capabilities: user ? { elicitation: {} } : {} });
    if (user) client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => user(params, signal));
    await client.connect(transport);
    clients.push(client);
    return agent(client, transport.pid);
  }

  const remove = () => rmSync(top, { recursive: true, force: true, maxRetries: 10 });

  async function close() {
    await Promise.all(clients.map((client) => client.close()));
    await cli('stop');
    remove();
  }

  const json = async (...args) => JSON.parse(await ok('--json', ...args));
  return { top, home, project, temporary, env, start, cli, ok, json, connect, remove, close };
}

export const [YES, NO] = [{ action: 'accept', content: {} }, { action: 'decline' }];

/** A user who gives these answers in turn, and keeps what they were `asked`. */
export function answering(...answers) {
  const user = ({ message }) => answers[user.asked.push(message) - 1] ?? NO;
  return Object.assign(user, { asked: [] });
}

/** A sandbox that ends with the test. */
export function sandboxFor(t) {
  const box = sandbox();
  t.after(box.close);
  return box;
}

export function agent(client, pid) {
  const raw = (name, args = {}, options = undefined) => client.callTool({ name, arguments: args }, undefined, options);
  const expecting = (isError) => async (name, args, options) => {
    const result = await raw(name, args, options);
    assert.equal(result.isError, isError, result.content[0].text);
    return result.content[0].text;
  };
  const call = expecting(false);
  /** The result of a script. */
  async function value(expression, target) {
    const [, result] = (await call('evaluate', { expression, target })).match(/^a\d+ returned (.*)/);
    return result === 'undefined' ? undefined : JSON.parse(result);
  }
  return { client, pid, raw, call, refusal: expecting(true), value };
}

/** Looks until `look` gives something true, for what has no event to wait on, such as another process ending. */
export async function eventually(look, what = String(look)) {
  for (const end = Date.now() + 20_000; Date.now() < end; await pause(25)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`never happened: ${what}`);
}

export const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1)).join('');

/** The ref on the line that has `element`. */
export function refIn(reply, element) {
  const ref = reply.split(`${element} `)[1]?.match(/^e\d+/)?.[0];
  assert.ok(ref, `no ${element} in\n${reply}`);
  return ref;
}
