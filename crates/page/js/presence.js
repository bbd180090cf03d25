// Whether a user can see an element. Snapshots, targets, waits and page changes all take this one answer.

import { isDevOverlay, lineage, selectorOf, setOf } from './tree.js';

export const SHOWN = 0;
/** Fully transparent but still clickable, like a row's buttons before the row is hovered. */
export const FADED = 1;
/** Not drawn itself, though a descendant may be. */
export const UNSEEN = 2;
/** Inside a collapsed box, which only a positioned descendant can leave. */
export const CLIPPED = 3;
/** Nothing in it is drawn. */
export const GONE = 4;

const STRICT = { visibilityProperty: true, opacityProperty: true };
/** Measuring is the costly part of a scan, and these are many and hardly ever collapse. */
const UNMEASURED = setOf('a b body br button code em html i input label option select span strong tbody td th tr');
const FAR_OFF = -900;

/** @param {Element} element @param {string} tag @param {number} outer The parent's presence. */
export function presenceOf(element, tag, outer) {
  if (isDevOverlay(element)) return GONE;
  if (outer === CLIPPED && !escapesClipping(element)) {
    return element.checkVisibility() || getComputedStyle(element).display === 'contents' ? CLIPPED : GONE;
  }
  if (element.checkVisibility(STRICT)) return UNMEASURED.has(tag) ? SHOWN : measured(element, SHOWN);
  const style = getComputedStyle(element);
  const inherited = outer === FADED ? FADED : SHOWN;
  if (style.display === 'contents') return style.visibility === 'visible' ? inherited : UNSEEN;
  if (!element.checkVisibility()) return GONE;
  if (style.visibility !== 'visible') return UNSEEN;
  if (style.opacity !== '0') return measured(element, inherited);
  // A styled control is often a transparent native one over a drawing.
  if (tag === 'input' || tag === 'select') return element.getAttribute('aria-hidden') === 'true' ? GONE : inherited;
  if (element.getAnimations().some(({ playState }) => playState === 'running')) return measured(element, inherited);
  if (style.pointerEvents === 'none' || style.position === 'fixed') return GONE;
  const revealedByScrolling = style.position !== 'absolute' && element.getBoundingClientRect().top > innerHeight;
  return measured(element, revealedByScrolling ? inherited : FADED);
}

/** @param {Element} element @param {number} otherwise */
function measured(element, otherwise) {
  const box = element.getBoundingClientRect();
  // A copy that is there to be measured.
  if (box.height <= 1 && box.width <= 1 && element.ariaHidden === 'true' && getComputedStyle(element).overflow !== 'visible') return GONE;
  if (box.height < 1 || box.width < 1) {
    const style = getComputedStyle(element);
    const overflow = box.height < 1 ? style.overflowY : style.overflowX;
    if (style.contentVisibility === 'hidden') return GONE;
    return overflow === 'visible' || style.display === 'inline' ? otherwise : CLIPPED;
  }
  if (intersectsViewport(box)) return otherwise;
  const { position } = getComputedStyle(element);
  const offCanvas = position === 'fixed' || (position === 'absolute' && box.right <= 0 && box.left + scrollX < FAR_OFF);
  return offCanvas && innerWidth > 0 ? GONE : otherwise;
}

/** @param {Element} element */
function escapesClipping(element) {
  const { position } = getComputedStyle(element);
  if (position !== 'absolute' || !(element instanceof HTMLElement)) return position === 'fixed';
  const collapsed = (/** @type {Element} */ at) => !UNMEASURED.has(at.localName) && measured(at, SHOWN) === CLIPPED;
  return !lineage(element.offsetParent).some(collapsed);
}

/** @param {DOMRect} box */
export const intersectsViewport = (box) =>
  box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth;

/** The outermost element that hides this one. @param {Element} element */
export function hiderOf(element) {
  let [presence, hider] = [SHOWN, element];
  for (const at of lineage(element).reverse()) {
    const outer = presence;
    presence = presenceOf(at, at.localName, outer);
    if (outer === SHOWN && presence !== SHOWN) hider = at;
    if (presence === GONE) break;
  }
  return selectorOf(hider.closest('details:not([open])') ?? hider);
}
