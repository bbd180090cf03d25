// A real gRPC client and server, with the proxy between them.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { certificate, idIn, proxyIn } from '../support/proxy.mjs';
import { sandbox } from '../support/tapline.mjs';

const PROTO = fileURLToPath(new URL('shop.proto', import.meta.url));
const definition = loadSync(PROTO);
const { Shop } = grpc.loadPackageDefinition(definition).shop;
const box = sandbox();
copyFileSync(PROTO, join(box.project, 'shop.proto'));
const own = certificate(box.top, 'shop');
const proxy = await proxyIn(box, '--upstream-ca', own.caFile);

const server = new grpc.Server();
server.addService(Shop.service, {
  Get({ request: { name } }, answer) {
    const trailers = new grpc.Metadata();
    trailers.set('x-auth-token', 'trailer-4f9a77c1');
    if (name === 'ghost') answer({ code: grpc.status.NOT_FOUND, details: 'no such item' });
    else answer(null, { name, price: 7 }, trailers);
  },
  List(call) {
    for (let price = 1; price <= call.request.count; price++) call.write({ name: 'tea', price });
    call.emit('error', { code: grpc.status.RESOURCE_EXHAUSTED, details: 'sold out' });
  },
  Chat: (call) => call.on('data', ({ name }) => call.write({ name, price: 1 })).on('end', () => call.end()),
});
const bind = (credentials) => promisify(server.bindAsync.bind(server))('127.0.0.1:0', credentials);
const securePort = await bind(grpc.ServerCredentials.createSsl(null, [{ private_key: own.key, cert_chain: own.cert }]));
const plainPort = await bind(grpc.ServerCredentials.createInsecure());

Object.assign(process.env, { grpc_proxy: proxy.url, no_grpc_proxy: 'none.invalid' });
const secure = new Shop(`localhost:${securePort}`, grpc.credentials.createSsl(proxy.ca));
const plain = new Shop(`localhost:${plainPort}`, grpc.credentials.createInsecure(), { 'grpc.default_compression_algorithm': grpc.compressionAlgorithms.gzip });
const get = (client, query) => promisify(client.Get.bind(client))(query);

after(async () => {
  [secure, plain].forEach((client) => client.close());
  server.forceShutdown();
  await box.close();
});

test('a call over TLS shows its status, and its messages by number or by a .proto, masked', async () => {
  assert.deepEqual(await get(secure, { name: 'tea', password: 'hunter2-blue' }), { name: 'tea', price: 7 });
  const id = idIn(await proxy.row(/^r\d+ node: POST localhost:\d+\/shop.Shop\/Get 200 grpc OK h2/));
  const named = await box.ok('request', id, '--proto', 'shop.proto');
  assert.match(named, /\n {2}→ {"name":"tea","password":"\[masked:\w+\]"}\n {2}← {"name":"tea","price":7}\ntrailer x-auth-token: \[masked:\w+\]$/);
  assert.match(await box.ok('request', id), /← {"1":"tea","2":7}\n.*\nfor field names: /);
  assert.match(await box.ok('request', id, '--view', 'headers'), /\ntrailers:\n(.*\n)* {2}x-auth-token: \[masked/);
});

test('cleartext HTTP/2 carries a compressed call, and an error inside its 200 is a failure', async () => {
  await assert.rejects(get(plain, { name: 'ghost' }), { code: grpc.status.NOT_FOUND });
  const id = idIn(await proxy.row(/^! r\d+ .*Get 200 grpc NOT_FOUND "no such item"/));
  const { requests } = await box.json('requests', 'is:failed');
  assert.deepEqual(requests.map(({ url, rpc }) => [url, rpc.code]), [[`http://localhost:${plainPort}/shop.Shop/Get`, 'NOT_FOUND']]);
  assert.match(await box.ok('request', id, '--view', 'rpc'), /→ {"1":"ghost"}/);
});

test('a stream that fails in its trailers is paged, here by a descriptor set', async () => {
  const [error] = await once(secure.List({ count: 40 }).resume(), 'error');
  assert.equal(error.details, 'sold out');
  const id = idIn(await proxy.row(/^! .*List 200 grpc RESOURCE_EXHAUSTED "sold out"/));
  const [file] = definition['shop.Item'].fileDescriptorProtos;
  writeFileSync(join(box.project, 'shop.pb'), Buffer.concat([Buffer.from([0x0a, (file.length & 0x7f) | 0x80, file.length >> 7]), file]));
  assert.match(await box.ok('request', id, '--proto', 'shop.pb'), /"price":29}\n… 11 more messages: .*--offset 30.*shop.pb/);
  const { rpc } = await box.json('request', id, '--view', 'rpc', '--offset', '40');
  assert.deepEqual([rpc.total, rpc.next, rpc.messages.map(({ data }) => data)], [41, undefined, ['{"1":"tea","2":40}']]);
});

test('an open call shows the messages so far', async () => {
  const chat = secure.Chat();
  chat.write({ name: 'first' });
  await once(chat, 'data');
  const id = idIn(await proxy.row(/Chat 200 streaming/));
  assert.match(await box.ok('request', id, '--proto', 'shop.proto'), /→ {"name":"first"}\n {2}← {"name":"first","price":1}$/);
  await once(chat.end().resume(), 'end');
  await proxy.row(/Chat 200 grpc OK/);
});

test('a schema that is outside the file roots, broken or for something else says so', async () => {
  await get(secure, { name: 'cup' });
  const id = (await box.json('requests', '/shop.Shop/Get')).requests.at(-1).id;
  const { call, refusal } = await box.connect();
  const write = (name, text) => (writeFileSync(join(box.project, name), text), name);
  assert.match(await refusal('request', { id, proto: PROTO }), /^! denied: /);
  assert.match(await refusal('request', { id, proto: 'none.proto' }), /cannot read .*none.proto/);
  assert.match(await refusal('request', { id, proto: write('bad.proto', 'message {') }), /bad.proto does not compile: .*1:9/);
  assert.match(await refusal('request', { id, proto: write('bad.pb', 'text') }), /bad.pb is not a whole descriptor set/);
  copyFileSync(PROTO, join(box.top, 'outside.proto'));
  assert.match(await refusal('request', { id, proto: write('imports.proto', 'import "outside.proto";') }), /outside.proto' not found/);
  assert.match(await call('request', { id, proto: write('other.proto', 'message A {}') }), /other.proto does not have this method/);
  assert.match(await refusal('request', { id, view: 'body', proto: 'shop.proto' }), /view must be rpc/);
});
