import { createServer } from 'node:http';
import { eq, sql } from 'drizzle-orm';

const driver = process.argv[2];
const dialect = { 'better-sqlite3': 'sqlite', mysql2: 'mysql' }[driver] ?? 'pg';
const core = await import(`drizzle-orm/${dialect}-core`);
const items = core[`${dialect}Table`]('things', { id: (core.integer ?? core.int)() });
const db = (await import(`drizzle-orm/${driver}`)).drizzle(process.env.DATABASE_URL ?? ':memory:');
await (db.execute ?? db.run).call(db, sql`CREATE TABLE IF NOT EXISTS things (id integer)`);

createServer(async (request, response) => {
  const id = Number(request.url.slice(1));
  await db.insert(items).values({ id });
  const found = await db.select().from(items).where(eq(items.id, id));
  response.end(String(found.length));
}).listen(0, '127.0.0.1');
