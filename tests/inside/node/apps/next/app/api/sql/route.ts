import mysql from 'mysql2/promise';
import postgres from 'postgres';

export async function GET() {
  const sql = postgres(process.env.POSTGRES_URL!);
  await sql`SELECT ${1}::int AS postgres`;
  await sql.end();
  const pool = mysql.createPool(process.env.MYSQL_URL!);
  await pool.query('SELECT ? AS mysql', [2]);
  await pool.end();
  return Response.json('ok');
}
