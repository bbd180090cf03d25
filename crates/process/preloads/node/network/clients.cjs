// The HTTP clients: when one is about to open a connection, and when it is about to send a request on one.
// Only the socket's address is changed, so each request is written exactly as it would be alone.

'use strict';

const http = require('node:http');
const http2 = require('node:http2');
const https = require('node:https');
const { currentRequest, tell } = require('../context.cjs');
const { guarded, listen, wrap } = require('../hooks.cjs');
const { FOLDER } = require('../spool.cjs');
const { dialing, isOtlp, routeOf, tellUnrouted, watchSockets } = require('./routes.cjs');

/** @typedef {import('../context.cjs').Context} Origin */

/** Where each of undici's requests was made. @type {WeakMap<object, Origin>} */
const origins = new WeakMap();
const watchedSessions = new WeakSet();

/** @returns {Origin} */
const here = () => (FOLDER ? require('../libraries/callbacks.cjs').here() : { request: currentRequest() });

/** @param {any} socket @param {Origin} origin @param {() => string} target The request's URL, at least as far as its port. */
function sending(socket, origin, target) {
  const route = routeOf(socket);
  if (!route) {
    if (socket?.remoteFamily || socket?.connecting) tellUnrouted(target(), 'the client opened its connection itself', origin);
    return;
  }
  if (!route.to) route.lastTarget = target();
  route.requests += 1;
  if (!FOLDER || (!route.to && isOtlp(route.lastTarget))) return;
  tell(origin.request, { t: 'call', connection: route.name, nth: route.requests, frames: origin.frames });
}

/** Connections that a method opens while it runs are for HTTP. @param {object} owner @param {string} name @param {'http1' | 'http2'} protocol */
function dials(owner, name, protocol) {
  /** @param {{ outer: 'http1' | 'http2' | undefined }} state */
  function restore({ outer }) {
    dialing.protocol = outer;
  }
  wrap(owner, name, {
    before() {
      const outer = dialing.protocol;
      dialing.protocol = protocol;
      return { outer };
    },
    after: restore,
    failed: restore,
  });
}

function watchHttp() {
  /** @type {WeakMap<object, Origin>} */
  const made = new WeakMap();
  // An agent opens connections later too, for requests that it has queued. `ws` has no agent.
  dials(http.Agent.prototype, 'createSocket', 'http1');
  for (const owner of [http, https]) {
    for (const name of ['request', 'get']) {
      dials(owner, name, 'http1');
      wrap(owner, name, { after: (_, request) => void made.set(request, here()) });
    }
  }
  wrap(http.ClientRequest.prototype, 'onSocket', {
    before(/** @type {http.ClientRequest} */ request) {
      if (request.method === 'CONNECT' || Reflect.get(request, 'socketPath')) return;
      const target = () => (request.path.startsWith('http') ? request.path : `${request.protocol}//${request.getHeader('host') ?? request.host}`);
      // A request that is aborted before this event leaves its connection unused.
      const send = (/** @type {object} */ socket) => sending(socket, made.get(request) ?? { request: currentRequest() }, target);
      request.prependOnceListener('socket', guarded(send));
    },
  });
}

/** Node's `fetch` and every copy of the package publish on the same channels. */
function watchUndici() {
  listen('undici:client:beforeConnect', () => {
    dialing.undici = true;
    // The connector runs next. One that opens its connection later must not leave the mark for another's.
    queueMicrotask(() => (dialing.undici = false));
  });
  listen('undici:request:create', ({ request }) => origins.set(request, here()));
  listen('undici:client:sendHeaders', ({ request, socket }) => {
    const target = () => (request.path.startsWith('http') ? request.path : String(request.origin));
    if (request.method !== 'CONNECT') sending(socket, origins.get(request) ?? {}, target);
  });
}

function watchHttp2() {
  dials(http2, 'connect', 'http2');
  wrap(http2, 'connect', {
    before: (_, [authority]) => ({ authority }),
    after({ authority }, session) {
      // undici opens its sessions on connections whose requests it tells itself.
      if (watchedSessions.has(session) || routeOf(session.socket)?.isUndici) return;
      watchedSessions.add(session);
      const target = () => (typeof authority === 'string' ? authority : `${authority.protocol ?? 'https:'}//${authority.host}`);
      wrap(session, 'request', { after: () => sending(session.socket, here(), target) });
    },
  });
}

function start() {
  watchSockets();
  watchHttp();
  watchUndici();
  watchHttp2();
}

module.exports = { start };
