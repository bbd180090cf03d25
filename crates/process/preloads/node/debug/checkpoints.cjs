// V8 counts a block as run even if an exception ended it halfway. So the lines that a proof is about also get breakpoints, which
// count how often they are reached. Each hit is counted at a pause. Counting in a condition would be quicker, but a false one
// keeps V8 from pausing for an exception in its statement, and before Node 24 the exception runs the condition again.

'use strict';

const { placesOnOrAfter } = require('./breakable.cjs');
const classScopes = require('./class-scopes.cjs');
const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

/** The first place on a line is not always reached with it: that of a `for … of` is its variable. */
const MAX_ON_A_LINE = 3;
/** A pause takes up to a millisecond, so a checkpoint is lifted after this many, until the counts are next taken. */
const MAX_HITS = 100;
/** A person's own debugger shows each pause. */
const MAX_HITS_WHEN_SHARED = 10;
/** After this many in all, each is lifted at its next hit. */
const MAX_ALL_HITS = 1000;

/**
 * @typedef {object} Checkpoint
 * @property {import('node:inspector').Debugger.Location} location
 * @property {number} hits
 * @property {boolean} [wasPassedOver] It may have been reached where it could not pause.
 */
/** @typedef {import('./scripts.cjs').Script} Script */
/** @typedef {Record<string, number[]>} Lines */

/** @type {WeakMap<Script, Checkpoint[]>} */
let byScript = new WeakMap();
/** The lines that had checkpoints as a script loaded. @type {WeakMap<Script, Lines>} */
const linesAtLoad = new WeakMap();
/** By their breakpoints' ids. @type {Map<string, { checkpoint: Checkpoint, release?: () => void }>} */
const standing = new Map();
/** @type {Checkpoint[]} */
let lifted = [];
let allHits = 0;
/** @type {{ first?: number, lines: Lines }} */
let wanted = { lines: {} };

/** A condition that keeps it from pausing where that could crash V8. @param {Checkpoint} checkpoint */
function guardOf(checkpoint) {
  if (!classScopes.CAN_CRASH) return undefined;
  return session.callTo(() => {
    if (classScopes.canPauseNow()) return true;
    checkpoint.wasPassedOver = true;
    return false;
  });
}

/** It fails where there is one already. @param {Checkpoint} checkpoint */
function set(checkpoint) {
  const guard = guardOf(checkpoint);
  // A `vm` context has no bridge.
  const answer = session.post('Debugger.setBreakpoint', { location: checkpoint.location, condition: guard && `${guard.source} ?? true` });
  if (!answer) {
    guard?.release();
    return false;
  }
  checkpoint.location = answer.actualLocation;
  standing.set(answer.breakpointId, { checkpoint, release: guard?.release });
  return true;
}

/** @param {string} breakpointId */
function remove(breakpointId) {
  standing.get(breakpointId)?.release?.();
  standing.delete(breakpointId);
  session.post('Debugger.removeBreakpoint', { breakpointId });
}

/** @param {Script} script @param {Lines} lines */
const filesIn = (script, lines) => Object.keys(lines).filter((file) => scripts.holds(script, file));

/** @param {Script} script */
function place(script) {
  const placesFor = (/** @type {string} */ file) => wanted.lines[file].flatMap((line) => placesOnOrAfter(script, file, line).slice(0, MAX_ON_A_LINE));
  const locations = filesIn(script, wanted.lines).flatMap(placesFor).filter((location) => classScopes.canBreakAt(script, location));
  byScript.set(script, locations.map((location) => ({ location, hits: 0 })).filter(set));
}

/** For when counts have been taken. They stay where they are for as long as `first` does. @param {Required<typeof wanted>} order */
function follow(order) {
  if (order.first === wanted.first) {
    for (const checkpoint of lifted) set(checkpoint);
  } else {
    for (const id of standing.keys()) remove(id);
    byScript = new WeakMap();
    wanted = order;
    if (areWanted()) [...scripts.all()].forEach(place);
  }
  lifted = [];
  allHits = 0;
}

/** Whether it had checkpoints on all of these lines as it loaded. @param {Script} script @param {Lines} lines */
function hadAtLoad(script, lines) {
  const wasChecked = (/** @type {string} */ file) => {
    const checked = new Set(linesAtLoad.get(script)?.[file]);
    return lines[file].every((line) => checked.has(line));
  };
  return filesIn(script, lines).every(wasChecked);
}

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
const isCauseOf = ({ hitBreakpoints = [] }) => hitBreakpoints.some((id) => standing.has(id));

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
function paused({ hitBreakpoints = [] }) {
  for (const id of hitBreakpoints) {
    const checkpoint = standing.get(id)?.checkpoint;
    if (!checkpoint) continue;
    checkpoint.hits += 1;
    allHits += 1;
    if (checkpoint.hits >= (session.isShared() ? MAX_HITS_WHEN_SHARED : MAX_HITS) || allHits >= MAX_ALL_HITS) {
      remove(id);
      lifted.push(checkpoint);
    }
  }
}

const areWanted = () => Object.keys(wanted.lines).length > 0;

scripts.onAdded((script) => {
  if (!areWanted()) return;
  place(script);
  if (!script.isEarlier) linesAtLoad.set(script, wanted.lines);
});

module.exports = { areWanted, follow, hadAtLoad, inScript: (/** @type {Script} */ script) => byScript.get(script) ?? [], isCauseOf, paused };
