// How much the debugger pauses for. A pause takes about half a millisecond, so code that throws often steps it down, until the
// next quarter of a second or the next request. Packages go first, since frameworks throw as part of their work.

'use strict';

const session = require('./session.cjs');

/** On one step, in a quarter of a second: in all, and for one request or outside any. */
const MAX_PAUSES = 100;
const MAX_PAUSES_FOR_ONE = 25;
const PACKAGES = ['^node:', 'node_modules', '^(about|rsc)://React/'];

/** Unhandled rejections can come in a loop too, hence the last. */
const STEPS = [
  { state: 'all', skipsPackages: false },
  { state: 'all', skipsPackages: true },
  { state: 'uncaught', skipsPackages: true },
  { state: 'none', skipsPackages: true },
];
const LAST_STEP = STEPS.length - 1;

/** What V8 has been told. */
let applied = { state: 'none', skipsPackages: false };
let step = LAST_STEP;
/** The step that a new request goes back to. */
let firstOpenStep = 0;
/** By step, and then by request. @type {Map<unknown, number>[]} */
let counts = STEPS.map(() => new Map());
const ALL = Symbol('all requests');

/** @param {number} next */
function goTo(next) {
  step = Math.min(next, LAST_STEP);
  const wanted = STEPS[step];
  if (wanted.state !== applied.state) session.post('Debugger.setPauseOnExceptions', { state: wanted.state });
  const patterns = wanted.skipsPackages ? PACKAGES : [];
  if (wanted.skipsPackages !== applied.skipsPackages) session.post('Debugger.setBlackboxPatterns', { patterns });
  applied = wanted;
}

function resume() {
  if (session.isConnected()) goTo(session.isShared() ? LAST_STEP : firstOpenStep);
}

function nextPeriod() {
  firstOpenStep = 0;
  counts = STEPS.map(() => new Map());
  resume();
}

/** For when the debugger is turned off, and so forgets. */
function forget() {
  applied = { state: 'none', skipsPackages: false };
}

/**
 * @param {import('../context.cjs').Request | undefined} request
 * @param {number} depth V8 describes every frame, so a deep stack counts as several.
 */
function countPause(request, depth) {
  const [own, all] = [request, ALL].map((key) => {
    const count = (counts[step].get(key) ?? 0) + Math.ceil(depth / 100);
    counts[step].set(key, count);
    return count;
  });
  if (own < MAX_PAUSES_FOR_ONE && all < MAX_PAUSES) return;
  if (all >= MAX_PAUSES) firstOpenStep = step + 1;
  if (request && request.unseenThrows !== 'all') request.unseenThrows = step === 0 ? 'packages' : 'all';
  goTo(step + 1);
}

module.exports = { countPause, forget, nextPeriod, resume };
