// Connects a routed socket to the proxy, and writes the line that says where it was going.

'use strict';

const { readFileSync } = require('node:fs');
const net = require('node:net');
const tls = require('node:tls');
const { storage } = require('../context.cjs');
const { replace, wrap } = require('../hooks.cjs');
const { FOLDER } = require('../spool.cjs');
const { PROXY, addressIn, addressOf } = require('./addresses.cjs');
const { watchFailures } = require('./failures.cjs');
const { chooseRoute, dialing, firstLine, hasOwnTerms } = require('./routes.cjs');

/** @typedef {import('./routes.cjs').Route} Route */

const { TAPLINE_CA } = process.env;

// These are properties, because an HTTP/2 session shows its socket only through a proxy object.
const ROUTE = Symbol('tapline.route');
const DIRECT = Symbol('tapline.direct');

/** @type {string | undefined} */
let authority;

/** @param {any} socket @returns {Route | undefined} */
const routeOf = (socket) => socket?.[ROUTE];

/** @param {any} socket @returns {import('./addresses.cjs').Address | undefined} */
const directAddressOf = (socket) => socket?.[DIRECT] ?? socket?._parent?.[DIRECT];

/** @param {net.Socket} socket @param {symbol} key @param {unknown} value */
const label = (socket, key, value) => Object.defineProperty(socket, key, { value, configurable: true });

/** @param {net.Socket} socket @param {Route} route */
function attach(socket, route) {
  label(socket, ROUTE, route);
  const { host = '', port } = route.to ?? {};
  if (net.isIP(host)) Reflect.set(socket, '_peername', { address: host, family: `IPv${net.isIP(host)}`, port });
  watchFailures(socket, route, () => route.to ?? route.asked ?? PROXY);
}

/** @param {net.Socket} socket @param {Route} route */
function watchForTunnel(socket, route) {
  wrap(socket, 'write', {
    before(_, [chunk]) {
      const target = typeof chunk === 'string' && /^CONNECT (\S+) /.exec(chunk)?.[1];
      if (target) route.asked = addressIn(`http://${target}`);
    },
  });
}

/**
 * The client's roots with the proxy's. Without roots of its own, it has those of NODE_EXTRA_CA_CERTS.
 * @param {tls.ConnectionOptions} options
 */
function trustingProxy({ ca }) {
  if (!ca || !TAPLINE_CA) return ca;
  authority ??= readFileSync(TAPLINE_CA, 'utf8');
  return [ca, authority].flat();
}

/** The options among the arguments of `connect`, in any of its forms. @param {any[]} args */
function optionsIn(args) {
  const [first, second] = args;
  if (Array.isArray(first)) return first[0] ?? {};
  if (typeof first === 'object') return first ?? {};
  return { port: first, host: typeof second === 'string' ? second : undefined, ...args.find((arg) => typeof arg === 'object') };
}

/** @param {any[]} args @param {object} options */
function replaceOptions(args, options) {
  const callbacks = args.flat().filter((arg) => typeof arg === 'function');
  args.splice(0, args.length, options, ...callbacks);
}

/** @param {net.Socket} socket @param {any[]} args */
function beforeConnect(socket, args) {
  if (routeOf(socket)) return undefined;
  const options = optionsIn(args);
  const route = socket instanceof tls.TLSSocket ? undefined : chooseRoute(options, { isTls: false });
  if (!route) label(socket, DIRECT, addressOf(options));
  if (route?.to) replaceOptions(args, { ...options, ...PROXY, family: undefined });
  return route && { socket, route };
}

/** @param {{ socket: net.Socket, route: Route }} state */
function afterConnect({ socket, route }) {
  attach(socket, route);
  socket.write(firstLine(route));
  if (!route.to) watchForTunnel(socket, route);
}

/**
 * The first line goes before the handshake, so TLS is laid over a plain socket.
 * @param {any[]} args
 * @param {any} options
 * @param {Route} route
 */
function connectThroughProxy(args, options, route) {
  const ca = trustingProxy(options);
  const line = firstLine(route);
  const { allowHalfOpen, keepAlive, keepAliveInitialDelay, noDelay, timeout } = options;
  const socket = new net.Socket(/** @type {object} */ ({ allowHalfOpen, keepAlive, keepAliveInitialDelay, noDelay }));
  label(socket, ROUTE, route);
  socket.connect(PROXY).write(line);
  replaceOptions(args, { ...options, ca, socket });
  return { route, socket, timeout };
}

/** @param {unknown} _ @param {any[]} args @returns {{ route: Route, socket?: net.Socket, timeout?: number } | undefined} */
function beforeTlsConnect(_, args) {
  let options = optionsIn(args);
  const tunnel = routeOf(options.socket);
  // Some tunnelling agents name an IP address as the server, which they do not do alone, and Node warns of it.
  if (tunnel && net.isIP(options.servername)) options = { ...options, host: options.servername, servername: undefined };
  if (tunnel?.asked && hasOwnTerms(options)) {
    // The tunnel's first line went before the client said whom it trusts, so it is given up for a connection that says so.
    options.socket.destroy();
    options = { ...options, ...tunnel.asked, socket: undefined, path: undefined };
    replaceOptions(args, options);
  } else if (tunnel) {
    tunnel.tlsOptions = { ...options, socket: undefined };
    replaceOptions(args, { ...options, ca: trustingProxy(options) });
    return { route: tunnel };
  }
  const route = options.socket ? undefined : chooseRoute(options, { isTls: true, isHttp: tunnel !== undefined });
  return route && connectThroughProxy(args, options, route);
}

/**
 * A connection outlives the request that opened it, and its events must not be that request's.
 * @param {any} owner
 */
function connectOutsideRequests(owner) {
  const { connect } = owner;
  /** @this {unknown} @param {any[]} args */
  function outside(...args) {
    // An HTTP agent gives a socket the context of each request that uses it.
    if (storage.getStore() === undefined || dialing.protocol === 'http1') return Reflect.apply(connect, this, args);
    return storage.run(undefined, Reflect.apply, connect, this, args);
  }
  replace(owner, 'connect', outside);
}

function watchSockets() {
  if (FOLDER) [net.Socket.prototype, tls].forEach(connectOutsideRequests);
  wrap(net.Socket.prototype, 'connect', { before: beforeConnect, after: afterConnect });
  wrap(tls, 'connect', {
    before: beforeTlsConnect,
    after({ route, timeout }, secured) {
      attach(secured, route);
      if (timeout) secured.setTimeout(timeout);
    },
    failed: ({ socket }) => socket?.destroy(),
  });
}

module.exports = { directAddressOf, routeOf, watchSockets };
