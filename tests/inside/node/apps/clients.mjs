// Calls the servers in SERVERS with each kind of client, and prints how each call ended.

import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import axios from 'axios';
import * as undici from 'undici';
import { WebSocket } from 'ws';

const { plain, secure, h2c, h2, echo, closed, ca, key, cert } = JSON.parse(process.env.SERVERS);
const host = '127.0.0.1';
const at = (port, path = '/', scheme = 'http') => `${scheme}://${host}:${port}${path}`;
const answer = async (request) => text((await once(request, 'response'))[0]);
const body = async (response) => (await response).text();

async function overHttp2(url, options) {
  const session = http2.connect(url, options).on('error', () => {});
  try {
    return await text(session.request({ ':path': '/http2' }));
  } finally {
    session.close();
  }
}

const groups = {
  routed: {
    http: () => answer(http.request(at(plain, '/http'), { method: 'POST', headers: { 'X-Mixed-Case': 'a' } }).end('sent')),
    hostHeader: () => answer(http.get(at(plain, '/hostHeader'), { agent: false, headers: { host: 'other.test' } })),
    ownCa: () => answer(https.get(at(secure, '/ownCa', 'https'), { ca })),
    insecure: () => answer(https.get(at(secure, '/insecure', 'https'), { rejectUnauthorized: false })),
    fetch: () => body(fetch(at(plain, '/fetch'), { method: 'POST', body: 'sent' })),
    undici: () => body(undici.fetch(at(secure, '/undici', 'https'), { dispatcher: new undici.Agent({ connect: { ca } }) })),
    h2c: () => overHttp2(at(h2c)),
    h2: () => overHttp2(at(h2, '/', 'https'), { ca }),
    async ws() {
      const socket = new WebSocket(at(secure, '/ws', 'wss'), { ca });
      return String((await once(socket, 'message'))[0]);
    },
  },
  proxied: {
    axios: async () => (await axios.get(at(plain, '/axios'))).status,
    axiosRefused: () => axios.get(at(closed), { httpAgent: new http.Agent() }),
    axiosOwnCa: async () => (await axios.get(at(secure, '/', 'https'), { httpsAgent: new https.Agent({ ca }) })).status,
    axiosUntrusted: () => axios.get(at(secure, '/', 'https')),
    async undiciOwnCa() {
      const dispatcher = new undici.EnvHttpProxyAgent({ connect: { ca }, requestTls: { ca } });
      return (await undici.fetch(at(secure, '/', 'https'), { dispatcher })).status;
    },
  },
  failing: {
    refused: () => answer(http.get(at(closed))),
    refusedByName: () => answer(http.get(`http://localhost:${closed}`)),
    refusedTls: () => answer(https.get(at(closed, '/', 'https'))),
    refusedFetch: () => fetch(at(closed)),
    refusedHttp2: () => once(http2.connect(at(closed)), 'close'),
    hungUp: () => answer(http.get(at(plain, '/hang-up'))),
    hungUpFetch: () => fetch(at(plain, '/hang-up')),
    reset: () => answer(http.get(at(plain, '/reset'))),
    resetFetch: () => fetch(at(plain, '/reset')),
    untrusted: () => answer(https.get(at(secure, '/', 'https'))),
    untrustedFetch: () => fetch(at(secure, '/', 'https')),
    own599: async () => (await fetch(at(plain, '/599'))).status,
  },
  unknown: { fetch: () => fetch('http://nowhere.test/') },
  direct: {
    raw: () => text(net.connect(echo, host).end('not HTTP')),
    certificate: () => answer(https.get(at(secure, '/certificate', 'https'), { ca, key, cert })),
    again: () => answer(https.get(at(secure, '/again', 'https'), { ca, key, cert, agent: false })),
    ownSocket() {
      const socket = net.connect(plain, host);
      return answer(http.get(at(plain, '/ownSocket'), { createConnection: () => socket }));
    },
  },
};

function describe({ name, message, code, errno, syscall, address, port, cause }) {
  return { name, message, code, errno, syscall, address, port, cause: cause && describe(cause) };
}

const results = {};
for (const [name, call] of Object.entries(groups[process.argv[2]])) results[name] = await call().catch(describe);
console.log(JSON.stringify(results));
