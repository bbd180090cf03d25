// Code that a loader or a bundler has changed: its places, its variables, and probes in it.

import assert from 'node:assert/strict';
import { appendFileSync, cpSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildSync } from 'esbuild';
import { freePort } from '../../support/ports.mjs';
import { eventually } from '../../support/tapline.mjs';
import { listening, standInProxy } from './proxy.mjs';
import { app, appFrame, assertAt, copyOf, lineOf, node24, serve, tool, variables } from './support.mjs';

const FAULTY = 'prices[line.product]';
const PRICES = { lamp: { cents: 2500 } };

function bundle(cwd) {
  buildSync({ absWorkingDir: cwd, entryPoints: ['server.ts'], outfile: 'out.cjs', bundle: true, minify: true, sourcemap: true, platform: 'node' });
  return ['out.cjs'];
}

function asCommonJs(cwd) {
  writeFileSync(join(cwd, 'package.json'), '{}');
  return [tool('tsx/dist/cli.mjs'), 'server.ts'];
}

const WAYS = [
  { name: 'tsx', args: () => [tool('tsx/dist/cli.mjs'), 'server.ts'] },
  { name: 'tsx with require', args: asCommonJs },
  { name: 'tsx on Node 24', args: () => [tool('tsx/dist/cli.mjs'), 'server.ts'], node: node24() },
  { name: "Node 24's own TypeScript", args: () => ['server.ts'], node: node24() },
  { name: 'a minified bundle', args: bundle },
];

async function checkCart(server, cart, path) {
  assert.equal((await server.get(`${path}/desk`)).status, 500);
  const exception = server.the('exception');
  assertAt(exception, cart, FAULTY);
  const { line, discount, prices } = variables(appFrame(exception));
  assert.deepEqual([line, prices], [{ product: 'desk', count: 1 }, PRICES]);
  // A minifier puts a constant's value in its place.
  assert.equal(discount ?? 0, 0);

  server.setProbes([
    { id: 'p1', file: cart, line: lineOf(cart, FAULTY), values: ['line.product', 'prices.lamp', 'line.no.such', 'absent'] },
    { id: 'p2', file: cart, line: lineOf(cart, 'no code'), values: [] },
    { id: 'p3', file: `${cart}x`, line: 1, values: [] },
  ]);
  await server.get(`${path}/lamp`);
  const { pid, thread, variables: values } = server.the('probe', `${path}/lamp`);
  assert.deepEqual(values.map(([, value]) => value), ['lamp', PRICES.lamp, { $: 'undefined' }, { $: '[not in scope]' }]);
  const states = server.records('probe_state').filter((record) => record.pid === pid && record.thread === thread);
  assert.deepEqual(states.map(({ state }) => state), ['set', 'no_code', 'not_loaded']);
}

for (const { name, args, node } of WAYS) {
  test(`${name}: exceptions and probes are in the original file, with its names`, async (t) => {
    const cwd = copyOf('typed');
    await checkCart(await serve(t, args(cwd), { cwd, node }), join(cwd, 'cart.ts'), '');
  });
}

test('Vite: the modules that it runs are mapped, and the calls of its proxy are told', async (t) => {
  const cwd = copyOf('vite');
  cpSync(app('typed'), cwd, { recursive: true });
  const proxy = await standInProxy(t);
  const API = `http://127.0.0.1:${await listening(t, createServer((_, response) => response.end('from the API')))}`;
  const server = await serve(t, [tool('vite/bin/vite.js')], { cwd, env: { ...proxy.env, API, PORT: await freePort() } });
  await eventually(() => server.printed.stdout.includes('ready'));
  await checkCart(server, join(cwd, 'cart.ts'), '/cost');
  assert.equal((await server.get('/api/items')).text, 'from the API');
  assert.equal(server.the('call', '/api/items').connection, proxy.connections[0].line.connection);
});

test('a probe lasts across the restarts of --watch, until it is deleted', async (t) => {
  const cwd = copyOf('typed');
  const cart = join(cwd, 'cart.ts');
  const probes = [{ id: 'p1', file: cart, line: lineOf(cart, FAULTY), values: ['line.product'] }];
  const server = await serve(t, ['--watch', 'server.ts'], { cwd, probes, node: node24() });
  await server.get('/lamp');
  appendFileSync(cart, '\n');
  const { port } = await eventually(() => server.records('listening').find((record) => record.port !== server.port));
  await fetch(`http://127.0.0.1:${port}/lamp`);
  server.setProbes([]);
  await fetch(`http://127.0.0.1:${port}/lamp`);
  const hits = server.records('probe');
  assert.deepEqual([hits.length, new Set(hits.map(({ pid }) => pid)).size], [2, 2]);
});

test('a probe in a hot loop is cut, counted and lifted, and then comes back', async (t) => {
  const cwd = copyOf('typed');
  const cart = join(cwd, 'cart.ts');
  const server = await serve(t, bundle(cwd), { cwd, probes: [{ id: 'p1', file: cart, line: lineOf(cart, FAULTY), values: ['line.count'] }] });
  await server.get('/lamp/3000000');
  const counts = server.records('probe', '/lamp/3000000').map((hit) => variables(hit)['line.count']);
  assert.deepEqual(counts.slice(0, 20), Array.from({ length: 20 }, (_, index) => index + 1));
  const { more } = await eventually(() => server.records('probe').find((record) => record.more));
  assert.ok(more <= 181, `${more}`);
  await server.get('/lamp');
  server.the('probe', '/lamp');
});

test('a probe calls no getter', async (t) => {
  const file = app('routes.cjs');
  const probes = [{ id: 'p1', file, line: lineOf(file, 'throw new RangeError'), values: ['order.secret', 'own.lazy.length', 'proxy.any', 'huge.list.length'] }];
  const server = await serve(t, [app('plain.cjs'), 'http'], { probes });
  await server.get('/values');
  assert.deepEqual(server.the('probe').variables.map(([, value]) => value), [...Array(3).fill({ $: '[getter]' }), 1e6]);
  assert.equal((await server.get('/getters')).text, '0');
});

test("a probe reports each run of a one-line handler, but not each turn of a line's own callback", async (t) => {
  const probes = [
    { id: 'p1', file: app('express.mjs'), line: lineOf(app('express.mjs'), '/doubles'), values: ['req.method'] },
    { id: 'p2', file: app('routes.cjs'), line: lineOf(app('routes.cjs'), 'number * n'), values: ['n'] },
  ];
  const server = await serve(t, [app('express.mjs')], { probes });
  await server.get('/doubles');
  assert.deepEqual(server.the('probe', '/doubles').variables, [['req.method', 'GET']]);
  await server.get('/maps?n=4');
  assert.deepEqual(server.the('probe', '/maps?n=4').variables, [['n', 4]]);
});
