// Which connections go to the proxy: those of HTTP clients, unless the proxy cannot stand in for the server. Others go direct.

'use strict';

const dns = require('node:dns');
const { basename } = require('node:path');
const tls = require('node:tls');
const { threadId } = require('node:worker_threads');
const { tell } = require('../context.cjs');
const { FOLDER } = require('../spool.cjs');
const { OTLP, PROXY, addressOf, format, isAt } = require('./addresses.cjs');

const { TAPLINE_EXEC_PID } = process.env;
const MAX_UNROUTED = 1000;

/**
 * @typedef {import('./addresses.cjs').Address} Address
 *
 * @typedef {object} Route
 * @property {string} name
 * @property {Address} [to] None if the client itself speaks to the proxy.
 * @property {Address} [asked] Then, the server that it last asked for.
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

function isProxyAlive() {
  try {
    return !TAPLINE_EXEC_PID || process.kill(Number(TAPLINE_EXEC_PID), 0);
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === 'EPERM';
  }
}

/** @param {Address} address @param {string} why @param {import('../context.cjs').Context} [origin] */
function tellUnrouted(address, why, origin) {
  const to = format(address);
  if (!FOLDER || isAt(address, OTLP) || toldUnrouted.has(to) || toldUnrouted.size >= MAX_UNROUTED || !isProxyAlive()) return;
  toldUnrouted.add(to);
  const { request, frames } = origin ?? require('../libraries/callbacks.cjs').here();
  tell(request, { t: 'unrouted', to, why, frames });
}

/** What the client has that the proxy cannot honour. @param {any} options @param {boolean} isTls */
function obstacleIn(options, isTls) {
  if (options.lookup && options.lookup !== dns.lookup) return 'a name lookup of its own';
  if (options.localAddress || options.localPort) return 'a local address of its own';
  if (!isTls) return undefined;
  if (options.cert || options.pfx) return 'a client certificate';
  if (options.pskCallback) return 'a pre-shared key';
  if (options.secureContext) return 'a TLS context of its own';
  if (options.checkServerIdentity && options.checkServerIdentity !== tls.checkServerIdentity) return 'a certificate check of its own';
  return undefined;
}

/**
 * The route for a connection that is about to be opened, if it has one.
 * @param {any} options
 * @param {{ isTls: boolean, isHttp?: boolean }} kind
 * @returns {Route | undefined}
 */
function chooseRoute(options, { isTls, isHttp }) {
  const { protocol, undici: isUndici } = dialing;
  dialing.undici = false;
  const to = addressOf(options);
  const offered = isTls && Array.isArray(options.ALPNProtocols) ? options.ALPNProtocols : [];
  const isHttp2 = protocol === 'http2' || offered.join() === 'h2';
  const route = { name: `${process.pid}-${threadId}-${++lastConnection}`, requests: 0, isHttp2, isUndici };
  if (!to) return undefined;
  if (isAt(to, PROXY)) return isTls ? undefined : route;
  if (!isHttp && !protocol && !isUndici && !offered.includes('h2') && !offered.includes('http/1.1')) {
    if (FOLDER) require('../debug/index.cjs').startSoon();
    return undefined;
  }
  if (isAt(to, OTLP) || !isProxyAlive()) return undefined;
  const obstacle = obstacleIn(options, isTls);
  if (!obstacle) return { ...route, to, tlsOptions: isTls ? options : undefined };
  tellUnrouted(to, `the client has ${obstacle}`);
  return undefined;
}

/** @param {tls.ConnectionOptions} options */
const isInsecure = ({ rejectUnauthorized }) => (rejectUnauthorized ?? process.env.NODE_TLS_REJECT_UNAUTHORIZED !== '0') === false;

/**
 * Whether the proxy's own way of connecting would not do for this client.
 * @param {tls.ConnectionOptions} options
 */
const hasOwnTerms = (options) => Boolean(options.ca || isInsecure(options) || obstacleIn(options, true));

/** @param {Route} route */
function firstLine({ name, to, tlsOptions, isHttp2 }) {
  const fields = {
    program: basename(process.execPath, '.exe'),
    pid: process.pid,
    connection: name,
    to: to && format(to),
    ca: tlsOptions?.ca ? [tlsOptions.ca].flat().map((pem) => Buffer.from(pem).toString()).join('\n') : undefined,
    insecure: (tlsOptions && isInsecure(tlsOptions)) || undefined,
    marks: !isHttp2 || undefined,
  };
  return `TAPLINE ${JSON.stringify(fields)}\n`;
}

module.exports = { chooseRoute, dialing, firstLine, hasOwnTerms, tellUnrouted };
