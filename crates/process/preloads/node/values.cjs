// Copies of the app's values as bounded JSON. They are read through descriptors, so no getter, trap or `toString` runs.

'use strict';

const { Stream } = require('node:stream');
const { types } = require('node:util');

const MAX_DEPTH = 4;
const MAX_ITEMS = 30;
const MAX_TEXT = 2000;
/** Roughly the characters that one value may take. Once they are spent, objects are left out and texts are short. */
const BUDGET = 12_000;
const SHORT_TEXT = 100;
/** These are behind getters, but the runtime's own. */
const FETCH_FIELDS = { Request: ['method', 'url'], Response: ['status', 'url'] };

/** @typedef {{ left: number }} Budget */

/** Stands for the value of a property that has a getter. */
const GETTER = Symbol('getter');

/** @param {string} text */
const said = (text) => ({ $: text });

/** @param {unknown} value @returns {value is object} */
const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';

/** Half a surrogate pair is not JSON to every reader. @param {string} text @param {number} [limit] */
function cut(text, limit = MAX_TEXT) {
  return (text.length > limit ? `${text.slice(0, limit - 1)}…` : text).toWellFormed();
}

/** An object and its prototypes, as far as the first proxy. @param {unknown} value */
function* lineage(value) {
  for (let each = value; isObject(each) && !types.isProxy(each); each = Object.getPrototypeOf(each)) yield each;
}

/** A property's value, or `GETTER`. @param {unknown} value @param {PropertyKey} key @returns {any} */
function peek(value, key) {
  if (types.isProxy(value)) return GETTER;
  for (const owner of lineage(typeof value === 'string' ? Object(value) : value)) {
    try {
      const descriptor = Object.getOwnPropertyDescriptor(owner, key);
      if (descriptor) return 'value' in descriptor ? descriptor.value : GETTER;
    } catch {
      // A module's binding throws until it is initialised.
      return undefined;
    }
  }
  return undefined;
}

/** @param {object} value @returns {string} */
function className(value) {
  const name = peek(peek(Object.getPrototypeOf(value), 'constructor'), 'name');
  return typeof name === 'string' && name !== '' ? cut(name, SHORT_TEXT) : 'Object';
}

/** @param {object} value @param {object} prototype */
const inherits = (value, prototype) => [...lineage(value)].includes(prototype);

/** Some libraries' errors only inherit from `Error`. @param {unknown} value @returns {value is Error} */
const isError = (value) => types.isNativeError(value) || (isObject(value) && inherits(value, Error.prototype));

/**
 * An error's `name` or `message`, if it can be had without running the app's code.
 * @param {unknown} error
 * @param {'name' | 'message'} key
 */
function errorText(error, key) {
  const text = peek(error, key);
  if (typeof text === 'string') return text;
  if (isObject(error) && inherits(error, DOMException.prototype)) return String(Reflect.get(DOMException.prototype, key, error));
  return undefined;
}

/** The runtime's objects that have no fields to show, as text. @param {any} value @param {string} name */
function asText(value, name) {
  if (typeof value === 'function') {
    const ownName = peek(value, 'name');
    return typeof ownName === 'string' && ownName !== '' ? `[Function ${ownName}]` : '[Function]';
  }
  if (types.isDate(value)) return new Date(Date.prototype.getTime.call(value)).toJSON() ?? 'Invalid Date';
  if (types.isRegExp(value)) return `/${Reflect.get(RegExp.prototype, 'source', value)}/`;
  if (types.isTypedArray(value)) return `[${name} of ${Reflect.get(Uint8Array.prototype, 'length', value)}]`;
  if (types.isPromise(value)) return '[Promise]';
  if (value === globalThis) return '[global]';
  if (Object.getPrototypeOf(value) === URL.prototype) return Reflect.get(URL.prototype, 'href', value);
  return undefined;
}

/**
 * The runtime's collections, as the pairs or items in them.
 * @param {any} value
 * @param {string} name
 * @returns {Iterable<unknown> | undefined}
 */
function contents(value, name) {
  if (types.isMap(value)) return Map.prototype.entries.call(value);
  if (types.isSet(value)) return Set.prototype.values.call(value);
  if (name !== 'URLSearchParams' && name !== 'Headers' && name !== 'FormData') return undefined;
  const { prototype } = globalThis[name];
  return Object.getPrototypeOf(value) === prototype ? Reflect.apply(prototype.entries, value, []) : undefined;
}

/** @param {unknown} value @param {Budget} budget */
function copyPrimitive(value, budget) {
  if (typeof value === 'string') {
    const text = cut(value, budget.left > 0 ? MAX_TEXT : SHORT_TEXT);
    budget.left -= text.length;
    return text;
  }
  if (value === GETTER) return said('[getter]');
  if (value === null || typeof value === 'boolean' || Number.isFinite(value)) return value;
  return said(cut(typeof value === 'bigint' ? `${value}n` : String(value)));
}

/** @param {any} value @param {object[]} parents @param {Budget} budget @returns {unknown} */
function copyWithin(value, parents, budget) {
  budget.left -= 16;
  if (!isObject(value)) return copyPrimitive(value, budget);
  if (types.isProxy(value)) return said('[Proxy]');
  if (parents.includes(value)) return said('[circular]');
  const name = className(value);
  const text = asText(value, name);
  if (text !== undefined) return said(cut(text));
  if (parents.length >= MAX_DEPTH || (parents.length > 0 && budget.left <= 0)) return said(Array.isArray(value) ? '[…]' : '{…}');
  /** @param {unknown} child */
  const copyChild = (child) => copyWithin(child, [...parents, value], budget);

  if (Array.isArray(value)) {
    const items = Array.from({ length: Math.min(value.length, MAX_ITEMS) }, (_, index) => copyChild(peek(value, index)));
    return value.length > MAX_ITEMS ? [...items, { $more: value.length - MAX_ITEMS }] : items;
  }
  // Through its socket, a request or a response reaches the whole server.
  const isStream = inherits(value, Stream.prototype);
  if (isStream && parents.length > 0) return said(`[${name}]`);

  const fields = Object.create(null);
  if (name !== 'Object') fields.$class = name;
  const held = contents(value, name);
  if (held) {
    fields.entries = copyItems(held, copyChild);
    return fields;
  }
  if ((name === 'Request' || name === 'Response') && Object.getPrototypeOf(value) === globalThis[name].prototype) {
    for (const key of FETCH_FIELDS[name]) fields[key] = copyChild(Reflect.get(globalThis[name].prototype, key, value));
  }
  if (isError(value)) fields.message = copyChild(errorText(value, 'message') ?? GETTER);
  const keys = Object.keys(value).filter((key) => !isStream || !key.startsWith('_'));
  for (const key of keys.slice(0, MAX_ITEMS)) fields[cut(key, SHORT_TEXT)] = copyChild(peek(value, key));
  if (keys.length > MAX_ITEMS) fields.$more = keys.length - MAX_ITEMS;
  return fields;
}

/** @param {Iterable<unknown>} held @param {(item: unknown) => unknown} copyItem */
function copyItems(held, copyItem) {
  const items = [];
  let more = 0;
  for (const item of held) {
    if (items.length < MAX_ITEMS) items.push(copyItem(item));
    else more += 1;
  }
  return more > 0 ? [...items, { $more: more }] : items;
}

/** @returns {Budget} */
const newBudget = () => ({ left: BUDGET });

/** @param {unknown} value @param {Budget} [budget] To share among several values. */
function copy(value, budget = newBudget()) {
  try {
    return copyWithin(value, [], budget);
  } catch {
    // An object can have a built-in's prototype without being one, and then the built-in's methods refuse it.
    return said('{…}');
  }
}

module.exports = { GETTER, className, copy, cut, errorText, isError, isObject, lineage, newBudget, peek };
