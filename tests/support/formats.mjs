// A project with files to import, and a mock server that answers with its rules.

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sandboxFor } from './tapline.mjs';
import { send } from './wiremock.mjs';

export function projectFor(t) {
  const box = sandboxFor(t);
  /** Anything but text and bytes is written as JSON. */
  function write(name, content) {
    const path = join(box.project, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return path;
  }
  const read = (name) => readFileSync(join(box.project, name), 'utf8');
  const rules = async () => (await box.json('rules', '--limit', '1000')).rules.map(({ rule }) => rule);
  async function server() {
    const { url } = await box.json('server', 'start');
    return Object.assign((...args) => send(url, ...args), { url });
  }
  return { ...box, write, read, rules, server };
}

export const harOf = (...entries) => ({ log: { version: '1.2', entries } });

export const entry = (url, content = { text: '{}' }, headers = [], request = {}) => ({
  startedDateTime: '2025-03-01T12:00:00.000Z',
  time: 12,
  request: { method: 'GET', url, ...request },
  response: { status: 200, headers: headers.map(([name, value]) => ({ name, value })), content },
});
