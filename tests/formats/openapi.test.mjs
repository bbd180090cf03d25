// OpenAPI descriptions served as rules.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { siteFor } from '../support/site.mjs';
import { JAR } from '../support/wiremock.mjs';

const giving = (schema, status = 200) => ({ responses: { [status]: { content: { 'application/json': { schema } } } } });
const spec = (paths) => ({ openapi: '3.0.3', servers: [{ url: 'https://api.test/v1' }], paths });

test("the description in WireMock's jar imports whole, from its many files and from its one", async (t) => {
  const box = projectFor(t);
  execFileSync('unzip', ['-q', JAR, 'swagger/*'], { cwd: box.project });
  const { paths } = JSON.parse(box.read('swagger/wiremock-admin-api.json'));
  const operations = Object.values(paths).flatMap(Object.values).filter((operation) => operation.responses);
  for (const ending of ['json', 'yaml']) {
    const { left_out: leftOut, warnings } = await box.json('rule', 'import', `swagger/wiremock-admin-api.${ending}`, '--mode', 'replace');
    assert.deepEqual([leftOut.reasons, warnings.reasons], [[], []]);
    const rules = (await box.rules()).filter(({ enabled }) => enabled !== false);
    assert.deepEqual(rules.map(({ name }) => name).sort(), operations.map(({ operationId }) => operationId).sort());
    assert.ok(rules.find(({ name }) => name === 'getAllStubMappings').then.respond.json.mappings.length > 0);
  }
});

test('a stateful import creates, reads, updates and deletes, and an error is one switch away', async (t) => {
  const box = projectFor(t);
  box.write('api/parts/pet.yaml', 'properties:\n  id: {type: integer}\n  kind: {$ref: "../common.json#/kind"}\n');
  box.write('api/common.json', { kind: { enum: ['cat'] } });
  const pet = { $ref: 'parts/pet.yaml' };
  const paths = {
    '/pets': { get: { responses: { ...giving({ type: 'array', items: pet }).responses, 503: {} } }, post: giving(pet, 201) },
    '/pets/{petId}': { get: giving(pet), patch: giving(pet), delete: { responses: { 204: {} } } },
    '/pets/count': { get: giving({ const: 9 }) },
  };
  assert.match(await box.ok('rule', 'import', box.write('api/main.json', spec(paths)), '--stateful'), /^imported 7 rules from openapi: 7 added, 1 switched off\nm/);
  const send = await box.server();
  const ask = async (method, path, body) => send(method, `/v1/pets${path}`, body).then(({ status, text }) => `${status} ${text}`);
  assert.equal(await ask('POST', '', { kind: 'dog' }), '201 {"kind":"dog","id":3}');
  assert.equal(await ask('PATCH', '/2', { age: 4 }), '200 {"id":2,"kind":"cat","age":4}');
  assert.equal(await ask('DELETE', '/1'), '204 ');
  assert.match(await ask('GET', '/1'), /^404/);
  assert.equal(await ask('GET', ''), '200 [{"id":2,"kind":"cat","age":4},{"kind":"dog","id":3}]');
  assert.equal(await ask('GET', '/count'), '200 9');
  await box.ok('rule', 'toggle', (await box.rules()).find(({ name }) => name === 'GET /pets 503').id);
  assert.equal(await ask('GET', ''), '503 ');
});

test("a $ref reaches neither the network nor past an agent's roots", async (t) => {
  const [box, site] = [projectFor(t), await siteFor(t)];
  const { call, refusal } = await box.connect();
  let connections = 0;
  site.server.on('connection', () => connections++);
  const referring = ($ref) => ({ path: box.write('api.json', spec({ '/a': { get: giving({ $ref }) } })) });
  assert.match(await call('rule_import', referring(`${site.origins.own}/a.json`)), /! GET \/a: a \$ref to a URL is never fetched/);
  box.write('../outside.json', { const: 1 });
  assert.match(await refusal('rule_import', referring('../outside.json')), /\/paths\/~1a\/get\/responses\/200: \$ref .* may not be read/);
  assert.equal(connections, 0);
});
