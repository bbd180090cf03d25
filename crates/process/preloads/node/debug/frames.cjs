// Stack frames, from the running code, a pause or an error's text, as places in the original files.

'use strict';

const { isAbsolute } = require('node:path');
const { OWN_FOLDER } = require('../hooks.cjs');
const { cut } = require('../values.cjs');
const scripts = require('./scripts.cjs');

const MAX_FRAMES = 50;
const MAX_CODE = 300;
const LIBRARY_FRAMES = 3;
/** What a bundler wrote here, and maps to no file, is not the app's. */
const BUILD_FOLDER = /[\\/]\.next[\\/]/;
/** Turbopack's chunks of packages, whose maps are large. */
const PACKAGE_CHUNK = /[\\/]\.next[\\/].*node_modules_[^\\/]*$/;
const STACK_LINE = /^\s+at (async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?$/;
const REACT_STAND_IN = /^(?:about|rsc):\/\/React\/[^/]+\/(.*?)(?:\?\d+)?$/;

const { captureStackTrace, prepareStackTrace: nodesFormatter } = Error;

/**
 * @typedef {object} Frame
 * @property {string} [function]
 * @property {string} file
 * @property {number} line
 * @property {number} column
 * @property {boolean} library
 * @property {string} [code]
 * @property {[string, unknown][]} [variables]
 *
 * @typedef {Frame & { source?: import('./source-map.cjs').Source, isAsync?: boolean }} Place A frame whose code is not read yet.
 */

/** @param {Frame} frame */
const isApp = (frame) => !frame.library;

/**
 * @param {import('./scripts.cjs').Script} script
 * @param {number} line From 1, as is `column`.
 * @param {number} column
 * @param {string | null | undefined} name
 * @returns {Place}
 */
function locate(script, line, column, name) {
  const mapping = PACKAGE_CHUNK.test(script.path) ? undefined : scripts.mapOf(script)?.original({ line: line - 1, column: column - 1 });
  const file = mapping?.source.path ?? script.path;
  return {
    function: name ? cut(name, MAX_CODE) : undefined,
    file,
    line: mapping ? mapping.sourceLine + 1 : line,
    column: mapping ? mapping.sourceColumn + 1 : column,
    library: !isAbsolute(file) || scripts.isPackage(file) || BUILD_FOLDER.test(file),
    source: mapping?.source,
  };
}

/**
 * The lines of a file, as they were when it was compiled if its map says.
 * @param {Pick<Place, 'file' | 'source'>} place
 */
function sourceLines({ file, source }) {
  if (typeof source?.content !== 'string') return scripts.fileLines(file);
  source.lines ??= source.content.split('\n');
  return source.lines;
}

/** A place's line. Of a minified one, the part around the column. @param {Place} place */
function codeAt(place) {
  const text = sourceLines(place)?.[place.line - 1];
  if (text === undefined) return undefined;
  const from = text.length > MAX_CODE ? Math.max(0, place.column - MAX_CODE / 2) : 0;
  return cut(text.slice(from, from + MAX_CODE).trim());
}

/** @param {Place} place @returns {Frame} */
function toFrame(place) {
  const { file, line, column, library, variables } = place;
  return { function: place.function, file, line, column, library, code: codeAt(place), variables };
}

/**
 * The running stack, with the functions that await it.
 * @param {Function} innermost It is left out, with what it called.
 * @returns {NodeJS.CallSite[]}
 */
function callSites(innermost) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = { stack: [] };
  // Under `--frozen-intrinsics` neither can be set.
  if (!Reflect.set(Error, 'stackTraceLimit', MAX_FRAMES)) return [];
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    captureStackTrace(holder, innermost);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/**
 * The same few places make most statements and calls, so each is looked up once.
 * @param {NodeJS.CallSite} site
 * @param {string} url
 */
function frameOfSite(site, url) {
  const script = scripts.atUrl(url);
  script.callers ??= new Map();
  let frame = script.callers.get(site.getPosition());
  if (!frame) {
    frame = toFrame(locate(script, site.getLineNumber() ?? 1, site.getColumnNumber() ?? 1, site.getFunctionName()));
    script.callers.set(site.getPosition(), frame);
  }
  return frame;
}

/** Where a statement or a call comes from: the first frame in the app, or else the innermost few outside the driver. */
function callerFrames() {
  /** @type {[NodeJS.CallSite, string][]} */
  const outside = [];
  for (const site of callSites(callerFrames)) {
    const url = site.getScriptNameOrSourceURL();
    if (!url || url.startsWith('node:') || url.startsWith(OWN_FOLDER)) continue;
    const frame = scripts.isPackage(url) ? undefined : frameOfSite(site, url);
    if (frame && isApp(frame)) return [frame];
    if (outside.length < LIBRARY_FRAMES && !isDriver(url)) outside.push([site, url]);
  }
  return outside.map(([site, url]) => frameOfSite(site, url));
}

/** @param {string} file */
const isDriver = (file) => /[\\/]node_modules[\\/](pg|pg-pool|postgres|mysql2|better-sqlite3|undici)[\\/]/.test(file);

/** @param {import('node:inspector').Debugger.CallFrame} callFrame */
function locatePaused({ location, functionName }) {
  const script = scripts.withId(location.scriptId);
  if (!script || script.path.startsWith(OWN_FOLDER)) return undefined;
  return locate(script, location.lineNumber + 1, (location.columnNumber ?? 0) + 1, functionName);
}

/** The places in the text of a stack. @param {string} stack @returns {Place[]} */
function parseStack(stack) {
  const mayBeMapped = Reflect.get(process, 'sourceMapsEnabled') || Error.prepareStackTrace !== nodesFormatter;
  const places = [];
  for (const text of stack.split('\n', 1000)) {
    const [, awaiting, name, url, line, column] = (text.length < 2000 && STACK_LINE.exec(text)) || [];
    if (!url || url.startsWith('eval at ') || url.startsWith(OWN_FOLDER)) continue;
    const script = scripts.atUrl(url.replace(REACT_STAND_IN, (_, inner) => decodeURI(inner)));
    // A loader's output runs under the name of its input, so only the formatter knows whose numbers these are.
    const isMapped = mayBeMapped && scripts.mapOf(script)?.paths().has(script.path);
    const place = locate(isMapped ? { id: script.id ?? 'mapped', path: script.path } : script, Number(line), Number(column), name);
    places.push({ ...place, isAsync: Boolean(awaiting) });
    if (places.length === MAX_FRAMES) break;
  }
  return places;
}

module.exports = { MAX_FRAMES, PACKAGE_CHUNK, callSites, callerFrames, codeAt, isApp, locatePaused, parseStack, sourceLines, toFrame };
