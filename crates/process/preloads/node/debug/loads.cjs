// Whether a file's own code ran to its end. Node tells that of each CommonJS module, but of ES modules only that one has failed.

'use strict';

const { listen } = require('../hooks.cjs');

/** Node 20 tells of no `import()`. */
let areImportsTold = false;
let hasAnyFailed = false;

/** @param {{ error?: { code?: unknown } }} message */
function failed({ error }) {
  // Packages look for optional ones, and what is not found has not begun to run.
  hasAnyFailed ||= !String(error?.code).endsWith('MODULE_NOT_FOUND');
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
