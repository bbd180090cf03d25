// V8 counts a block as run even if an exception ended it halfway. So the lines that a proof is about also get breakpoints, each
// of which is removed once it has been reached.

'use strict';

const { placesOn } = require('./breakable.cjs');
const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

/** The first place on a line is not always reached with it: that of a `for … of` is its variable. */
const MAX_ON_A_LINE = 3;

/** @typedef {{ line: number, column: number, reached: boolean }} Checkpoint */

/** By script. @type {Map<string, { checkpoints: Checkpoint[], isFromLoad: boolean }>} */
const byScript = new Map();
/** By breakpoint. @type {Map<string, Checkpoint>} */
const waiting = new Map();
/** @type {{ first?: number, lines: Record<string, number[]> }} */
let wanted = { lines: {} };

/** @param {import('./scripts.cjs').Script} script @param {boolean} isFromLoad */
function place(script, isFromLoad) {
  const checkpoints = [];
  for (const [file, lines] of Object.entries(wanted.lines)) {
    if (!scripts.holds(script, file)) continue;
    for (const location of lines.flatMap((line) => placesOn(script, file, line).slice(0, MAX_ON_A_LINE))) {
      const set = session.post('Debugger.setBreakpoint', { location });
      if (!set) continue;
      const checkpoint = { line: location.lineNumber, column: location.columnNumber ?? 0, reached: false };
      waiting.set(set.breakpointId, checkpoint);
      checkpoints.push(checkpoint);
    }
  }
  if (checkpoints.length > 0) byScript.set(String(script.id), { checkpoints, isFromLoad });
}

/** @param {string} breakpointId */
function lift(breakpointId) {
  waiting.delete(breakpointId);
  session.post('Debugger.removeBreakpoint', { breakpointId });
}

/** They stay as they are for as long as `first` does. @param {Required<typeof wanted>} order */
function follow(order) {
  if (order.first === wanted.first) return;
  for (const breakpointId of waiting.keys()) lift(breakpointId);
  byScript.clear();
  wanted = session.isConnected() && !session.isShared() ? order : { lines: {} };
  for (const script of [...scripts.all()]) place(script, false);
}

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
function paused({ hitBreakpoints = [] }) {
  for (const breakpointId of hitBreakpoints) {
    const checkpoint = waiting.get(breakpointId);
    if (!checkpoint) continue;
    checkpoint.reached = true;
    lift(breakpointId);
  }
}

scripts.onAdded((script) => place(script, true));

module.exports = { follow, inScript: (/** @type {string} */ id) => byScript.get(id), paused };
