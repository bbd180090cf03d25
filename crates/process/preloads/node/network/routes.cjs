// Sends an HTTP client's connection to the proxy, with a first line that says where it was going. Others go direct.

'use strict';

const { readFileSync } = require('node:fs');
const net = require('node:net');
const { basename } = require('node:path');
const tls = require('node:tls');
const { threadId } = require('node:worker_threads');
const { currentRequest, storage, tell } = require('../context.cjs');
const { guarded, replace, wrap } = require('../hooks.cjs');
const { FOLDER } = require('../spool.cjs');
const { watchFailures } = require('./failures.cjs');

const { TAPLINE_CA, TAPLINE_EXEC_PID, TAPLINE_OTLP, TAPLINE_PROXIED_BY } = process.env;
const PROXY = addressIn(TAPLINE_PROXIED_BY);
const OTLP = TAPLINE_OTLP ? addressIn(TAPLINE_OTLP) : undefined;
const MAX_UNROUTED = 1000;

/** Options that the proxy cannot honour for the client, and what is said of each. */
const OBSTACLES = {
  cert: 'a client certificate',
  pfx: 'a client certificate',
  pskCallback: 'a pre-shared key',
  secureContext: 'a TLS context of its own',
  lookup: 'a name lookup of its own',
  localAddress: 'a local address of its own',
  localPort: 'a local port of its own',
};

/** A property, because an HTTP/2 session shows its socket only through a proxy object. */
const ROUTE = Symbol('tapline.route');

/**
 * @typedef {{ host: string, port: number }} Address
 *
 * @typedef {object} Route
 * @property {string} name
 * @property {Address} [to] None if the client itself speaks to the proxy.
 * @property {string} [lastTarget] Then, the URL of its last request.
 * @property {number} requests
 * @property {boolean} isHttp2
 * @property {boolean} isUndici
 * @property {tls.ConnectionOptions} [tlsOptions] As the client gave them.
 */

/** Set by a client just before it connects. */
const dialing = { protocol: /** @type {'http1' | 'http2' | undefined} */ (undefined), undici: false };
/** @type {Set<string>} */
const toldUnrouted = new Set();
let lastConnection = 0;
/** @type {string | undefined} */
let authority;

/** @param {string | undefined} url @returns {Address} */
function addressIn(url) {
  const { hostname, port, protocol } = new URL(url ?? '');
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) || (protocol === 'https:' ? 443 : 80) };
}

/** @param {Address} address */
const format = ({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** @param {Address} address @param {Address | undefined} ours */
const isAt = ({ host, port }, ours) => port === ours?.port && (host === ours.host || host === 'localhost');

/** @param {string | undefined} url */
const isOtlp = (url) => URL.canParse(url ?? '') && isAt(addressIn(url), OTLP);

/** @param {any} socket @returns {Route | undefined} */
const routeOf = (socket) => socket?.[ROUTE];

function isProxyAlive() {
  try {
    return !TAPLINE_EXEC_PID || process.kill(Number(TAPLINE_EXEC_PID), 0);
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === 'EPERM';
  }
}

/** @param {string | Address} target @param {string} why @param {import('../context.cjs').Context} [origin] */
function tellUnrouted(target, why, origin) {
  if (!FOLDER || (typeof target === 'string' && !URL.canParse(target))) return;
  const address = typeof target === 'string' ? addressIn(target) : target;
  const to = format(address);
  if (isAt(address, OTLP) || toldUnrouted.has(to) || toldUnrouted.size >= MAX_UNROUTED || !isProxyAlive()) return;
  toldUnrouted.add(to);
  const frames = origin ? origin.frames : require('../debug/frames.cjs').callerFrames();
  tell(origin ? origin.request : currentRequest(), { t: 'unrouted', to, why, frames });
}

/** The route for a connection that is about to be opened, if it has one. @param {any} options @param {boolean} isTls @returns {Route | undefined} */
function chooseRoute(options, isTls) {
  const { protocol, undici: isUndici } = dialing;
  dialing.undici = false;
  const to = { host: options.host || 'localhost', port: Number(options.port) };
  if (options.path || typeof to.host !== 'string' || !Number.isInteger(to.port) || to.port <= 0 || to.port > 65535) return undefined;
  const offered = isTls && Array.isArray(options.ALPNProtocols) ? options.ALPNProtocols : [];
  const isHttp2 = protocol === 'http2' || offered.join() === 'h2';
  const route = { name: `${process.pid}-${threadId}-${++lastConnection}`, requests: 0, isHttp2, isUndici };
  if (isAt(to, PROXY)) return isTls ? undefined : route;
  if (!protocol && !isUndici && !offered.includes('h2') && !offered.includes('http/1.1')) {
    if (FOLDER) require('../debug/index.cjs').startSoon();
    return undefined;
  }
  if (isAt(to, OTLP) || !isProxyAlive()) return undefined;
  const obstacle = obstacleIn(options, isTls);
  if (!obstacle) return { ...route, to, tlsOptions: isTls ? options : undefined };
  tellUnrouted(to, `the client has ${obstacle}`);
  return undefined;
}

/** @param {any} options @param {boolean} isTls */
function obstacleIn(options, isTls) {
  const { checkServerIdentity } = options;
  if (isTls && checkServerIdentity && checkServerIdentity !== tls.checkServerIdentity) return 'a certificate check of its own';
  return Object.entries(OBSTACLES).find(([name]) => options[name] && options[name] !== require('node:dns').lookup)?.[1];
}

/** @param {Route} route */
function firstLine({ name, to, tlsOptions, isHttp2 }) {
  const ca = tlsOptions?.ca ? [tlsOptions.ca].flat().join('\n') : undefined;
  const rejects = tlsOptions?.rejectUnauthorized ?? process.env.NODE_TLS_REJECT_UNAUTHORIZED !== '0';
  const fields = { program: basename(process.execPath, '.exe'), pid: process.pid, connection: name, to: to && format(to), ca };
  return `TAPLINE ${JSON.stringify({ ...fields, insecure: (tlsOptions && rejects === false) || undefined, marks: !isHttp2 || undefined })}\n`;
}

/** @param {net.Socket} socket @param {Route} route */
function attach(socket, route) {
  Object.defineProperty(socket, ROUTE, { value: route, configurable: true });
  const { host = '', port } = route.to ?? {};
  if (net.isIP(host)) Reflect.set(socket, '_peername', { address: host, family: `IPv${net.isIP(host)}`, port });
  watchFailures(socket, route, () => route.to ?? addressIn(route.lastTarget));
}

/** The client's roots with the proxy's. Without roots of its own, it has those of NODE_EXTRA_CA_CERTS. @param {tls.ConnectionOptions} options */
function trustingProxy({ ca }) {
  if (!ca || !TAPLINE_CA) return ca;
  authority ??= readFileSync(TAPLINE_CA, 'utf8');
  return [ca, authority].flat();
}

/** The options among the arguments of `connect`, in any of its forms. @param {any[]} args */
function optionsIn(args) {
  const [first, second] = args;
  if (Array.isArray(first)) return first[0];
  if (typeof first === 'object') return first;
  return { port: first, host: typeof second === 'string' ? second : undefined, ...args.find((arg) => typeof arg === 'object') };
}

/** @param {any[]} args @param {object} options */
const replaceOptions = (args, options) => args.splice(0, args.length, options, ...args.flat().filter((arg) => typeof arg === 'function'));

/** @param {net.Socket} socket @param {any[]} args */
function beforeConnect(socket, args) {
  if (socket instanceof tls.TLSSocket || routeOf(socket)) return undefined;
  const options = optionsIn(args);
  const route = options && chooseRoute(options, false);
  if (route?.to) replaceOptions(args, { ...options, ...PROXY, family: undefined });
  return route && { socket, route };
}

/** The first line goes before the handshake, so TLS is laid over a plain socket. @param {unknown} _ @param {any[]} args */
function beforeTlsConnect(_, args) {
  const options = optionsIn(args);
  const tunnel = routeOf(options?.socket);
  if (tunnel) replaceOptions(args, { ...options, ca: trustingProxy(options) });
  if (!options || options.socket) return tunnel && { route: tunnel };
  const route = chooseRoute(options, true);
  if (!route) return undefined;
  const ca = trustingProxy(options);
  const { allowHalfOpen, keepAlive, keepAliveInitialDelay, noDelay, timeout } = options;
  const socket = new net.Socket(/** @type {object} */ ({ allowHalfOpen, keepAlive, keepAliveInitialDelay, noDelay }));
  Object.defineProperty(socket, ROUTE, { value: route });
  socket.connect(PROXY).write(firstLine(route));
  replaceOptions(args, { ...options, ca, socket });
  return { route, socket, timeout };
}

/** A connection outlives the request that opened it, and its events must not be that request's. @param {any} owner */
function connectOutsideRequests(owner) {
  const { connect } = owner;
  const isShared = guarded(() => storage.getStore() !== undefined && dialing.protocol !== 'http1');
  /** @this {unknown} @param {any[]} args */
  function outside(...args) {
    return isShared() ? storage.run(undefined, Reflect.apply, connect, this, args) : Reflect.apply(connect, this, args);
  }
  replace(owner, 'connect', outside);
}

function watchSockets() {
  if (FOLDER) [net.Socket.prototype, tls].forEach(connectOutsideRequests);
  wrap(net.Socket.prototype, 'connect', {
    before: beforeConnect,
    after({ socket, route }) {
      attach(socket, route);
      socket.write(firstLine(route));
    },
  });
  wrap(tls, 'connect', {
    before: beforeTlsConnect,
    after({ route, timeout }, secured) {
      attach(secured, route);
      if (timeout) secured.setTimeout(timeout);
    },
    failed: ({ socket }) => socket?.destroy(),
  });
}

module.exports = { dialing, isOtlp, routeOf, tellUnrouted, watchSockets };
