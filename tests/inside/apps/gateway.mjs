// Vite's development server, which passes /api on to another port.

import { Agent } from 'node:http';
import { createServer } from 'vite';

const proxy = { '/api': process.env.KEEP_ALIVE ? { target: process.env.API, agent: new Agent({ keepAlive: true }) } : process.env.API };
const server = await createServer({ logLevel: 'silent', cacheDir: '.vite', server: { host: '127.0.0.1', port: Number(process.env.PORT), proxy } });
await server.listen();
console.log(`port ${server.httpServer.address().port}`);
