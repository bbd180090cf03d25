// Incoming requests. The context is entered, not wrapped around the handler, so that no frame of ours lies under the app's.

'use strict';

const { IncomingMessage, ServerResponse } = require('node:http');
const net = require('node:net');
const { storage, tell } = require('./context.cjs');
const coverage = require('./coverage.cjs');
const { tellFailure } = require('./debug/exceptions.cjs');
const debug = require('./debug/index.cjs');
const { beforeUse, guarded, listen, wrap } = require('./hooks.cjs');
const { tellSummaries } = require('./limits.cjs');
const { watchStreams } = require('./output.cjs');
const { now, write } = require('./spool.cjs');

/** @typedef {import('./context.cjs').Request} Request */

/** By message, response or HTTP/2 stream. @type {WeakMap<object, { request: Request }>} */
const contexts = new WeakMap();
const watchedServers = new WeakSet();
let lastNumber = 0;

/** @param {unknown} method @param {unknown} url @param {Record<string, unknown>} headers */
function begin(method, url, headers) {
  lastNumber += 1;
  const host = headers[':authority'] ?? headers.host;
  const { traceparent, 'user-agent': agent } = headers;
  const untold = { t: 'request', at: now(), request: lastNumber, method, url, host, traceparent, agent };
  const context = { request: /** @type {Request} */ ({ number: lastNumber, url, agent, untold, counts: {}, thrown: [] }) };
  storage.enterWith(context);
  watchStreams();
  debug.requestArrived();
  coverage.requestArrived();
  return context;
}

/** @param {Request | undefined} request @param {number} status */
function respond(request, status) {
  if (!request || request.status !== undefined) return;
  if (status >= 400) tellFailure(request, status);
  tellSummaries(request);
  if (!request.untold) tell(request, { t: 'response', status });
  request.status = status;
}

/** @param {Request} request @param {import('node:stream').Writable} response */
function watchEnd(request, response) {
  function closed() {
    if (!response.writableEnded) tellFailure(request, undefined);
    tellSummaries(request);
    request.endedAt = now();
    request.thrown = [];
  }
  // Our listener must not be the one that sets off Node's warning about too many.
  if (response.getMaxListeners() > 0) response.setMaxListeners(response.getMaxListeners() + 1);
  response.on('close', guarded(closed));
}

/** A body's later parts arrive in the connection's context. @param {object} body */
function reenter(body) {
  const context = contexts.get(body);
  if (context) storage.enterWith(context);
}

/** @param {{ request: IncomingMessage, response: ServerResponse }} message */
function beginHttp1({ request: message, response }) {
  const context = begin(message.method, message.url, message.headers);
  contexts.set(message, context).set(response, context);
  watchEnd(context.request, response);
}

/** @param {import('node:http2').ServerHttp2Stream} stream @param {Record<string, unknown>} headers */
function beginHttp2(stream, headers) {
  const context = begin(headers[':method'], headers[':path'], headers);
  contexts.set(stream, context);
  beforeUse(stream, 'push', reenter);
  wrap(stream, 'respond', { before: (_, [sent]) => respond(context.request, statusIn(sent)) });
  for (const name of ['respondWithFile', 'respondWithFD']) {
    wrap(stream, name, { before: (_, [, sent]) => respond(context.request, statusIn(sent)) });
  }
  watchEnd(context.request, stream);
}

/** @param {any} headers An object, or a flat list of names and values. */
function statusIn(headers) {
  if (!Array.isArray(headers)) return Number(headers?.[':status']) || 200;
  return headers.includes(':status') ? Number(headers[headers.indexOf(':status') + 1]) : 200;
}

/** @param {net.Server} server */
function watchServer(server) {
  if (watchedServers.has(server)) return;
  watchedServers.add(server);
  if ('updateSettings' in server) server.prependListener('stream', guarded(beginHttp2));
  function listening() {
    const address = server.address();
    if (address && typeof address === 'object') write({ t: 'listening', port: address.port });
    debug.startSoon();
  }
  server.prependListener('listening', guarded(listening));
}

function start() {
  listen('http.server.request.start', beginHttp1);
  beforeUse(IncomingMessage.prototype, 'push', reenter);
  wrap(ServerResponse.prototype, '_storeHeader', { before: (response) => respond(contexts.get(response)?.request, response.statusCode) });
  // Every way to listen ends in this method, in a cluster's worker too.
  beforeUse(net.Server.prototype, '_listen2', (server) => server instanceof net.Server && watchServer(server));
}

module.exports = { start };
