// Whether a file's own code ran to its end. Node tells that of each CommonJS module, but of ES modules only that one has failed.

'use strict';

const { basename } = require('node:path');
const { listen } = require('../hooks.cjs');

/** Node 20 tells of no `import()`. */
let areImportsTold = false;
let hasAnyFailed = false;

/** @typedef {{ id?: string, url?: string, error?: { code?: unknown, message?: unknown } }} Failure */

/**
 * Whether it is the module that was asked for that is missing, and not one that this asked for as it ran.
 * @param {Failure} failure
 */
function wasNotFound({ id, url, error }) {
  const [, missing] = /'([^']*)'/.exec(String(error?.message)) ?? [];
  return String(error?.code).endsWith('MODULE_NOT_FOUND') && missing !== undefined && basename(missing) === basename(id ?? url ?? '');
}

/** @param {Failure} failure */
function failed(failure) {
  // Packages look for optional ones, and what is not found has not begun to run.
  hasAnyFailed ||= !wasNotFound(failure);
}

function watch() {
  process.on('uncaughtExceptionMonitor', () => (hasAnyFailed = true));
  listen('tracing:module.import:start', () => (areImportsTold = true));
  listen('tracing:module.import:error', failed);
  listen('tracing:module.require:error', failed);
}

/** @param {import('./scripts.cjs').Script} script @returns {'finished' | 'failed' | 'unknown'} */
function outcomeOf({ format, path }) {
  if (format === 'commonjs') return require.cache[path]?.loaded ? 'finished' : 'failed';
  if (format === 'module' && hasAnyFailed) return 'failed';
  return format === 'module' && areImportsTold ? 'finished' : 'unknown';
}

module.exports = { outcomeOf, watch };
