import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { mariadb, postgres } from '../../support/databases.mjs';
import { standInProxy } from './proxy.mjs';
import { app, appFrame, assertAt, copyOf, fifty, node24, serve, start, tool } from './support.mjs';

const SQL = app('sql.mjs');
const [postgresUrl, mysqlUrl, proxy] = await Promise.all([postgres({ after }), mariadb({ after }), standInProxy({ after })]);
const URLS = { postgresql: postgresUrl, mysql: mysqlUrl };
const envFor = (system) => ({ ...proxy.env, DATABASE_URL: URLS[system] });

const DRIVERS = [
  { driver: 'better-sqlite3', system: 'sqlite', read: 'AS sqlite' },
  { driver: 'node:sqlite', system: 'sqlite', read: 'AS sqlite', node: node24() },
  { driver: 'pg', system: 'postgresql', read: 'AS pg', others: ['callback'] },
  { driver: 'pg', system: 'postgresql', read: 'AS pg', others: ['callback'], node: node24() },
  { driver: 'postgres', system: 'postgresql', read: 'AS postgres' },
  { driver: 'postgres3', system: 'postgresql', read: 'AS postgres', node: node24() },
  { driver: 'mysql2', system: 'mysql', read: 'AS mysql', others: ['callback', 'events'] },
];

for (const { driver, system, read, others = [], node } of DRIVERS) {
  test(`${driver}${node ? ' on Node 24' : ''}`, async (t) => {
    const server = await serve(t, [SQL, driver], { node, env: envFor(system) });
    const statementsUnder = (path) => server.records('statement').filter(({ url }) => url?.startsWith(path));

    await t.test('fifty concurrent reads have their request, values, rows and line', async () => {
      await fifty((n) => server.get(`/read/${n}`));
      const statements = statementsUnder('/read/').filter(({ text }) => text.includes(read));
      assert.equal(statements.length, 50);
      for (const statement of statements) {
        assert.deepEqual([statement.system, statement.values, statement.rows, statement.open], [system, [Number(statement.url.slice(6))], 1, false]);
        assert.ok(statement.ms >= 0);
        assertAt(statement, SQL, read);
      }
    });

    await t.test('a transaction is open on one connection until its commit', async () => {
      await server.get('/write/1');
      const statements = server.records('statement', '/write/1');
      assert.deepEqual(statements.map(({ open }) => open), [true, true, false]);
      assert.deepEqual([statements[1].values, statements[1].rows], [[1], 1]);
      assert.match(statements[1].text, /^INSERT INTO items VALUES \((\?|\$1)\)$/);
      assert.equal(new Set(statements.map(({ connection }) => connection ?? Symbol())).size, 1);
    });

    await t.test("a failure is a statement, and the request's exception", async () => {
      assert.equal((await server.get('/fail')).status, 500);
      assert.match(server.the('statement', '/fail').error, /nowhere/);
      const exception = server.the('exception', '/fail');
      assert.match(exception.message, /nowhere/);
      assert.match(appFrame(exception).code, /nowhere/);
    });

    for (const name of others) {
      await t.test(`a pool's ${name} stay in their request`, async () => {
        await fifty((n) => server.get(`/${name}/${n}`));
        assert.equal(statementsUnder(`/${name}/`).filter(({ url, values }) => url === `/${name}/${values}`).length, 50);
        assert.equal(server.records('output').filter(({ url, text }) => url === `/${name}/${text.match(/\d+/)}`).length, 50);
      });
    }
    assert.deepEqual([proxy.connections, server.records('unrouted')], [[], []]);
  });
}

test('named values are an object, and 100,000 statements are cut and counted', async (t) => {
  const server = await serve(t, [SQL, 'better-sqlite3']);
  await server.get('/named/4');
  assert.deepEqual(server.the('statement', '/named/4').values, { n: 4 });
  await server.get('/many');
  const statements = server.records('statement', '/many');
  assert.equal(statements.length, 1002);
  assert.equal(statements.length + statements.at(-2).more, 100_002);
  assert.deepEqual([statements.at(-1).text, statements.at(-1).open], ['COMMIT', false]);
});

describe('ORMs', () => {
  const DRIZZLE = { 'better-sqlite3': 'sqlite', 'node-postgres': 'postgresql', 'postgres-js': 'postgresql', mysql2: 'mysql' };
  for (const [driver, system] of Object.entries(DRIZZLE)) {
    test(`Drizzle over ${driver} gives the line that awaits each query`, async (t) => {
      const node = driver === 'node-postgres' ? node24() : undefined;
      const server = await serve(t, [app('drizzle.mjs'), driver], { node, env: envFor(system) });
      await fifty((n) => server.get(`/${n}`));
      const statements = server.records('statement').filter(({ url, text }) => url && text.includes('things'));
      assert.equal(statements.length, 100);
      for (const statement of statements) {
        assert.equal(`/${statement.values}`, statement.url);
        assertAt(statement, app('drizzle.mjs'), statement.text.startsWith('insert') ? 'db.insert' : 'db.select');
      }
    });
  }

  test("Prisma's statements and errors have their request and line", async (t) => {
    const cwd = copyOf('prisma');
    // Generating a client needs no engine. Naming a file as the engine keeps Prisma from downloading one.
    const offline = { CHECKPOINT_DISABLE: '1', PRISMA_HIDE_UPDATE_MESSAGE: '1', PRISMA_SCHEMA_ENGINE_BINARY: process.execPath };
    const generated = await start(t, [tool('prisma/build/index.js'), 'generate', '--no-hints'], { cwd, env: offline, alone: true }).ended;
    assert.equal(generated.code, 0, generated.stderr);
    const file = join(cwd, 'server.ts');
    const server = await serve(t, ['--import', 'tsx', file], { cwd, env: envFor('postgresql') });

    await fifty((n) => server.get(`/${n}`));
    const inserts = server.records('statement').filter(({ text }) => text.startsWith('INSERT'));
    assert.equal(inserts.length, 50);
    for (const statement of inserts) {
      assert.equal(`/${statement.values}`, statement.url);
      assertAt(statement, file, 'note.create');
    }
    await server.get('/99');
    assertAt(server.records('statement', '/99').at(-1), file, 'note.findUnique');
    assert.equal((await server.get('/99?again')).status, 500);
    assertAt(server.the('exception', '/99?again'), file, 'note.create');
  });
});
