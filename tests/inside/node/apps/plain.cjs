// A server with no framework, of the kind that the first argument names.

const routes = require('./routes.cjs');

function handle(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://server');
  const n = Number(searchParams.get('n'));
  if (pathname === '/streams') {
    response.write('begun');
    request.on('data', () => console.log(`part of ${n}`));
    request.on('end', () => response.end(void console.log(`end of ${n}`)));
  } else if (pathname === '/crashes') {
    response.end('ok', () => routes.throws(n));
  } else {
    const fail = () => response.writeHead(500).end();
    routes[pathname.slice(1)](n).then((result) => response.end(String(result)), fail);
  }
}

const { KEY: key, CERT: cert } = process.env;
require(process.argv[2]).createServer({ key, cert }, handle).listen(0, '127.0.0.1');
