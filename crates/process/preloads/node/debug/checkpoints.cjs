// V8 counts a block as run even if an exception ended it halfway. So the lines that a proof is about also get breakpoints, whose
// conditions note that they were reached.

'use strict';

const { placesOnOrAfter } = require('./breakable.cjs');
const { callSites } = require('./frames.cjs');
const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

/** The first place on a line is not always reached with it: that of a `for … of` is its variable. */
const MAX_ON_A_LINE = 3;
/** Conditions are slow, and pauses slower. After this many hits one pauses, and all that were reached are removed. */
const MAX_HITS = 10;

/** @typedef {{ line: number, column: number, reached: boolean }} Checkpoint */
/** @typedef {import('./scripts.cjs').Script} Script */
/** @typedef {Record<string, number[]>} Lines */

/** @type {WeakMap<Script, Checkpoint[]>} */
let current = new WeakMap();
/** Those that a script had as it loaded, and the lines that they were for. @type {WeakMap<Script, { checkpoints: Checkpoint[], lines: Lines }>} */
const fromLoad = new WeakMap();
/** By their breakpoints' ids. @type {Map<string, { checkpoint: Checkpoint, release: () => void }>} */
const standing = new Map();
/** @type {{ first?: number, lines: Lines }} */
let wanted = { lines: {} };

/**
 * Before Node 24, an exception makes V8 run the conditions of all calls in its statement, also of those that it cut off.
 * @param {Checkpoint} call
 */
function isCutOff({ line, column }) {
  const sites = callSites(isCutOff);
  return sites.length > 0 && !sites.some((site) => site.getLineNumber() === line + 1 && site.getColumnNumber() === column + 1);
}

/** @param {import('node:inspector').Debugger.BreakLocation} location */
function setAt(location) {
  const checkpoint = { line: location.lineNumber, column: location.columnNumber ?? 0, reached: false };
  let hits = 0;
  const { source, release } = session.callTo(() => {
    checkpoint.reached ||= location.type !== 'call' || !isCutOff(checkpoint);
    return checkpoint.reached && ++hits > MAX_HITS;
  });
  // A `vm` context has no bridge, and pauses at once.
  const set = session.post('Debugger.setBreakpoint', { location, condition: `${source} ?? true` });
  if (set) standing.set(set.breakpointId, { checkpoint, release });
  else release();
  return set ? [checkpoint] : [];
}

/** @param {Script} script @param {Lines} lines */
const filesIn = (script, lines) => Object.keys(lines).filter((file) => scripts.holds(script, file));

/** @param {Script} script */
function place(script) {
  const placesFor = (/** @type {string} */ file) => wanted.lines[file].flatMap((line) => placesOnOrAfter(script, file, line).slice(0, MAX_ON_A_LINE));
  const checkpoints = filesIn(script, wanted.lines).flatMap(placesFor).flatMap(setAt);
  current.set(script, checkpoints);
  return checkpoints;
}

/** @param {(checkpoint: Checkpoint) => boolean} isLifted */
function lift(isLifted) {
  for (const [breakpointId, { checkpoint, release }] of standing) {
    if (!isLifted(checkpoint)) continue;
    standing.delete(breakpointId);
    session.post('Debugger.removeBreakpoint', { breakpointId });
    release();
  }
}

/** They stay as they are for as long as `first` does. @param {Required<typeof wanted>} order */
function follow(order) {
  if (order.first === wanted.first) return;
  lift(() => true);
  current = new WeakMap();
  wanted = order;
  if (areWanted()) [...scripts.all()].forEach(place);
}

/** Those that it had as it loaded, if they were for all of these lines. @param {Script} script @param {Lines} lines */
function atLoad(script, lines) {
  const had = fromLoad.get(script);
  const wasChecked = (/** @type {string} */ file) => {
    const checked = new Set(had?.lines[file]);
    return lines[file].every((line) => checked.has(line));
  };
  return filesIn(script, lines).every(wasChecked) ? had?.checkpoints : undefined;
}

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
const isCauseOf = ({ hitBreakpoints = [] }) => hitBreakpoints.some((id) => standing.has(id));

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
function paused({ hitBreakpoints = [] }) {
  for (const [id, { checkpoint }] of standing) checkpoint.reached ||= hitBreakpoints.includes(id);
  lift(({ reached }) => reached);
}

const areWanted = () => Object.keys(wanted.lines).length > 0;

scripts.onAdded((script) => {
  if (!areWanted()) return;
  const checkpoints = place(script);
  if (!script.isEarlier) fromLoad.set(script, { checkpoints, lines: wanted.lines });
});

module.exports = { areWanted, atLoad, follow, inScript: (/** @type {Script} */ script) => current.get(script), isCauseOf, paused };
