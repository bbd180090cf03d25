// Whether a module's own code ran to its end. A server may load it long before a proof says which lines matter, so in a project
// that has flows, each of the app's modules gets a checkpoint at its end as it loads.

'use strict';

const { onTick } = require('../ticks.cjs');
const { placesOfFunctionAt } = require('./breakable.cjs');
const { PACKAGE_CHUNK } = require('./frames.cjs');
const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

/** @typedef {import('./checkpoints.cjs').Checkpoint} Checkpoint */
/** @typedef {import('./scripts.cjs').Script} Script */

/** @type {WeakMap<Script, Checkpoint[]>} */
const byScript = new WeakMap();
/** The ids of those that can be removed. @type {string[]} */
const reached = [];
let isWatching = false;

/**
 * A bundler or a development server wraps each module in a function.
 * @param {Script} script
 */
function endsOfWrapped(script) {
  const starts = (script.mapUrl && scripts.mapOf(script)?.firstMappings()) || [];
  const own = starts.filter(({ source }) => source && !scripts.isPackage(source.path));
  // A file may begin with a function of its own, so it is the line before that is looked up.
  return own.flatMap(({ line }) => placesOfFunctionAt(script, Math.max(0, line - 1)).slice(-1));
}

/** It never pauses, and nothing can throw there. @param {import('node:inspector').Debugger.Location} location */
function setAt(location) {
  const checkpoint = { location, hits: 0 };
  const { source, release } = session.callTo(() => {
    checkpoint.hits += 1;
    release();
    reached.push(answer.breakpointId);
  });
  const answer = session.post('Debugger.setBreakpoint', { location, condition: source });
  if (!answer) {
    release();
    return [];
  }
  checkpoint.location = answer.actualLocation;
  return [checkpoint];
}

/** @param {Script} script */
function place(script) {
  if (script.isEarlier || !scripts.isApps(script) || PACKAGE_CHUNK.test(script.path)) return;
  const ends = script.format === 'module' && script.end ? [script.end] : endsOfWrapped(script);
  byScript.set(script, ends.flatMap(setAt));
}

function removeReached() {
  for (const breakpointId of reached.splice(0)) session.post('Debugger.removeBreakpoint', { breakpointId });
}

function watch() {
  isWatching = true;
  scripts.onAdded(place);
  onTick(removeReached);
}

/** Of a CommonJS module, Node itself tells. @param {Script} script */
const hasFinished = ({ format, path }) => format === 'commonjs' && require.cache[path]?.loaded === true;

module.exports = { areWatched: () => isWatching, hasFinished, inScript: (/** @type {Script} */ script) => byScript.get(script) ?? [], watch };
