// The table of limits in the manual: input just past each is refused, with the limit named.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { MiB, grown, invalid, large, many, times } from '../support/limits.mjs';

const json = JSON.stringify;
const nest = (depth, wrap, leaf) => (depth ? wrap(nest(depth - 1, wrap, leaf)) : leaf);

const DOT = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==', 'base64');
const ok = { respond: { body: 'ok' } };
const add = (when, then = ok) => ['rule', 'add', json({ when: { url: '/c', ...when }, then })];
const flow = (steps) => ({ version: 1, steps: many(steps, () => ({ navigate: 'about:blank' })) });
const har = (text) => harOf(entry('http://a.test/h', { mimeType: 'text/plain', text }));
const api = (schema, schemas) => ({
  openapi: '3.0.0',
  info: { title: 't', version: '1' },
  paths: { '/o': { get: { responses: { 200: { description: 'd', content: { 'application/json': { schema } } } } } } },
  components: { schemas },
});

/** Each is a name, a command line or a function that gives one or gives the mock server's answer, and what it must say. */
function limits(box, server) {
  const file = box.write;
  const sparse = (name, size) => grown(file(name, ''), size);
  const load = (document, name = 'document.json') => ['rule', 'import', file(name, document)];
  const rules = (list, more) => load({ version: 1, rules: list, ...more });
  const attached = (count, size) => {
    sparse('attached.bin', size);
    return ['har', 'import', file('attached.har', harOf(...many(count, () => entry('http://a.test/h', { _file: 'attached.bin' }))))];
  };
  let served = 0;
  const ask = (when, then, body) => async () => {
    const url = `/asked${served++}`;
    const { code, stdout } = await box.cli(...add({ url, ...when }, then));
    if (code !== 0) return stdout;
    const answer = await fetch(server.url + url, { method: 'POST', body });
    return `${await answer.text()} HTTP ${answer.status}`;
  };
  const template = (body) => ask({}, { respond: { body, template: true } });
  const misses = (condition, body) => ask({ body: condition }, ok, body);
  const pairs = (count, second) => many(count, (i) => [i, second]);
  const unordered = (count) => misses({ equalToJson: pairs(count, '${json-unit.ignore}'), ignoreArrayOrder: true }, json(pairs(count, 'a').reverse()));
  return [
    ['Target', ['click', `text "${times(3994)}"`], invalid('4000')],
    ['Filter bytes', ['requests', times(4097)], invalid('4096')],
    ['Filter terms', ['requests', times(65, 'a ')], invalid('64')],
    ['URL pattern bytes', ['mock', '/' + times(8192)], invalid('8192')],
    ['URL pattern regex', ['mock', 're:\\w{200}'], invalid('1 MiB')],
    ['select bytes', ['request', 'r1', '--select', times(1001)], large('1000')],
    ['select filters', ['request', 'r1', '--select', '$' + times(7, '[?@') + times(7, ']')], large('6')],
    ['.proto depth', () => ['request', 'r1', '--proto', file('a.proto', 'syntax="proto3";' + times(65, 'message A{') + times(65, '}'))], invalid('64')],
    ['Rule body', () => rules([{ when: { url: '/b' }, then: { respond: { body: times(20e6 + 1) } } }]), large('20')],
    ['Rule headers', add({}, { respond: { headers: { a: times(64001) } } }), large('64')],
    ['Rule wait', ['mock', '/d', '--delay-ms', 600001], invalid('600000|10 min')],
    ['Rule wait, stream', add({}, { stream: { every_ms: 600001, events: [{ data: 'a' }] } }), invalid('600000|10 min')],
    ['Namespace rules', () => rules(many(100001, (i) => ({ when: { url: `/r${i}` }, then: ok }))), large('100000')],
    ['Namespace groups', () => rules([{ when: { url: '/g' }, then: ok }], { groups: many(1001, (i) => ({ name: `g${i}` })) }), large('1000')],
    ['Collection items', () => rules([{ when: { url: '/p' }, then: { collection: { name: 'p', items: many(100001, (id) => ({ id })) } } }]), invalid('100000')],
    ['Replay body', () => ['flow', 'verify', file('replay.yaml', { version: 1, steps: [{ replay: { id: 'r1', method: 'POST', confirm: true, body: times(8 * MiB + 1) } }] })], large('8')],
    ['compare rows', ['compare', ...many(51, () => ['--table', '{"id":"r1","expect":{"same":true}}']).flat()], large('50')],
    ['compare pointers', ['compare', 'r1', 'r1', ...many(101, (i) => ['--ignore', `/a${i}`]).flat()], large('100')],
    ['source_resolve frames', ['source', 'resolve', ...many(101, (i) => ['--frames', `a.js:${i + 1}:1`]).flat()], large('100')],
    ['source_resolve bytes', ['source', 'resolve', ...many(3, () => ['--frames', times(88000) + ':1:1']).flat()], large('256')],
    ['source_resolve lines', ['source', 'resolve', '--frames', 'a.js:1:1', '--lines', 51], invalid('50')],
    ['source_resolve file', () => ['source', 'resolve', '--frames', `${sparse('big.js', 64 * MiB + 1)}:1:1`], /over 64 MiB/],
    ['Editor edits', ['editor', 'edit', '5b157963ae8b', ...many(101, (i) => ['--edits', json({ start: i, end: i, text: 'a' })]).flat()], large('100')],
    ['Steps in a run', ['run', '--steps', json(flow(1001).steps)], large('1000')],
    ['Steps in a flow', () => ['flow', 'verify', file('long.yaml', flow(1001))], large('1000')],
    ['Flows in a folder', () => (many(1001, (i) => file(`flows/${i}.yaml`, flow(1))), ['flow', 'verify', 'flows']), large('1000')],
    ['lighthouse', ['lighthouse', server.url, '--runs', 6], invalid('5')],
    ['Image bytes', () => ['image', 'inspect', sparse('big.png', 100 * MiB + 1)], large('100 MiB')],
    ['WebP side', () => ['image', 'edit', file('dot.png', DOT), 'wide.webp', '--width', 16384, '--height', 1, '--fit', 'stretch'], large('16383')],
    ['Image batch', () => ['image', 'compress', ...many(101, (i) => file(`i/${i}.png`, ''))], large('100')],
    ['emulate side', ['emulate', '--width', 10001, '--height', 100], invalid('10000')],
    ['emulate ratio', ['emulate', '--pixel-ratio', 10.1], invalid('10')],
    ['emulate cpu', ['emulate', '--cpu', 101], invalid('100')],
    ['upload', () => ['upload', ...many(101, (i) => file(`u/${i}`, 'a'))], large('100')],
    ['exhaust', ['exhaust', 'button', '--limit', 1001], invalid('1000')],
    ['Preload bytes', () => ['preload', '--path', file('p.js', times(8 * MiB + 1, ' '))], large('8')],
    ['State bytes', () => ['state', 'load', sparse('s.json', 64 * MiB + 1)], large('64 MiB')],
    ['State origins', () => ['state', 'load', file('s.json', { cookies: [], origins: many(201, (i) => ({ origin: `http://o${i}.localhost`, localStorage: [{ name: 'a', value: 'b' }] })) })], large('200')],
    ['Nested calls', ['call', 'call', json(nest(3, (args) => ({ tool: 'call', args }), { tool: 'status' }))], large('4')],
    ['timeout_ms', ['wait', 'b', '--timeout-ms', 600001], invalid('600000|10 min')],
    ['settle_ms', ['click', 'button "b"', '--settle-ms', 600001], invalid('600000|10 min')],
    ['Proxy timeout_ms', ['proxy', 'start', '--timeout-ms', 86400001], invalid('86400000|24 h')],
    ['jobs', () => ['flow', 'verify', file('one.yaml', flow(1)), '--jobs', 65], invalid('64')],
    ['source_open', () => ['source', 'open', ...many(21, (i) => file(`s/${i}.js`, 'a'))], large('20')],

    ['Operators', add({ body: nest(33, (not) => ({ not }), { equalTo: 'a' }) }), invalid('32')],
    ['Regex bytes', add({ body: { matches: times(65537) } }), invalid('65536')],
    ['Regex levels', add({ body: { matches: times(51, '(') + 'a' + times(51, ')') } }), invalid('50')],
    ['Regex compiled', add({ body: { matches: '(a{1000}){1100}' } }), invalid('33554432 bytes')],
    ['Regex backtracks', misses({ matches: '(a|aa)+\\1(?=b)' }, times(60, 'a')), /HTTP 404/],
    ['JSON condition', add({ body: { equalToJson: times(129, '[') + 1 + times(129, ']') } }), invalid('128')],
    ['JSON value', misses({ matchesJsonPath: '$[0]' }, times(129, '[') + 1 + times(129, ']')), /HTTP 404/],
    ['XML condition', add({ body: { equalToXml: times(129, '<a>') + times(129, '</a>') } }), invalid('128')],
    ['XML value', misses({ matchesXPath: '/a' }, times(129, '<a>') + times(129, '</a>')), /HTTP 404/],
    ['XML attributes', add({ body: { equalToXml: `<a ${many(257, (i) => `a${i}="1"`).join(' ')}/>` } }), invalid('256')],
    ['XML namespaces', add({ body: { equalToXml: `<a ${many(257, (i) => `xmlns:a${i}="u${i}"`).join(' ')}/>` } }), invalid('256')],
    ['ignoreArrayOrder, within', unordered(100), /HTTP 200/],
    ['ignoreArrayOrder', unordered(3000), /HTTP 404/],
    ['JSONPath steps', add({ body: { matchesJsonPath: '$' + times(129, '.a') } }), invalid('128')],
    ['JSONPath levels', add({ body: { matchesJsonPath: '$' + times(17, '[?(@.a') + times(17, ')]') } }), invalid('16')],
    ['XPath levels', misses({ matchesXPath: times(17, '(') + '/a' + times(17, ')') }, '<a/>'), /HTTP 404/],

    ['Template blocks', template(times(49, '{{#if 1}}') + times(49, '{{/if}}')), invalid('48')],
    ['Template subexpressions', template('{{trim ' + times(49, '(trim ') + "'a'" + times(49, ')') + '}}'), invalid('48')],
    ['Template partials', template('{{#*inline "p"}}{{> p}}{{/inline}}{{> p}}'), /64[^]*HTTP 500/],
    ['Template value', template("{{val 1 assign='v'}}" + times(161, "{{val (array v) assign='v'}}") + '{{v}}'), /160[^]*HTTP 500/],
    ['Template range', template('{{size (range 1 100001)}}'), /100000[^]*HTTP 500/],
    ['Template output', template(`{{#each (range 1 33000)}}${times(1024)}{{/each}}`), /32[^]*HTTP 500/],

    ['Document bytes', () => ['rule', 'import', sparse('big.json', 512 * MiB + 1)], large('512')],
    ['HAR document bytes', () => ['har', 'import', sparse('big.har', 512 * MiB + 1)], large('512')],
    ['Attachments, within', () => attached(2, 256 * MiB), /\b2 requests/],
    ['Attachments', () => attached(3, 171 * MiB), large('512 MiB in all')],
    ['Document levels, JSON', () => load('{"a":' + times(127, '[') + times(127, ']') + '}'), large('127')],
    ['Document levels, YAML', () => load('a: ' + times(128, '[') + times(128, ']'), 'd.yaml'), large('128')],
    ['YAML separators', () => load(`a: [${times(10e6 - 1, '1,')}1]`, 'd.yaml'), large('10000000')],
    ['YAML alias bytes', () => load(`a: &a ${times(MiB)}\nb: [${many(36, () => '*a')}]`, 'd.yaml'), large('alias')],
    ['YAML alias nodes', () => load(`a: &a [${many(1000, () => 1)}]\nb: [${many(1001, () => '*a')}]`, 'd.yaml'), large('1000000')],
    ['HAR body in a rule', () => load(har(times(21 * MiB)), 'b.har'), /only the first 20.0 MB were kept/],
    ['OpenAPI files', () => load(api({ anyOf: many(5000, (i) => (file(`r/${i}.json`, '{}'), { $ref: `r/${i}.json` })) })), large('5000')],
    ['OpenAPI $refs', () => load(api({ $ref: '#/components/schemas/s0' }, Object.fromEntries(many(34, (i) => [`s${i}`, i < 33 ? { $ref: `#/components/schemas/s${i + 1}` } : { type: 'string' }])))), invalid('32')],
    ['OpenAPI required levels', () => load(api(nest(34, (a) => ({ type: 'object', required: ['a'], properties: { a } }), { type: 'string' }))), /more than the budgets/],
  ];
}

test('what passes a limit is refused, and the refusal names the limit', async (t) => {
  const box = projectFor(t);
  const server = await box.server();
  await box.ok('mock', '/json', '--body', '{"a":[1]}');
  await server('GET', '/json');
  await box.ok('navigate', 'data:text/html,<button>b</button><input type=file multiple>');
  const wrong = [];
  for (const [name, input, expected] of limits(box, server)) {
    const made = await (typeof input === 'function' ? input() : input);
    const said = typeof made === 'string' ? made : (await box.cli(...made.map(String))).stdout;
    if (!expected.test(said)) wrong.push(`${name}: ${said.slice(0, 300)}`);
  }
  assert.deepEqual(wrong, []);
});
