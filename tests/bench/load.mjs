// A closed-loop load of one GET over kept-alive connections, or a new one each time. wrk would do, but for `CONNECT`, which it cannot send.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { connect as secure } from 'node:tls';

/** A connection that is ready for requests to `url`. With `tunnels` false, TLS begins at the proxy's own port. */
async function open({ port, tunnels = true }, url) {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true });
  await once(socket, 'connect');
  if (url.protocol === 'http:') return socket;
  if (tunnels) {
    socket.write(`CONNECT ${url.host} HTTP/1.1\r\nHost: ${url.host}\r\n\r\n`);
    assert.match(String(await once(socket, 'data')), /^HTTP\/1\.[01] 200/);
  }
  const secured = secure({ socket, servername: url.hostname, rejectUnauthorized: false, ALPNProtocols: ['http/1.1'] });
  await once(secured, 'secureConnect');
  return secured;
}

/** Asks until `end`, and gives how many answers came. */
function askUntil(socket, request, end) {
  return new Promise((resolve, reject) => {
    let [answers, due] = [0, 0];
    socket.on('error', reject).on('close', () => reject(new Error('the proxy closed a connection')));
    socket.on('data', (chunk) => {
      if (due === 0) {
        const head = chunk.latin1Slice(0, chunk.indexOf('\r\n\r\n') + 4);
        if (!head.startsWith('HTTP/1.1 200')) return reject(new Error(String(chunk)));
        due = head.length + Number(head.match(/content-length: (\d+)/i)[1]);
      }
      due -= chunk.length;
      if (due > 0) return;
      answers++;
      if (performance.now() < end) socket.write(request);
      else resolve(answers);
    });
    socket.write(request);
  }).finally(() => socket.destroy());
}

/** How many requests were answered, and when the first was sent. */
export async function load(proxy, target, { connections, seconds }) {
  const url = new URL(target);
  const request = Buffer.from(`GET ${url.protocol === 'http:' ? url : url.pathname} HTTP/1.1\r\nHost: ${url.host}\r\nAccept: */*\r\n\r\n`);
  const sockets = await Promise.all(Array.from({ length: connections }, () => open(proxy, url)));
  const began = performance.now();
  const counts = await Promise.all(sockets.map((socket) => askUntil(socket, request, began + seconds * 1000)));
  return { began, answered: counts.reduce((sum, count) => sum + count) };
}

/** The same with a connection for each request. */
export async function loadWithoutKeepAlive(proxy, target, { connections, seconds }) {
  const [url, began] = [new URL(target), performance.now()];
  const request = Buffer.from(`GET ${url} HTTP/1.1\r\nHost: ${url.host}\r\nConnection: close\r\n\r\n`);
  let answered = 0;
  async function client() {
    for (; performance.now() < began + seconds * 1000; answered++) await askUntil(await open(proxy, url), request, 0);
  }
  await Promise.all(Array.from({ length: connections }, client));
  return { began, answered };
}
