// What better-sqlite3 and `node:sqlite` share: both are synchronous, and their classes have the same methods.

'use strict';

const { wrap } = require('../hooks.cjs');
const { begin, end } = require('../statements.cjs');
const { className, isObject } = require('../values.cjs');

/** How each method's result gives its count of rows. @type {Record<string, (result: any) => unknown>} */
const ROWS = {
  run: (result) => result.changes,
  get: (row) => (row === undefined ? 0 : 1),
  all: (rows) => rows.length,
  iterate: () => undefined,
};

/** Values come one by one, in lists, or by name in an object. @param {unknown[]} args */
function valuesIn(args) {
  if (args.length === 0) return undefined;
  const [first] = args;
  if (args.length === 1 && isObject(first) && (Array.isArray(first) || className(first) === 'Object')) return first;
  return args.some(Array.isArray) ? args.flat() : args;
}

/**
 * @param {any} Database
 * @param {any} Statement
 * @param {(database: any) => boolean | undefined} isInTransaction
 */
function watchSqlite(Database, Statement, isInTransaction) {
  /** @type {WeakMap<object, { database: object, text: unknown, bound?: unknown[] }>} */
  const prepared = new WeakMap();

  /** @param {object} database @param {unknown} text @param {unknown[]} args */
  const running = (database, text, args) => ({ database, statement: begin('sqlite', text, valuesIn(args)) });

  /** @param {ReturnType<typeof running>} run @param {{ rows?: unknown, error?: unknown }} outcome */
  function finish({ database, statement }, outcome) {
    end(statement, { ...outcome, connection: database, open: isInTransaction(database) });
  }

  wrap(Database.prototype, 'exec', {
    before: (database, [text]) => running(database, text, []),
    after: (run) => finish(run, {}),
    failed: (run, error) => finish(run, { error }),
  });
  wrap(Database.prototype, 'prepare', {
    before: (database, [text]) => ({ database, text }),
    after: (source, statement) => void prepared.set(statement, source),
    failed: ({ database, text }, error) => finish(running(database, text, []), { error }),
  });
  wrap(Statement.prototype, 'bind', { before: (statement, args) => void Object.assign(prepared.get(statement) ?? {}, { bound: args }) });
  for (const [name, rowsIn] of Object.entries(ROWS)) {
    wrap(Statement.prototype, name, {
      before(statement, args) {
        const source = prepared.get(statement);
        return source && running(source.database, source.text, source.bound ?? args);
      },
      after: (run, result) => finish(run, { rows: rowsIn(result) }),
      failed: (run, error) => finish(run, { error }),
    });
  }
}

module.exports = { watchSqlite };
