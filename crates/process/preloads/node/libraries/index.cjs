// The drivers, frameworks and loggers that are watched, and how each is reached.
//
// A CommonJS file is reached when it has loaded, by `require` or `import` alike. An ES module or a bundle exports nothing to us,
// and a loader hook would cost a thread, so there a breakpoint at a known text hands over an object, without pausing.

'use strict';

const Module = require('node:module');
const { turnOffIfCostly } = require('../debug/index.cjs');
const scripts = require('../debug/scripts.cjs');
const session = require('../debug/session.cjs');
const { beforeUse, guarded } = require('../hooks.cjs');

/** @type {Library[]} */
const LIBRARIES = [
  require('./better-sqlite3.cjs'),
  require('./drizzle.cjs'),
  require('./express.cjs'),
  require('./fastify.cjs'),
  require('./mysql2.cjs'),
  require('./next.cjs'),
  require('./node-sqlite.cjs'),
  require('./pg.cjs'),
  require('./pino.cjs'),
  require('./postgres.cjs'),
  require('./prisma.cjs'),
];

/**
 * @typedef {object} Library
 * @property {() => void} [start]
 * @property {{ file: RegExp, loaded: (exports: any) => void }[]} [modules] `file` is matched against a path with forward slashes.
 * @property {Marker[]} [markers]
 *
 * @typedef {object} Marker
 * @property {RegExp} [file] Where the text is when it is not bundled, unless `modules` covers that.
 * @property {RegExp} text Global, and matches from the start of a statement.
 * @property {string} args Evaluated before that statement, and given to `reached`.
 * @property {(...values: any[]) => void} reached
 * @property {boolean} [isLasting] Whether `reached` is called each time, and not only the first.
 */

const MODULES = LIBRARIES.flatMap((library) => library.modules ?? []);
const MARKERS = LIBRARIES.flatMap((library) => library.markers ?? []);

/** @param {Module} module */
function moduleLoading(module) {
  turnOffIfCostly();
  if (typeof module.id !== 'string') return;
  const path = module.id.replaceAll('\\', '/');
  const found = MODULES.find(({ file }) => file.test(path));
  if (!found) return;
  // Node sets this when the file has run, before anything can use its exports.
  Object.defineProperty(module, 'loaded', {
    get: () => false,
    set(value) {
      Object.defineProperty(module, 'loaded', { value, writable: true });
      guarded(found.loaded)(module.exports);
    },
  });
}

/** @param {import('../debug/scripts.cjs').Script} script @param {string} source @param {Marker} marker */
function mark(script, source, { text, args, reached, isLasting }) {
  for (const { index } of source.matchAll(text)) {
    const lines = source.slice(0, index).split('\n');
    const location = { scriptId: script.id, lineNumber: lines.length - 1, columnNumber: lines[lines.length - 1].length };
    const condition = session.callTo((...values) => {
      reached(...values);
      if (isLasting) return;
      condition.release();
      queueMicrotask(guarded(() => session.post('Debugger.removeBreakpoint', breakpoint)));
    }, args);
    const breakpoint = session.post('Debugger.setBreakpoint', { location, condition: condition.source });
  }
}

/** @param {import('../debug/scripts.cjs').Script} script */
function scriptAdded(script) {
  const path = script.path.replaceAll('\\', '/');
  const isBundle = script.mapUrl !== undefined && !script.mapUrl.startsWith('data:');
  const markers = isBundle ? MARKERS : MARKERS.filter(({ file }) => file?.test(path));
  if (markers.length === 0) return;
  const source = isBundle ? scripts.read(script.path) : scripts.linesOf(script).join('\n');
  for (const marker of markers) mark(script, source ?? '', marker);
}

function start() {
  beforeUse(Module.prototype, 'load', moduleLoading);
  scripts.onAdded(scriptAdded);
  for (const library of LIBRARIES) guarded(() => library.start?.())();
}

module.exports = { start };
