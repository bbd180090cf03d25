import Fastify from 'fastify';
import pino from 'pino';
import routes from './routes.cjs';

const elsewhere = pino({}, { write() {} });
const app = Fastify({ logger: true });
app.get('/elsewhere', async () => {
  elsewhere.info('routine');
  elsewhere.warn('running low');
  return 'ok';
});
app.get('/:name', (request) => routes[request.params.name](Number(request.query.n)));
await app.listen({ port: 0, host: '127.0.0.1' });
