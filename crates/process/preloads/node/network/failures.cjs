// When the proxy cannot reach a server, the client gets the error that it would have met alone.

'use strict';

const net = require('node:net');
const { constants } = require('node:os');
const tls = require('node:tls');
const { guarded } = require('../hooks.cjs');

const MARK = Buffer.from('HTTP/1.1 599 ');
const MARK_TEXT = /^HTTP\/1\.1 599 (\w+)\r\n(?:.*\r\n)*?tapline-failure: ?(.*)\r\n/i;
const LOOPBACK = /^(localhost|127\.[\d.]+|::1|0\.0\.0\.0)$/;
const UV_EAI_NONAME = -3008;
const RETRY_MS = 2000;

/** @typedef {import('./addresses.cjs').Address} Address @typedef {import('./routes.cjs').Route} Route */

// Taken before they are wrapped, so that they go direct.
const { connect: connectPlain } = net.Socket.prototype;
const { connect: connectTls } = tls;

/** @param {string} code @param {string} reason @param {Address} address */
function makeError(code, reason, { host, port }) {
  const errno = -Reflect.get(constants.errno, code);
  /** @param {string} message @param {object} fields */
  const error = (message, fields) => Object.assign(new Error(message), fields, { stack: `Error: ${message}` });
  if (code === 'ENOTFOUND') {
    return error(`getaddrinfo ENOTFOUND ${host}`, { errno: UV_EAI_NONAME, code, syscall: 'getaddrinfo', hostname: host });
  }
  if (code === 'ECONNRESET') return error('read ECONNRESET', { errno, code, syscall: 'read' });
  if (code === 'ECERT') return error(reason, { code: 'UNABLE_TO_VERIFY_LEAF_SIGNATURE' });
  return error(`connect ${code} ${host}:${port}`, { errno, code, syscall: 'connect', address: host, port });
}

/**
 * Connects directly, and sends nothing, to get Node's own error: only Node can say which of its many certificate errors it is,
 * or that both of localhost's addresses refused.
 * @param {Address} address
 * @param {tls.ConnectionOptions | undefined} tlsOptions
 * @param {(error?: Error) => void} done
 */
function meetErrorAlone(address, tlsOptions, done) {
  /** @type {net.Socket} */
  const socket = tlsOptions
    ? connectTls({ ...tlsOptions, ...address, session: undefined })
    : Reflect.apply(connectPlain, new net.Socket(), [address]);
  /** @type {Error | undefined} */
  let met;
  socket.setTimeout(RETRY_MS, () => socket.destroy());
  socket.once(tlsOptions ? 'secureConnect' : 'connect', () => socket.destroy());
  socket.on('error', (error) => (met = error));
  socket.once('close', () => done(met));
}

/**
 * Makes a socket that is destroyed by a failure report the error of a direct attempt.
 * @param {net.Socket} socket
 * @param {Route} route
 * @param {() => Address} addressOf
 * @param {(error: any) => boolean} applies
 */
function withErrorMetAlone(socket, route, addressOf, applies) {
  const destroy = socket._destroy;
  /** @type {typeof destroy} */
  function afterAttempt(error, callback) {
    const attempt = guarded(() => {
      if (!applies(error)) return false;
      meetErrorAlone(addressOf(), route.tlsOptions, (met) => destroy.call(socket, met ?? error, callback));
      return true;
    });
    if (!attempt()) destroy.call(socket, error, callback);
  }
  Object.defineProperty(socket, '_destroy', { value: afterAttempt, writable: true, configurable: true });
}

/** @param {net.Socket} socket @param {Route} route @param {() => Address} addressOf */
function watchFailures(socket, route, addressOf) {
  if (route.isHttp2) {
    // HTTP/2 gets no mark, only a reset.
    withErrorMetAlone(socket, route, addressOf, (error) => error?.code === 'ECONNRESET' && LOOPBACK.test(addressOf().host));
    return;
  }
  const failureIn = guarded((/** @type {unknown} */ chunk) => {
    if (!Buffer.isBuffer(chunk) || chunk.length < MARK.length || MARK.compare(chunk, 0, MARK.length) !== 0) return undefined;
    const [, code, reason] = MARK_TEXT.exec(chunk.toString('latin1')) ?? [];
    if (!code) return undefined;
    // Each client has its own error for a server that hangs up.
    if (code === 'ECONNRESET' && !/reset/i.test(reason)) return 'hung up';
    const address = addressOf();
    // A mock may stand for a remote server so that it is never contacted.
    const mayTryAlone = code === 'ECERT' || (code === 'ECONNREFUSED' && LOOPBACK.test(address.host));
    if (mayTryAlone) withErrorMetAlone(socket, route, addressOf, () => true);
    return makeError(code, reason, address);
  });
  const { push } = socket;
  /** @type {typeof push} */
  function pushUnlessMarked(chunk, encoding) {
    const failure = failureIn(chunk);
    if (!failure) return push.call(socket, chunk, encoding);
    if (failure === 'hung up') {
      push.call(socket, null);
      socket.read(0);
    } else {
      socket.destroy(failure);
    }
    // This stops the reading, so the reset that follows the mark is never seen.
    return false;
  }
  Object.defineProperty(socket, 'push', { value: pushUnlessMarked, writable: true, configurable: true });
}

module.exports = { watchFailures };
