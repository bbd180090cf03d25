import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { mariadb, postgres } from '../../support/databases.mjs';
import { freePort } from '../../support/ports.mjs';
import { eventually } from '../../support/tapline.mjs';
import { listening, standInProxy } from './proxy.mjs';
import { HERE, appFrame, assertAt, copyOf, lineOf, serve, tool, variables } from './support.mjs';

const cwd = copyOf('next');
const TOTAL = join(cwd, 'app/api/total/route.ts');
const [POSTGRES_URL, MYSQL_URL, proxy] = await Promise.all([postgres({ after }), mariadb({ after }), standInProxy({ after })]);
// This also answers Next's question to the npm registry about its newest version.
const API = `http://127.0.0.1:${await listening({ after }, createServer((_, response) => response.end('{"latest":"16.0.0","canary":"16.0.0"}')))}`;
const env = { ...proxy.env, API, POSTGRES_URL, MYSQL_URL, PACKAGES_ROOT: HERE, NEXT_TELEMETRY_DISABLED: '1', npm_config_registry: `${API}/` };
const server = await serve({ after }, [tool('next/dist/bin/next'), 'dev', '-H', '127.0.0.1', '-p', await freePort()], { cwd, env });

test("a route's exception is in the original file, with its imports by name", async () => {
  assert.equal((await server.get('/api/total?product=desk')).status, 500);
  const exception = server.the('exception', '/api/total?product=desk');
  assertAt(exception, TOTAL, 'prices[product]');
  const { product, prices } = variables(appFrame(exception));
  assert.deepEqual([product, prices], ['desk', { lamp: { cents: 2500 } }]);
});

test("a page's call and exception have their lines, once each", async () => {
  await server.get('/weather');
  const page = join(cwd, 'app/weather/page.tsx');
  assertAt(server.the('call', '/weather'), page, 'await fetch');
  const exception = server.the('exception', '/weather');
  assertAt(exception, page, 'forecast.days.length');
  assert.equal(variables(appFrame(exception)).forecast.latest, '16.0.0');
});

test('drivers that Next bundles are watched', async () => {
  assert.equal((await server.get('/api/sql')).status, 200, server.printed.stderr);
  const statements = server.records('statement', '/api/sql');
  assert.deepEqual(statements.map(({ system, values }) => [system, values]), [['postgresql', [1]], ['mysql', [2]]]);
  assertAt(statements[0], join(cwd, 'app/api/sql/route.ts'), 'AS postgres');
  assertAt(statements[1], join(cwd, 'app/api/sql/route.ts'), 'AS mysql');
});

test('a probe works in a bundle, and after an edit', async () => {
  server.setProbes([{ id: 'p1', file: TOTAL, line: lineOf(TOTAL, 'prices[product]'), values: ['product'] }]);
  await server.get('/api/total?product=lamp');
  assert.deepEqual(server.the('probe').variables, [['product', 'lamp']]);

  writeFileSync(TOTAL, readFileSync(TOTAL, 'utf8').replace('.cents)', '.cents + 1)'));
  await eventually(async () => (await server.get('/api/total?product=lamp&waiting')).text === '2501');
  await server.get('/api/total?product=lamp&edited');
  assert.deepEqual(server.the('probe', '/api/total?product=lamp&edited').variables, [['product', 'lamp']]);
});
