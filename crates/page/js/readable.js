// Finishes a user's script: awaits it, calls it if it is a function, and turns what JSON cannot hold into what it can.

const DEEPEST = 40;
const MOST_VALUES = 500_000;

/** @param {unknown} result @param {boolean} called @param {Element} [element] */
export async function finish(result, called, element) {
  const value = await (called && typeof result === 'function' ? result(element) : result);
  return value === undefined ? undefined : readable(value, [], { left: MOST_VALUES });
}

/** Under the browser's check for side effects, which nothing of the script's may outlive: so it gives only text.
 * @param {(element?: Element) => unknown} script @param {Element} [element] */
export function finishPure(script, element) {
  try {
    const result = script(element);
    const value = typeof result === 'function' ? result(element) : result;
    return JSON.stringify({ value: readable(value, [], { left: MOST_VALUES }) });
  } catch (error) {
    return JSON.stringify({ threw: said(error) });
  }
}

// The check for side effects does not know `Error.prototype.toString`, `Object.fromEntries` or a box's `toJSON`.

/** @param {unknown} error */
const said = (error) => (error instanceof Error ? `${error.name}: ${error.message}` : String(error));

/** @param {[string, unknown][]} entries */
function record(entries) {
  const made = Object.create(null);
  for (const [key, value] of entries) made[key] = value;
  return made;
}

/** A field's `value` attribute is left out, since frameworks copy passwords there. @param {Node} node */
function spell(node) {
  if (node.nodeType !== Node.ELEMENT_NODE)
    return node.nodeType === Node.TEXT_NODE ? `#text ${node.textContent}` : node.nodeName;
  const { localName, attributes, textContent } = /** @type {Element} */ (node);
  const shown = [...attributes].filter(({ name }) => name !== 'value' || localName !== 'input');
  const text = textContent?.replace(/\s+/g, ' ').trim() ?? '';
  const tag = `<${localName}${shown.map(({ name, value }) => ` ${name}="${value.slice(0, 80)}"`).join('')}>`;
  return text ? `${tag}${text.slice(0, 80)}${text.length > 80 ? '…' : ''}</${localName}>` : tag;
}

/** @param {any} value @param {unknown[]} path @param {{ left: number }} allowance @returns {unknown} */
function readable(value, path, allowance) {
  allowance.left--;
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value === 'symbol') return value.toString();
  if (typeof value === 'function') return `[function ${value.name || 'anonymous'}]`;
  if (typeof value !== 'object' || value === null) return value;
  if (path.includes(value)) return '[circular]';
  if (path.length >= DEEPEST || allowance.left < 0) return '[…]';
  const inner = (/** @type {unknown} */ part) => readable(part, [...path, value], allowance);
  try {
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (kind === 'Window' || kind === 'Promise' || kind.startsWith('Weak')) return `[${kind}]`;
    if (kind === 'RegExp') return String(value);
    if (kind === 'ArrayBuffer') return `[ArrayBuffer of ${value.byteLength} bytes]`;
    if (kind !== 'Object' && typeof value.nodeType === 'number') return spell(value);
    if (typeof value.toJSON === 'function' && !kind.startsWith('DOMRect')) return inner(value.toJSON());
    if (/^(?:Map|Headers|URLSearchParams|FormData)$/.test(kind)) {
      const entries = [...value.entries()];
      const isRecord = entries.every(([key]) => typeof key === 'string') && new Map(entries).size === entries.length;
      return isRecord ? inner(record(entries)) : entries.map(inner);
    }
    if (kind !== 'String' && Symbol.iterator in value && kind !== 'Generator')
      return Array.from(value, (item) => inner(item) ?? null);
    const keys = value instanceof Error ? ['name', 'message', 'cause', ...Object.keys(value)] : Object.keys(value);
    // The browser's own objects keep their fields on the prototype.
    // Reading them inside the loop would fail the check for side effects, even where the loop never runs.
    const inherits = keys.length === 0 && kind !== 'Object';
    if (inherits) for (const key in value) keys.push(key);
    const isShown = (/** @type {string} */ key) =>
      value[key] !== undefined && !(inherits && typeof value[key] === 'function');
    return record(keys.filter(isShown).map((key) => [key, inner(value[key])]));
  } catch (error) {
    return `[unreadable: ${said(error)}]`;
  }
}
