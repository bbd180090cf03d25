// A server over the driver that the first argument names. Pools have two connections, so that requests must queue for them.

import { createServer } from 'node:http';

const url = process.env.DATABASE_URL;
const TABLE = 'CREATE TABLE items (id integer PRIMARY KEY)';

function sqlite(db) {
  db.exec(TABLE);
  return {
    read: (n) => db.prepare('SELECT ? AS sqlite').get(n),
    fail: () => db.prepare('SELECT * FROM nowhere').all(),
    write(n) {
      db.exec('BEGIN');
      db.prepare('INSERT INTO items VALUES (?)').run(n);
      db.exec('COMMIT');
    },
    named: (n) => db.prepare('SELECT :n').all({ n }),
    many() {
      const insert = db.prepare('INSERT INTO items VALUES (?)');
      db.exec('BEGIN');
      for (let id = 1000; id < 101_000; id++) insert.run(id);
      db.exec('COMMIT');
    },
  };
}

async function postgresJs(name) {
  const sql = (await import(name)).default(url, { max: 2, onnotice() {} });
  await sql.unsafe(`DROP TABLE IF EXISTS items; ${TABLE}`);
  return {
    read: (n) => sql`SELECT ${n}::int AS postgres`,
    fail: async () => await sql`SELECT * FROM nowhere`,
    write: (n) => sql.begin((inner) => inner`INSERT INTO items VALUES (${n})`),
  };
}

const drivers = {
  'better-sqlite3': async () => sqlite(new (await import('better-sqlite3')).default(':memory:')),
  'node:sqlite': async () => sqlite(new (await import('node:sqlite')).DatabaseSync(':memory:')),
  postgres: () => postgresJs('postgres'),
  postgres3: () => postgresJs('postgres3'),
  async pg() {
    const pool = new (await import('pg')).Pool({ connectionString: url, max: 2 });
    await pool.query(`DROP TABLE IF EXISTS items; ${TABLE}`);
    return {
      read: (n) => pool.query('SELECT $1::int AS pg', [n]),
      fail: async () => await pool.query('SELECT * FROM nowhere'),
      async write(n) {
        const client = await pool.connect();
        await client.query('BEGIN');
        await client.query({ text: 'INSERT INTO items VALUES ($1)', values: [n] });
        await client.query('COMMIT');
        client.release();
      },
      callback: (n) => new Promise((done) => pool.query('SELECT $1::int', [n], () => done(console.log(`got ${n}`)))),
    };
  },
  async mysql2() {
    const callbacks = (await import('mysql2')).createPool({ uri: url, connectionLimit: 2 });
    const pool = callbacks.promise();
    await pool.query(TABLE);
    return {
      read: (n) => pool.query('SELECT ? AS mysql', [n]),
      fail: async () => await pool.execute('SELECT * FROM nowhere'),
      async write(n) {
        const connection = await pool.getConnection();
        await connection.beginTransaction();
        await connection.execute('INSERT INTO items VALUES (?)', [n]);
        await connection.commit();
        connection.release();
      },
      callback: (n) => new Promise((done) => callbacks.execute('SELECT ?', [n], () => done(console.log(`got ${n}`)))),
      events: (n) => new Promise((done) => callbacks.query('SELECT ? UNION SELECT 0', [n]).on('end', () => done(console.log(`got ${n}`)))),
    };
  },
};

const actions = await drivers[process.argv[2]]();
createServer(async (request, response) => {
  const [, name, n] = request.url.split('/');
  try {
    await actions[name](Number(n));
  } catch {
    response.statusCode = 500;
  }
  response.end();
}).listen(0, '127.0.0.1');
