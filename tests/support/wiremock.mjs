// The real WireMock, from the jar in its npm package, and `tapline serve`, each on a free loopback port.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { BINARY } from './tapline.mjs';

export const JAR = fileURLToPath(new URL('../../node_modules/wiremock/build/wiremock-standalone-3.13.2.jar', import.meta.url));

/** Resolves once the server's output matches `ready`. Unless the flags name a root folder, it has an empty one. */
async function started(program, args, flags, ready, env) {
  const own = mkdtempSync(join(tmpdir(), 'tl-wm-'));
  const root = flags.includes('--root-dir') ? flags[flags.indexOf('--root-dir') + 1] : own;
  const all = [...args, '--port', '0', '--bind-address', '127.0.0.1', ...(root === own ? ['--root-dir', own] : []), ...flags];
  const child = spawn(program, all, { env: { ...process.env, TAPLINE_HOME: join(own, '.home'), ...env } });
  const ended = once(child, 'close').finally(() => rmSync(own, { recursive: true, force: true }));
  let output = '';
  const found = await new Promise((resolve, reject) => {
    const hear = (chunk) => ready.test((output += chunk)) && resolve(output.match(ready));
    child.stdout.on('data', hear);
    child.stderr.on('data', hear);
    ended.then(() => reject(new Error(`${program} ended before it served:\n${output}`)), reject);
  });
  async function close() {
    child.kill();
    await ended;
  }
  return { found, root, home: join(own, '.home'), pid: child.pid, output: () => output, ended, close };
}

/** Without the optimising compiler, Java starts in half the time. */
export async function realWireMock(flags = [], { java = ['-XX:TieredStopAtLevel=1'], env = {} } = {}) {
  const server = await started('java', [...java, '-jar', JAR, '--disable-banner'], flags, /^port: +(\d+)\s[^]*verbose:/m, env);
  const secure = server.output().match(/^https-port: +(\d+)/m)?.[1];
  return { ...server, url: `http://127.0.0.1:${server.found[1]}`, httpsUrl: secure && `https://127.0.0.1:${secure}` };
}

export async function taplineServe(flags = [], { env = {} } = {}) {
  const server = await started(BINARY, ['serve', '--json'], flags, /^\{"url".*\n/m, env);
  const { url, https_url: httpsUrl } = JSON.parse(server.found[0]);
  return { ...server, url, httpsUrl };
}

/** One request on a connection of its own, with no header but those given. A broken one gives `{ failure }`. */
export function send(origin, method, path, body = undefined, headers = {}) {
  const bytes = body === undefined ? undefined : Buffer.from(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  return new Promise((resolve) => {
    const fail = (error) => resolve({ failure: error.code });
    const length = bytes?.length ? { 'Content-Length': bytes.length } : {};
    const options = { method, path, headers: { ...headers, ...length }, agent: false };
    const read = (reply) => (all) => {
      const text = all.toString();
      resolve({ status: reply.statusCode, reason: reply.statusMessage, headers: reply.headers, bytes: all, text, json: () => JSON.parse(text) });
    };
    request(origin, options, (reply) => buffer(reply).then(read(reply), fail))
      .on('error', fail)
      .end(bytes);
  });
}
