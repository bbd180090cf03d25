// SQL statements, for every driver: `begin` when the app asks for one, and `end` when it has its result.

'use strict';

const { currentRequest, storage, tell } = require('./context.cjs');
const { noteFailedStatement } = require('./debug/exceptions.cjs');
const { callerFrames, isApp } = require('./debug/frames.cjs');
const { guarded } = require('./hooks.cjs');
const { count, summariesOf, tellSummaries } = require('./limits.cjs');
const { copy, cut, errorText } = require('./values.cjs');

const MAX_STATEMENTS = 1000;
/** Past `MAX_STATEMENTS`, this many failures and bounds of transactions are still told. */
const MAX_NOTABLE = 1000;
const MAX_TEXT = 10_000;
const TRANSACTION_BOUND = /^\s*(begin|start\s+transaction|commit|end|rollback|abort)\b/i;

const clock = process.hrtime.bigint;

/**
 * @typedef {object} Statement
 * @property {import('./context.cjs').Request} [request]
 * @property {import('./context.cjs').Context} [lent] The context in which it began, which may know the app's line.
 * @property {import('./debug/frames.cjs').Frame[]} [frames]
 * @property {string} system
 * @property {string} text
 * @property {unknown} values
 * @property {bigint} startedAt
 * @property {boolean} isPastLimit
 * @property {boolean} [hasEnded]
 *
 * @typedef {object} Outcome
 * @property {object} [connection] Any object that is the same for all of a connection's statements.
 * @property {unknown} [rows]
 * @property {unknown} [error]
 * @property {boolean} [open]
 */

/** @type {WeakMap<object, number>} */
const connections = new WeakMap();
let lastConnection = 0;

/** @param {object} connection */
function numberOf(connection) {
  if (!connections.has(connection)) connections.set(connection, ++lastConnection);
  return connections.get(connection);
}

/**
 * @param {string} system
 * @param {unknown} text
 * @param {unknown} values
 * @param {import('./context.cjs').Context} [origin] Where it was asked for, if not here.
 * @returns {Statement}
 */
function begin(system, text, values, origin) {
  const request = origin ? origin.request : currentRequest();
  const isPastLimit = count(request, 'statements') > MAX_STATEMENTS;
  return {
    request,
    lent: storage.getStore(),
    frames: origin?.frames ?? (isPastLimit ? undefined : callerFrames()),
    system,
    text: typeof text === 'string' ? text : '',
    values: values === undefined ? undefined : copy(values),
    startedAt: clock(),
    isPastLimit,
  };
}

/** @param {Statement} statement @param {Outcome} outcome */
function end(statement, { connection, rows, error, open }) {
  if (statement.hasEnded) return;
  statement.hasEnded = true;
  const { request, system, text, values, lent } = statement;
  const record = {
    t: 'statement',
    system,
    connection: connection && numberOf(connection),
    text: cut(text, MAX_TEXT),
    values,
    rows: typeof rows === 'number' || typeof rows === 'bigint' ? Number(rows) : undefined,
    ms: Math.round(Number(clock() - statement.startedAt) / 1000) / 1000,
    error: error ? cut(errorText(error, 'message') || errorText(error, 'name') || 'failed') : undefined,
    open,
  };
  if (statement.isPastLimit) {
    const isNotable = error || TRANSACTION_BOUND.test(text);
    if (!isNotable || count(request, 'notable statements') > MAX_NOTABLE) return leaveOut(request, record);
    // Told later, a statement from inside a transaction would seem to have left it open.
    tellSummaries(request);
  }
  const frames = statement.frames ?? callerFrames();
  if (error) noteFailedStatement(error, request, [...frames, ...(lent?.frames ?? [])].filter(isApp).slice(0, 1));
  if (frames.some(isApp) || !lent?.frames) return tell(request, { ...record, frames });
  const tellWithLentFrames = () => tell(request, { ...record, frames: lent.frames?.some(isApp) ? lent.frames : frames });
  // An empty list is filled by a microtask that is already queued: see `lendAwaitingLine`.
  return lent.frames.length > 0 ? tellWithLentFrames() : queueMicrotask(guarded(tellWithLentFrames));
}

/**
 * Keeps the latest, which is told in the end with the count of the others.
 * @param {Statement['request']} request
 * @param {object} record
 */
function leaveOut(request, record) {
  const held = summariesOf(request);
  held.set('statement', Object.assign(record, { more: (held.get('statement')?.more ?? -1) + 1 }));
}

module.exports = { begin, end };
