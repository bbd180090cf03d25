// postgres.js, versions 3 and 4. A query is a promise, made at the app's line and sent when it is first awaited.

'use strict';

const { currentRequest } = require('../context.cjs');
const { guarded, wrap } = require('../hooks.cjs');
const { begin, end } = require('../statements.cjs');
const { copy, lineage } = require('../values.cjs');
const { here } = require('./callbacks.cjs');

const OPENS_TRANSACTION = /^\s*(begin|start\s+transaction)\b/i;
const ENDS_TRANSACTION = /^\s*(commit|end|abort|rollback(?!\s+to\b)|prepare\s+transaction)\b/i;

/** @type {WeakMap<object, import('../context.cjs').Context>} */
const origins = new WeakMap();
/** The connections, by the object that describes their backend, that have a transaction open. */
const inTransaction = new WeakSet();
const watchedPrototypes = new WeakSet();

/**
 * The text and values exist only once the query is built, with any fragments in it.
 * @param {any} query
 * @param {import('../statements.cjs').Statement} statement
 */
function readBuilt(query, statement) {
  statement.text = query.built?.text ?? query.string ?? query.strings.join('?');
  const values = query.built?.values ?? query.parameters;
  // Version 3 turns the values into text as it sends them. With no fragment among them, the arguments are the same values.
  const given = !query.built && values?.length === query.args.length ? statement.values : undefined;
  statement.values = values?.length > 0 ? (given ?? copy(values)) : undefined;
}

/** @param {any} query */
function watchQuery(query) {
  if (query.executed) return;
  const statement = begin('postgresql', '', query.args, { request: currentRequest(), frames: origins.get(query)?.frames });
  /** @param {{ rows?: unknown, error?: unknown }} outcome */
  function finish(outcome) {
    if (statement.hasEnded) return;
    readBuilt(query, statement);
    const connection = query.state ?? undefined;
    if (connection && OPENS_TRANSACTION.test(statement.text) && !outcome.error) inTransaction.add(connection);
    if (connection && ENDS_TRANSACTION.test(statement.text)) inTransaction.delete(connection);
    end(statement, { ...outcome, connection, open: connection && inTransaction.has(connection) });
  }
  wrap(query, 'resolve', { before: (_, [result]) => finish({ rows: result?.count }) });
  wrap(query, 'reject', { before: (_, [error]) => finish({ error }) });
}

/** @param {object} first The first query, whose constructor is about to set `tagged`. */
function reached(first) {
  const prototype = [...lineage(first)].find((each) => Object.hasOwn(each, 'handle'));
  if (!prototype || watchedPrototypes.has(prototype)) return;
  watchedPrototypes.add(prototype);
  const noteOrigin = guarded((/** @type {object} */ query) => origins.set(query, here()));
  // A constructor cannot be wrapped once it is in use, but a setter runs inside it.
  Object.defineProperty(prototype, 'tagged', {
    configurable: true,
    set(value) {
      Object.defineProperty(this, 'tagged', { value, writable: true, enumerable: true, configurable: true });
      noteOrigin(this);
    },
  });
  wrap(prototype, 'handle', { before: watchQuery });
}

/** @type {import('./index.cjs').Library} */
module.exports = {
  markers: [
    {
      file: /\/node_modules\/postgres[^/]*\/(cjs\/)?src\/query\.js$/,
      text: /this\.tagged = Array\.isArray\(strings/g,
      args: 'this',
      reached,
    },
  ],
};
