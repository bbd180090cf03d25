// The variables of a paused frame, under the names that they have in the original source.

'use strict';

const { isProxy } = require('node:util').types;
const { GETTER, className, copy, isObject, newBudget, peek } = require('../values.cjs');
const { codeAt } = require('./frames.cjs');
const { originalNames } = require('./names.cjs');
const session = require('./session.cjs');

const MAX_VARIABLES = 30;
const MODULE_WRAPPER = /^(exports|require|module|__filename|__dirname|__TURBOPACK_.*|__turbopack_.*|__webpack_.*|__vite_.*)$/;
/** A name that is not itself a property, and the first two properties after it. */
const NAME_AND_PROPERTIES = /(?<![\w$]|[^.]\.)([A-Za-z_$][\w$]*)(?:[?!]?\.([A-Za-z_$][\w$]*))?(?:[?!]?\.([A-Za-z_$][\w$]*))?/g;
const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/g;

/**
 * @typedef {import('node:inspector').Debugger.CallFrame} CallFrame
 * @typedef {import('./frames.cjs').Place} Place
 * @typedef {{ locals: string[], find: (name: string) => { value: unknown } | undefined }} Variables
 */

/** @param {object} scope @param {string} name */
function readFrom(scope, name) {
  try {
    return Object.hasOwn(scope, name) ? { value: Reflect.get(scope, name) } : undefined;
  } catch {
    // The variable is not initialised yet, or was optimised away.
    return undefined;
  }
}

/** @param {CallFrame} callFrame @param {Place} place @returns {Variables} */
function variablesOf(callFrame, place) {
  // These two kinds are the app's own objects, and may have getters. The others are copies that V8 has made.
  const chain = callFrame.scopeChain.filter(({ type }) => type !== 'global' && type !== 'with');
  const remotes = chain.map(({ object }) => object);
  const [self, ...scopes] = /** @type {object[]} */ (session.valuesOf(remotes[0]?.objectId ?? '', [callFrame.this, ...remotes]));
  const { toOriginal, readImport, toGenerated } = originalNames(callFrame.location, place);

  /** @param {string} name */
  function findGenerated(name) {
    const scope = scopes.find((each) => Object.hasOwn(each, name));
    return scope && readFrom(scope, name);
  }

  /** @param {string} name */
  function find(name) {
    if (name === 'this') return self === undefined ? undefined : { value: self };
    for (const generated of [...toGenerated(name), name]) {
      const found = findGenerated(generated);
      if (found) return found;
    }
    return readImport(name, findGenerated);
  }

  const firstOuter = chain.findIndex(({ type }) => type === 'closure' || type === 'module' || type === 'script');
  const own = firstOuter < 0 ? scopes : scopes.slice(0, firstOuter);
  const locals = own.flatMap((scope) => Object.keys(scope).map(toOriginal)).filter((name) => !MODULE_WRAPPER.test(name));
  return { locals, find };
}

/** What the line names, and then the other locals. @param {CallFrame} callFrame @param {Place} place */
function snapshot(callFrame, place) {
  const { locals, find } = variablesOf(callFrame, place);
  /** @type {Map<string, unknown>} */
  const copies = new Map();
  /** @param {string} name @param {unknown} value @param {import('../values.cjs').Budget} [budget] */
  function add(name, value, budget) {
    if (copies.size < MAX_VARIABLES && !copies.has(name)) copies.set(name, copy(value, budget));
  }

  for (const [, name, property, next] of (codeAt(place) ?? '').replace(QUOTED, '""').matchAll(NAME_AND_PROPERTIES)) {
    if (name === 'process' && property === 'env' && next) add(`process.env.${next}`, process.env[next]);
    const found = MODULE_WRAPPER.test(name) ? undefined : find(name);
    if (!found) continue;
    add(name, found.value);
    // An instance such as a request has more fields than are shown, and the one that the line uses may be among the rest.
    if (!property || !isInstance(found.value)) continue;
    const field = peek(found.value, property);
    if (field !== GETTER && typeof field !== 'function') add(`${name}.${property}`, field);
  }
  const shared = newBudget();
  for (const name of locals) {
    const found = find(name);
    if (found) add(name, found.value, shared);
  }
  return [...copies];
}

/** @param {unknown} value */
function isInstance(value) {
  return isObject(value) && !isProxy(value) && !Array.isArray(value) && className(value) !== 'Object';
}

module.exports = { snapshot, variablesOf };
