// `tapline serve` where it is not WireMock's to say: protocols, guards, limits, flags and bad files.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { projectFor } from '../support/formats.mjs';
import { json, siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';
import { send, taplineServe } from '../support/wiremock.mjs';

async function serve(t, ...flags) {
  const server = await taplineServe(flags);
  t.after(server.close);
  const ask = (line, ...rest) => send(server.url, ...line.split(' '), ...rest);
  const add = async (mapping) => assert.equal((await ask('POST /__admin/mappings', mapping)).status, 201);
  return { ...server, ask, add };
}

function write(root, name, content) {
  mkdirSync(join(root, name, '..'), { recursive: true });
  writeFileSync(join(root, name), content);
}

async function overHttp2(origin, path, options) {
  const session = connect(origin, options);
  try {
    return await Promise.race([text(session.request({ ':path': path })), once(session, 'error').then(([error]) => error.code)]);
  } finally {
    session.destroy();
  }
}

test('HTTP/2 is served in the clear, and over TLS with a certificate of the authority', async (t) => {
  const { url, httpsUrl, ask, add } = await serve(t, '--https-port', '0');
  await add({ response: { body: '{{request.scheme}}', transformers: ['response-template'] } });
  const ca = (await ask('GET /__admin/certs/wiremock-ca.crt')).text;
  assert.deepEqual([await overHttp2(url, '/a'), await overHttp2(httpsUrl, '/a', { ca })], ['http', 'https']);
  assert.equal((await ask('GET /__admin/requests')).json().requests[0].request.protocol, 'HTTP/2.0');
});

test('a client that leaves without waiting for the answer is in the journal, whatever the mapping', async (t) => {
  const { url, ask, add, root } = await serve(t);
  write(root, '__files/a.txt', 'ok');
  await add({ request: { url: '/file' }, response: { bodyFileName: 'a.txt' } });
  await add({ request: { url: '/plain' }, response: { body: 'ok' } });
  await add({ request: { url: '/filled' }, response: { body: '{{request.body}}', transformers: ['response-template'] } });
  await add({ request: { url: '/parsed', bodyPatterns: [{ matchesJsonPath: '$.a' }] }, response: { body: 'ok' } });
  const sent = ['/file', '/filled', '/missed', '/parsed', '/plain'].flatMap((path) => Array(20).fill(path));
  for (const path of sent) {
    const socket = createConnection(new URL(url).port, '127.0.0.1');
    await once(socket.end(`POST ${path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 7\r\n\r\n{"a":1}`).resume(), 'close');
  }
  const journal = async () => (await ask('GET /__admin/requests')).json().requests;
  await eventually(async () => (await journal()).length === sent.length, 'every request in the journal');
  const logged = (await journal()).map(({ request, wasMatched }) => `${request.url} ${request.body} ${wasMatched}`);
  assert.deepEqual(logged.sort(), sent.map((path) => `${path} {"a":1} ${path !== '/missed'}`));
});

test('a client that closes its side once it has sent still gets all of its answer', async (t) => {
  const { url, add, root } = await serve(t, '--use-chunked-encoding', 'never');
  const long = `${'x'.repeat(8e6)}end`;
  write(root, '__files/long.txt', long);
  for (const [path, response, ending] of [
    ['/late', { body: 'late', fixedDelayMilliseconds: 100 }, 'late'],
    ['/dribbled', { body: 'abc', chunkedDribbleDelay: { numberOfChunks: 3, totalDuration: 150 } }, 'c\r\n0\r\n\r\n'],
    ['/inline', { body: long }, long],
    ['/file', { bodyFileName: 'long.txt' }, long],
    ['/proxied/file', { proxyBaseUrl: url, proxyUrlPrefixToRemove: '/proxied' }, long],
  ]) {
    await add({ request: { urlPath: path }, response });
    const request = `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`;
    const answer = await text(createConnection(new URL(url).port, '127.0.0.1').end(request));
    assert.ok(answer.startsWith('HTTP/1.1 200 OK\r\n') && answer.endsWith(ending), `all of ${path}`);
  }
});

test('a client that closes its side long after it has sent gets its answer too', async (t) => {
  const { url, ask, add } = await serve(t);
  await add({ response: { body: 'late', fixedDelayMilliseconds: 600 } });
  const socket = createConnection(new URL(url).port, '127.0.0.1');
  socket.write('GET /a HTTP/1.1\r\nHost: localhost\r\n\r\n');
  await eventually(async () => (await ask('GET /__admin/requests')).json().requests.length, 'the request in the journal');
  assert.match(await text(socket.end()), /^HTTP\/1\.1 200 OK\r\n[^]*late\r\n0\r\n\r\n$/);
});

test('a request that a reset follows at once is in the journal, with its body', async (t) => {
  const { url, ask, add } = await serve(t);
  await add({ request: { url: '/plain' }, response: { body: 'ok' } });
  await add({ request: { url: '/parsed', bodyPatterns: [{ matchesJsonPath: '$.a' }] }, response: { body: 'ok' } });
  const sent = ['/missed', '/parsed', '/plain'].flatMap((path) => Array(30).fill(path));
  for (const path of sent) {
    const socket = createConnection(new URL(url).port, '127.0.0.1');
    const chunks = '3\r\n{"a\r\n2\r\n":\r\n2\r\n1}\r\n0\r\n\r\n';
    socket.write(`POST ${path} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n${chunks}`, () => socket.resetAndDestroy());
    await once(socket, 'close');
  }
  const journal = async () => (await ask('GET /__admin/requests')).json().requests;
  await eventually(async () => (await journal()).length === sent.length, 'every request in the journal');
  assert.deepEqual((await journal()).map(({ request }) => `${request.url} ${request.body}`).sort(), sent.map((path) => `${path} {"a":1}`));
});

test('a large body is compressed whole for each of the clients that ask at once', async (t) => {
  const { ask, add, root } = await serve(t);
  const long = `${'x'.repeat(1e6)}end`;
  write(root, '__files/long.txt', long);
  for (const [name, response] of Object.entries({ inline: { body: long }, file: { bodyFileName: 'long.txt' }, template: { body: long, transformers: ['response-template'] } })) {
    await add({ request: { url: `/${name}` }, response });
    const replies = await Promise.all([1, 2, 3].map(() => ask(`GET /${name}`, undefined, { 'Accept-Encoding': 'gzip' })));
    assert.deepEqual(replies.map(({ bytes }) => String(gunzipSync(bytes)) === long), [true, true, true], name);
  }
});

test('a certificate of its own is taken from PEM files', async (t) => {
  const first = await serve(t, '--https-port', '0');
  const folder = join(first.home, 'ca');
  const holding = (word) => join(folder, readdirSync(folder).find((name) => readFileSync(join(folder, name), 'utf8').includes(word)));
  const { httpsUrl } = await serve(t, '--https-port', '0', '--https-cert', holding('CERTIFICATE'), '--https-key', holding('PRIVATE KEY'));
  const session = connect(httpsUrl, { rejectUnauthorized: false });
  await once(session, 'connect');
  const { subject } = session.socket.getPeerCertificate();
  // Before the server ends, which would reset it.
  session.destroy();
  assert.match(subject.CN, /^tapline /);
});

test('the admin API refuses a foreign Host or Origin, and never gets CORS headers', async (t) => {
  const { url, ask, add } = await serve(t, '--enable-stub-cors');
  const preflight = { Origin: 'http://app.test', 'Access-Control-Request-Method': 'POST' };
  for (const [line, headers] of [['GET /__admin/mappings', { Host: 'app.test' }], ['POST /__admin/reset', { Origin: 'http://app.test' }], ['POST /__admin/reset', { Origin: 'null' }], ['OPTIONS /__admin/mappings', preflight]]) {
    const reply = await ask(line, undefined, headers);
    assert.deepEqual([reply.status, reply.headers['access-control-allow-origin']], [403, undefined]);
  }
  assert.equal((await ask('POST /__admin/reset', undefined, { Origin: url })).status, 200);
  await add({ response: { headers: { 'Access-Control-Allow-Origin': '*' } } });
  const { headers } = await ask('GET /a', undefined, { Origin: 'http://app.test', Host: 'app.test' });
  assert.deepEqual([headers['access-control-allow-origin'], headers['access-control-allow-credentials']], ['*', undefined]);
});

test('the admin API can ask for credentials', async (t) => {
  const { ask } = await serve(t, '--admin-api-basic-auth', 'a:b');
  const status = async (pair) => (await ask('GET /__admin/health', undefined, { Authorization: `Basic ${btoa(pair)}` })).status;
  assert.deepEqual([await status('a:b'), await status('a:c'), (await ask('GET /a')).status], [200, 401, 404]);
});

test('no name or link leads out of __files', async (t) => {
  const { root, ask, add } = await serve(t);
  write(root, 'secret.txt', 'secret');
  write(root, '__files/real.txt', 'real');
  symlinkSync('real.txt', join(root, '__files/inner.txt'));
  symlinkSync('../secret.txt', join(root, '__files/outer.txt'));
  symlinkSync('..', join(root, '__files/up'));
  await add({ request: { urlPath: '/f' }, response: { bodyFileName: '{{request.query.n}}', transformers: ['response-template'] } });
  assert.equal((await ask('GET /f?n=inner.txt')).text, 'real');
  for (const path of ['/f?n=../secret.txt', `/f?n=${root}/secret.txt`, '/f?n=outer.txt', '/outer.txt', '/%2e%2e/secret.txt', '/__admin/files/..%2Fsecret.txt', '/__admin/files/up/secret.txt']) {
    assert.notEqual((await ask(`GET ${path}`)).status, 200, path);
  }
  for (const line of ['PUT /__admin/files/..%2Fmade.txt', 'PUT /__admin/files/up/made.txt', 'PUT /__admin/files/outer.txt', 'DELETE /__admin/files/up/secret.txt']) {
    assert.equal((await ask(line, 'x')).status, 403, line);
  }
  assert.deepEqual([existsSync(join(root, 'made.txt')), readFileSync(join(root, 'secret.txt'), 'utf8')], [false, 'secret']);
});

test('a Java extension costs only its own mapping, and the start names those and the ones that overlap', async (t) => {
  const box = projectFor(t);
  const files = {
    signed: { request: { url: '/signed' }, response: { transformers: ['signer'] } },
    custom: { request: { customMatcher: { name: 'mine' } }, response: { body: 'custom' } },
    any: { request: { urlPathPattern: '/users/.*' }, response: { body: 'any' } },
    me: { request: { method: 'GET', url: '/users/me' }, response: { body: 'me' } },
    first: { priority: 1, request: { url: '/users/1' }, response: { body: 'first' } },
    ...Object.fromEntries(['Started', 'Paid'].map((state) => [state, { scenarioName: 'pay', requiredScenarioState: state, request: { url: '/pay' }, response: { body: state } }])),
  };
  for (const [name, mapping] of Object.entries(files)) box.write(`mappings/${name}.json`, mapping);
  const { ask, output } = await serve(t, '--root-dir', box.project);
  const signed = await ask('GET /signed');
  assert.deepEqual([signed.status, signed.text], [500, '"signer" is a Java extension, which tapline cannot run']);
  assert.deepEqual([(await ask('GET /users/me')).text, (await ask('GET /other')).status], ['me', 404]);

  const warnings = (await box.ok('server', 'start', '--root-dir', '.')).split('\n').slice(1).sort();
  assert.equal(warnings.length, 3, warnings.join('\n'));
  assert.match(warnings[0], /^! mappings.custom.json .*it matches nothing: "mine" is a Java extension/);
  assert.match(warnings[1], /^! mappings.me.json and mappings.any.json both match .*give a priority/);
  assert.match(warnings[2], /^! mappings.signed.json .*it answers 500: "signer"/);
  await eventually(() => warnings.every((line) => output().includes(line)));
});

test('a count is right for large bodies, and refused once the journal has dropped a request', async (t) => {
  const { ask, add, url } = await serve(t);
  await add({ response: {} });
  const count = () => ask('POST /__admin/requests/count', {});
  for (let sent = 0; sent < 5; sent++) await ask('POST /large', 'x'.repeat(10_000_000));
  assert.equal((await count()).json().count, 5);

  const socket = createConnection(new URL(url).port, '127.0.0.1');
  socket.write(`${'GET / HTTP/1.1\r\nHost: a\r\n\r\n'.repeat(100_000)}GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n`);
  await once(socket.resume(), 'close');
  for (const refused of [await count(), await ask('GET /__admin/requests/unmatched'), await ask('DELETE /__admin/mappings/unmatched')]) {
    assert.match(`${refused.status} ${refused.json().errors[0].title}`, /^500 .*dropped its 6 oldest requests/);
  }
  assert.equal((await ask('GET /__admin/requests?limit=1')).status, 200);
  await ask('DELETE /__admin/requests');
  assert.equal((await count()).json().count, 0);
});

test('a flag that cannot be honoured, or a broken file, stops the start with the reason', async (t) => {
  const box = sandboxFor(t);
  const refusal = async (...flags) => {
    const { code, stdout } = await box.cli('serve', '--port', '0', ...flags);
    assert.notEqual(code, 0);
    return stdout;
  };
  assert.match(await refusal('--extensions', 'com.example.Mine'), /com\.example\.Mine is not supported/);
  assert.match(await refusal('--https-keystore', 'a.jks'), /--https-cert/);
  assert.match(await refusal('--proxy-all', 'nowhere'), /cannot proxy to nowhere/);
  write(box.project, 'mappings/a.json', '{\n  "request": {,}\n}');
  assert.match(await refusal(), /a\.json: .* line 2/);
  write(box.project, 'mappings/a.json', '{"mappings": [{}, {"response": {"stats": 1}}]}');
  assert.match(await refusal(), /a\.json: \/mappings\/1\/response\/stats/);
  const twin = { id: '00000000-0000-4000-8000-000000000001' };
  write(box.project, 'mappings/a.json', JSON.stringify(twin));
  for (const [pointer, document] of Object.entries({ '/id': twin, '/1/id': [{}, twin], '/mappings/1/id': { mappings: [{}, twin] } })) {
    write(box.project, 'mappings/b.json', JSON.stringify(document));
    assert.match(await refusal(), new RegExp(`b\\.json: ${pointer}: ${twin.id} is also the id of a mapping in .*a\\.json`));
  }
  assert.deepEqual(readdirSync(box.home), []);
});

test('files as people save them are served, after the rules file, which is watched', async (t) => {
  const { project } = sandboxFor(t);
  write(project, 'mappings/a.json', '\ufeff/* saved on Windows */\r\n{"response": {"body": "mapping"}}\r\n');
  const { ask } = await serve(t, '--root-dir', project, '--disable-banner', '--container-threads', '20');
  assert.equal((await ask('GET /a')).text, 'mapping');
  write(project, 'tapline/rules.yaml', 'rules:\n  - { when: { url: /a }, then: { respond: { body: rule } } }\n  - { when: { url: /b }, then: { forward: { status: 503 } } }\n');
  await eventually(async () => (await ask('GET /a')).text === 'rule');
  const { status, text } = await ask('GET /b');
  assert.deepEqual([status, text], [503, 'mapping']);
  write(project, 'mappings/b.json', '{');
  assert.match((await ask('POST /__admin/reset')).text, /b\.json/);
  assert.equal((await ask('GET /c')).text, 'mapping');
});

test('--record-mappings writes what a later start serves', async (t) => {
  const [site, { project }] = [await siteFor(t), sandboxFor(t)];
  site.serve(json({ real: true }), { path: '/data' });
  const recorder = await serve(t, '--root-dir', project, '--proxy-all', site.origins.own, '--record-mappings', '--match-headers', 'Accept');
  for (const Accept of ['a/b', 'a/b']) await recorder.ask('GET /data', undefined, { Accept });
  assert.equal(readdirSync(join(project, 'mappings')).length, 1);
  const { ask } = await serve(t, '--root-dir', project);
  assert.deepEqual([(await ask('GET /data', undefined, { Accept: 'a/b' })).json(), (await ask('GET /data')).status], [{ real: true }, 404]);
});

test('--verbose prints each request with no secret, and /__admin/shutdown ends the process', async (t) => {
  const { ask, output, ended } = await serve(t, '--verbose');
  await ask('GET /a?token=secret');
  assert.equal((await ask('POST /__admin/shutdown')).status, 200);
  assert.deepEqual(await ended, [0, null]);
  assert.match(output(), /\nGET \/a 404, \d+ ms\n$/);
});
