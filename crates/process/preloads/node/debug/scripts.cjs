// The scripts that this thread has loaded, with their text and source maps, which are read when first needed.

'use strict';

const { existsSync, readFileSync } = require('node:fs');
const { findSourceMap } = require('node:module');
const { dirname, isAbsolute, resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const { OWN_FOLDER, guarded } = require('../hooks.cjs');
const session = require('./session.cjs');

/** Hot reloading loads a URL again and again, and code that is compiled for each request may have a new URL each time. */
const MAX_VERSIONS = 3;
const MAX_URLS = 20_000;
const MAX_CACHED = 40;

/**
 * @typedef {object} Script
 * @property {string} [id] The debugger's, if it has told us of the script.
 * @property {string} path A file's path, or else the URL.
 * @property {'commonjs' | 'module'} [format] Of a file that Node itself loaded.
 * @property {import('node:inspector').Debugger.Location} [end]
 * @property {boolean} [isEarlier] It had loaded before the debugger came on.
 * @property {string} [mapUrl]
 * @property {Set<string>} [sources] The files in its map, kept when the map itself is not.
 * @property {Map<number, import('./frames.cjs').Frame>} [callers] The frames of statements and calls, by position.
 */

/** @type {Map<string, Script>} */
const byId = new Map();
/** Oldest version first. @type {Map<string, Script[]>} */
const byPath = new Map();
/** @type {((script: Script) => void)[]} */
const listeners = [];

/** Keeps what was used last. @template Key, Value @param {(key: Key) => Value} make */
function cached(make) {
  /** @type {Map<Key, Value>} */
  const values = new Map();
  /** @param {Key} key */
  function get(key) {
    const value = values.has(key) ? /** @type {Value} */ (values.get(key)) : make(key);
    values.delete(key);
    values.set(key, value);
    if (values.size > MAX_CACHED) values.delete(/** @type {Key} */ (values.keys().next().value));
    return value;
  }
  return Object.assign(get, { forget: (/** @type {Key} */ key) => values.delete(key) });
}

/** @param {string} path */
const isPackage = (path) => /[\\/]node_modules[\\/]/.test(path);

/** @param {Script} script */
const isApps = ({ path }) => !isPackage(path) && !path.startsWith('node:') && !path.startsWith(OWN_FOLDER);

/** @param {string} url */
const toPath = (url) => (url.startsWith('file://') ? pathOfFileUrl(url) : url);
const pathOfFileUrl = cached((/** @type {string} */ url) => fileURLToPath(url));

/** @param {string} path */
const read = (path) => (isAbsolute(path) && existsSync(path) ? readFileSync(path, 'utf8') : undefined);

const fileLines = cached((/** @type {string} */ path) => read(path)?.split('\n'));

/** @param {Script} script */
function remember(script) {
  const versions = byPath.get(script.path) ?? [];
  versions.push(script);
  byPath.set(script.path, versions);
  if (script.id) byId.set(script.id, script);
  if (versions.length > MAX_VERSIONS) byId.delete(versions.shift()?.id ?? '');
  if (byPath.size > MAX_URLS) {
    const [[path, oldest]] = byPath;
    oldest.forEach(({ id }) => byId.delete(id ?? ''));
    byPath.delete(path);
  }
  return script;
}

/** @param {import('node:inspector').Debugger.ScriptParsedEventDataType} parsed @param {boolean} isEarlier */
function add({ scriptId, url, sourceMapURL, isModule, endLine, endColumn }, isEarlier) {
  // React compiles a stand-in for each frame of a server component's stack.
  if (url === '' || /^(about|rsc):\/\/React\//.test(url)) return;
  const path = toPath(url);
  const end = { scriptId, lineNumber: endLine, columnNumber: endColumn };
  const script = remember({ id: scriptId, path, end, isEarlier, mapUrl: isPackage(path) ? undefined : sourceMapURL || undefined });
  if (url.startsWith('file://')) script.format = isModule ? 'module' : 'commonjs';
  fileLines.forget(path);
  listeners.forEach((listener) => listener(script));
}

function forgetAll() {
  byId.clear();
  byPath.clear();
}

/** The latest script with this URL, whether or not the debugger is on. @param {string} url */
function atUrl(url) {
  const path = toPath(url);
  const known = byPath.get(path)?.at(-1);
  if (known) return known;
  const isOwnFile = isAbsolute(path) && !isPackage(path);
  const lastLines = isOwnFile ? fileLines(path)?.slice(-3).join('\n') : undefined;
  return remember({ path, mapUrl: lastLines?.match(/\/\/# sourceMappingURL=(\S+)\s*$/)?.[1] });
}

/** The text that runs, which a loader may have changed. */
const linesOf = cached((/** @type {Script} */ script) => {
  /** @type {string | undefined} */
  const source = script.id && session.post('Debugger.getScriptSource', { scriptId: script.id })?.scriptSource;
  return source?.split('\n') ?? fileLines(script.path) ?? [];
});

/** @param {Script} script @returns {{ json: any, folder: string } | undefined} */
function readMap({ id, path, mapUrl }) {
  const folder = isAbsolute(path) ? dirname(path) : process.cwd();
  if (!mapUrl) {
    const json = id ? undefined : findSourceMap(path)?.payload;
    return json && { json, folder };
  }
  if (mapUrl.startsWith('data:')) {
    const data = mapUrl.slice(mapUrl.indexOf(',') + 1);
    return { json: JSON.parse(mapUrl.includes(';base64,') ? Buffer.from(data, 'base64').toString() : decodeURIComponent(data)), folder };
  }
  const file = mapUrl.startsWith('file://') ? toPath(mapUrl) : resolve(folder, decodeURIComponent(mapUrl));
  const text = read(file);
  return text ? { json: JSON.parse(text), folder: dirname(file) } : undefined;
}

const loadMap = cached((/** @type {Script} */ script) => {
  try {
    const found = readMap(script);
    const { SourceMap } = require('./source-map.cjs');
    return found && new SourceMap(found.json, found.folder);
  } catch {
    // A map may be broken or half written. Places are then those of the script itself.
    return undefined;
  }
});

/** @param {Script} script */
function mapOf(script) {
  const mayHaveOne = script.mapUrl || (!script.id && isAbsolute(script.path) && !isPackage(script.path));
  return mayHaveOne ? loadMap(script) : undefined;
}

/** Whether the script is that file, or was made from it. @param {Script} script @param {string} file */
function holds(script, file) {
  if (script.mapUrl) script.sources ??= mapOf(script)?.paths() ?? new Set();
  return script.path === file || Boolean(script.sources?.has(file));
}

module.exports = {
  add,
  all: () => byId.values(),
  atUrl,
  fileLines,
  forgetAll,
  holds,
  isApps,
  isPackage,
  linesOf,
  mapOf,
  mapText: (/** @type {Script} */ script) => JSON.stringify(readMap(script)?.json),
  onAdded: (/** @type {(script: Script) => void} */ listener) => listeners.push(guarded(listener)),
  read,
  withId: (/** @type {string} */ id) => byId.get(id),
};
