// Where a script can break for a line of an original file.

'use strict';

const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

/** @typedef {import('node:inspector').Debugger.Location} Location */

/**
 * @param {Location} start
 * @param {number} lastLine
 * @param {{ restrictToFunction: boolean }} options
 * @returns {Location[]}
 */
function possibleFrom(start, lastLine, { restrictToFunction }) {
  const { scriptId } = start;
  const end = { scriptId, lineNumber: lastLine + 1, columnNumber: 0 };
  /** @type {Location[]} */
  const found = session.post('Debugger.getPossibleBreakpoints', { start, end, restrictToFunction })?.locations ?? [];
  return found.map(({ lineNumber, columnNumber }) => ({ scriptId, lineNumber, columnNumber }));
}

/**
 * The first place on the line, and the first in another function there: the line of a one-line handler runs for each request.
 * @param {Location} start
 * @param {number} lastLine
 * @param {(location: Location) => boolean} isOnLine
 */
function firstPlaces(start, lastLine, isOnLine) {
  const [first, ...rest] = possibleFrom(start, lastLine, { restrictToFunction: false }).filter(isOnLine);
  if (!first) return [];
  const key = (/** @type {Location} */ { lineNumber, columnNumber }) => `${lineNumber}:${columnNumber}`;
  const inSameFunction = new Set(possibleFrom(first, lastLine, { restrictToFunction: true }).map(key));
  const inAnother = rest.find((location) => !inSameFunction.has(key(location)));
  return inAnother ? [first, inAnother] : [first];
}

/**
 * An empty list if the line has no code, and nothing if the script does not hold the file.
 * @param {import('./scripts.cjs').Script} script
 * @param {string} file
 * @param {number} line From 1.
 */
function breakableIn(script, file, line) {
  const scriptId = String(script.id);
  if (script.mapUrl) script.sources ??= scripts.mapOf(script)?.paths() ?? new Set();
  if (!script.sources?.has(file)) {
    return script.path === file ? firstPlaces({ scriptId, lineNumber: line - 1, columnNumber: 0 }, line - 1, () => true) : undefined;
  }

  const map = scripts.mapOf(script);
  const mappings = map?.generated(file, line - 1) ?? [];
  if (mappings.length === 0) return [];
  const start = { scriptId, lineNumber: mappings[0].line, columnNumber: mappings[0].column };
  return firstPlaces(start, mappings[mappings.length - 1].line, ({ lineNumber, columnNumber = 0 }) => {
    const original = map?.original({ line: lineNumber, column: columnNumber });
    return original?.source.path === file && original.sourceLine === line - 1;
  });
}

module.exports = { breakableIn };
