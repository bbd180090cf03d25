// The native classes are watched, since transactions and pragmas use them directly, and no bundler can take them in.

'use strict';

const { watchSqlite } = require('./sqlite.cjs');

/** @param {any} addon */
function loaded({ Database, Statement }) {
  if (Database && Statement) watchSqlite(Database, Statement, (database) => database.inTransaction);
}

/** @type {import('./index.cjs').Library} */
module.exports = { modules: [{ file: /better[-_]sqlite3.*\.node$/, loaded }] };
