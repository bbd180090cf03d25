import { createServer } from 'node:http';
import { cost } from './cart.ts';

createServer((request, response) => {
  const [, product, times = '1'] = request.url!.split('/');
  try {
    for (let count = 1; count <= Number(times); count++) cost({ product, count });
  } catch {
    response.statusCode = 500;
  }
  response.end();
}).listen(0, '127.0.0.1');
