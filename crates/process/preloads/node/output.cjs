// What a request writes to stdout and stderr, and the errors that are given to `console`.

'use strict';

const { isUint8Array } = require('node:util').types;
const { currentRequest, tell } = require('./context.cjs');
const { tellLogged, tellPrinted } = require('./debug/exceptions.cjs');
const { wrap } = require('./hooks.cjs');
const { admit } = require('./limits.cjs');
const { cut } = require('./values.cjs');

const MAX_WRITES = 1000;
const MAX_TEXT = 16_000;

/** `log` is used for everything, so it tells no level. */
const CONSOLE_LEVELS = { debug: 'debug', log: undefined, info: 'info', warn: 'warn', error: 'error' };

/** The level of the logger's call that is under way. @type {string | undefined} */
let level;
let isWatching = false;

/** @param {unknown} chunk @param {boolean | undefined} stderr */
function tellOutput(chunk, stderr) {
  const request = currentRequest();
  if (!request) return;
  const written = isUint8Array(chunk) ? Buffer.from(chunk.subarray(0, MAX_TEXT * 4)).toString() : chunk;
  if (typeof written !== 'string' || written === '') return;
  const text = cut(written, MAX_TEXT);
  tellPrinted(request, text, level);
  if (admit(request, 'output', MAX_WRITES)) tell(request, { t: 'output', text, stderr, level });
}

/**
 * Watches a logger's method: the errors that it is given are told, and what it writes has its level.
 * @param {object} owner
 * @param {string | symbol} name
 * @param {(logger: any, args: any[]) => string | undefined} levelOf
 */
function watchLogger(owner, name, levelOf) {
  /** @param {{ outer: string | undefined }} state */
  function restore({ outer }) {
    level = outer;
  }
  wrap(owner, name, {
    before(logger, args) {
      const outer = level;
      level = levelOf(logger, args);
      tellLogged(args, level);
      return { outer };
    },
    after: restore,
    failed: restore,
  });
}

/** Waits for the first request, because naming `process.stdout` opens it, which may change the descriptor's mode. */
function watchStreams() {
  if (isWatching) return;
  isWatching = true;
  wrap(process.stdout, 'write', { before: (_, [chunk]) => tellOutput(chunk, false) });
  wrap(process.stderr, 'write', { before: (_, [chunk]) => tellOutput(chunk, true) });
}

function start() {
  for (const [name, itsLevel] of Object.entries(CONSOLE_LEVELS)) watchLogger(console, name, () => itsLevel);
}

module.exports = { currentLevel: () => level, start, tellOutput, watchLogger, watchStreams };
