// mysql2. Its promise API and its pools both end in a connection's `query` and `execute`.

'use strict';

const { errorMonitor } = require('node:events');
const { bind } = require('../context.cjs');
const { guarded, replace, wrap } = require('../hooks.cjs');
const { begin, end } = require('../statements.cjs');
const { lineage } = require('../values.cjs');
const { keepContext } = require('./callbacks.cjs');

const SERVER_STATUS_IN_TRANS = 1;

/** Whether each connection has a transaction open, as the server last said. @type {WeakMap<object, boolean>} */
const transactions = new WeakMap();
const watchedPrototypes = new WeakSet();

/** @typedef {{ connection: object, statement: import('../statements.cjs').Statement }} Run */

/**
 * @param {Run} run
 * @param {unknown} error
 * @param {any} result Rows, or what the server says of a write.
 * @param {number} [streamed]
 */
function finish({ connection, statement }, error, result, streamed) {
  if (typeof result?.serverStatus === 'number') transactions.set(connection, (result.serverStatus & SERVER_STATUS_IN_TRANS) !== 0);
  const rows = Array.isArray(result) ? result.length : (result?.affectedRows ?? streamed);
  end(statement, { connection, error, rows: error ? undefined : rows, open: transactions.get(connection) ?? false });
}

/** @param {Run} run @param {Function} callback */
function finishingBefore(run, callback) {
  const holder = { callback: bind({ request: run.statement.request }, callback) };
  wrap(holder, 'callback', { before: (_, [error, result]) => finish(run, error, result) });
  return holder.callback;
}

/**
 * Gives the run only if it has no callback, and so reports by events.
 * @param {object} connection
 * @param {any[]} args
 */
function before(connection, args) {
  const [first, second] = args;
  const given = typeof second === 'function' ? undefined : second;
  const statement = typeof first === 'string' ? begin('mysql', first, given) : begin('mysql', first?.sql, given ?? first?.values);
  const run = { connection, statement };
  const index = args.findIndex((arg) => typeof arg === 'function');
  if (index >= 0) args[index] = finishingBefore(run, args[index]);
  // A pool hands over a command that it has made.
  else if (typeof first?.onResult === 'function') first.onResult = finishingBefore(run, first.onResult);
  else return run;
  return undefined;
}

/** @param {Run} run @param {import('node:events').EventEmitter} command */
function watchEvents(run, command) {
  let rows = 0;
  /** @type {unknown} */
  let written;
  /** @param {object} row */
  function count(row) {
    rows += 1;
    if (row.constructor?.name === 'ResultSetHeader') written = row;
  }
  command.prependListener('result', guarded(count));
  command.prependListener(errorMonitor, guarded((error) => finish(run, error, undefined)));
  command.prependListener('end', guarded(() => finish(run, undefined, written, rows)));
  replace(command, 'emit', bind({ request: run.statement.request }, command.emit));
}

/**
 * The prototype that has `method` as its own, the first time that it is met.
 * @param {unknown} object
 * @param {string} method
 */
function unwatchedOwner(object, method) {
  const owner = [...lineage(object)].findLast((each) => Object.hasOwn(each, method));
  if (!owner || watchedPrototypes.has(owner)) return undefined;
  watchedPrototypes.add(owner);
  return owner;
}

/** @param {unknown} connection */
function watchConnections(connection) {
  const prototype = unwatchedOwner(connection, 'execute');
  if (!prototype) return;
  for (const name of ['query', 'execute']) wrap(prototype, name, { before, after: watchEvents });
  for (const name of ['connect', 'prepare', 'ping']) keepContext(prototype, name);
}

/** @param {unknown} pool */
function watchPools(pool) {
  const prototype = unwatchedOwner(pool, 'getConnection');
  if (prototype) keepContext(prototype, 'getConnection');
}

/** @type {import('./index.cjs').Library} */
module.exports = {
  modules: [
    { file: /\/node_modules\/mysql2\/lib\/(base\/)?connection\.js$/, loaded: (Connection) => watchConnections(Connection.prototype) },
    { file: /\/node_modules\/mysql2\/lib\/(base\/)?pool\.js$/, loaded: (Pool) => watchPools(Pool.prototype) },
  ],
  markers: [
    {
      file: /^webpack.*\/mysql2\/lib\/(base\/)?connection\.js$/,
      text: /this\._commands = new Queue\(/g,
      args: 'this',
      reached: watchConnections,
    },
    {
      file: /^webpack.*\/mysql2\/lib\/(base\/)?pool\.js$/,
      text: /this\._connectionQueue = new Queue\(/g,
      args: 'this',
      reached: watchPools,
    },
  ],
};
