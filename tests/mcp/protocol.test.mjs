// What MCP clients of every age see: the handshake, the tool list, and the form of a result.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { encode } from 'gpt-tokenizer/encoding/o200k_base';
import { bare, standingAlone } from '../support/rpc.mjs';
import { siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

const DEFAULTS =
  'status tabs navigate snapshot click fill press dialog wait screenshot evaluate logs requests request mock rules run help read call';

const names = async ({ client }) => (await client.listTools()).tools.map(({ name }) => name);

const hello = (protocolVersion) => ({ protocolVersion, capabilities: {}, clientInfo: { name: 'tests', version: '1' } });

test('the default list has the twenty tools in at most 3,000 tokens, and starts nothing', async (t) => {
  const box = sandboxFor(t);
  const { client } = await box.connect();
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map(({ name }) => name).sort(), DEFAULTS.split(' ').sort());
  const tokens = encode(JSON.stringify(tools)).length;
  t.diagnostic(`${tokens} tokens`);
  assert.ok(tokens <= 3000, `${tokens} tokens`);
  assert.match(client.getInstructions(), /rules \(rule_get, .*rule_delete/);
  assert.deepEqual(readdirSync(box.home), []);
});

test('every schema is flat, with one plain type for each field', async (t) => {
  function lint(schema, place) {
    const { type, properties = {}, items, description, required, enum: choices, ...rest } = schema;
    assert.deepEqual(rest, type === 'object' && !schema.properties ? { additionalProperties: true } : {}, place);
    assert.ok(['object', 'array', 'string', 'boolean', 'integer', 'number'].includes(type), place);
    assert.ok(description !== '' && (choices ?? ['']).every((choice) => typeof choice === 'string'), place);
    for (const name of required ?? []) assert.ok(name in properties, place);
    if (type === 'array') lint(items, `${place}[]`);
    for (const [name, field] of Object.entries(properties)) lint(field, `${place}.${name}`);
  }
  const { tools } = await (await sandboxFor(t).connect(['--tools', 'all'])).client.listTools();
  assert.ok(tools.length > 20);
  for (const { name, inputSchema, outputSchema } of tools) {
    lint(inputSchema, name);
    assert.equal(outputSchema, undefined);
  }
});

test('annotations state the strongest effect, and the list follows --tools and --readonly', async (t) => {
  const box = sandboxFor(t);
  const { tools } = await (await box.connect(['--tools', 'rules'])).client.listTools();
  const hints = Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations]));
  assert.deepEqual([hints.rule_add, hints.proxy_start].map(Boolean), [true, false]);
  assert.deepEqual(hints.snapshot, { readOnlyHint: true });
  assert.deepEqual(hints.click, { readOnlyHint: false, destructiveHint: false });
  for (const name of ['rule_delete', 'call', 'run']) assert.equal(hints[name].destructiveHint, true, name);
  const reading = await names(await box.connect(['--readonly']));
  assert.deepEqual(reading.sort(), 'evaluate help logs read request requests rules screenshot snapshot status tabs wait'.split(' '));
  const { code, stdout, stderr } = await box.cli('mcp', '--tools', 'pages');
  assert.deepEqual([code, stdout], [2, '']);
  assert.match(stderr, /"pages" is no group or operation/);
});

test('each protocol version with a handshake is answered in kind', async (t) => {
  const box = sandboxFor(t);
  for (const version of ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']) {
    const { ask, tell } = bare(t, box);
    assert.equal((await ask('initialize', hello(version))).result.protocolVersion, version);
    tell({ method: 'notifications/initialized' });
    assert.match((await ask('tools/call', { name: 'help' })).result.content[0].text, /navigate/);
  }
});

test('a client on 2026-07-28 discovers the server and calls it with no handshake', async (t) => {
  const { ask } = bare(t, sandboxFor(t));
  const _meta = standingAlone();
  assert.ok((await ask('server/discover', { _meta })).result.supportedVersions.includes('2026-07-28'));
  const { tools, ttlMs, cacheScope } = (await ask('tools/list', { _meta })).result;
  assert.deepEqual([tools.length, typeof ttlMs, typeof cacheScope], [20, 'number', 'string']);
  assert.match((await ask('tools/call', { name: 'rules', _meta })).result.content[0].text, /no rules/);
});

test('a probe or a broken line before the handshake does not end the server, and closing its input does', async (t) => {
  const { ask, server } = bare(t, sandboxFor(t));
  assert.equal((await ask('server/discover', {})).id, 1);
  server.stdin.write('not json\n');
  assert.equal((await ask('initialize', hello('2025-06-18'))).result.serverInfo.name, 'tapline');
  server.stdin.end();
  assert.deepEqual(await once(server, 'exit'), [0, null]);
});

test('a result is text and images, with no structured content', async (t) => {
  const [{ serve }, { raw }] = [await siteFor(t), await sandboxFor(t).connect()];
  const results = [await raw('navigate', { url: serve('Hi') }), await raw('screenshot'), await raw('click', { target: 'e99' })];
  assert.deepEqual(
    results.map(({ content, structuredContent, isError }) => [content.map(({ type }) => type), structuredContent, isError]),
    [[['text'], undefined, false], [['text', 'image'], undefined, false], [['text'], undefined, true]],
  );
});

test('arguments work the same encoded as strings', async (t) => {
  const { call } = await sandboxFor(t).connect();
  const args = { url: '/a', status: 404, headers: { 'x-n': '1' }, body: { a: [1] }, cors: false, times: 2 };
  const encoded = Object.fromEntries(Object.entries(args).map(([name, value]) => [name, name === 'url' ? value : JSON.stringify(value)]));
  const replies = [
    await call('mock', args),
    await call('mock', encoded),
    await call('call', { tool: 'mock', args: JSON.stringify(encoded) }),
    await call('run', { steps: JSON.stringify([{ mock: args }]) }),
  ];
  assert.deepEqual(replies.map((reply) => reply.split('\n')[0]), [1, 2, 3, 4].map((n) => `m${n} /a → 404 {"a":[1]}, 2 times, without CORS`));
});

test('a wrong call is a result that names the cause and the next step', async (t) => {
  const { refusal } = await sandboxFor(t).connect();
  assert.equal(await refusal('click', { taget: 'e1' }), '! invalid_argument: click has no argument "taget"\ndid you mean target?');
  assert.match(await refusal('clik'), /^! unknown_operation: .*did you mean click\?\nlist them: help$/);
  assert.match(await refusal('snapshot'), /^! no_tab: .*\nopen a page: navigate \{"url":"URL"\}$/);
  assert.match(await refusal('request', { id: 'r9' }), /r9 has not happened\nsee what there is: requests/);
  assert.match(await refusal('read', { tool: 'job_result', args: { id: 'j1' } }), /list them: read \{"tool":"jobs"\}/);
  assert.match(await refusal('requests', { filter: 'staus:500' }), /staus/);
  assert.match(await refusal('wait', { text: 'a', timeout_ms: 1e9 }), /timeout_ms must be from 0 to 600000/);
});

test('help gives the catalogue, a search, an operation and a topic', async (t) => {
  const { call } = await sandboxFor(t).connect();
  assert.match(await call('help'), /^session:\n[^]*\n {2}rule_delete: Delete rules\./);
  assert.doesNotMatch(await call('help'), /left out/);
  assert.match(await call('help', { topic: 'state' }), /^ {2}cookie_set: Set a cookie/m);
  assert.match(await call('help', { topic: 'incognito' }), /^tab_open[^]*isolated[^]*example: call \{"tool":"tab_open"/);
  assert.match(await call('help', { topic: 'scroll' }), /direction \(one of down, up/);
  assert.match(await call('help', { topic: 'filters' }), /status:5xx/);
});

test('a batch gets one list of its responses', async (t) => {
  const server = sandboxFor(t).start(['mcp']);
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const exchange = async (message) => (server.stdin.write(`${JSON.stringify(message)}\n`), JSON.parse((await lines.next()).value));
  const message = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });
  await exchange(message(0, 'initialize', hello('2025-03-26')));
  const responses = await exchange([message(undefined, 'notifications/initialized'), message(1, 'ping'), message('two', 'tools/list')]);
  assert.deepEqual(responses.map(({ id, result }) => [id, Boolean(result)]).sort(), [[1, true], ['two', true]]);
  server.stdin.end();
  assert.deepEqual(await once(server, 'exit'), [0, null]);
});
