// Copies of the app's values as bounded JSON, in the form that a backend's preload gives. No getter of the app's is called.
//
// This runs among the page's own scripts.

const MAX_DEPTH = 4;
const MAX_ITEMS = 30;
const MAX_TEXT = 2000;
const SHORT_TEXT = 100;
/** Roughly the characters that one value may take. Once they are spent, objects are left out and texts are short. */
const BUDGET = 6000;
/** These are behind getters, but the browser's own. @type {Record<string, string[]>} */
const NATIVE_FIELDS = { Request: ['method', 'url'], Response: ['status', 'url'], URL: ['href'], File: ['name', 'size'] };
const GETTER = Symbol('getter');

/** @typedef {{ left: number }} Budget */

/** @param {string} text */
export const said = (text) => ({ $: text });

/** @param {unknown} value @returns {value is object} */
const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';

/** @param {string} text @param {number} limit */
const cut = (text, limit) => (text.length > limit ? `${text.slice(0, limit - 1)}…` : text).toWellFormed();

/** A property's value, or `GETTER`. @param {unknown} value @param {PropertyKey} key @returns {any} */
export function peek(value, key) {
  if (value === GETTER) return GETTER;
  for (let owner = typeof value === 'string' ? Object(value) : value; isObject(owner); owner = Object.getPrototypeOf(owner)) {
    const descriptor = Object.getOwnPropertyDescriptor(owner, key);
    if (!descriptor?.get) {
      if (descriptor) return descriptor.value;
      continue;
    }
    // A bound function prints as native code too, but has no name there.
    const isNative = /^function get \w+\(\) \{ \[native code\]/.test(Function.prototype.toString.call(descriptor.get));
    return isNative ? Reflect.apply(descriptor.get, value, []) : GETTER;
  }
  return undefined;
}

/** What a ref of Vue's, or a signal of Svelte's or Angular's, holds. Anything else is given back. @param {any} value @returns {any} */
export function unwrap(value) {
  if (typeof value === 'function') {
    const node = Object.getOwnPropertySymbols(value).find(({ description }) => description === 'SIGNAL');
    return node ? peek(peek(value, node), 'value') : value;
  }
  if (!isObject(value)) return value;
  if (peek(value, '__v_isRef') === true && Object.hasOwn(value, '_value')) return peek(value, '_value');
  const isSignal = ['v', 'reactions', 'equals'].every((key) => Object.hasOwn(value, key));
  return isSignal ? peek(value, 'v') : value;
}

/** @param {object} value @returns {string} */
export function className(value) {
  const name = peek(peek(Object.getPrototypeOf(value), 'constructor'), 'name');
  return typeof name === 'string' && name !== '' ? cut(name, SHORT_TEXT) : 'Object';
}

/** Objects whose fields say nothing, or lead to the whole page. @param {any} value @param {string} name */
function asText(value, name) {
  if (typeof value === 'function') return `[Function ${typeof peek(value, 'name') === 'string' ? peek(value, 'name') : ''}]`.replace(' ]', ']');
  if (value instanceof Date) return new Date(Date.prototype.getTime.call(value)).toJSON() ?? 'Invalid Date';
  if (value instanceof RegExp) return `/${peek(value, 'source')}/`;
  if (typeof Node === 'function' && value instanceof Node) return `<${String(peek(value, 'nodeName')).toLowerCase()}>`;
  if (Object.hasOwn(value, '$$typeof') && Object.hasOwn(value, 'props')) return '[element]';
  const isOpaque = value === globalThis || value instanceof Promise || ArrayBuffer.isView(value) || Object.hasOwn(value, 'nativeEvent');
  return isOpaque ? `[${name}]` : undefined;
}

/** @param {any} value @returns {Iterable<unknown> | undefined} */
function contents(value) {
  if (value instanceof Set) return value.values();
  const isPairs = [Map, URLSearchParams, Headers, FormData].some((kind) => Object.getPrototypeOf(value) === kind.prototype);
  return isPairs ? value.entries() : undefined;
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
  return said(cut(typeof value === 'bigint' ? `${value}n` : String(value), SHORT_TEXT));
}

/** @param {unknown} wrapped @param {object[]} parents @param {Budget} budget @returns {unknown} */
function copyWithin(wrapped, parents, budget) {
  budget.left -= 16;
  const value = unwrap(wrapped);
  if (!isObject(value)) return copyPrimitive(value, budget);
  if (parents.includes(value)) return said('[circular]');
  const name = className(value);
  const text = asText(value, name);
  if (text !== undefined) return said(cut(text, SHORT_TEXT));
  if (parents.length >= MAX_DEPTH || (parents.length > 0 && budget.left <= 0)) return said(Array.isArray(value) ? '[…]' : '{…}');
  const copyChild = (/** @type {unknown} */ child) => copyWithin(child, [...parents, value], budget);

  if (Array.isArray(value)) {
    const items = Array.from({ length: Math.min(value.length, MAX_ITEMS) }, (_, index) => copyChild(peek(value, index)));
    return value.length > MAX_ITEMS ? [...items, { $more: value.length - MAX_ITEMS }] : items;
  }
  /** @type {Record<string, unknown>} */
  const fields = name === 'Object' ? {} : { $class: name };
  const held = contents(value);
  if (held) {
    const items = [];
    for (const item of held) if (items.push(item) > MAX_ITEMS) break;
    // Pairs with names are masked by those names.
    const isNamed = !(value instanceof Set) && items.every((pair) => typeof peek(pair, 0) === 'string');
    if (!isNamed) return { ...fields, entries: items.map(copyChild) };
    for (const pair of items) fields[cut(peek(pair, 0), SHORT_TEXT)] = copyChild(peek(pair, 1));
    return fields;
  }
  const hidden = value instanceof Error ? ['message'] : Object.hasOwn(NATIVE_FIELDS, name) ? NATIVE_FIELDS[name] : [];
  const keys = [...hidden, ...Object.keys(value).filter((key) => !/^__(?:v_|ng|proto__)/.test(key))];
  for (const key of keys.slice(0, MAX_ITEMS)) fields[cut(key, SHORT_TEXT)] = copyChild(peek(value, key));
  if (keys.length > MAX_ITEMS) fields.$more = keys.length - MAX_ITEMS;
  return fields;
}

/** @param {unknown} value @param {Budget} [budget] To share among several values. */
export function copy(value, budget = { left: BUDGET }) {
  try {
    return copyWithin(value, [], budget);
  } catch {
    // A proxy may refuse anything, and a module's binding throws until it is initialised.
    return said('{…}');
  }
}
