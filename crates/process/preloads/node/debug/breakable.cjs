// Where a script can break for a line of an original file.

'use strict';

const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

/** @typedef {import('node:inspector').Debugger.Location} Location */

/** @param {import('./scripts.cjs').Script} script @param {number} line @param {number} column @param {number} lastLine @returns {Location[]} */
function between({ id: scriptId }, line, column, lastLine) {
  const start = { scriptId, lineNumber: line, columnNumber: column };
  const end = { scriptId, lineNumber: lastLine + 1, columnNumber: 0 };
  /** @type {Location[]} */
  const found = session.post('Debugger.getPossibleBreakpoints', { start, end })?.locations ?? [];
  return found.map(({ lineNumber, columnNumber }) => ({ scriptId: String(scriptId), lineNumber, columnNumber }));
}

/**
 * The first place for the line, or none if it has no code. Nothing if the script does not hold the file.
 * @param {import('./scripts.cjs').Script} script
 * @param {string} file
 * @param {number} line From 1.
 */
function breakableIn(script, file, line) {
  if (script.mapUrl) script.sources ??= scripts.mapOf(script)?.paths() ?? new Set();
  if (!script.sources?.has(file)) return script.path === file ? between(script, line - 1, 0, line - 1).slice(0, 1) : undefined;

  const map = scripts.mapOf(script);
  const mappings = map?.generated(file, line - 1) ?? [];
  if (mappings.length === 0) return [];
  const candidates = between(script, mappings[0].line, mappings[0].column, mappings[mappings.length - 1].line);
  const first = candidates.find(({ lineNumber, columnNumber = 0 }) => {
    const original = map?.original({ line: lineNumber, column: columnNumber });
    return original?.source.path === file && original.sourceLine === line - 1;
  });
  return first ? [first] : [];
}

module.exports = { breakableIn };
