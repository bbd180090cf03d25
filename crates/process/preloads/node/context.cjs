// Which request the running code belongs to, and the records that name it.

'use strict';

const { AsyncLocalStorage } = require('node:async_hooks');
const { tellEnvironment } = require('./environment.cjs');
const { now, write } = require('./spool.cjs');

/** A timer or queue that a request started may live for ever. What it does this long after the response is not the request's. */
const AFTERMATH_MS = 10_000;

/**
 * @typedef {object} Request
 * @property {number} number
 * @property {unknown} url
 * @property {unknown} agent
 * @property {object | undefined} untold Its `request` record, until another record needs it.
 * @property {number} [status]
 * @property {number} [endedAt]
 * @property {Record<string, number>} counts What it has used of each limit.
 * @property {import('./debug/exceptions.cjs').Thrown[]} thrown The latest exceptions in it.
 * @property {Set<string>} [toldExceptions]
 * @property {'packages' | 'all'} [unseenThrows] Whose throws the debugger has let pass, for a limit.
 *
 * @typedef {object} Context
 * @property {Request} [request]
 * @property {import('./debug/frames.cjs').Frame[]} [frames] The app's line, for work that a library does later on its behalf.
 * @property {import('./debug/frames.cjs').Frame[]} [fetchFrames] The same for a `fetch` that a framework has replaced.
 */

/** @type {AsyncLocalStorage<Context | undefined>} */
const storage = new AsyncLocalStorage();

function currentRequest() {
  const request = storage.getStore()?.request;
  if (request?.endedAt && now() - request.endedAt > AFTERMATH_MS) return undefined;
  return request;
}

/**
 * Makes a callback run in `context`. `AsyncResource.bind` would also change what the app's own storages hold.
 * @param {Context} context
 * @param {Function} callback
 */
function bind(context, callback) {
  /** @this {any} @param {any[]} args */
  return function (...args) {
    return storage.run(context, Reflect.apply, callback, this, args);
  };
}

/**
 * Writes a record, after those that must come before it.
 * @param {Request | undefined} request
 * @param {object} record
 */
function tell(request, record) {
  if (!request || request.untold) tellEnvironment();
  if (!request) return write(record);
  const numbered = { ...record, request: request.number };
  const { untold, status } = request;
  if (!untold) return write(numbered);
  request.untold = undefined;
  if (status === undefined) return write(untold, numbered);
  return write(untold, { t: 'response', request: request.number, status }, numbered);
}

module.exports = { bind, currentRequest, storage, tell };
