// Building elements. A string is only ever a text node or an attribute's value, never markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */

/** @param {Child[]} children @returns {(Node | string)[]} */
const nodes = (children) =>
  children.flat(2).flatMap((child) => (child === false || child == null ? [] : [child instanceof Node ? child : String(child)]));

/**
 * An attribute that is `false` or absent is left out, a function listens, and `style` is a map of properties.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => void) | Record<string, string>> | string} [attributes] Or its class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? { class: attributes || null } : attributes)) {
    if (value === false || value == null) continue;
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (typeof value === 'object') Object.entries(value).forEach(([key, text]) => element.style.setProperty(key, text));
    else element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Element} element @param {Child[]} children */
export const fill = (element, ...children) => element.replaceChildren(...nodes(children));

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/** Replacing it before the button comes up would swallow the click. @type {Node | null} */
let pressed = null;
addEventListener('pointerdown', ({ target, button }) => (pressed = button === 0 && target instanceof Node ? target : null), true);
for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => (pressed = null), true);

/**
 * Draws again only if `data` has changed. The focus stays on the element with the same `data-key`.
 * @param {Element} element @param {unknown} data @param {() => Child} draw
 */
export function redraw(element, data, draw) {
  const state = JSON.stringify(data);
  if (drawn.get(element) === state || element.contains(pressed)) return;
  drawn.set(element, state);
  const focused = element.contains(document.activeElement) && document.activeElement?.getAttribute('data-key');
  fill(element, draw());
  if (focused) keyed(element, focused)?.focus({ preventScroll: true });
}

/** @param {Element} element @param {string} key @returns {HTMLElement | null} */
export const keyed = (element, key) => element.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Such as `Alt+ArrowUp`. Command counts as `Ctrl`. @param {KeyboardEvent} event */
export const chord = (event) => `${event.ctrlKey || event.metaKey ? 'Ctrl+' : ''}${event.altKey ? 'Alt+' : ''}${event.key}`;

/** @param {KeyboardEvent} event @param {Record<string, (() => unknown) | undefined>} keys */
export function dispatch(event, keys) {
  const handle = keys[chord(event)];
  if (!handle || event.defaultPrevented) return;
  event.preventDefault();
  handle();
}

/** @param {EventTarget | null} target */
export const isTyping = (target) => target instanceof Element && target.matches('textarea, select, input:not([type=checkbox])');

/** Moves the focus among those of an element's `stops` that show. @param {Element} element @param {string} stops @param {number} by */
export function stepFocus(element, stops, by) {
  const all = /** @type {HTMLElement[]} */ ([...element.querySelectorAll(stops)]).filter((stop) => stop.checkVisibility());
  all[all.findIndex((stop) => stop.contains(document.activeElement)) + by]?.focus();
}

/** @param {() => unknown} act @param {number} ms */
export function debounced(act, ms) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, ms);
  };
}
