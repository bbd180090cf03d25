// A button that runs a script, and the servers and readers that tests of traffic share.

import assert from 'node:assert/strict';
import { WebSocketServer } from 'ws';
import { call, serve, server, show } from './page.mjs';

export * from './page.mjs';

/** Any operation, listed as a tool or not. */
export const op = (tool, args = {}) => call('call', { tool, args });

export const click = (args) => call('click', { target: 'button "Go"', ...args });

/** Opens a page whose button runs `script`, in which `say` shows a text. */
export const stage = (script, html = '', options = undefined) =>
  show(
    `<button id=go>Go</button><p id=out></p>${html}<script>
      const say = (text) => { out.textContent = text; };
      go.onclick = async () => { ${script} };
    </script>`,
    options,
  );

/** The reply to a click that runs `script`. */
export async function cause(script, html, options) {
  await stage(script, html, options);
  return click();
}

/** The id that starts the first line holding `text`. */
export function idOf(reply, text) {
  const id = reply.split('\n').find((line) => /^(! )?[arc]\d+ /.test(line) && line.includes(text))?.match(/[arc]\d+/)[0];
  assert.ok(id, `no ${text} in\n${reply}`);
  return id;
}

export const typed =
  (type, body, headers = {}) =>
  (_, response) =>
    response.writeHead(200, { 'content-type': type, ...headers }).end(body);

export const script = (path, code) => serve(typed('text/javascript', code), { path });

export const redirect =
  (location, headers = {}) =>
  (_, response) =>
    response.writeHead(302, { location, ...headers }).end();

/** Serves a response that the test writes itself, and resolves to it once it is asked for. */
export const held = (path) => new Promise((resolve) => serve((_, response) => resolve(response), { path }));

const sockets = new Map();
new WebSocketServer({ server }).on('connection', (peer, request) => sockets.get(request.url)(peer));

/** Serves a WebSocket, and gives the expression that opens it. */
export function socket(path, onConnection) {
  sockets.set(path, onConnection);
  return `new WebSocket('ws://' + location.host + '${path}')`;
}
