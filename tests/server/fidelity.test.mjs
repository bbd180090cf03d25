// Each case runs against the real WireMock and against `tapline serve`, and a client must see the same.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { realWireMock, taplineServe } from '../support/wiremock.mjs';
import { ADMIN } from './cases-admin.mjs';
import { SERVING } from './cases-serving.mjs';
import { observe } from './compare.mjs';

const upstream = createServer(async (request, response) => {
  const headers = Object.entries(request.headers).filter(([name]) => name.startsWith('x-'));
  const echo = JSON.stringify({ method: request.method, url: request.url, headers: headers.sort(), body: await text(request) });
  response.sendDate = false;
  response.statusCode = Number(request.url.match(/status\/(\d+)/)?.[1] ?? 200);
  response.setHeader('Content-Type', request.url === '/picture' ? 'image/png' : 'application/json');
  response.setHeader('Set-Cookie', ['a=1', 'b=2']).end(echo);
});
const closing = createServer().on('connection', (socket) => socket.destroy());
await Promise.all([upstream, closing].map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
const places = { UPSTREAM: `http://127.0.0.1:${upstream.address().port}`, CLOSED: `http://127.0.0.1:${closing.address().port}` };

const env = { WIREMOCK_CASE: 'permitted' };
const FLAGS = ['--global-response-templating', '--enable-stub-cors', '--max-request-journal-entries', '2', '--proxy-all', places.UPSTREAM];
const pairs = await Promise.all([[], FLAGS, ['--no-request-journal', '--disable-gzip']].map((flags) => Promise.all([realWireMock(flags, { env }), taplineServe(flags, { env })])));
after(async () => {
  await Promise.all(pairs.flat().map((server) => server.close()));
  [upstream, closing].forEach((server) => server.close().closeAllConnections());
});

function compare(cases, [real, ours]) {
  for (const [name, each] of Object.entries(cases)) {
    test(name, async () => {
      const [expected, got] = await Promise.all([observe(real, each, places), observe(ours, each, places)]);
      expected.forEach((step, index) => assert.deepEqual(got[index], step));
    });
  }
}

const ORIGIN = { Origin: 'http://app.test' };
const own = { request: { urlPath: '/a' }, response: { body: '{{request.path}}' } };

compare({ ...SERVING, ...ADMIN }, pairs[0]);
compare(
  {
    '--proxy-all, until a reset': { resets: false, mappings: [own], steps: ['GET /a', 'GET /b?c', 'GET /__admin/mappings', 'POST /__admin/reset', 'GET /b'] },
    '--global-response-templating': { mappings: [own], steps: ['GET /a'] },
    '--enable-stub-cors': {
      mappings: [own, { request: { url: '/proxied' }, response: { proxyBaseUrl: 'UPSTREAM' } }],
      steps: [['GET /a', undefined, ORIGIN], ['GET /proxied', undefined, ORIGIN], ['OPTIONS /a', undefined, { ...ORIGIN, 'Access-Control-Request-Method': 'PUT', 'Access-Control-Request-Headers': 'x-a' }]],
    },
    '--max-request-journal-entries': { mappings: [own], steps: ['GET /a?1', 'GET /a?2', 'GET /a?3', ['POST /__admin/requests/find', {}]] },
  },
  pairs[1],
);
compare(
  {
    '--no-request-journal': { mappings: [own], steps: ['GET /a', 'GET /__admin/requests', 'GET /__admin/requests/unmatched', ['POST /__admin/requests/count', {}], ['POST /__admin/requests/find', {}]] },
    '--disable-gzip': { mappings: [own], steps: [['GET /a', undefined, { 'Accept-Encoding': 'gzip' }]] },
  },
  pairs[2],
);
