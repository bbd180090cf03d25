// Real development servers, each on a copy of an app that is its own project, with an agent at its page.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { freePort } from '../../support/ports.mjs';
import { listening } from '../../support/proxy.mjs';
import { BINARY, sandbox } from '../../support/tapline.mjs';
import { HERE, copyOf, lineOf, tool } from '../node/support.mjs';

const COMMANDS = {
  vite: () => ['serve.mjs'],
  webpack: () => ['serve.mjs'],
  angular: (port) => [tool('@angular/cli/bin/ng.js'), 'serve', '--host', '127.0.0.1', '--port', port],
  'next-page': (port) => [tool('next/dist/bin/next'), 'dev', '-H', '127.0.0.1', '-p', port],
};

/** What edits and places need of a folder. */
export function editing(folder) {
  function edit(file, from, to) {
    const text = readFileSync(join(folder, file), 'utf8');
    assert.ok(text.includes(from), `no ${from} in ${file}`);
    writeFileSync(join(folder, file), text.replace(from, () => to));
  }
  return { edit, place: (file, text) => `${file}:${lineOf(join(folder, file), text)}` };
}

/** `t` is a test, or `{ after }`. */
export async function developing(t, name, { env: more, exec = false } = {}) {
  const [box, cwd, port] = [sandbox(), copyOf(name), String(await freePort())];
  mkdirSync(join(cwd, '.git'));
  // Next asks the npm registry for its newest version.
  const registry = await listening(t, createServer((_, response) => response.end('{"latest":"16.0.0","canary":"16.0.0"}')));
  const quiet = { NG_CLI_ANALYTICS: 'false', NEXT_TELEMETRY_DISABLED: '1', npm_config_registry: `http://127.0.0.1:${registry}/` };
  const env = { ...box.env, ...quiet, PORT: port, PACKAGES_ROOT: HERE, ...more };
  const [program, ...args] = [...(exec ? [BINARY, 'exec', '--'] : []), process.execPath, ...COMMANDS[name](port)];
  const server = spawn(program, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const ended = once(server, 'exit');
  t.after(async () => {
    process.kill(-server.pid, 'SIGKILL');
    await ended;
    await box.close();
  });
  let printed = '';
  await new Promise((resolve, reject) => {
    for (const stream of [server.stdout, server.stderr]) stream.on('data', (chunk) => /port \d+|Local:/.test((printed += chunk)) && resolve());
    ended.then(() => reject(new Error(printed)));
  });
  const url = `http://127.0.0.1:${port}`;
  assert.equal((await fetch(url)).status, 200, printed);

  const agent = await box.connect([], { cwd });
  const use = (tool, args = {}) => agent.call('call', { tool, args });
  const click = (name) => agent.call('click', { target: `button "${name}"` });
  const open = (path = '/') => agent.call('navigate', { url: url + path });
  return { ...agent, ...editing(cwd), box, cwd, url, use, click, open };
}

/** The lines that raise an alarm, without the numbers of ids. */
export const alarms = (reply) => (reply.match(/^ *! .*/gm) ?? []).map((line) => line.trim().replace(/(?<!masked:)\b([acer])\d+\b/g, '$1#'));

/** A reply without its first line and the numbers of ids. */
export const effects = (reply) => reply.split('\n').slice(1).join('\n').replace(/(?<!masked:)\b([acer])\d+\b/g, '$1#');

/** `file` has `WORD 0`, which the Version button shows. */
export async function assertTwentyEdits({ click, edit, open }, file, word) {
  await open();
  for (let number = 1; number <= 20; number++) {
    edit(file, `${word} ${number - 1}`, `${word} ${number}`);
    assert.match(effects(await click('Version')), new RegExp(`^updated ${file}\n[+~] text ".*${word} ${number}"$`));
  }
}
