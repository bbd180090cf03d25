// pino writes to the descriptor, or hands its lines to a worker, so they never pass `process.stdout`.

'use strict';

const { wrap } = require('../hooks.cjs');
const { currentLevel, tellOutput, watchLogger } = require('../output.cjs');
const { lineage } = require('../values.cjs');

const watchedStreams = new WeakSet();

/** @param {object} object @param {string} name pino's symbols are private, but have names. */
function symbolOf(object, name) {
  return [...lineage(object)].flatMap(Object.getOwnPropertySymbols).find(({ description }) => description === name);
}

/** @param {number} level */
function nameOf(level) {
  if (level >= 50) return 'error';
  if (level >= 40) return 'warn';
  return level >= 30 ? 'info' : 'debug';
}

/** @param {any} stream */
function watchStream(stream) {
  if (!stream || watchedStreams.has(stream) || stream === process.stdout || stream === process.stderr) return;
  watchedStreams.add(stream);
  wrap(stream, 'write', {
    before(_, [line]) {
      if (stream.fd === 1 || stream.fd === 2) tellOutput(line, stream.fd === 2);
      else if (currentLevel() === 'warn' || currentLevel() === 'error') tellOutput(line, undefined);
    },
  });
}

/** @param {any} exported Makes an object with the loggers' prototype. */
function loaded(exported) {
  const prototype = Object.getPrototypeOf(exported());
  const write = symbolOf(prototype, 'pino.write');
  /** @type {symbol | undefined} */
  let stream;
  if (!write) return;
  watchLogger(prototype, write, (logger, [, , level]) => {
    stream ??= symbolOf(logger, 'pino.stream');
    if (stream) watchStream(logger[stream]);
    return nameOf(level);
  });
}

/** @type {import('./index.cjs').Library} */
module.exports = { modules: [{ file: /\/node_modules\/pino\/lib\/proto\.js$/, loaded }] };
