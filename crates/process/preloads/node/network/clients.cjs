// The HTTP clients: when one is about to open a connection, and when it is about to send a request on one.
// Only the socket's address is changed, so each request is written exactly as it would be alone.

'use strict';

const http = require('node:http');
const http2 = require('node:http2');
const https = require('node:https');
const { currentRequest, tell } = require('../context.cjs');
const { guarded, listen, wrap } = require('../hooks.cjs');
const { FOLDER } = require('../spool.cjs');
const { OTLP, addressIn, isAt } = require('./addresses.cjs');
const { dialing, tellUnrouted } = require('./routes.cjs');
const { directAddressOf, routeOf, watchSockets } = require('./sockets.cjs');

/** @typedef {import('../context.cjs').Context} Origin */

/** Where each of undici's requests was made. @type {WeakMap<object, Origin>} */
const origins = new WeakMap();

/** @type {(fallback?: 'frames' | 'fetchFrames') => Origin} */
const here = FOLDER ? require('../libraries/callbacks.cjs').here : () => ({});

/** @param {any} socket @param {Origin} origin @param {string} [path] A whole URL, if the client speaks to the proxy. */
function sending(socket, origin, path = '') {
  const route = routeOf(socket);
  if (!route) {
    const address = directAddressOf(socket);
    if (address) tellUnrouted(address, 'the client opened its connection itself', origin);
    return;
  }
  if (!route.to && URL.canParse(path)) route.asked = addressIn(path);
  route.requests += 1;
  if (!FOLDER || (route.asked && isAt(route.asked, OTLP))) return;
  tell(origin.request, { t: 'call', connection: route.name, nth: route.requests, frames: origin.frames });
}

/**
 * Connections that a method opens while it runs are for HTTP.
 * @param {object} owner
 * @param {string} name
 * @param {'http1' | 'http2'} protocol
 */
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

/**
 * A gateway's copy of the request that it serves. No line of the app's is shown for that, and reading the stack is slow.
 * @param {http.ClientRequest} call
 */
function isPassedOn(call) {
  const served = currentRequest();
  return served?.url === call.path && served.agent !== undefined && served.agent === call.getHeader('user-agent');
}

function watchHttp() {
  /** @type {WeakMap<object, Origin>} */
  const made = new WeakMap();
  // An agent opens connections later too, for requests that it has queued. `ws` has no agent.
  dials(http.Agent.prototype, 'createSocket', 'http1');
  for (const owner of [http, https]) {
    for (const name of ['request', 'get']) {
      dials(owner, name, 'http1');
      wrap(owner, name, { after: (_, request) => void made.set(request, isPassedOn(request) ? { request: currentRequest() } : here()) });
    }
  }
  wrap(http.ClientRequest.prototype, 'onSocket', {
    before(/** @type {http.ClientRequest} */ request) {
      if (request.method === 'CONNECT') return;
      // A request that is aborted before this event leaves its connection unused.
      const send = (/** @type {object} */ socket) => sending(socket, made.get(request) ?? { request: currentRequest() }, request.path);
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
  listen('undici:request:create', ({ request }) => origins.set(request, here('fetchFrames')));
  listen('undici:client:sendHeaders', ({ request, socket }) => {
    if (request.method !== 'CONNECT') sending(socket, origins.get(request) ?? {}, request.path);
  });
}

function watchHttp2() {
  dials(http2, 'connect', 'http2');
  wrap(http2, 'connect', {
    after(_, session) {
      // undici opens its sessions on connections whose requests it tells itself.
      if (routeOf(session.socket)?.isUndici) return;
      wrap(session, 'request', { after: () => sending(session.socket, here()) });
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
