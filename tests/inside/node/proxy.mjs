// A stand-in for tapline's proxy that keeps the preloads' side of the contract, and relays bytes.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';

const TLS_HANDSHAKE = 0x16;

/** A new authority, and a certificate from it for loopback. */
export function certificates(t) {
  const folder = mkdtempSync(join(tmpdir(), 'tl-certs-'));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  const openssl = (line) => execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  const newKey = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';
  writeFileSync(join(folder, 'names'), 'subjectAltName=IP:127.0.0.1,DNS:localhost');
  openssl(`req -x509 ${newKey} -keyout ca.key -out ca.pem -subj /CN=${folder.slice(-6)} -days 2`);
  openssl(`req ${newKey} -keyout key.pem -out request -subj /CN=server`);
  openssl('x509 -req -in request -CA ca.pem -CAkey ca.key -CAcreateserial -out cert.pem -days 2 -extfile names');
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  return { caFile: join(folder, 'ca.pem'), ca: read('ca.pem'), key: read('key.pem'), cert: read('cert.pem') };
}

/** Listens on loopback until the test ends, and gives the port. */
export async function listening(t, server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  server.on('connection', (socket) => socket.unref());
  t.after(() => void server.close());
  return server.address().port;
}

/** The next bytes, which stay in the stream but for the first `taken(bytes)`. */
async function peek(socket, taken = () => 0) {
  let bytes;
  while (!(bytes = socket.read())) await once(socket, 'readable');
  socket.unshift(bytes.subarray(taken(bytes)));
  return bytes;
}

async function relay(plain, connection, identity) {
  const { line } = connection;
  let { to } = line;
  if (!to) {
    const [method, target] = String(await peek(plain, (bytes) => (bytes.includes('CONNECT ') ? bytes.length : 0))).split(' ');
    to = method === 'CONNECT' ? target : new URL(target).host;
    if (method === 'CONNECT') plain.write('HTTP/1.1 200 OK\r\n\r\n');
  }
  const isTls = (await peek(plain))[0] === TLS_HANDSHAKE;
  const client = isTls ? new tls.TLSSocket(plain, { isServer: true, ...identity, ALPNProtocols: ['h2', 'http/1.1'] }) : plain;
  client.on('error', () => {});
  if (isTls) await peek(client);

  function fail(code, reason) {
    if (!line.marks) return plain.resetAndDestroy();
    return client.write(`HTTP/1.1 599 ${code}\r\nTapline-Failure: ${reason}\r\n\r\n`, () => plain.resetAndDestroy());
  }
  const { hostname: host, port } = new URL(`tcp://${to}`);
  // No name is looked up: the proxy knows loopback alone.
  if (host !== '127.0.0.1' && host !== 'localhost') return fail('ENOTFOUND', 'no such name');
  const trust = { ca: line.ca, rejectUnauthorized: !line.insecure, ALPNProtocols: [client.alpnProtocol || 'http/1.1'] };
  const server = isTls ? tls.connect({ host, port, ...trust }) : net.connect({ host, port, noDelay: true });
  server.on('error', (error) => fail(error.code.startsWith('ECONN') ? error.code : 'ECERT', error.message));
  server.on('end', () => (server.bytesRead === 0 ? fail('ECONNRESET', 'the server hung up') : client.end()));
  client.on('data', (bytes) => (connection.sent += bytes.toString('latin1'))).on('close', () => server.destroy());
  return client.pipe(server).pipe(client, { end: false });
}

/** `env` is what `exec` sets for the proxy. Each of `connections` has its first `line`, and what the client `sent` after it. */
export async function standInProxy(t) {
  const { caFile, key, cert } = certificates(t);
  const connections = [];
  async function accept(socket) {
    const [text] = String(await peek(socket, (bytes) => bytes.indexOf('\n') + 1)).split('\n');
    const connection = { line: JSON.parse(text.replace(/^TAPLINE /, '')), sent: '' };
    connections.push(connection);
    await relay(socket, connection, { key, cert });
  }
  const server = net.createServer({ noDelay: true }, (socket) => accept(socket.on('error', () => {})).catch(() => socket.destroy()));
  const url = `http://127.0.0.1:${await listening(t, server)}`;
  return { connections, env: { TAPLINE_PROXIED_BY: url, TAPLINE_CA: caFile, NODE_EXTRA_CA_CERTS: caFile, HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: '' } };
}
