// Loaded into Node before a program, to send its HTTP through the proxy. Node itself heeds the proxy variables only
// from 22.21 on, and then only in its default agents. Every connection is tunnelled, so requests stay as they were.

'use strict';

const http = require('node:http');
const https = require('node:https');
const net = require('node:net');
const tls = require('node:tls');

/** @typedef {(error: Error | null, socket?: import('node:stream').Duplex) => void} Done */

const proxy = new URL(process.env.TAPLINE_PROXIED_BY || 'http://unset');
const DISPATCHER = Symbol.for('undici.globalDispatcher.1');

/** @param {string} host @param {number} port */
const isProxy = (host, port) => port === Number(proxy.port) && (host === proxy.hostname || host === 'localhost');

/**
 * @param {string} host
 * @param {number} port
 * @param {Done} done
 */
function tunnel(host, port, done) {
  const socket = net.connect({ host: proxy.hostname, port: Number(proxy.port), noDelay: true });
  const authority = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const closed = () => done(new Error(`the proxy at ${proxy.host} closed the connection`));
  socket.once('error', done).once('end', closed);
  socket.write(`CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\n\r\n`);
  // The proxy's answer is one short write, and the server says nothing before the client does.
  socket.once('data', (answer) => {
    socket.off('error', done).off('end', closed);
    if (/^HTTP\/1\.. 200/.test(answer.toString('latin1'))) return done(null, socket);
    socket.destroy();
    done(new Error(`the proxy at ${proxy.host} refused a tunnel to ${authority}`));
  });
}

/** @param {any} agents The prototype of `http.Agent` or `https.Agent`. @param {boolean} secure */
function reroute(agents, secure) {
  const direct = agents.createConnection;
  /** @this {any} @param {any} options @param {Done} done */
  agents.createConnection = function (options, done) {
    const [host, port] = [options?.host ?? 'localhost', Number(options?.port)];
    const isArranged = this.options?.proxyEnv || options?.socketPath || options?.socket || typeof done !== 'function';
    if (isArranged || isProxy(host, port)) return direct.apply(this, arguments);
    tunnel(host, port, (error, socket) => done(error, socket && secure ? direct.call(this, { ...options, socket }) : socket));
    return undefined;
  };
}

function rerouteFetch() {
  // Naming one of its classes loads the bundled undici, whose agent is otherwise out of reach.
  const Agent = globalThis.Response && Reflect.get(globalThis, DISPATCHER)?.constructor;
  if (Agent?.name !== 'Agent') return;
  /** @param {{ hostname: string, port: string, protocol: string }} options @param {Done} done */
  function connect({ hostname, port, protocol }, done) {
    const [host, secure] = [hostname.replace(/^\[|\]$/g, ''), protocol === 'https:'];
    tunnel(host, Number(port) || (secure ? 443 : 80), (error, socket) => {
      if (error || !secure) return done(error, socket);
      const secured = tls.connect({ socket, host, servername: net.isIP(host) ? undefined : host, ALPNProtocols: ['http/1.1'] });
      secured.once('error', done).once('secureConnect', () => done(null, secured.off('error', done)));
    });
  }
  Reflect.set(globalThis, DISPATCHER, new Agent({ connect }));
}

if (proxy.port) {
  reroute(http.Agent.prototype, false);
  reroute(https.Agent.prototype, true);
  rerouteFetch();
}
