// Pauses at each throw and rejection, to copy the variables while they still exist. Whether it is ever told is decided later.

'use strict';

const { isNativeError } = require('node:util').types;
const { currentRequest } = require('../context.cjs');
const { isInside } = require('../hooks.cjs');
const { errorText, peek } = require('../values.cjs');
const { alreadyThrown, noteThrown, stackOf } = require('./exceptions.cjs');
const { MAX_FRAMES, isApp, locatePaused } = require('./frames.cjs');
const { countPause } = require('./pausing.cjs');
const session = require('./session.cjs');

const INNERMOST_WITH_VARIABLES = 2;
const APP_FRAMES_WITH_VARIABLES = 3;

/**
 * V8 writes an error's `stack` when it is first read, with the message as it is then, and the pause has just read it. An app
 * that catches an error and adds to its message must still find the new message there.
 * @param {Error} error
 */
function keepStackUnwritten(error) {
  const heading = () => [errorText(error, 'name'), errorText(error, 'message')].filter(Boolean).join(': ');
  const [stack, first] = [stackOf(error), heading()];
  if (!stack?.startsWith(`${first}\n    at `)) return;
  /** @param {unknown} value */
  function set(value) {
    Reflect.defineProperty(error, 'stack', { value, writable: true, configurable: true });
    return value;
  }
  const get = Object.assign(() => set(heading() + stack.slice(first.length)), { stack });
  Reflect.defineProperty(error, 'stack', { get, set, configurable: true });
}

/** @param {import('node:inspector').Debugger.CallFrame[]} callFrames @param {boolean} inPackagesToo */
function placesWithVariables(callFrames, inPackagesToo) {
  const { snapshot } = require('./variables.cjs');
  const places = [];
  let appFrames = 0;
  for (const callFrame of callFrames.slice(0, MAX_FRAMES)) {
    const place = locatePaused(callFrame);
    if (!place) continue;
    if (isApp(place)) appFrames += 1;
    const isInnermost = inPackagesToo && places.length < INNERMOST_WITH_VARIABLES && !place.file.startsWith('node:');
    if (isApp(place) ? appFrames <= APP_FRAMES_WITH_VARIABLES : isInnermost) place.variables = snapshot(callFrame, place);
    places.push(place);
  }
  return places;
}

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
function paused({ callFrames, data }) {
  const request = currentRequest();
  countPause(request, callFrames.length);
  const anchor = callFrames[0]?.scopeChain[0]?.object.objectId;
  // One guard is that of the listener that called us.
  if (isInside(1) || !anchor || !data) return;
  const remote = /** @type {import('node:inspector').Runtime.RemoteObject & { uncaught?: boolean }} */ (data);
  const [value] = session.valuesOf(anchor, [remote]);
  // React throws a promise to suspend.
  if (value === undefined || typeof peek(value, 'then') === 'function') return;
  if (isNativeError(value)) keepStackUnwritten(value);

  const earlier = alreadyThrown(value, request);
  if (earlier?.places.some(isApp)) return;
  const places = placesWithVariables(callFrames, !earlier && Boolean(request || remote.uncaught));
  if (!earlier) noteThrown(value, request, places);
  else if (places.some(isApp)) earlier.places = [...earlier.places.slice(0, INNERMOST_WITH_VARIABLES), ...places];
}

module.exports = { paused };
