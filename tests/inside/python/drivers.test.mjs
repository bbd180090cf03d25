// Statements through real drivers and ORMs, against real databases.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { mariadb, postgres } from '../../support/databases.mjs';
import { only, place, project, standInProxy } from './support.mjs';

const [PG, MY] = await Promise.all([postgres({ after }), mariadb({ after })]);
const through = (driver, url) => url.replace('://', `+${driver}://`);

const CASES = [
  ['sqlite3', ':memory:', 'sqlite'],
  ['aiosqlite', ':memory:', 'sqlite'],
  ['psycopg2', PG, 'postgresql'],
  ['psycopg', PG, 'postgresql'],
  ['psycopg-async', PG, 'postgresql'],
  ['asyncpg', PG, 'postgresql'],
  ['pymysql', MY, 'mysql'],
  ['MySQLdb', MY, 'mysql'],
  ['django', 'sqlite3:///:memory:', 'sqlite'],
  ['django', PG, 'postgresql'],
  ['django', MY, 'mysql'],
  ['sqlalchemy', through('psycopg2', PG), 'postgresql'],
  ['sqlalchemy', through('pymysql', MY), 'mysql'],
  ['sqlalchemy-async', 'sqlite+aiosqlite://', 'sqlite'],
  ['sqlalchemy-async', through('asyncpg', PG), 'postgresql'],
  ['sqlalchemy-async', through('psycopg', PG), 'postgresql'],
];

for (const [name, url, system] of CASES) {
  test(`${name} on ${url.split(':')[0] || system} tells values, rows, transactions, failures and the app’s line`, async (t) => {
    const app = project(t);
    const proxy = await standInProxy(t, app.top);
    assert.deepEqual(await app.run(['databases.py', name, url], { env: proxy.env }), { code: 0, stdout: '', stderr: '' });
    const all = app.records('statement');
    const told = all.slice(all.findIndex(({ text }) => text.startsWith('INSERT'))).filter(({ text }) => !text.startsWith('BEGIN'));
    assert.deepEqual(told.map(({ text }) => text.match(/\w+/)[0]), ['INSERT', 'COMMIT', 'UPDATE', 'SELECT', 'ROLLBACK']);
    const [insert, commit, update, failure, rollback] = told;
    assert.deepEqual([insert.system, insert.rows, insert.open, commit.open, update.open, rollback.open], [system, 1, true, false, true, false]);
    assert.ok(Object.values(insert.values).includes('lamp') && Object.values(update.values).includes('desk'));
    assert.match(failure.error, /missing/);
    assert.match(place(only(failure.frames)), /^databases\.py .*FAIL/);
    assert.ok(told.every(({ request, connection, ms }) => request === 1 && connection === insert.connection && ms >= 0));
    assert.deepEqual([proxy.lines, app.records('unrouted')], [[], []]);
  });
}

test('a transaction that a `with` ends is told, and a new connection has a new number', async (t) => {
  const app = project(t, {
    'main.py': `
      import psycopg, sqlite3, sys
      from psycopg import sql
      for _ in range(2):
          with sqlite3.connect(":memory:") as database:
              database.execute("BEGIN")
          del database
      with psycopg.connect(sys.argv[1], autocommit=True) as database, database.transaction():
          database.execute(sql.SQL("SELECT 1 AS {}").format(sql.Identifier("one")))`,
  });
  await app.ok(['main.py', PG]);
  const told = app.records('statement').map(({ connection, text, open }) => `${connection} ${text} ${open}`);
  assert.deepEqual(told, ['1 BEGIN true', '1 COMMIT false', '2 BEGIN true', '2 COMMIT false', '3 SELECT 1 AS "one" true', '3 COMMIT false']);
});
