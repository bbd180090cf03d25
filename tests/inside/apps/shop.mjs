// An Express app with SQLite, which hides every cause behind one generic 500.

import { existsSync } from 'node:fs';
import Database from 'better-sqlite3';
import express from 'express';

const db = new Database(':memory:');
db.exec('CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT UNIQUE, password TEXT)');
for (let id = 1; id <= 12; id++) db.prepare('INSERT INTO item (name) VALUES (?)').run(`item ${id}`);

async function charge(cents, headers) {
  const response = await fetch('https://payments.invalid/charges', { method: 'POST', headers, body: JSON.stringify({ cents }) });
  const receipt = await response.json();
  return existsSync('fixed') ? receipt.outcome.state : receipt.result.state;
}

const app = express().use(express.json());
app.get('/', (request, response) => response.sendFile('page.html', { root: '.' }));

app.post('/api/pay', async (request, response) => response.json({ state: await charge(request.body.cents) }));

app.post('/api/unset', async (request, response) => {
  await charge(1, { authorization: `Bearer ${process.env.NO_SUCH_KEY}` }).catch(() => {});
  response.json({});
});

app.post('/api/rename', (request, response) => {
  const { id, name } = request.body;
  db.prepare('SELECT * FROM item WHERE id = ?').get(id);
  console.log('renaming');
  db.prepare('UPDATE item SET name = ? WHERE id = ?').run(name, id);
  try {
    JSON.parse('by design');
  } catch {
    response.json({});
  }
});

app.get('/api/items', (request, response) => response.json([{ id: 1, name: 'item 1' }]));
// About a millisecond of work, as a real list takes.
app.get('/api/search', (request, response) => {
  const numbers = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000)';
  response.json(db.prepare(`${numbers} SELECT name, count(*) AS sold FROM n JOIN item ON id = i % 400 GROUP BY name`).all());
});
app.get('/api/five', (request, response) => response.json([1, 2, 3, 4, 5].map((id) => db.prepare('SELECT name FROM item WHERE id = ?').get(id))));

app.post('/api/list', (request, response) => {
  const ids = db.prepare('SELECT id FROM item').all();
  response.json(ids.map(({ id }) => db.prepare('SELECT name FROM item WHERE id = ?').get(id)).length);
});

app.post('/api/forget', (request, response) => {
  db.exec('BEGIN');
  db.prepare('DELETE FROM item WHERE id = 12').run();
  response.json({});
});

app.post('/api/undo', (request, response) => {
  db.exec('ROLLBACK');
  response.json({});
});

app.post('/api/sign-up', (request) => {
  const [password, held] = [['tr0ub', 'adour-horse'].join(''), process.env.SHOP_SIGNING_SECRET];
  db.prepare('UPDATE item SET password = ? WHERE id = 1').run(password);
  console.warn(`signing with ${held}`);
  request.user.check(password, held);
});

app.post('/api/own', async (request) => {
  const { n } = request.query;
  await new Promise((resolve) => setTimeout(resolve, (n * 7) % 20));
  console.warn(`line for ${n}`);
  db.prepare('UPDATE item SET password = NULL WHERE id = ?').run(1000 + Number(n));
  await fetch(`https://payments.invalid/charges?n=${n}`);
  throw new Error(`error for ${n}`);
});

app.post('/api/mild', (request, response) => {
  try {
    db.prepare('INSERT INTO item (name) VALUES (?)').run('item 9');
  } catch (error) {
    console.info('it is there already', error);
  }
  response.json({});
});

app.post('/api/misuse', (request, response) => {
  console.warn(new Error('params must be awaited'));
  response.json({});
});

app.post('/api/worse', (request, response) => {
  try {
    response.json(new URL(request.body.link));
  } catch (error) {
    console.warn(error);
    response.status(500).json({});
  }
});

app.post('/api/refuse', (request, response) => {
  try {
    response.json(new URL(request.body.link));
  } catch {
    response.status(400).json({});
  }
});

app.post('/api/flood', (request, response) => {
  const read = db.prepare('SELECT 1');
  for (let n = 0; n < 100_000; n++) read.get();
  response.json({});
});

app.post('/api/crash', (request, response) => {
  const job = { kind: null };
  response.json({});
  setImmediate(() => job.kind.trim());
});

app.use((error, request, response, next) => (response.headersSent ? next(error) : response.status(500).json({ error: 'Internal Server Error' })));
const server = app.listen(Number(process.env.PORT ?? 0), '127.0.0.1', () => console.log(`port ${server.address().port}`));
