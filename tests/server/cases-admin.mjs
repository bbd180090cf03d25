// Cases of the admin API. `UPSTREAM` stands for a server that echoes its request.

import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/tapline.mjs';
import { id } from './compare.mjs';

const admin = (line, ...rest) => [line.replace(' ', ' /__admin'), ...rest];
const stub = (number, url, more = {}) => ({ id: id(number), request: { url }, response: { body: `${number}` }, ...more });
const refused = (...mappings) => ({ steps: mappings.map((mapping) => admin('POST /mappings', mapping)) });
const JSON_TYPE = { 'Content-Type': 'application/json' };
const PROXY = { id: id(1), response: { proxyBaseUrl: 'UPSTREAM' } };

const onDisk = (folder) => (_, { root }) => readdirSync(join(root, folder)).map((name) => name.replace(/-[0-9a-f]{8}-[0-9a-f-]{27}/, '')).sort();
const write = (name, text) => (_, { root }) => {
  mkdirSync(join(root, name, '..'), { recursive: true });
  writeFileSync(join(root, name), text);
};
function clean(_, { root }) {
  for (const folder of ['mappings', '__files']) {
    rmSync(join(root, folder), { recursive: true, force: true });
    mkdirSync(join(root, folder));
  }
}

export const ADMIN = {
  'an empty server': { steps: ['/', '/health', '/version', '/scenarios', '/recordings/status', '/requests', '/requests/unmatched', '/requests/unmatched/near-misses', '/mappings/unmatched', '/nothing', '/reset'].map((path) => admin(`GET ${path}`)) },
  'bad ids and parameters': { steps: ['/mappings/x', `/mappings/${id(9)}`, '/requests/x', `/requests/${id(9)}`, '/requests?since=x', '/requests?matchingStub=x'].map((path) => admin(`GET ${path}`)) },
  'a mapping comes back in its normal form': refused(
    {},
    { uuid: id(1), name: 3, priority: '2', persistent: false, insertionIndex: 4, $schema: 'x', metadata: { a: null, b: [{ c: 1 }] } },
    { request: { url: '/a', urlPath: '/b', basicAuth: { username: 'a', password: 'b' }, headers: { A: { equalTo: 'a', other: 1 } } }, response: { status: '201', body: 5, headers: { a: ['1'], A: '2' }, transformers: [] } },
    { postServeActions: { webhook: { url: 'UPSTREAM' } }, response: { status: 0, base64Body: 'YQ', delayDistribution: { type: 'lognormal', median: 1, sigma: 1 } } },
    "{'request': { /* a comment */ 'url': '/q'}} and more",
  ),
  'a broken mapping is refused with a pointer': refused(
    '', '[]', { x: 1 }, { id: 'x' }, { metadata: 3 }, { request: { x: 1 } }, { request: { urlPattern: '(' } }, { request: { headers: { a: { matches: '(' } } } },
    { request: { headers: { a: 'x' } } }, { request: { cookies: { a: { hasExactly: [] } } } }, { request: { bodyPatterns: [{ equalToNumber: 1 }] } }, { request: { bodyPatterns: {} } },
    { response: { status: 'x' } }, { response: { body: {} } }, { response: { fault: 'x' } }, { response: { headers: { a: 1 } } }, { response: { delayDistribution: { type: 'x' } } },
    stub(1, '/a'), stub(1, '/b'),
  ),
  'changing mappings': {
    mappings: [stub(1, '/a'), stub(2, '/a'), stub(3, '/c')],
    steps: [admin(`PUT /mappings/${id(1)}`, stub(7, '/a')), 'GET /a', admin('POST /mappings/edit', stub(2, '/b')), 'GET /a', admin('GET /mappings?limit=1&offset=1'), admin('GET /mappings/unmatched'), admin('POST /mappings/remove', { request: { url: '/b' } }), admin('DELETE /mappings/unmatched'), admin('GET /mappings'), admin(`DELETE /mappings/${id(1)}`), admin('DELETE /mappings')],
  },
  importing: {
    mappings: [stub(1, '/a'), stub(2, '/b')],
    steps: [admin('POST /mappings/import', { mappings: [stub(3, '/a'), stub(1, '/z'), stub(4, '/a')] }), admin('GET /mappings'), admin('POST /mappings/import', { mappings: [stub(5, '/a'), { x: 1 }] }), admin('POST /mappings/import', { mappings: [stub(3, '/y')], importOptions: { duplicatePolicy: 'IGNORE', deleteAllNotInImport: true } }), admin('GET /mappings')],
  },
  metadata: {
    mappings: [stub(1, '/a', { metadata: { team: 'x' } }), stub(2, '/b')],
    steps: ['GET /a', 'GET /b', admin('POST /mappings/find-by-metadata', { contains: '"team" : "x"' }), admin('POST /mappings/find-by-metadata', {}), admin('POST /requests/remove-by-metadata', { matchesJsonPath: '$.team' }), admin('POST /mappings/remove-by-metadata', { equalToJson: { team: 'x' } }), admin('GET /mappings'), admin('POST /requests/count', {})],
  },
  scenarios: {
    mappings: [stub(1, '/a', { scenarioName: 'to-do', requiredScenarioState: 'Started', newScenarioState: 'added' }), stub(2, '/a', { scenarioName: 'to-do', requiredScenarioState: 'added', newScenarioState: 'done' }), stub(3, '/b', { scenarioName: 'cart', newScenarioState: 'full' })],
    steps: ['GET /b', admin('GET /scenarios'), admin('PUT /scenarios/to-do/state', { state: 'added' }), 'GET /a', admin('PUT /scenarios/cart/state', { state: 'Started' }), admin('PUT /scenarios/x/state'), admin(`DELETE /mappings/${id(3)}`), admin('POST /mappings', stub(3, '/b', { scenarioName: 'cart' })), admin('GET /scenarios')],
  },
  'the journal': {
    mappings: [stub(1, '/a?x=1&x=2&y', { name: 'n' }), { id: id(2), request: { url: '/f' }, response: { fault: 'EMPTY_RESPONSE' } }],
    steps: [['POST /a?x=1&x=2&y', 'a=1&b=2', { 'Content-Type': 'application/x-www-form-urlencoded', Cookie: 'a=1; a=2; b=3', 'X-m': ['1', '2'] }], 'GET /f', 'GET /miss', admin('GET /requests'), admin('GET /requests?limit=1'), admin('GET /requests?unmatched=true'), admin(`GET /requests?matchingStub=${id(2)}`), admin('GET /requests?since=2999-01-01T00:00:00Z'), admin('GET /requests/unmatched')],
  },
  verifying: {
    mappings: [stub(1, '/a')],
    steps: [
      ['POST /a', { n: 1 }], ['POST /a', { n: 2 }], 'GET /b', 'GET /c',
      admin('POST /requests/count', { method: 'POST', bodyPatterns: [{ matchesJsonPath: '$[?(@.n == 2)]' }] }), admin('POST /requests/count', { x: 1 }), admin('POST /requests/find', { url: '/a' }), admin('POST /requests/remove', { url: '/a' }),
      async (ask) => {
        const [newest] = (await ask('GET /__admin/requests')).json().requests;
        return [(await ask(`GET /__admin/requests/${newest.id}`)).json().request.url, (await ask(`DELETE /__admin/requests/${newest.id}`)).status];
      },
      admin('POST /requests/count', {}), admin('POST /mappings/reset'), admin('POST /requests/count', {}), admin('DELETE /requests'),
    ],
  },
  'near misses': {
    mappings: [stub(1, '/orders'), stub(2, '/users'), { id: id(3), request: { method: 'PUT', urlPath: '/user', headers: { A: { equalTo: 'abc' } }, bodyPatterns: [{ equalToJson: { a: 1, b: 2 } }] } }, stub(4, '/unlike/anything')],
    steps: ['GET /user', ['PUT /user', { a: 1, b: 3 }, { A: 'abd' }], admin('GET /requests/unmatched/near-misses'), admin('POST /near-misses/request-pattern', { url: '/usr', method: 'GET' }), async (ask) => (await ask('POST /__admin/near-misses/request', { url: '/order', method: 'GET' })).json().nearMisses.map((miss) => [miss.stubMapping.id, miss.matchResult])],
  },
  settings: { steps: [admin('POST /settings', { fixedDelay: 1, extended: { a: 1 }, proxyPassThrough: true }), admin('PATCH /settings/extended', { extended: { b: 2 } }), admin('POST /reset'), admin('GET /settings'), admin('PUT /settings', { x: 1 }), admin('PUT /settings', {}), admin('GET /settings')] },
  files: {
    mappings: [{ request: { urlPathTemplate: '/t/{name}' }, response: { bodyFileName: 'd/{{request.path.name}}.json', transformers: ['response-template'] } }, { request: { url: '/raw' }, response: { bodyFileName: 'd/a.json' } }],
    steps: [admin('PUT /files/d/a.json', '{"at":"{{request.path}}"}'), admin('PUT /files/e/index.html', 'index'), admin('GET /files'), admin('GET /files/d/a.json'), 'GET /t/a', 'GET /raw', 'GET /d/a.json', 'GET /e/', 'GET /d/', admin('DELETE /files/d/a.json'), admin('GET /files/d/a.json'), clean],
  },
  'the root folder': {
    steps: [
      write('mappings/deep/one.json', `// a comment\r\n${JSON.stringify(stub(1, '/one'))}\r\n`), write('mappings/many.json', JSON.stringify({ mappings: [stub(2, '/a'), stub(3, '/a')], meta: { total: 2 } })), write('mappings/notes.txt', 'x'),
      admin('POST /mappings/reset'), 'GET /one', 'GET /a', admin(`DELETE /mappings/${id(1)}`), admin('POST /reset'), 'GET /one', admin('DELETE /mappings'), clean,
    ],
  },
  saving: {
    mappings: [stub(11, '/a/b', { persistent: true, name: 'My Stub!' }), stub(12, '/c.d')],
    steps: [onDisk('mappings'), admin(`PUT /mappings/${id(11)}`, stub(11, '/e', { persistent: true, name: 'My Stub!' })), admin('POST /mappings/save'), onDisk('mappings'), admin('POST /reset'), 'GET /e', admin(`GET /mappings/${id(12)}`), admin(`DELETE /mappings/${id(11)}`), onDisk('mappings'), admin('DELETE /mappings'), onDisk('mappings')],
  },
  proxying: {
    mappings: [{ response: { proxyBaseUrl: 'UPSTREAM/base', proxyUrlPrefixToRemove: '/api', additionalProxyRequestHeaders: { 'X-A': '2', 'X-C': 'new' }, removeProxyRequestHeaders: ['x-b'], headers: { 'X-Added': 'yes' } } }],
    steps: [['POST /api/a?q=%20', 'sent', { 'X-A': '1', 'X-B': 'gone', 'X-D': 'kept' }], 'GET /api/status/503', async (ask) => (await ask('GET /__admin/requests')).json().requests.map(({ response }) => [response.status, response.body])],
  },
  'proxying to nothing': { mappings: [{ response: { proxyBaseUrl: 'CLOSED' } }], steps: ['GET /a'] },
  recording: {
    steps: [
      admin('POST /recordings/stop'), 'GET /before', admin('POST /recordings/start', { targetBaseUrl: 'UPSTREAM' }), admin('GET /recordings/status'),
      'GET /a/B%20c?x=1&x=2', ['GET /again', undefined, { 'X-N': '1' }], ['GET /again', undefined, { 'X-N': '2' }], ['POST /json', { a: 1 }, JSON_TYPE], ['POST /xml', '<a/>', { 'Content-Type': 'text/xml' }], ['PUT /picture', 'text'],
      admin('POST /recordings/stop'), admin('GET /recordings/status'), onDisk('mappings'), 'GET /again', 'GET /again', 'GET /again', 'GET /picture', admin('DELETE /mappings'),
    ],
  },
  'a snapshot': {
    mappings: [PROXY],
    steps: [
      ['GET /again', undefined, { 'X-N': '1' }], ['GET /again', undefined, { 'X-N': '2' }], ['POST /json', { a: 1 }, JSON_TYPE], 'GET /left-out',
      admin('POST /recordings/snapshot', { persist: false, repeatsAsScenarios: false, filters: { urlPattern: '/(again|json)' }, captureHeaders: { 'Content-Type': { caseInsensitive: true } }, requestBodyPattern: { matcher: 'equalTo' } }),
      admin('POST /recordings/snapshot', { persist: false, filters: { url: '/json' }, extractBodyCriteria: { textSizeThreshold: '1' } }), onDisk('__files'), admin('POST /recordings/snapshot', { persist: false, outputFormat: 'IDS', filters: { url: '/left-out' } }), clean,
    ],
  },
  webhooks: {
    mappings: [{ serveEventListeners: [{ name: 'webhook', parameters: { method: 'PUT', url: 'UPSTREAM/hook/{{originalRequest.query.n}}', headers: { 'X-By': '{{originalRequest.method}}' }, body: "{{jsonPath originalRequest.body '$.a'}} {{parameters.own}}", own: 5, delay: { type: 'fixed', milliseconds: 10 } } }] }],
    steps: [['POST /a?n=7', { a: 'b' }], (ask) => eventually(async () => (await ask('GET /__admin/requests')).json().requests[0].subEvents.find(({ type }) => type === 'WEBHOOK_RESPONSE')?.data.body)],
  },
};
