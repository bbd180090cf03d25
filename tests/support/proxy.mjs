// A proxy in a sandbox, servers with certificates of their own, and bare clients.

import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { eventually } from './tapline.mjs';

/** A new authority, and a certificate from it for localhost that serves clients too. Its files are in `folder`. */
export function certificate(folder, name) {
  const [ca, caKey, cert, key, both] = ['ca.pem', 'ca.key', 'cert.pem', 'key.pem', 'both.pem'].map((file) => join(folder, `${name}-${file}`));
  const make = (subject, ...more) =>
    execFileSync('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', `/CN=${subject}`, ...more], { stdio: 'pipe' });
  make(`${name} authority`, '-keyout', caKey, '-out', ca, '-addext', 'keyUsage=critical,keyCertSign');
  const extensions = ['subjectAltName=DNS:localhost,IP:127.0.0.1', 'basicConstraints=critical,CA:FALSE'].flatMap((one) => ['-addext', one]);
  make(name, '-keyout', key, '-out', cert, '-CA', ca, '-CAkey', caKey, ...extensions);
  execFileSync('sh', ['-c', 'cat "$0" "$1" > "$2"', cert, key, both]);
  return { caFile: ca, bothFile: both, ca: readFileSync(ca), cert: readFileSync(cert), key: readFileSync(key) };
}

/** Listens on a free port until the test ends, and gives the port. */
export async function listening(t, server) {
  const open = new Set();
  server.on('connection', (socket) => open.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => (server.close(), open.forEach((socket) => socket.destroy())));
  return server.address().port;
}

export async function proxyIn(box, ...flags) {
  const { url, authority } = await box.json('proxy', 'start', ...flags);
  const port = Number(new URL(url).port);

  /** The response, with its body still to be read. */
  const open = (target, { method = 'GET', headers = {}, body } = {}) =>
    new Promise((resolve, reject) => {
      const host = URL.canParse(target) ? { Host: new URL(target).host } : {};
      request({ host: '127.0.0.1', port, method, path: target, headers: { ...host, ...headers }, agent: false }, resolve).on('error', reject).end(body);
    });

  async function ask(target, options) {
    const response = await open(target, options);
    const bytes = await buffer(response);
    return { status: response.statusCode, headers: response.headers, response, bytes, text: bytes.toString() };
  }

  async function tunnel(authority) {
    const [, socket, early] = await once(request({ host: '127.0.0.1', port, method: 'CONNECT', path: authority }).end(), 'connect');
    socket.unshift(early);
    return socket;
  }

  /** The first listed line that matches, once there is one, with the lines under it. */
  const row = (pattern) =>
    eventually(async () => (await box.ok('requests')).split(/\n(?! )/).find((line) => pattern.test(line)), `a row like ${pattern}`);

  const curl = (...args) =>
    new Promise((resolve) => execFile('curl', ['-sS', '--noproxy', '', '-x', url, ...args], (error, stdout, stderr) => resolve(error ? stderr : stdout)));

  return { url, port, authority, ca: readFileSync(authority), open, ask, tunnel, row, curl, raw: () => connect(port, '127.0.0.1').on('error', () => {}) };
}

/** A connection that is over at once is named only by this. */
export const AS_NODE = { headers: { 'user-agent': 'node' } };

export const idIn = (row) => row.match(/r\d+/)[0];
