// What passes through the proxy, unaltered and at once, and how each kind of trouble shows in its row.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import http2 from 'node:http2';
import { createServer as createSecure } from 'node:https';
import { connect, createServer as createTcp } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import tls from 'node:tls';
import zlib from 'node:zlib';
import { WebSocket, WebSocketServer } from 'ws';
import { certificate, idIn, listening, proxyIn } from '../support/proxy.mjs';
import { sandbox, sandboxFor } from '../support/tapline.mjs';

const box = sandbox();
after(box.close);
const own = certificate(box.top, 'own');
const proxy = await proxyIn(box, '--upstream-ca', own.caFile, '--upstream-client-cert', `localhost=${own.bothFile}`);
const origin = async (t, handler) => `http://127.0.0.1:${await listening(t, createServer(handler))}`;
const secured = async (port, more) => tls.connect({ socket: await proxy.tunnel(`localhost:${port}`), servername: 'localhost', ca: proxy.ca, ...more });

test('headers keep their case, order and repeats, and trailers and the reason pass', async (t) => {
  let seen;
  const url = await origin(t, async (request, response) => {
    seen = [request.rawHeaders, await text(request)];
    response.writeHead(299, 'Fine', ['X-lOwEr', '1', 'Set-Cookie', 'a=1', 'Set-Cookie', 'b=2', 'Trailer', 'X-Sum']).addTrailers({ 'X-Sum': '9' });
    response.end('done');
  });
  const { response } = await proxy.ask(`${url}/case`, { method: 'PUT', headers: { 'x-API-key-id': 'k', 'Proxy-Connection': 'close', TE: 'trailers' }, body: 'sent' });
  assert.deepEqual(seen, [['Host', url.slice(7), 'x-API-key-id', 'k', 'TE', 'trailers', 'Content-Length', '4'], 'sent']);
  assert.deepEqual([response.statusMessage, response.rawHeaders.slice(0, 6), response.trailers], ['Fine', ['X-lOwEr', '1', 'Set-Cookie', 'a=1', 'Set-Cookie', 'b=2'], { 'x-sum': '9' }]);
  assert.match(await box.ok('request', idIn(await proxy.row(/: PUT .*\/case 299 http\/1\.1/))), /sent: 4 B\n {2}sent\nbody: 4 B\n {2}done/);
});

test('each encoding passes as it came, and is decoded for reading', async (t) => {
  const plain = '{"word":"plain"}';
  // A zstd frame with one raw block.
  const zstd = Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, plain.length, (plain.length << 3) | 1, 0, 0]), Buffer.from(plain)]);
  const packed = { gzip: zlib.gzipSync(plain), deflate: zlib.deflateSync(plain), br: zlib.brotliCompressSync(plain), zstd };
  const url = await origin(t, ({ url }, response) => response.writeHead(200, { 'content-encoding': url.slice(1) }).end(packed[url.slice(1)]));
  for (const [name, bytes] of Object.entries(packed)) {
    assert.deepEqual((await proxy.ask(`${url}/${name}`)).bytes, bytes);
    assert.match(await box.ok('request', idIn(await proxy.row(new RegExp(`/${name} 200`))), '--select', 'word'), /"plain"/);
  }
});

test('an endless stream arrives at once, lists as streaming under its id, and says who ended it', async (t) => {
  const url = await origin(t, ({ url }, response) => url === '/silent' || response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: first\n\n'));
  const stream = await proxy.open(`${url}/events`);
  assert.equal(String((await once(stream, 'data'))[0]), 'data: first\n\n');
  const id = idIn(await proxy.row(/\/events 200 streaming/));
  assert.match(await box.ok('request', id, '--view', 'events'), /first/);
  stream.destroy();
  await proxy.row(new RegExp(`^${id} .*/events 200 cancelled by the app`));

  const other = await proxyIn(box, '--upstream', url);
  const cut = other.ask('/silent').catch((error) => error.code);
  await proxy.row(/\/silent waiting/);
  await box.ok('proxy', 'stop', String(other.port));
  assert.equal(await cut, 'ECONNRESET');
  await proxy.row(/\/silent cut off: its listener was stopped/);
});

test('an upload streams through before it has ended, and a large download is kept in part', async (t) => {
  const url = await origin(t, (request, response) => (request.method === 'GET' ? response.end(Buffer.alloc(20e6, 'x')) : request.pipe(response)));
  const upload = httpRequest({ port: proxy.port, method: 'POST', path: `${url}/echo`, agent: false });
  upload.write('ping');
  const [echo] = await once(upload, 'response');
  assert.equal(String((await once(echo, 'data'))[0]), 'ping');
  await once(upload.end('pong') && echo.resume(), 'end');
  assert.match(await box.ok('request', idIn(await proxy.row(/\/echo 200 http/)), '--view', 'sent'), /pingpong/);
  assert.equal((await proxy.ask(`${url}/big`)).bytes.length, 20e6);
  assert.match(await box.ok('request', idIn(await proxy.row(/\/big 200 http/))), /20\.0 MB, of which only the beginning was kept/);
});

for (const secure of [true, false]) {
  test(`HTTP/2 ${secure ? 'over TLS' : 'in cleartext'} keeps its trailers`, async (t) => {
    const answer = (request, response) => (response.addTrailers({ 'x-sum': 9 }), response.end(`h${request.httpVersion} ${request.headers.cookie}`));
    const port = await listening(t, secure ? http2.createSecureServer(own, answer) : http2.createServer(answer));
    const socket = secure ? await secured(port, { ALPNProtocols: ['h2'] }) : await proxy.tunnel(`localhost:${port}`);
    const session = http2.connect(`${secure ? 'https' : 'http'}://localhost:${port}`, { createConnection: () => socket });
    t.after(() => session.destroy());
    const stream = session.request({ ':path': '/two', cookie: ['a=1', 'b=2'], te: 'trailers' });
    const [[trailers], body] = await Promise.all([once(stream, 'trailers'), text(stream)]);
    assert.deepEqual([body, trailers['x-sum']], ['h2.0 a=1; b=2', '9']);
    await proxy.row(new RegExp(`:${port}/two 200 h2`));
  });
}

test('a compressed WebSocket over TLS passes, with its messages and its close on the timeline', async (t) => {
  const server = createSecure(own);
  new WebSocketServer({ server, perMessageDeflate: { threshold: 0 } }).on('connection', (peer) => peer.on('message', (data, binary) => (binary ? peer.close(4002, 'enough') : peer.send(`echo ${data}`))));
  const port = await listening(t, server);
  const connection = await secured(port);
  const socket = new WebSocket(`wss://localhost:${port}/live`, { createConnection: () => connection, perMessageDeflate: { threshold: 0 } });
  await once(socket, 'open');
  assert.match(socket.extensions, /permessage-deflate/);
  socket.send('hi');
  assert.equal(String((await once(socket, 'message'))[0]), 'echo hi');
  socket.send(Buffer.from([1, 2]));
  assert.equal((await once(socket, 'close'))[0], 4002);
  assert.match(await box.ok('request', idIn(await proxy.row(/WS .*\/live 101 closed 4002 "enough"/)), '--view', 'events'), /hi[^]*echo hi[^]*binary/);
});

test('what is not HTTP is relayed, whichever end speaks first, inside TLS too', async (t) => {
  const [greeting, echoing] = await Promise.all([listening(t, createTcp((socket) => socket.end('220 ready\r\n'))), listening(t, createTcp((socket) => socket.pipe(socket)))]);
  assert.equal(await text(await proxy.tunnel(`127.0.0.1:${greeting}`)), '220 ready\r\n');
  assert.equal(await text((await proxy.tunnel(`127.0.0.1:${echoing}`)).end('PING\r\n')), 'PING\r\n');
  await proxy.row(new RegExp(`:${echoing} relayed unread \\(it is not HTTP\\), 6 B sent, 6 B received`));
  const inTls = await listening(t, tls.createServer({ ...own, ALPNProtocols: ['mqtt'] }, (socket) => socket.once('data', (data) => socket.end(data))));
  for (const options of [{}, { ALPNProtocols: ['mqtt'], ca: own.ca }]) {
    const socket = await secured(inTls, options);
    socket.write('\x10\x00');
    assert.equal(await text(socket), '\x10\x00');
  }
});

test('a client certificate is shown to the hosts that it is for', async (t) => {
  const port = await listening(t, createSecure({ ...own, requestCert: true, rejectUnauthorized: false }, ({ socket }, response) => response.end(String(socket.authorized))));
  assert.deepEqual(await Promise.all(['localhost', '127.0.0.1'].map((host) => proxy.curl('--cacert', proxy.authority, `https://${host}:${port}/`))), ['true', 'false']);
});

test('a reverse proxy serves a program that ignores proxy settings', async (t) => {
  const port = await listening(t, createSecure(own, ({ url, headers }, response) => response.end(`${headers.host} ${url}`)));
  const { url } = await proxyIn(box, `https://localhost:${port}/v1/`, '--upstream-ca', own.caFile);
  assert.equal(await (await fetch(`${url}/users?a=1`)).text(), `localhost:${port} /v1/users?a=1`);
  await proxy.row(new RegExp(`GET localhost:${port}/v1/users\\?a=1 200`));
});

test('an upstream proxy is chained to, with its credentials', async (t) => {
  const seen = [];
  const office = createServer((request, response) => (seen.push([request.url, request.headers['proxy-authorization']]), response.end('by the office')));
  office.on('connect', (request, client) => {
    seen.push([request.url, request.headers['proxy-authorization']]);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(client);
  });
  const port = await listening(t, createSecure(own, (_, response) => response.end('far')));
  const chained = await proxyIn(sandboxFor(t), '--upstream-proxy', `http://me:p%40ss@127.0.0.1:${await listening(t, office)}`, '--upstream-ca', own.caFile);
  assert.equal((await chained.ask('http://far.invalid/x')).text, 'by the office');
  assert.equal(await chained.curl('--cacert', chained.authority, `https://localhost:${port}/`), 'far');
  assert.deepEqual(seen, ['http://far.invalid/x', `localhost:${port}`].map((target) => [target, `Basic ${btoa('me:p@ss')}`]));
});

test('a failure names its phase', async (t) => {
  const cutting = await origin(t, (request, response) => response.writeHead(200, { 'content-length': 99 }).write('part', () => request.socket.destroy()));
  const closed = createTcp();
  const port = await listening(t, closed);
  closed.close();
  for (const [url, phase] of [['http://a..invalid/dns', 'DNS'], [`http://127.0.0.1:${port}/connect`, 'connect'], [`${cutting}/response`, 'response']]) {
    assert.notEqual(await proxy.ask(url).then(({ status }) => status, () => 'cut'), 200);
    await proxy.row(new RegExp(`^! .*${new URL(url).pathname} (200 )?failed at ${phase}: `));
  }
});

test('a request whose client closes its side once it has sent reaches the server, and is answered', async (t) => {
  const url = await origin(t, (_, response) => setTimeout(() => response.end('late'), 100));
  assert.match(String(await buffer(proxy.raw().end(`GET ${url}/ HTTP/1.1\r\n\r\n`))), /^HTTP\/1\.1 200 OK\r\n[^]*late$/);
});

test('a client that gives up is told from one that has only finished sending', async (t) => {
  const socket = proxy.raw();
  const url = await origin(t, () => socket.destroy());
  socket.write(`GET ${url}/given-up HTTP/1.1\r\n\r\n`);
  await proxy.row(/\/given-up .*(cancelled|left)/);
});

test('bad input ends one connection with a row that explains it, and the proxy goes on', async (t) => {
  const impatient = await proxyIn(sandboxFor(t), '--timeout-ms', '400');
  const bomb = zlib.gzipSync(Buffer.alloc(64 << 20));
  const url = await origin(t, ({ url }, response) => url === '/slow' || response.writeHead(200, url === '/bomb' ? { 'content-encoding': 'gzip' } : {}).end(url === '/bomb' ? bomb : 'fine'));
  for (const [bytes, why] of [
    ['NOT HTTP AT ALL\r\n\r\n', /malformed HTTP/],
    [`GET ${url}/ HTTP/1.1\r\n${'X-More: 1\r\n'.repeat(100_000)}`, /malformed HTTP: .*too large/],
    [`GET ${url}/ HTTP/1.1\r\nHost:`, /too slow with its request's head/],
    [`POST ${url}/slow HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n`, /POST .*failed at request/],
  ]) {
    const socket = impatient.raw();
    socket.write(bytes);
    await new Promise((resolve) => socket.resume().on('close', resolve));
    await impatient.row(why);
  }
  impatient.raw().end('GET http://gone');
  await impatient.row(/left in the middle of its request's head/);
  assert.equal((await impatient.ask(`${url}/slow`)).status, 502);
  await impatient.row(/GET .*\/slow failed at response: the server gave no answer within/);
  assert.deepEqual(await buffer(await impatient.open(`${url}/bomb`)), bomb);
  await impatient.row(/\/bomb 200 .*\n.*decompression bomb/);
  assert.equal((await impatient.ask(`${impatient.url}/`)).status, 502);
  await impatient.row(/proxy loop: .* is this proxy itself/);
  assert.equal((await impatient.ask(url)).text, 'fine');
});

test('a bomb that a rule would have to read is refused', async () => {
  await box.ok('rule', 'add', JSON.stringify({ when: { url: '/read', body: 'x' }, then: { respond: {} } }));
  const body = zlib.gzipSync(Buffer.alloc(64 << 20));
  assert.equal((await proxy.ask('http://a.invalid/read', { method: 'POST', headers: { 'content-encoding': 'gzip' }, body })).status, 413);
  await proxy.row(/\/read failed at request: a decompression bomb/);
});

test('a loop through another proxy is broken', async (t) => {
  const back = await listening(t, createTcp((socket) => socket.pipe(looping.raw()).pipe(socket)));
  const looping = await proxyIn(sandboxFor(t), '--upstream-proxy', `http://127.0.0.1:${back}`);
  assert.equal((await looping.ask('http://a.invalid/')).status, 508);
  await looping.row(/proxy loop: the upstream proxy sent the request back/);
});
