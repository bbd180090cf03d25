// The tree as it is drawn: through open and closed shadow roots, with slotted nodes in their slots.

/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();

// A form's fields shadow its own properties, and a field may well be named `localName` or `matches`.
/** @param {Element} element */
export const tagOf = (element) => (typeof element.localName === 'string' ? element.localName : 'form');
/** @param {Element} element @param {string} selector */
export const is = (element, selector) => Element.prototype.matches.call(element, selector);

/** The overlays, badges and route announcers that development servers and frameworks add to a page, and our own banner. */
const DEV_OVERLAY =
  /^(?:tapline-banner|vite-error-overlay|nextjs-portal|next-route-announcer|astro-dev-toolbar|nuxt-error-overlay|#(?:webpack-dev-server-client-overlay|react-refresh-overlay|__next-build-watcher|__next-route-announcer__|svelte-announcer|nuxt-devtools-container|__vue-devtools-container__))$/;

/** @param {Element} element */
export const isDevOverlay = (element) => DEV_OVERLAY.test(tagOf(element)) || (element.id !== '' && DEV_OVERLAY.test(`#${element.id}`));

/** @param {Element} element */
export const rootOf = (element) => element.shadowRoot ?? closedRoots.get(element);

/** @param {ShadowRoot[]} roots */
export function adoptRoots(...roots) {
  for (const root of roots) closedRoots.set(root.host, root);
}

/** @param {Node} node @returns {Element | null} */
export function parentOf(node) {
  const parent = node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  // `assignedSlot` is null when the slot is in a closed root.
  const slots = closedRoots.get(parent)?.querySelectorAll('slot');
  const slot = slots && [...slots].find((slot) => slot.assignedNodes().includes(node));
  return slot ?? /** @type {Element | Text} */ (node).assignedSlot ?? parent;
}

/** The element and its ancestors, innermost first. @param {Element | null} element */
export function lineage(element) {
  const elements = [];
  for (let at = element; at; at = parentOf(at)) elements.push(at);
  return elements;
}

/** @param {Element} outer @param {Element | null} inner */
export const holds = (outer, inner) => lineage(inner).includes(outer);

/** The element that a click at this point of the viewport would reach. @param {number} x @param {number} y */
export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  if (element && isDevOverlay(element)) element = document.elementsFromPoint(x, y).find((under) => !isDevOverlay(under)) ?? null;
  while (element) {
    const root = rootOf(element);
    const inner = root?.elementFromPoint(x, y);
    if (!root || !inner || inner === element) return root ? (slotAt(root, x, y) ?? element) : element;
    if (inner.getRootNode() !== root) return inner;
    element = inner;
  }
  return null;
}

/** A hit on slotted text is reported as a hit on the host. @param {ShadowRoot} root @param {number} x @param {number} y */
function slotAt(root, x, y) {
  const range = document.createRange();
  const isHit = (/** @type {Node} */ node) => {
    range.selectNodeContents(node);
    const boxes = node instanceof Text ? [...range.getClientRects()] : [];
    return boxes.some((box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom);
  };
  return [...root.querySelectorAll('slot')].find((slot) => slot.assignedNodes().some(isHit));
}

export function focusedElement() {
  let element = document.activeElement;
  for (let inner; element && (inner = rootOf(element)?.activeElement);) element = inner;
  const isDefault = element === document.body && !document.body?.isContentEditable;
  return isDefault ? null : element;
}

/** The elements that an attribute such as `aria-labelledby` lists. @param {Element} element @param {string} attribute */
export function referenced(element, attribute) {
  const root = element.getRootNode();
  const scope = root instanceof ShadowRoot ? root : document;
  return (element.getAttribute(attribute)?.split(/\s+/) ?? []).flatMap((id) => scope.getElementById(id) ?? []);
}

/** Slow on a large page, where a scan's `labels` is not. @param {Element} element */
export const labelsOf = (element) => Array.from(/** @type {HTMLInputElement} */ (element).labels ?? []);

/** Every element under `top`, shown or not. @param {Element | Document | ShadowRoot} top @returns {Element[]} */
export function descendants(top) {
  const own = top instanceof Element ? rootOf(top) : null;
  const light = [...top.querySelectorAll('*')].flatMap((element) => {
    const root = rootOf(element);
    return root ? [element, ...descendants(root)] : element;
  });
  return own ? [...descendants(own), ...light] : light;
}

/** An element as a developer would point to it, such as `div#backdrop`. @param {Element} element */
export function selectorOf(element) {
  const id = element.getAttribute('id');
  const classes = [...element.classList].slice(0, 2).map((name) => `.${CSS.escape(name)}`);
  return tagOf(element) + (id ? `#${CSS.escape(id)}` : classes.join(''));
}

/** A set from a list of words. @param {string} words */
export const setOf = (words) => new Set(words.trim().split(/\s+/));
