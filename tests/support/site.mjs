// A web server on a free loopback port, under two host names that the browser takes for two sites.

import { once } from 'node:events';
import { createServer } from 'node:http';

export async function site() {
  const routes = new Map();
  const server = createServer((request, response) => {
    const route = routes.get(new URL(request.url, 'http://site').pathname);
    if (route) route(request, response);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origins = { own: `http://127.0.0.1:${server.address().port}`, other: `http://localhost:${server.address().port}` };

  /** Serves a page's HTML, or a request handler, and gives its URL. */
  function serve(content, { site = 'own', path = `/page${routes.size}`, headers = {} } = {}) {
    const page = (_, response) =>
      response.writeHead(200, { 'content-type': 'text/html; charset=utf-8', ...headers }).end(`<!doctype html>${content}`);
    routes.set(path, typeof content === 'function' ? content : page);
    return origins[site] + path;
  }

  function close() {
    server.closeAllConnections();
    server.close();
  }

  return { server, origins, serve, close };
}

/** A site that ends with the test. */
export async function siteFor(t) {
  const made = await site();
  t.after(made.close);
  return made;
}

/** A handler that answers with JSON. */
export const json =
  (body, status = 200, headers = {}) =>
  (_, response) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
