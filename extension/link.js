// The socket to the daemon: finding it, proving the token both ways, and coming back when it has gone.

import { options, readCode } from './options.js';

/** The daemon's `pairing.rs` has the same. */
const PROTOCOL = 1;
const RETRY_MS = 2000;
const HANDSHAKE_MS = 10_000;

/**
 * @typedef {{ state: 'unpaired' | 'waiting' | 'refused' | 'connected', text: string, hint?: string }} Standing
 * @typedef {object} Listener
 * @property {() => { enabled_tabs: number, opens_tabs: boolean }} status
 * @property {(channel: number, message: any) => void} heard
 * @property {() => void} lost
 * @property {() => void} changed
 */

/** @type {Standing} */
const UNPAIRED = { state: 'unpaired', text: 'Not paired', hint: 'Run “tapline extension”, and paste its code into the options.' };

/** @type {Standing} */
export let standing = UNPAIRED;
/** @type {WebSocket | undefined} */
let socket;
let wake = () => {};

/** @param {number} channel @param {unknown} message */
export function send(channel, message) {
  if (standing.state === 'connected' && socket?.readyState === WebSocket.OPEN) socket.send(`${channel} ${JSON.stringify(message)}`);
}

/** Starts over, as when the code has changed. */
export function reconnect() {
  socket?.close();
  wake();
}

/** Never returns. @param {Listener} listener */
export async function stayConnected(listener) {
  const tell = (/** @type {Standing} */ now) => {
    const before = standing;
    standing = now;
    if (JSON.stringify(before) !== JSON.stringify(now)) listener.changed();
  };
  // The unpacked copy knows the port before it is paired, and knocks so that `status` can tell what is missing.
  const unpacked = await fetch('port.json').then((file) => file.json(), () => ({}));
  for (;;) {
    const { code } = options;
    const { port, token } = readCode(code) ?? { port: unpacked.port, token: '' };
    const outcome = port && (await attempt(port, token, listener, tell));
    tell(token ? outcome : UNPAIRED);
    if (code !== options.code) continue;
    await new Promise((resolve) => {
      wake = () => resolve(undefined);
      if (port) setTimeout(resolve, RETRY_MS);
    });
  }
}

/**
 * Resolves, with the reason, once there is no connection.
 * @param {number} port @param {string} token @param {Listener} listener @param {(standing: Standing) => void} tell
 * @returns {Promise<Standing>}
 */
async function attempt(port, token, listener, tell) {
  const { code } = options;
  /** @type {Standing} */
  const absent = { state: 'waiting', text: `Waiting for tapline on port ${port}`, hint: 'It listens once a client with --extension has made a call.' };
  // Chrome slows down sockets that keep failing, and lists each failure as an error of the extension.
  const probe = fetch(`http://127.0.0.1:${port}/`, { mode: 'no-cors', credentials: 'omit', signal: AbortSignal.timeout(HANDSHAKE_MS) });
  if (!(await probe.then(() => true, () => false)) || code !== options.code) return absent;

  const own = (socket = new WebSocket(`ws://127.0.0.1:${port}/`));
  const closed = new Promise((resolve) => own.addEventListener('close', () => resolve(null)));
  const timer = setTimeout(() => own.close(), HANDSHAKE_MS);
  const outcome = await meet(own, port, token, closed, listener, tell).catch(() => stranger(port));
  clearTimeout(timer);
  if (outcome) own.close();
  await closed;
  if (standing.state === 'connected') {
    tell(absent);
    listener.lost();
  }
  return outcome ?? absent;
}

/** @param {number} port @returns {Standing} */
const stranger = (port) => ({
  state: 'refused',
  text: `The program on port ${port} did not prove to be your tapline`,
  hint: 'Run “tapline extension” for the current code.',
});

/**
 * Nothing that the other side says is obeyed until it has proved the token. Resolves to nothing if it has.
 * @param {WebSocket} own @param {number} port @param {string} token @param {Promise<unknown>} closed
 * @param {Listener} listener @param {(standing: Standing) => void} tell
 * @returns {Promise<Standing | undefined>}
 */
async function meet(own, port, token, closed, listener, tell) {
  /** @type {(read: (message: any) => any) => Promise<any>} */
  const next = (read) =>
    Promise.race([
      closed,
      new Promise((resolve, reject) => {
        own.onmessage = ({ data }) => {
          own.onmessage = null;
          try {
            resolve(read(JSON.parse(data)));
          } catch (error) {
            reject(error);
          }
        };
      }),
    ]);
  const greeting = await next((message) => message);
  if (!greeting) {
    const hint = `If tapline has that port, start it with --extension-id ${chrome.runtime.id}.`;
    return { state: 'refused', text: `Port ${port} refused this extension`, hint };
  }
  const [nonce, { version }] = [crypto.randomUUID(), chrome.runtime.getManifest()];
  const [proof, expected] = await Promise.all(['extension', 'daemon'].map((side) => token && sign(token, `${side} ${port} ${greeting.nonce} ${nonce}`)));
  own.send(JSON.stringify({ protocol: PROTOCOL, nonce, proof, status: { version, ...listener.status() } }));
  const outcome = await next(({ proof, refused }) => {
    if (refused) return { state: 'refused', text: sentence(refused.message), hint: refused.hint && `${sentence(refused.hint.replace('the user can ', ''))}.` };
    if (!token || proof !== expected) return stranger(port);
    // In the same turn, since the first command may be the very next message.
    own.onmessage = ({ data }) => listener.heard(parseInt(data), JSON.parse(data.slice(data.indexOf(' '))));
    const hint = greeting.version === version ? undefined : `This extension is ${version}. “tapline extension” unpacks the one that matches.`;
    tell({ state: 'connected', text: `Connected to tapline ${greeting.version}`, hint });
    return undefined;
  });
  return outcome === null ? stranger(port) : outcome;
}

/** @param {string} text */
const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/`(.*?)`/g, '“$1”');

/** @param {string} token @param {string} text */
async function sign(token, text) {
  const bytes = (/** @type {string} */ text) => new TextEncoder().encode(text);
  const key = await crypto.subtle.importKey('raw', bytes(token), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  const tag = new Uint8Array(await crypto.subtle.sign('HMAC', key, bytes(text)));
  return Array.from(tag, (byte) => byte.toString(16).padStart(2, '0')).join('');
}
