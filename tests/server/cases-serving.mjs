// Cases of matching and answering. What each should give is whatever the real WireMock gives.

import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';

const JSON_TYPE = { 'Content-Type': 'application/json' };
const FORM = { 'Content-Type': 'application/x-www-form-urlencoded' };
const MULTIPART = { 'Content-Type': 'multipart/form-data; boundary=b' };
const PARTS =
  '--b\r\nContent-Disposition: form-data; name="f"; filename="x.txt"\r\nContent-Type: text/plain\r\n\r\nhello\r\n' +
  '--b\r\nContent-Disposition: form-data; name="g"\r\n\r\nbye\r\n--b--\r\n';
const GZIP = { 'Accept-Encoding': 'gzip, br' };

/** A miss is compared too, with all of its report. */
const asking = (request, ...steps) => ({ mappings: [{ request, response: { body: 'hit' } }], steps });
const body = (pattern, ...bodies) => asking({ bodyPatterns: [pattern] }, ...bodies.map((text) => ['POST /b', text]));
const giving = (response, ...steps) => ({ mappings: [{ response }], steps: steps.length ? steps : ['GET /a'] });
const template = (text, step = 'GET /a/b?q=1&q=2') => giving({ body: text, transformers: ['response-template'] }, step);

const ZONES = 'GMT UTC Z +05:30 GMT-3 Europe/London Europe/Dublin Europe/Berlin America/Sao_Paulo America/Denver Asia/Singapore Asia/Kolkata Australia/Adelaide Etc/GMT+5';

/** A response's header lines as they were written, byte for byte, in any order. */
const head = (path, options = {}) => (_, server) =>
  new Promise((resolve) => {
    const lines = ({ rawHeaders }) => rawHeaders.flatMap((name, at) => (at % 2 ? [] : [`${name}: ${rawHeaders[at + 1]}`]));
    const isOfMapping = (line) => !/^(Connection|Date|Last-Modified|Vary):/.test(line);
    get(server.url + path, options, (reply) => resolve([reply.resume().statusCode, ...lines(reply).filter(isOfMapping).sort()]));
  });
const writing = (name, text) => (_, { root }) => void (mkdirSync(join(root, name, '..'), { recursive: true }), writeFileSync(join(root, name), text));

const BIG = [
  ...['99999999999999999999', '100000000000000000000', '100000000000000000001', '100000000000000000002', '100000000000000000003', '5'],
  ...['[100000000000000000001,100000000000000000002]', '[100000000000000000001,100000000000000000001]'],
];
const MATCHERS = [
  '{"matchesJsonPath":"$[?(@.n == 100000000000000000001)]"}',
  '{"matchesJsonPath":"$[?(@.n > 100000000000000000001)]"}',
  '{"matchesJsonPath":{"expression":"$.n","equalTo":"100000000000000000002"}}',
  '{"matchesJsonSchema":{"properties":{"n":{"enum":[100000000000000000001,100000000000000000003]}}}}',
  '{"matchesJsonSchema":{"properties":{"n":{"type":"integer","exclusiveMinimum":100000000000000000001,"maximum":100000000000000000002}}}}',
  '{"matchesJsonSchema":{"properties":{"n":{"minimum":99999999999999999999,"exclusiveMaximum":1e20}}}}',
  '{"matchesJsonSchema":{"properties":{"n":{"uniqueItems":true}}}}',
];

export const SERVING = {
  'JSONPath and JSON Schema tell numbers past a double apart': {
    steps: MATCHERS.flatMap((matcher, at) => [
      async (ask) => (await ask('POST /__admin/mappings', `{"request":{"url":"/${at}","bodyPatterns":[${matcher}]}}`)).status,
      ...BIG.map((sent) => async (ask) => (await ask(`POST /${at}`, `{"n":${sent}}`)).status),
    ]),
  },
  'numbers past a double are matched and printed whole': {
    steps: [
      ['POST /__admin/mappings', '{"request":{"url":"/text","bodyPatterns":[{"equalToJson":"[100000000000000000001]"}]},"response":{"body":"hit"}}'],
      ['POST /__admin/mappings', '{"request":{"url":"/tree","bodyPatterns":[{"equalToJson":[0.10000000000000000001]}]},"response":{"body":"hit"}}'],
      ['POST /__admin/mappings', `{"request":{"url":"/t"},"response":{"body":"{{jsonPath request.body '$[0]'}} {{parameters.v}}","transformers":["response-template"],"transformerParameters":{"v":1.10}}}`],
      ['POST /__admin/mappings', `{"request":{"url":"/filter"},"response":{"body":"{{jsonPath request.body '$[?(@ == 100000000000000000001)]'}}","transformers":["response-template"]}}`],
      ...['[100000000000000000001]', '[100000000000000000002]', '[0.10000000000000000001]', '[0.1]', '[1.10]'].flatMap((sent) =>
        ['/text', '/tree', '/t', '/filter'].map((path) => async (ask) => {
          const { status, bytes } = await ask(`POST ${path}`, sent);
          return status === 200 ? String(bytes) : status;
        }),
      ),
    ],
  },
  'header names and values as written, and the framing': {
    mappings: [
      { request: { url: '/a' }, response: { body: 'hello', headers: { 'x-amz-meta-colour': 'café €', 'X-API-Key': 'k', 'content-type': 'text/plain', etag: '"1"' } } },
      { request: { url: '/long' }, response: { body: 'x'.repeat(100_000), headers: { 'x-lower': '1' } } },
      { request: { url: '/empty' }, response: {} },
      { request: { url: '/none' }, response: { status: 204 } },
      { request: { url: '/sized' }, response: { body: 'hello', headers: { 'Content-Length': '5' } } },
    ],
    steps: [...['/a', '/long', '/empty', '/none', '/sized'].map((path) => head(path)), head('/a', { headers: GZIP }), 'GET /long', 'HEAD /a'],
  },
  'a part of a file, and one that has not changed': {
    steps: [
      writing('__files/digits.txt', '0123456789'),
      ...[{}, { Range: 'bytes=1-2' }, { Range: 'bytes=-3' }, { 'If-Modified-Since': 'Fri, 01 Jan 2100 00:00:00 GMT' }].map((headers) => head('/digits.txt', { headers })),
      async (ask) => (await ask('GET /digits.txt', undefined, { Range: 'bytes=7-' })).text,
      (_, { root }) => rmSync(join(root, '__files/digits.txt')),
    ],
  },
  'an empty query': asking({ url: '/b' }, 'GET /b?', 'GET /b??'),
  'a body in another charset': {
    mappings: [{ request: { bodyPatterns: [{ contains: 'Köln' }] }, response: { body: 'hit' } }],
    steps: ['latin1', 'utf16le'].map((kind) => ['POST /b', Buffer.from('in Köln', kind), { 'Content-Type': `text/plain; charset=${kind === 'latin1' ? 'ISO-8859-1' : 'UTF-16LE'}` }]),
  },
  'an unknown helper with named arguments': template("{{shopDate offset='1'}}"),
  'the names of time zones': template(ZONES.split(' ').flatMap((zone) => [0, 6].map((months) => `{{now timezone='${zone}' offset='${months} months' format='z|zzzz|Z|XXX'}}`)).join('\n')),
  'a listener that is not there': { mappings: [{ response: { body: 'served' }, serveEventListeners: [{ name: 'mine' }] }], steps: ['GET /a'] },
  'no mappings': { steps: ['GET /a', 'GET /', 'POST /', 'GET /__adminx'] },
  url: asking({ url: '/a?x=1&y=2' }, 'GET /a?x=1&y=2', 'GET /a?y=2&x=1', 'GET /a'),
  'url with no slash': asking({ url: 'a' }, 'GET /a'),
  urlPattern: asking({ urlPattern: '/a?b=.*' }, 'GET /ab=1', 'GET /a?b=1'),
  urlPath: asking({ urlPath: '/a%20b' }, 'GET /a%20b?q', 'GET /a%20b/', 'GET /a+b'),
  urlPathPattern: asking({ urlPathPattern: '/u/(?!me)\\w+' }, 'GET /u/7?x', 'GET /u/me'),
  urlPathTemplate: asking({ urlPathTemplate: '/a/{x}/{y}', pathParameters: { x: { equalTo: '1' }, y: { matches: '\\d' } } }, 'GET /a/1/2', 'GET /a/2/3', 'GET /b/1'),
  'a long url': asking({ url: `/${'abcdefghij'.repeat(8)}` }, `GET /${'x'.repeat(130)}`),
  methods: asking({ method: 'GET_OR_HEAD' }, 'GET /a', 'HEAD /a', 'PUT /a'),
  'a method in lower case': asking({ method: 'get' }, 'GET /a'),
  'an unusual method': asking({ method: 'PURGE' }, 'PURGE /a', 'DELETE /a'),
  'host, port and scheme': asking({ host: { contains: 'local' }, port: 1234, scheme: 'http' }, 'GET /a', ['GET /a', undefined, { Host: 'a.test:9' }]),
  clientIp: asking({ clientIp: { equalTo: '10.0.0.1' } }, 'GET /a'),
  headers: asking(
    { headers: { A: { equalTo: 'x', caseInsensitive: true }, B: { absent: true }, C: { or: [{ equalTo: '1' }, { contains: '2' }] }, D: { not: { equalTo: '1' } } } },
    ['GET /a', undefined, { a: 'X', C: ['9', '32'] }],
    ['GET /a', undefined, { A: ['2', '3'], B: '1', D: '1' }],
  ),
  'repeated parameters': asking(
    { queryParameters: { a: { hasExactly: [{ equalTo: '1' }, { contains: '2' }] }, b: { includes: [{ equalTo: 'é x' }] } } },
    'GET /a?a=22&a=1&b=0&b=%C3%A9+x',
    'GET /a?a=1',
  ),
  cookies: asking({ cookies: { s: { matches: '\\d+' } } }, ['GET /a', undefined, { Cookie: 'x=1; s=12' }], ['GET /a', undefined, { Cookie: 's=z' }], 'GET /a'),
  form: asking({ formParameters: { f: { equalTo: 'a b' } } }, ['POST /a', 'f=a+b', FORM], ['POST /a', 'f=2', FORM], ['POST /a', 'f=a+b']),
  'basic authentication': asking(
    { basicAuthCredentials: { username: 'a', password: 'b>>' } },
    ...['Basic YTpiPj4=', 'basic YTpiPj4=', 'Basic ytpipj4='].map((value) => ['GET /a', undefined, { Authorization: value }]),
    'GET /a',
  ),
  'text bodies': body({ equalTo: 'one\ntwo' }, 'one\ntwo', 'one', ''),
  'a long body': body({ contains: 'lorem ipsum' }, 'aa bb '.repeat(8)),
  equalToJson: body({ equalToJson: { a: 1, b: [1, 2] }, ignoreArrayOrder: true }, '{"b":[2,1],"a":1.0}', '{"a":2}', 'x'),
  matchesJsonPath: body({ matchesJsonPath: '$.a[?(@.n > 1)]' }, '{"a":[{"n":2}]}', '{"a":[{"n":1}]}'),
  'matchesJsonPath with a sub-matcher': body({ matchesJsonPath: { expression: '$.a', equalTo: '3' } }, '{"a":3}', '{"a":2}', '{}'),
  matchesJsonSchema: body({ matchesJsonSchema: { type: 'array' } }, '[]', '{}'),
  equalToXml: body({ equalToXml: '<a><b>1</b></a>' }, '<a> <b>1</b> </a>', '<a><b>2</b></a>'),
  matchesXPath: body({ matchesXPath: { expression: '/a/b/text()', equalTo: '3' } }, '<a><b>3</b></a>', '<a><b>2</b></a>'),
  dates: asking({ headers: { D: { after: 'now -1 days' } } }, ['GET /a', undefined, { D: '2999-01-01T00:00:00Z' }], ['GET /a', undefined, { D: '2001-01-01T00:00:00Z' }]),
  'any part': asking({ multipartPatterns: [{ name: 'n', headers: { 'Content-Type': { contains: 'plain' } }, bodyPatterns: [{ equalTo: 'hello' }] }] }, ['POST /a', PARTS, MULTIPART], ['POST /a', PARTS.replace('hello', 'x'), MULTIPART], ['POST /a', 'x']),
  'every part': asking({ multipartPatterns: [{ matchingType: 'ALL', bodyPatterns: [{ contains: 'h' }] }] }, ['POST /a', PARTS, MULTIPART], ['POST /a', PARTS.replace('bye', 'h'), MULTIPART]),
  'priority, then age': {
    mappings: [{ priority: 4, request: { url: '/a' }, response: { body: '1' } }, { response: { body: '2' } }, { name: 'named', response: { body: '3' } }],
    steps: ['GET /a', 'GET /b'],
  },
  scenario: {
    mappings: [
      { name: 'first', scenarioName: 's', requiredScenarioState: 'Started', newScenarioState: 'two', response: { body: '1' } },
      { scenarioName: 's', requiredScenarioState: 'two', newScenarioState: 'over', response: { body: '2' } },
    ],
    steps: ['GET /a', 'GET /a', 'GET /a', 'POST /__admin/scenarios/reset', 'GET /a'],
  },
  'twenty calls at once to a once-only mapping': {
    mappings: [{ response: { status: 410 } }, { scenarioName: 's', requiredScenarioState: 'Started', newScenarioState: 'used' }],
    steps: ['GET /a', async (ask) => (await Promise.all(Array.from({ length: 20 }, () => ask('GET /a')))).map(({ status }) => status)],
  },
  'status line and headers': giving({ status: 418, statusMessage: 'Short and stout', headers: { 'Set-Cookie': ['a=1', 'b=2'], A: 'b\nc' } }),
  'no content': giving({ status: 204, body: 'x' }),
  'a status beyond the standard': giving({ status: 700 }),
  jsonBody: { mappings: ['{"response": {"jsonBody": {"a": 10.50, "b": [12345678901234567890123, null], "é": "\\n"}}}'], steps: ['GET /a'] },
  'which body counts': giving({ jsonBody: [1], base64Body: 'YQ', bodyFileName: 'none' }),
  base64Body: giving({ base64Body: 'AP8=' }, async (ask) => [...(await ask('GET /a')).bytes]),
  'a missing body file': giving({ bodyFileName: 'none.txt' }),
  'a body file outside the folder': giving({ bodyFileName: '../mappings' }),
  gzip: giving({ body: 'text' }, ['GET /a', undefined, GZIP], ['DELETE /a', undefined, GZIP], ['OPTIONS /a', undefined, GZIP], ['GET /a', undefined, { 'Accept-Encoding': 'br' }]),
  'no gzip for a picture': giving({ body: 'x', headers: { 'Content-Type': 'image/png' } }, ['GET /a', undefined, GZIP]),
  'no gzip for an error': giving({ status: 400, body: 'x' }, ['GET /a', undefined, GZIP]),
  'no CORS unless asked': giving({ body: 'x' }, ['GET /a', undefined, { Origin: 'http://a.test' }]),
  ...Object.fromEntries(['CONNECTION_RESET_BY_PEER', 'EMPTY_RESPONSE', 'MALFORMED_RESPONSE_CHUNK', 'RANDOM_DATA_THEN_CLOSE'].map((fault) => [fault, giving({ fault }, 'GET /a', ['GET /a', undefined, { Connection: 'keep-alive' }])])),
  ...Object.fromEntries(
    Object.entries({
      'a fixed delay': { fixedDelayMilliseconds: 150 },
      'a drawn delay': { delayDistribution: { type: 'uniform', lower: 150, upper: 160 } },
      'a dribble': { body: 'abcdefg', chunkedDribbleDelay: { numberOfChunks: 3, totalDuration: 160 } },
    }).map(([name, response]) => [name, giving(response, lasts(140))]),
  ),
  'the global delay': giving({}, ['PUT /__admin/settings', { fixedDelay: 150 }], lasts(140)),
  'no template unless asked': giving({ body: '{{request.path}}' }),
  'the request in a template': template('{{request.method}} {{request.url}} {{request.path.[1]}} {{request.query.q.[1]}} {{request.baseUrl}} {{request.headers.Host}}'),
  'helpers in a template': template("{{jsonPath request.body '$.a'}} {{math 7 '/' 2}} {{#each (range 1 3)}}{{this}}{{/each}} {{upper 'a'}}", ['POST /a', { a: [1] }, JSON_TYPE]),
  'an unknown helper': template('{{nothing 1}}'),
  'a variable that is not permitted': template("{{systemValue type='ENVIRONMENT' key='PATH'}}|{{systemValue type='ENVIRONMENT' key='WIREMOCK_CASE'}}"),
  'a templated jsonBody and header': giving(
    { jsonBody: { '{{request.method}}': '{{parameters.p}}', n: { m: 1 } }, headers: { A: '{{request.path}}' }, transformers: ['response-template'], transformerParameters: { p: 'q' } },
    'GET /a',
    'GET /__admin/requests',
  ),
};

function lasts(ms) {
  return async (ask) => {
    const start = performance.now();
    const { text } = await ask('GET /a');
    return [text, performance.now() - start >= ms];
  };
}
