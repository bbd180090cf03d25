// The start and the end of this process, and the end of its children.

'use strict';

const { isMainThread } = require('node:worker_threads');
const { guarded, listen } = require('./hooks.cjs');
const { tellLateSummaries } = require('./limits.cjs');
const { write } = require('./spool.cjs');
const { onTick, startTicking } = require('./ticks.cjs');

/** @param {{ process: import('node:child_process').ChildProcess }} message */
function watchChild({ process: child }) {
  /** @param {number | null} code @param {string | null} signal */
  const tellExit = (code, signal) => write({ t: 'exit', pid: child.pid, code: code ?? undefined, signal: signal ?? undefined });
  child.once('exit', guarded(tellExit));
}

/** @param {number} code */
function exiting(code) {
  tellLateSummaries({ exiting: true });
  if (isMainThread) write({ t: 'exit', code: Number(code) });
}

function start() {
  // With no record given, this writes only `hello`.
  if (isMainThread) write();
  process.on('exit', guarded(exiting));
  listen('child_process', watchChild);
  onTick(() => tellLateSummaries({ exiting: false }));
  startTicking();
}

module.exports = { start };
