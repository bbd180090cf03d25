import { createServer } from 'node:http';
import { PrismaPg } from '@prisma/adapter-pg';
import { PrismaClient } from './generated/client.ts';

const prisma = new PrismaClient({ adapter: new PrismaPg({ connectionString: process.env.DATABASE_URL, max: 2 }) });
await prisma.$executeRaw`CREATE TABLE "Note" (id integer PRIMARY KEY)`;

createServer(async (request, response) => {
  const id = Number(request.url!.slice(1).split('?')[0]);
  try {
    await prisma.note.create({ data: { id } });
    await prisma.note.findUnique({ where: { id } });
  } catch {
    response.statusCode = 500;
  }
  response.end();
}).listen(0, '127.0.0.1');
