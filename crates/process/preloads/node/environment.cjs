// The variables whose values must be masked. Apps load more from `.env` files as they run, so they are read again.

'use strict';

const { now, write } = require('./spool.cjs');

const SECRET_NAME = /secret|token|passw|pwd|pass\b|_pass|key|credential|auth|private|salt|sign|cookie|session|dsn|cert/i;
const SECRET_VALUE = /:\/\/[^/\s]*@|(password|pwd|token|secret|key)=|PRIVATE KEY|^eyJ|^[\w+/=-]{20,}$/i;
const REREAD_MS = 1000;

/** @type {Map<string, string>} */
const told = new Map();
let readAt = 0;

/**
 * Tells those that are new.
 * @param {{ fresh?: boolean }} [options] `fresh` reads them even if that was just done.
 */
function tellEnvironment({ fresh = false } = {}) {
  if (!fresh && now() - readAt < REREAD_MS) return;
  const isFirst = readAt === 0;
  readAt = now();
  /** @type {Record<string, string>} */
  const variables = {};
  for (const [name, value] of Object.entries(process.env)) {
    if (typeof value !== 'string' || told.get(name) === value) continue;
    told.set(name, value);
    if (SECRET_NAME.test(name) || SECRET_VALUE.test(value)) variables[name] = value;
  }
  if (isFirst || Object.keys(variables).length > 0) write({ t: 'environment', variables });
}

module.exports = { tellEnvironment };
