// What the proxy does to heads, byte for byte: RFC 9110's rules for an intermediary, and a reverse proxy's redirects.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { createServer as createTcp } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { idIn, listening, proxyIn } from '../support/proxy.mjs';
import { sandbox } from '../support/tapline.mjs';

const box = sandbox();
after(box.close);
const proxy = await proxyIn(box);

/** What a server that gives `answer` was sent, and what the client got. Both are Latin-1. */
async function exchange(t, target, headers, answer) {
  let sent;
  const port = await listening(t, createTcp((socket) => socket.once('data', (head) => ((sent = head.toString('latin1')), socket.end(answer, 'latin1')))));
  const client = proxy.raw();
  client.write(`GET http://127.0.0.1:${port}${target} HTTP/1.1\r\nHost: 127.0.0.1:${port}\r\n${headers}\r\n`, 'latin1');
  const got = (await buffer(client)).toString('latin1');
  return { sent, got };
}

test('headers that Connection names stay behind, and a raw quote in a query gets through', async (t) => {
  const answer = 'HTTP/1.1 200 OK\r\nConnection: X-Own\r\nX-Own: 1\r\nX-Kept: 1\r\nContent-Length: 0\r\n\r\n';
  const { sent, got } = await exchange(t, '/find?q="a"<b>', 'Connection: close, X-Hop\r\nX-Hop: 1\r\nX-Kept: 1\r\n', answer);
  assert.match(sent, /^GET \/find\?q=%22a%22%3Cb%3E HTTP/);
  for (const head of [sent, got]) assert.deepEqual(head.match(/^X-\w+/gm), ['X-Kept']);
});

test('early hints come before the response, and trailers after it though nobody asked', async (t) => {
  const hints = 'HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n';
  const { got } = await exchange(t, '/', '', `${hints}HTTP/1.1 200 OK\r\nTrailer: X-Sum\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nX-Sum: 7\r\n\r\n`);
  assert.match(got, /^HTTP\/1.1 103 Early Hints\r\nlink: <\/a.css>\r\n\r\nHTTP\/1.1 200 OK\r\n[^]*\r\n\r\n2\r\nhi\r\n0\r\nx-sum: 7\r\n\r\n$/i);
});

test("names keep their case and values their bytes, under a rule's edit and on the timeline", async (t) => {
  await box.ok('rule', 'add', JSON.stringify({ when: { url: '/edited' }, then: { forward: { headers: { 'x-ADDED': '1' }, request_headers: { 'X-More': '1' } } } }));
  const { sent, got } = await exchange(t, '/edited', 'Connection: close\r\nx-Name: Zoë\r\n', 'HTTP/1.1 200 OK\r\nETag: "1"\r\nx-file: café\r\nContent-Length: 0\r\n\r\n');
  assert.match(sent, /\r\nx-Name: Zoë\r\n/);
  for (const line of ['ETag: "1"', 'x-file: café', 'x-ADDED: 1']) assert.ok(got.includes(`\r\n${line}\r\n`), got);
  assert.match(await box.ok('request', idIn(await proxy.row(/edited/)), '--view', 'headers'), /x-Name: Zoë[^]*ETag: "1"\n *x-file: café/);
});

test('only the server says whether to continue', async (t) => {
  const server = createServer().on('checkContinue', (asked, response) => {
    if (asked.url === '/no') return response.writeHead(413, { connection: 'close' }).end();
    response.writeContinue();
    text(asked).then((body) => response.end(body));
  });
  const port = await listening(t, server);
  async function upload(path) {
    const headers = { host: `127.0.0.1:${port}`, expect: '100-continue', 'content-length': 5 };
    const asking = request({ host: '127.0.0.1', port: proxy.port, method: 'PUT', path: `http://127.0.0.1:${port}${path}`, headers, agent: false });
    let invitations = 0;
    asking.on('continue', () => (invitations++, asking.end('hello'))).on('error', () => {}).flushHeaders();
    const [response] = await once(asking, 'response');
    return [invitations, response.statusCode, await text(response)];
  }
  assert.deepEqual([await upload('/no'), await upload('/yes')], [[0, 413, ''], [1, 200, 'hello']]);
});

test("a reverse proxy keeps its upstream's redirects behind itself, and no others", async (t) => {
  const port = await listening(t, createServer((asked, response) => response.writeHead(302, { location: decodeURIComponent(asked.url.split('?')[1]) }).end()));
  const origin = `http://127.0.0.1:${port}`;
  for (const base of ['', '/v1']) {
    const { url } = await box.json('proxy', 'start', origin + base);
    const led = async (to) => (await fetch(`${url}/go?${encodeURIComponent(to)}`, { redirect: 'manual' })).headers.get('location');
    assert.equal(await led(`${origin}${base}/next?a=1`), `${url}/next?a=1`);
    assert.equal(new URL(await led(`${base}/next`), url).href, `${url}/next`);
    for (const other of ['https://example.test/next', `${origin}0/next`]) assert.equal(await led(other), other);
  }
});

test("a replay sends a value's own bytes", async (t) => {
  const heads = [];
  const port = await listening(t, createTcp((socket) => socket.once('data', (head) => (heads.push(head.toString('latin1')), socket.end('HTTP/1.1 204 No Content\r\n\r\n')))));
  const client = proxy.raw();
  client.write(`GET http://127.0.0.1:${port}/bytes HTTP/1.1\r\nHost: a\r\nConnection: close\r\nX-Latin: Zo\xeb\r\nX-Utf8: Zo\xc3\xab\r\n\r\n`, 'latin1');
  await buffer(client);
  await box.ok('replay', idIn(await proxy.row(/bytes/)));
  assert.match(heads[1], /\r\nX-Latin: Zo\xeb\r\nX-Utf8: Zo\xc3\xab\r\n/);
});

test('a merge that met no JSON says so', async (t) => {
  await box.ok('rule', 'add', JSON.stringify({ when: { url: '/plain' }, then: { forward: { merge: { a: 1 } } } }));
  const { got } = await exchange(t, '/plain', 'Connection: close\r\n', 'HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi');
  assert.match(got, /\r\n\r\nhi$/);
  assert.match(await box.ok('request', idIn(await proxy.row(/plain/))), /not the JSON that the rule patches/);
});
