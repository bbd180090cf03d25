// node-postgres. Each form of `client.query` puts an object in a queue, and the connection later calls that object's methods.

'use strict';

const { bind } = require('../context.cjs');
const { guarded, replace, wrap } = require('../hooks.cjs');
const { begin, end } = require('../statements.cjs');
const { keepContext } = require('./callbacks.cjs');

const ENDS_TRANSACTION = /^\s*(commit|end)\b/i;

/** Whether each client has a transaction open, as the server last said. @type {WeakMap<object, boolean>} */
const transactions = new WeakMap();
const watchedQueries = new WeakSet();

/** @param {any} client */
function watchTransactions(client) {
  if (transactions.has(client)) return;
  transactions.set(client, false);
  const note = (/** @type {{ status: string }} */ { status }) => transactions.set(client, status !== 'I');
  client.connection.prependListener('readyForQuery', guarded(note));
}

/** @param {any} client @param {any} query */
function watchQuery(client, query) {
  watchedQueries.add(query);
  watchTransactions(client);
  const { text, values } = query.cursor ?? query;
  const statement = begin('postgresql', text ?? query.name, values ?? undefined);
  wrap(query, 'handleReadyForQuery', {
    before: () => end(statement, { connection: client, rows: query._result?.rowCount, open: transactions.get(client) }),
  });
  wrap(query, 'handleError', {
    // The error comes before the server's word on the transaction. Only a failed commit ends one.
    before: (_, [error]) => end(statement, { connection: client, error, open: transactions.get(client) && !ENDS_TRANSACTION.test(text) }),
  });
  for (const name of ['handleReadyForQuery', 'handleError', 'handleDataRow']) {
    if (query[name]) replace(query, name, bind({ request: statement.request }, query[name]));
  }
}

/** @param {any} Client */
function clientLoaded({ prototype }) {
  keepContext(prototype, 'connect');
  // `query` calls this just after it has added to the queue.
  wrap(prototype, '_pulseQueryQueue', {
    before(client) {
      const query = (client._queryQueue ?? client.queryQueue).at(-1);
      if (query && !watchedQueries.has(query)) watchQuery(client, query);
    },
  });
}

/** @type {import('./index.cjs').Library} */
module.exports = {
  modules: [
    { file: /\/node_modules\/pg\/lib\/client\.js$/, loaded: clientLoaded },
    { file: /\/node_modules\/pg-pool\/index\.js$/, loaded: (Pool) => keepContext(Pool.prototype, 'connect') },
  ],
};
