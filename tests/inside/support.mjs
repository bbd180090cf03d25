// Programs under the real `exec`, in a sandbox whose project they are.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { eventually, sandbox } from '../support/tapline.mjs';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
export const PYTHON = process.env.PYTHON ?? path('../../target/debug/python/bin/python');

/** A sandbox with a copy of `apps` for its project, and the Node apps' packages. `t` is a test, or `{ after }`. */
export function withApps(t) {
  const [box, running] = [sandbox(), []];
  cpSync(path('apps'), box.project, { recursive: true });
  symlinkSync(path('node/node_modules'), join(box.project, 'node_modules'));
  t.after(async () => {
    await Promise.all(running.map((program) => program.stop()));
    await box.close();
  });

  /** Starts a program, and gives it once it has printed `port N`. */
  async function serve(command, { flags = [], env } = {}) {
    const child = box.start([...flags, 'exec', '--', ...command], { env });
    const ended = once(child, 'exit');
    const program = { child, printed: '', stop: () => (child.kill(), ended) };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (program.printed += chunk));
    running.push(program);
    await eventually(() => /port \d+\n/.test(program.printed) || child.exitCode !== null, `${command} to listen`);
    assert.equal(child.exitCode, null, program.printed);
    program.port = Number(program.printed.match(/port (\d+)/)[1]);
    program.url = `http://127.0.0.1:${program.port}`;
    return program;
  }

  /** `file:line` of the line that has `text`. */
  function place(file, text) {
    const index = readFileSync(join(box.project, file), 'utf8').split('\n').findIndex((line) => line.includes(text));
    assert.ok(index >= 0, `no ${text} in ${file}`);
    return `${file}:${index + 1}`;
  }

  return { ...box, serve, place };
}

/** An agent at an app's page, whose button posts to whichever path `post` is given. */
export async function browsing(box, url, flags = []) {
  const agent = await box.connect(flags);
  await agent.call('navigate', { url });
  async function post(path, body = {}) {
    await agent.call('fill', { target: 'textbox "Call"', value: JSON.stringify([path, body]) });
    return agent.call('click', { target: 'button "Send"' });
  }
  return { ...agent, post };
}

/** A reply without what differs from run to run: its first line, the page's changes, and the numbers of ids. */
export const steady = (reply) =>
  reply.split('\n').slice(1).filter((line) => !/^[~+±-] /.test(line)).join('\n').replace(/(?<!masked:)\b([rcs])\d+\b/g, '$1#');
