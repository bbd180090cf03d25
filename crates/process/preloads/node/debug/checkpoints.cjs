// V8 counts a block as run even if an exception ended it halfway. So the lines that a proof is about also get breakpoints, whose
// conditions note that they were reached.

'use strict';

const { placesOn } = require('./breakable.cjs');
const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

/** The first place on a line is not always reached with it: that of a `for … of` is its variable. */
const MAX_ON_A_LINE = 3;
/** Conditions are slow, and pauses slower. After this many hits one pauses, and all that were reached are removed. */
const MAX_HITS = 10;

/** @typedef {{ line: number, column: number, reached: boolean }} Checkpoint */

/** By script. @type {Map<string, { checkpoints: Checkpoint[], isFromLoad: boolean }>} */
const byScript = new Map();
/** Those whose breakpoints are set, by number. @type {Map<number, { checkpoint: Checkpoint, breakpointId: string, hits: number }>} */
const standing = new Map();
let lastNumber = 0;
/** @type {{ first?: number, lines: Record<string, number[]> }} */
let wanted = { lines: {} };

/** Gives whether to pause. @param {number} number */
function hit(number) {
  const set = standing.get(number);
  if (!set) return false;
  set.checkpoint.reached = true;
  return ++set.hits > MAX_HITS;
}

const HIT = session.callTo(hit, 'NUMBER').source;

/** @param {import('node:inspector').Debugger.Location} location */
function setAt(location) {
  const number = ++lastNumber;
  // A `vm` context has no bridge, and pauses at once.
  const condition = `${HIT.replace('NUMBER', String(number))} ?? true`;
  const set = session.post('Debugger.setBreakpoint', { location, condition });
  if (!set) return [];
  const checkpoint = { line: location.lineNumber, column: location.columnNumber ?? 0, reached: false };
  standing.set(number, { checkpoint, breakpointId: set.breakpointId, hits: 0 });
  return [checkpoint];
}

/** @param {import('./scripts.cjs').Script} script @param {boolean} isFromLoad */
function place(script, isFromLoad) {
  if (session.isShared()) return;
  const files = Object.keys(wanted.lines).filter((file) => scripts.holds(script, file));
  const locations = files.flatMap((file) => wanted.lines[file].flatMap((line) => placesOn(script, file, line).slice(0, MAX_ON_A_LINE)));
  if (locations.length > 0) byScript.set(String(script.id), { checkpoints: locations.flatMap(setAt), isFromLoad });
}

/** @param {(checkpoint: Checkpoint) => boolean} isLifted */
function lift(isLifted) {
  for (const [number, { checkpoint, breakpointId }] of standing) {
    if (!isLifted(checkpoint)) continue;
    standing.delete(number);
    session.post('Debugger.removeBreakpoint', { breakpointId });
  }
}

/** They stay as they are for as long as `first` does. @param {Required<typeof wanted>} order */
function follow(order) {
  if (order.first === wanted.first) return;
  lift(() => true);
  byScript.clear();
  wanted = order;
  for (const script of [...scripts.all()]) place(script, false);
}

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
function paused({ hitBreakpoints = [] }) {
  for (const { checkpoint, breakpointId } of standing.values()) checkpoint.reached ||= hitBreakpoints.includes(breakpointId);
  lift(({ reached }) => reached);
}

scripts.onAdded((script) => place(script, true));

const areWanted = () => Object.keys(wanted.lines).length > 0;

module.exports = { areWanted, follow, inScript: (/** @type {string} */ id) => byScript.get(id), paused };
