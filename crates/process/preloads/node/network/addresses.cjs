// Hosts and ports, and those of tapline's own listeners.

'use strict';

/** @typedef {{ host: string, port: number }} Address */

/** @param {string} url @returns {Address} */
function addressIn(url) {
  const { hostname, port, protocol } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) || (protocol === 'https:' ? 443 : 80) };
}

/**
 * Where the options of a `connect` lead, unless to a Unix socket or an error.
 * @param {any} options
 * @returns {Address | undefined}
 */
function addressOf(options) {
  const host = options.host || 'localhost';
  const port = Number(options.port);
  return !options.path && typeof host === 'string' && Number.isInteger(port) && port > 0 && port < 65536 ? { host, port } : undefined;
}

/** @param {Address} address */
const format = ({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** @param {Address} address @param {Address | undefined} ours */
const isAt = ({ host, port }, ours) => port === ours?.port && (host === ours.host || host === 'localhost');

const { TAPLINE_OTLP, TAPLINE_PROXIED_BY = '' } = process.env;
const PROXY = addressIn(TAPLINE_PROXIED_BY);
const OTLP = TAPLINE_OTLP ? addressIn(TAPLINE_OTLP) : undefined;

module.exports = { OTLP, PROXY, addressIn, addressOf, format, isAt };
