// Where a script can break for a line of an original file.

'use strict';

const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

/** @typedef {import('node:inspector').Debugger.BreakLocation} Location */

/**
 * @param {Location} start
 * @param {number | undefined} lastLine
 * @param {{ restrictToFunction: boolean }} options
 * @returns {Location[]}
 */
function possibleFrom(start, lastLine, { restrictToFunction }) {
  const { scriptId } = start;
  const end = lastLine === undefined ? undefined : { scriptId, lineNumber: lastLine + 1, columnNumber: 0 };
  /** @type {Location[]} */
  const found = session.post('Debugger.getPossibleBreakpoints', { start, end, restrictToFunction })?.locations ?? [];
  return found.map((location) => ({ ...location, scriptId }));
}

/**
 * The part of the script that comes from a line, if any does.
 * @param {import('./scripts.cjs').Script} script
 * @param {string} file One that it holds.
 * @param {number} line From 1.
 * @returns {{ start: Location, lastLine: number, isOnLine: (location: Location) => boolean } | undefined}
 */
function stretchOf(script, file, line) {
  const scriptId = String(script.id);
  if (!script.sources?.has(file)) return { start: { scriptId, lineNumber: line - 1, columnNumber: 0 }, lastLine: line - 1, isOnLine: () => true };

  const map = scripts.mapOf(script);
  const mappings = map?.generated(file, line - 1) ?? [];
  if (mappings.length === 0) return undefined;
  return {
    start: { scriptId, lineNumber: mappings[0].line, columnNumber: mappings[0].column },
    lastLine: mappings[mappings.length - 1].line,
    isOnLine({ lineNumber, columnNumber = 0 }) {
      const original = map?.original({ line: lineNumber, column: columnNumber });
      return original?.source.path === file && original.sourceLine === line - 1;
    },
  };
}

/** @param {import('./scripts.cjs').Script} script @param {string} file @param {number} line */
function placesOn(script, file, line) {
  const stretch = stretchOf(script, file, line);
  return stretch ? possibleFrom(stretch.start, stretch.lastLine, { restrictToFunction: false }).filter(stretch.isOnLine) : [];
}

/**
 * The places on the line, or if it has none, those further on in its function.
 * @param {import('./scripts.cjs').Script} script
 * @param {string} file
 * @param {number} line
 */
function placesOnOrAfter(script, file, line) {
  const [own, stretch] = [placesOn(script, file, line), stretchOf(script, file, line)];
  return own.length > 0 || !stretch ? own : possibleFrom(stretch.start, undefined, { restrictToFunction: true });
}

/**
 * The first place on the line, and the first in another function there: the line of a one-line handler runs for each request.
 * @param {import('./scripts.cjs').Script} script
 * @param {string} file
 * @param {number} line
 */
function firstPlacesOn(script, file, line) {
  const [first, ...rest] = placesOn(script, file, line);
  if (!first) return [];
  const key = (/** @type {Location} */ { lineNumber, columnNumber }) => `${lineNumber}:${columnNumber}`;
  const lastLine = (rest.at(-1) ?? first).lineNumber;
  const inSameFunction = new Set(possibleFrom(first, lastLine, { restrictToFunction: true }).map(key));
  const inAnother = rest.find((location) => !inSameFunction.has(key(location)));
  return inAnother ? [first, inAnother] : [first];
}

/**
 * The places of the function that holds the end of a line, from there on.
 * @param {import('./scripts.cjs').Script} script
 * @param {number} lineNumber From 0.
 */
function placesOfFunctionAt(script, lineNumber) {
  const columnNumber = scripts.linesOf(script)[lineNumber]?.length ?? 0;
  return possibleFrom({ scriptId: String(script.id), lineNumber, columnNumber }, undefined, { restrictToFunction: true });
}

module.exports = { firstPlacesOn, placesOfFunctionAt, placesOnOrAfter };
