// Prints a logged object to a few levels, where the protocol's own preview stops at one. It calls no getter.

/**
 * @this {object}
 * @returns {string}
 */
export default function describe() {
  let left = 200;

  /**
   * @template T
   * @param {T[]} items
   * @param {(item: T) => string} print
   * @param {number} [total]
   */
  function list(items, print, total = items.length) {
    const shown = [];
    for (const item of items) {
      if (left-- <= 0) break;
      shown.push(print(item));
    }
    return (shown.length < total ? [...shown, `… ${total - shown.length} more`] : shown).join(', ');
  }

  /**
   * @param {unknown} value
   * @param {unknown[]} path The objects that lead here.
   * @returns {string}
   */
  function show(value, path) {
    if (typeof value === 'string') return JSON.stringify(value.length > 2000 ? `${value.slice(0, 2000)}…` : value);
    if (typeof value === 'function') return `function ${value.name}`.trim();
    if (typeof value !== 'object' || value === null) return String(value);
    if (value instanceof Error || value instanceof RegExp || value instanceof URL) return String(value);
    if (value instanceof Date) return String(value.toJSON());
    if (typeof Node === 'function' && value instanceof Node) return `<${value.nodeName.toLowerCase()}>`;
    if (path.includes(value)) return '[circular]';

    const name = Object.getPrototypeOf(value)?.constructor?.name ?? 'Object';
    if (path.length > 3 || value === globalThis || ArrayBuffer.isView(value)) return name;
    const inner = (/** @type {unknown} */ item) => show(item, [...path, value]);
    if (Array.isArray(value)) return `[${list(value.slice(0, 30), inner, value.length)}]`;
    if (value instanceof Set) return `Set {${list([...value], inner)}}`;
    if (value instanceof Map) return `Map {${list([...value], ([key, item]) => `${inner(key)}: ${inner(item)}`)}}`;
    const fields = list(Object.keys(value), (key) => {
      const property = Object.getOwnPropertyDescriptor(value, key);
      return `${key}: ${property?.get ? '(getter)' : inner(property?.value)}`;
    });
    return `${name === 'Object' ? '' : `${name} `}{${fields}}`;
  }

  return show(this, []);
}
