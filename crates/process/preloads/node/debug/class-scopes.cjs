// Before Node 24, V8 can crash when it looks at a frame that is in a class but in none of its methods: in what the class extends,
// in a computed name, in a static field, or in any field of a class that has a static one. It looks at the innermost frame for a
// breakpoint's condition, and at all of them for a pause.

'use strict';

const { callSites } = require('./frames.cjs');
const scripts = require('./scripts.cjs');

const CAN_CRASH = Number.parseInt(process.versions.node) < 24;
const CLASS = /\bclass(\s+[\w$]+)?\s*(\{|extends\b|$)/;
const COMPUTED_NAME = /^\s*(async\s+|[gs]et\s+|\*\s*)*\[/;
const STATIC_FIELD = /^\s*static\s+(\{|[^\s(]+\s*(=|;|$))/;
const OPENS_BODY = /(\)|=>|\bstatic)\s*\{\s*$/;
const CLOSES = /^\s*[)\]}]/;
/** A line that closes a function, and goes on with the expression around it. */
const LEAVES_BODY = /^\s*\}[),.].*[\w$]/;

/** @param {string} line */
const indentOf = (line) => line.search(/\S/);

/**
 * The line that opens what this one is in, or what it closes. It is -1 if there is none.
 * @param {string[]} lines
 * @param {number} number
 */
function openerOf(lines, number) {
  const below = indentOf(lines[number]) + (CLOSES.test(lines[number]) ? 1 : 0);
  for (let earlier = number - 1; earlier >= 0 && below > 0; earlier--) {
    const indent = indentOf(lines[earlier]);
    if (indent >= 0 && indent < below) return earlier;
  }
  return -1;
}

/** @param {string[]} lines @param {number} heading The line that opens the class. */
function hasStaticField(lines, heading) {
  for (let at = heading + 1; at < lines.length; at++) {
    if (STATIC_FIELD.test(lines[at])) return true;
    if (CLOSES.test(lines[at]) && indentOf(lines[at]) <= indentOf(lines[heading])) break;
  }
  return false;
}

/**
 * It goes by the script's indentation, since a preload has no parser. All of a line that opens a class is taken to be in it.
 * @param {import('./scripts.cjs').Script} script
 * @param {number} number From 0.
 */
function isInClassScope(script, number) {
  const lines = scripts.linesOf(script);
  let inner = '';
  for (let at = number; lines[at] !== undefined; at = openerOf(lines, at)) {
    const line = lines[at];
    if (CLASS.test(line)) {
      const isInHeading = at === number || !line.trimEnd().endsWith('{') || CLOSES.test(inner);
      return isInHeading || COMPUTED_NAME.test(inner) || hasStaticField(lines, at);
    }
    if (at !== number && OPENS_BODY.test(line) && !LEAVES_BODY.test(inner)) return false;
    inner = line;
  }
  return false;
}

/** @param {import('./scripts.cjs').Script} script @param {import('node:inspector').Debugger.Location} location */
const canBreakAt = (script, { lineNumber }) => !CAN_CRASH || !isInClassScope(script, lineNumber);

/** By script and line. @type {WeakMap<object, Map<number, boolean>>} */
const known = new WeakMap();

/** @param {NodeJS.CallSite} site */
function isSiteInClassScope(site) {
  if (site.getFunctionName() === '<static_initializer>') return true;
  const [url, line] = [site.getScriptNameOrSourceURL(), site.getLineNumber()];
  const script = url ? scripts.atUrl(url) : undefined;
  if (!script || !line || !scripts.isApps(script)) return false;
  const lines = known.get(script) ?? new Map();
  known.set(script, lines);
  if (!lines.has(line)) lines.set(line, isInClassScope(script, line - 1));
  return lines.get(line);
}

const canPauseNow = () => !callSites(canPauseNow).some(isSiteInClassScope);

module.exports = { CAN_CRASH, canBreakAt, canPauseNow };
