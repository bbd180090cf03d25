// Calls another server for each request, over few connections.

import http from 'node:http';

const agent = new http.Agent({ keepAlive: true, maxSockets: 2 });

http.createServer(async (request, response) => {
  const url = process.env.API + request.url;
  await (await fetch(url)).text();
  http.get(url, { agent }, (answer) => {
    console.log(`answered ${request.url}`);
    answer.pipe(response);
  });
}).listen(0, '127.0.0.1');
