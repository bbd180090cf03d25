// Drift: against an OpenAPI file, and against what the same call answered before.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { box, cause, click, json, op, refusal, serve, stage, typed } from '../support/traffic.mjs';

const SPEC = `openapi: 3.0.3
info: { title: Pets, version: '1' }
servers: [{ url: 'https://api.test/v1' }]
paths:
  /pets:
    get:
      parameters: [{ name: kind, in: query, required: true, schema: { type: string } }]
      responses:
        '200': { description: all, content: { application/json: { schema: { type: array, items: { $ref: '#/components/schemas/Pet' } } } } }
    post:
      requestBody: { required: true, content: { application/json: { schema: { $ref: '#/components/schemas/Pet' } } } }
      responses: { 2XX: { description: made } }
  /pets/{id}:
    get:
      responses:
        '200': { description: one, content: { application/json: { schema: { $ref: '#/components/schemas/Pet' } } } }
  /pets/count:
    get:
      responses: { '200': { description: n, content: { application/json: { schema: { type: integer } } } } }
components:
  schemas:
    Pet:
      type: object
      required: [id, name]
      properties:
        id: { type: integer, readOnly: true }
        name: { type: string }
        pin: { type: integer }
        owner: { type: string, nullable: true }
`;
writeFileSync(join(box.project, 'pets.yaml'), SPEC);
writeFileSync(join(box.project, 'windows.yaml'), `\ufeff${SPEC.replaceAll('\n', '\r\n')}`);

const failed = (args) => refusal('call', { tool: 'contract_check', args: { path: 'pets.yaml', ...args } });
const post = (body) => ({ method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });

/** Makes the calls, and gives the filter for them. */
async function calls(...all) {
  const reply = await cause(`for (const args of ${JSON.stringify(all)}) await (await fetch(...args)).text()`);
  return `since:${reply.match(/a\d+/)[0]}`;
}

test('traffic that keeps to the description passes', async () => {
  serve(json([{ id: 1, name: 'Rex', owner: null, pin: 123456, extra: true }]), { path: '/v1/pets' });
  serve(json(1), { path: '/v1/pets/count' });
  serve(json(1), { path: '/metrics' });
  const filter = await calls(['/v1/pets?kind=dog'], ['/v1/pets', post({ name: 'Rex' })], ['/v1/pets/count'], ['/metrics']);
  const reply = await op('contract_check', { path: 'pets.yaml', filter });
  assert.match(reply, /^passed: 3 of 4 calls checked in full and as described\nnot described: GET 127.*\/metrics \(r\d+\)$/);
  assert.equal(await op('contract_check', { path: 'windows.yaml', filter }), reply);
  assert.match(await failed({ filter, strict: true }), /^! failed[^]*\n! not described/);
});

test('each breach names its operation, place and requests, and no value', async () => {
  serve(json([{ id: 'private', name: 'a' }, { id: 'x', name: 'b' }, { id: 3 }]), { path: '/v1/pets' });
  serve(json({}, 418), { path: '/v1/pets/1' });
  serve(typed('text/html', '<p>'), { path: '/v1/pets/2' });
  const filter = await calls(['/v1/pets'], ['/v1/pets?kind=a'], ['/v1/pets', post({ name: 1 })], ['/v1/pets/1'], ['/v1/pets/2']);
  assert.deepEqual((await failed({ filter })).replace(/\br\d+/g, 'r#').split('\n'), [
    '! failed: 0 of 5 calls checked in full and as described',
    '! GET /pets (r#): request lacks the query parameter kind',
    '! GET /pets (r#, r#): response /*/id: a string is not of type "integer"',
    '! GET /pets (r#, r#): response /*: "name" is a required property',
    '! POST /pets (r#): request /name: a number is not of type "string"',
    '! GET /pets/{id} (r#): status 418 is not described',
    '! GET /pets/{id} (r#): response is text/html, not application/json',
  ]);
});

test('nothing checked is inconclusive, and a bad file is named', async (t) => {
  serve(json(2), { path: '/api/pets/count' });
  const filter = await calls(['/api/pets/count']);
  assert.match(await failed({ filter }), /^! inconclusive[^]*give base_path/);
  assert.match(await op('contract_check', { path: 'pets.yaml', filter, base_path: '/api' }), /^passed: 1 of 1/);

  writeFileSync(join(box.project, 'other.json'), '{"a":1}');
  assert.match(await failed({ path: 'other.json' }), /other\.json: /);
  assert.match(await failed({ path: '../pets.yaml' }), /^! denied/);

  await op('capture', { off: ['bodies'] });
  t.after(() => op('capture', { on: ['bodies'] }));
  assert.match(await failed({ filter: await calls(['/v1/pets/count']) }), /^! inconclusive.*\nnot checked: .*not captured whole/);
});

test('shape-changed fires when the same call answers in another shape, and only then', async () => {
  const answering = (...answer) => (serve(json(...answer), { path: '/orders' }), click());
  await stage(`say(await (await fetch('/orders')).text())`);
  assert.doesNotMatch(await answering([{ total_cents: 5, qty: 1, note: 'a' }]), /shape-changed/);
  for (const healthy of [[[]], [[{ total_cents: 7, qty: 2, note: null, gift: true }]], [{ error: 'down' }, 503]]) {
    assert.doesNotMatch(await answering(...healthy), /shape-changed/);
  }
  const [rule] = (await op('mock', { url: '/orders', body: '{"orders":1}', times: 1 })).match(/m\d+/);
  assert.doesNotMatch(await click(), /shape-changed/);
  await op('rule_delete', { id: rule });

  const drifted = [{ totalCents: 5, qty: '1' }];
  const told = /! shape-changed r\d+ differs in shape from r\d+: \/\*\/total_cents is now named totalCents; \/\*\/qty was a number and is a string/;
  assert.match(await answering(drifted), told);
  assert.doesNotMatch(await answering(drifted), /shape-changed/);
});
