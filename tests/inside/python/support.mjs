// Runs Python under the preload with the variables that `exec` sets, and reads its records.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { TLSSocket, connect as connectTls } from 'node:tls';
import { fileURLToPath } from 'node:url';
import { certificate, listening } from '../../support/proxy.mjs';
import { eventually } from '../../support/tapline.mjs';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
export const PYTHON = process.env.PYTHON ?? path('../../../target/debug/python/bin/python');
const PRELOAD = path('../../../crates/process/preloads/python');

/** Python source that is indented to suit the test around it. */
function dedent(source) {
  const lines = source.replace(/^\n/, '').trimEnd().split('\n');
  const indent = lines[0].match(/^ */)[0].length;
  return `${lines.map((line) => line.slice(indent)).join('\n')}\n`;
}

/** A folder with a copy of `apps` and these files, and a spool. `t` is a test, or `{ after }`. */
export function project(t, files = {}) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'tl-py-')));
  const [folder, spool, preload] = ['project', 'spool', 'preload'].map((name) => join(top, name));
  mkdirSync(spool);
  cpSync(path('apps'), folder, { recursive: true });
  // A copy, so that compiled files never land among those that the binary embeds.
  cpSync(PRELOAD, preload, { recursive: true });
  for (const [name, source] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), dedent(source));
  }
  const started = [];
  t.after(async () => {
    await Promise.all(started.map((program) => program.stop()));
    rmSync(top, { recursive: true, force: true });
  });

  /** With `bare`, as it runs alone. */
  function start(args, { env: more = {}, bare = false } = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^TAPLINE_|^PYTHON|^OTEL_|_proxy$|^SSL_CERT|_CA_BUNDLE$/i.test(name));
    const env = { ...Object.fromEntries(inherited), ...more };
    if (!bare) {
      env.PYTHONPATH = [preload, more.PYTHONPATH].filter(Boolean).join(delimiter);
      env.TAPLINE_SPOOL ??= spool;
      env.TAPLINE_EXEC_PID ??= `${process.pid}`;
    }
    const child = spawn(PYTHON, args, { cwd: folder, env, detached: true });
    const program = { child, stdout: '', stderr: '', closed: once(child, 'close') };
    for (const stream of ['stdout', 'stderr']) child[stream].setEncoding('utf8').on('data', (text) => (program[stream] += text));
    let isOver = false;
    program.closed.then(() => (isOver = true));
    program.stop = () => (isOver || process.kill(-child.pid, 'SIGKILL'), program.closed);
    started.push(program);
    return program;
  }

  async function run(args, options) {
    const program = start(args, options);
    const [code] = await program.closed;
    return { code, stdout: program.stdout, stderr: program.stderr };
  }

  /** Runs a program that must end well, and gives what it printed. */
  async function ok(args, options) {
    const { code, stdout, stderr } = await run(args, options);
    assert.equal(code, 0, stderr);
    return stdout;
  }

  /** Every record so far, or those of one type. Each has its writer's process id in `from`. None may be a fault of ours. */
  function records(type) {
    const all = readdirSync(spool).filter((name) => name.endsWith('.jsonl')).flatMap((name) => {
      const lines = readFileSync(join(spool, name), 'utf8').split('\n').slice(0, -1);
      return lines.map((line) => ({ ...JSON.parse(line), from: parseInt(name) }));
    });
    assert.deepEqual(all.filter((record) => record.what === 'fault'), []);
    return type ? all.filter((record) => record.t === type) : all;
  }

  /** Starts a server. Its `get` gives the response with the request's own `records`. */
  async function serve(args, options) {
    const known = records('listening').length;
    const program = start(args, options);
    const { port } = await eventually(() => (assert.equal(program.child.exitCode, null, program.stderr), records('listening')[known]));
    let count = 0;
    program.get = async (url) => {
      const traceparent = `00-${`${++count}`.padStart(32, '0')}-${`${program.child.pid}`.padStart(16, '0')}-01`;
      const response = await fetch(`http://127.0.0.1:${port}${url}`, { headers: { traceparent } });
      const body = await response.text().catch(() => null);
      const own = (type) => {
        const all = records();
        const requests = all.filter((record) => record.traceparent === traceparent);
        assert.ok(requests.length <= 1, 'a request is told once');
        const isOwn = (record) => record.from === requests[0]?.from && record.request === requests[0].request;
        return all.filter((record) => isOwn(record) && (!type || record.t === type));
      };
      return { status: response.status, headers: response.headers, body, records: own };
    };
    return program;
  }

  function setProbes(probes) {
    writeFileSync(join(spool, 'probes.new'), JSON.stringify(probes));
    renameSync(join(spool, 'probes.new'), join(spool, 'probes.json'));
  }

  /** The number of the first line of a file that has this text. */
  const lineOf = (file, text) => readFileSync(join(folder, file), 'utf8').split('\n').findIndex((line) => line.includes(text)) + 1;
  return { top, folder, spool, start, run, ok, serve, records, setProbes, lineOf };
}

export const appFrame = (record) => record.frames.find((frame) => !frame.library);
export const variables = (holder) => Object.fromEntries(holder.variables);
export const place = (frame) => `${basename(frame.file)} ${frame.code}`;

/** The only item of a list. */
export function only(list) {
  assert.equal(list.length, 1, JSON.stringify(list).slice(0, 3000));
  return list[0];
}

/** The first `count` bytes that a socket has, or with no count its first line. The rest is left to be read. */
async function take(socket, count) {
  let bytes = Buffer.alloc(0);
  const length = () => (count ? Math.min(bytes.length, count) : bytes.indexOf('\n') + 1);
  while (!length()) {
    const chunk = socket.read();
    if (chunk) bytes = Buffer.concat([bytes, chunk]);
    else await once(socket, 'readable');
  }
  socket.unshift(bytes.subarray(length()));
  return bytes.subarray(0, length());
}

/**
 * Stands in for tapline's proxy. It keeps each connection's first line in `lines`, answers for `mocked.test` itself, and
 * passes the rest on to loopback. `env` has the variables that lead a program to it.
 */
export async function standInProxy(t, folder) {
  const own = certificate(folder, 'proxy');
  const lines = [];

  async function relay(socket) {
    const line = JSON.parse((await take(socket)).toString().replace(/^TAPLINE /, ''));
    lines.push(line);
    const first = await take(socket, 1);
    socket.unshift(first);
    const isTls = first[0] === 0x16;
    const client = isTls ? new TLSSocket(socket, { isServer: true, key: own.key, cert: own.cert }).on('error', () => {}) : socket;
    await once(client, 'readable');
    const answer = (head, body = '') => client.resume().end(`HTTP/1.1 ${head}\r\nConnection: close\r\nContent-Length: ${body.length}\r\n\r\n${body}`);
    const fail = (code, reason) => answer(`599 ${code}\r\nTapline-Failure: ${reason}`);
    const [name, port] = line.to.split(':');
    if (name === 'mocked.test') return answer('200 OK', 'mocked');
    if (name !== 'localhost' && name !== '127.0.0.1') return fail('ENOTFOUND', 'no such host');
    const address = { host: '127.0.0.1', port: Number(port) };
    const server = isTls ? connectTls({ ...address, ca: line.ca, rejectUnauthorized: !line.insecure }) : connect(address);
    server.on('error', (error) => fail(error.code.startsWith('ECONN') ? error.code : 'ECERT', error.code === 'ECONNRESET' ? 'connection reset' : 'failed'));
    server.on('end', () => (server.bytesRead ? client.end() : fail('ECONNRESET', 'closed before an answer')));
    server.once(isTls ? 'secureConnect' : 'connect', () => client.pipe(server).pipe(client, { end: false }));
    client.on('close', () => server.destroy());
  }

  const url = `http://127.0.0.1:${await listening(t, createServer((socket) => relay(socket).catch(() => socket.destroy())))}`;
  const env = { TAPLINE_PROXIED_BY: url, TAPLINE_CA: own.caFile, SSL_CERT_FILE: own.caFile, REQUESTS_CA_BUNDLE: own.caFile };
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy']) env[name] = url;
  return { lines, env };
}
