// The connection to V8's debugger. It is on the program's own thread, so each command is answered before `post` returns, and a
// pause lasts only as long as its listener runs.

'use strict';

const { guarded } = require('../hooks.cjs');

/** The hidden global through which code that the debugger evaluates hands values to us. */
const BRIDGE = '__tapline';

/** @type {import('node:inspector').Session | undefined} */
let session;
/** @type {typeof import('node:inspector') | undefined} */
let inspector;
/** @type {Map<string, (params: any) => void>} */
const listeners = new Map();
/** @type {Map<number, (...values: any[]) => unknown>} */
const receivers = new Map();
let lastReceiver = 0;

/**
 * The result, or nothing if the command failed.
 * @param {string} method
 * @param {object} [params]
 * @returns {any}
 */
function post(method, params) {
  let answer;
  session?.post(method, params, (_, result) => (answer = result));
  return answer;
}

/** @param {string} event @param {(params: any) => void} listener */
function on(event, listener) {
  listeners.set(event, guarded(listener));
}

function connect() {
  inspector = require('node:inspector');
  const bridge = (/** @type {number} */ number, /** @type {any[]} */ ...values) => receivers.get(number)?.(...values) === true;
  Reflect.defineProperty(globalThis, BRIDGE, { value: bridge });
  const opened = new inspector.Session();
  opened.connect();
  opened.on('inspectorNotification', ({ method, params }) => listeners.get(method)?.(params));
  session = opened;
  post('Debugger.enable', { maxScriptsCacheSize: 0 });
}

function disconnect() {
  session?.disconnect();
  session = undefined;
}

const isConnected = () => session !== undefined;

/** With `--inspect`, each pause of ours would stop the program in the person's own debugger. */
const isShared = () => inspector?.url() !== undefined;

/**
 * Source text for a call of `receiver`, which is true if that returns true.
 * @param {(...values: any[]) => unknown} receiver
 * @param {string} [args]
 */
function callTo(receiver, args = '') {
  const number = ++lastReceiver;
  receivers.set(number, guarded(receiver));
  return { source: `globalThis.${BRIDGE}?.(${number}, ${args})`, release: () => receivers.delete(number) };
}

/** @type {unknown[]} */
let received = [];
const RECEIVE = `function (...values) { ${callTo((values) => (received = values), 'values').source} }`;

/**
 * The values behind the debugger's descriptions. Asking it for their properties would be slower, and would run some getters.
 * The list is empty in a `vm` context, which has no bridge.
 * @param {string} anchor The id of any object in the same context.
 * @param {import('node:inspector').Runtime.RemoteObject[]} remotes
 */
function valuesOf(anchor, remotes) {
  const args = remotes.map(({ objectId, value, unserializableValue }) => ({ objectId, value, unserializableValue }));
  post('Runtime.callFunctionOn', { objectId: anchor, functionDeclaration: RECEIVE, arguments: args, silent: true });
  const values = received;
  received = [];
  return values;
}

module.exports = { callTo, connect, disconnect, isConnected, isShared, on, post, valuesOf };
