// Nothing tells when a built-in module is imported, so this one is loaded at the start.

'use strict';

const { isBuiltin } = require('node:module');
const { wrap } = require('../hooks.cjs');
const { watchSqlite } = require('./sqlite.cjs');

const NAME = 'node:sqlite';

function start() {
  if (!isBuiltin(NAME)) return;
  // Some versions warn, once, that the module is experimental. That is kept for a program that uses it.
  /** @type {any[][]} */
  const warnings = [];
  const { emitWarning } = process;
  process.emitWarning = (...args) => void warnings.push(args);
  let sqlite;
  try {
    sqlite = require(NAME);
  } finally {
    process.emitWarning = emitWarning;
  }
  const { DatabaseSync, StatementSync } = sqlite;
  watchSqlite(DatabaseSync, StatementSync, (database) => (database.isOpen ? database.isTransaction : undefined));
  if (warnings.length === 0) return;
  const warn = () => warnings.splice(0).forEach((args) => Reflect.apply(emitWarning, process, args));
  for (const name of ['exec', 'prepare']) wrap(DatabaseSync.prototype, name, { before: warn });
}

/** @type {import('./index.cjs').Library} */
module.exports = { start };
