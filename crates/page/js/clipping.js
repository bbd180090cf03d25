// Layout that keeps a user from what is there: a box that cuts off a control, and an element that widens the page.

import { lineage, selectorOf } from './tree.js';

/** Less than this of a control, in pixels, is none. */
const SLIVER = 2;
/** Such a box hides its overflow and moves it by script when the wheel turns. */
const SCRIPTED_SCROLLER = /scroll|viewport|virtual|\bps\b|monaco|ace_|xterm/i;
const MOST_MEASURED = 5000;
const AXES = /** @type {const} */ ([
  ['overflowX', 'left', 'right'],
  ['overflowY', 'top', 'bottom'],
]);

/** Whether a positioned descendant is placed against it. @param {CSSStyleDeclaration} style @param {string} position */
function holdsPositioned(style, position) {
  const holdsFixed = style.transform !== 'none' || style.filter !== 'none' || /paint|layout|strict|content/.test(style.contain);
  return holdsFixed || (position === 'absolute' && style.position !== 'static');
}

/** @param {Element} box */
const scrollsByScript = (box) =>
  [box, box.parentElement].some((at) => at && (SCRIPTED_SCROLLER.test(at.getAttribute('class') ?? '') || at.querySelector(':scope > [role=scrollbar]')));

/** The ancestor that cuts the element off where no user can scroll to it, though a script could. @param {Element} element */
export function clipperOf(element) {
  const { left, right, top, bottom, width, height } = element.getBoundingClientRect();
  if (width <= SLIVER || height <= SLIVER) return undefined;
  const shown = { left, right, top, bottom };
  let { position } = getComputedStyle(element);
  for (const [inner, box] of lineage(element).map((at, index, all) => [at, all[index + 1]])) {
    // The root's and the body's overflow is the viewport's, which a modal often locks.
    if (!box || box === document.body || box === document.documentElement || inner.matches(':modal, :popover-open')) break;
    const style = getComputedStyle(box);
    if (style.display === 'contents' || (/absolute|fixed/.test(position) && !holdsPositioned(style, position))) continue;
    position = style.position;
    if (style.display === 'inline' || style.overflow === 'visible') continue;
    const edges = box.getBoundingClientRect();
    for (const [overflow, start, end] of AXES.filter(([overflow]) => style[overflow] !== 'visible')) {
      const scrolls = /auto|scroll/.test(style[overflow]) || scrollsByScript(box);
      shown[start] = scrolls ? edges[start] : Math.max(shown[start], edges[start]);
      shown[end] = scrolls ? edges[end] : Math.min(shown[end], edges[end]);
      if (!scrolls && shown[end] - shown[start] < SLIVER) return `${selectorOf(box)} (overflow: ${style[overflow]})`;
    }
  }
  return undefined;
}

/** @type {Set<string>} */
const told = new Set();

/** The outermost element that makes the page scroll sideways, unless it has been told of at this width. */
export function newOverflow() {
  const root = document.scrollingElement;
  if (!root || !document.body || root.scrollWidth <= root.clientWidth + 1 || !/html/.test(document.contentType)) return null;
  const overflow = [document.documentElement, document.body].map((at) => getComputedStyle(at).overflowX).find((it) => it !== 'visible');
  if (overflow === 'hidden' || overflow === 'clip') return null;
  const [viewport, isReversed] = [root.clientWidth, getComputedStyle(document.documentElement).direction === 'rtl'];
  const endOf = (/** @type {DOMRect} */ box) => Math.round(isReversed ? viewport - box.left - scrollX : box.right + scrollX);

  /** @type {{ element: Element, box: DOMRect } | undefined} */
  let widest;
  /** @type {Element[]} */
  const waiting = [document.body];
  for (let element, count = 0; (element = waiting.shift()) && count < MOST_MEASURED; count++) {
    const [style, box] = [getComputedStyle(element), element.getBoundingClientRect()];
    if (style.position === 'fixed' || style.display === 'none') continue;
    // Text that cannot wrap sticks out of a box that fits.
    const spills = element.childElementCount === 0 && style.overflowX === 'visible' && element.scrollWidth > element.clientWidth + 1;
    if (spills) box.width = element.scrollWidth;
    if (endOf(box) > viewport + 1) {
      if (!widest || endOf(box) > endOf(widest.box)) widest = { element, box };
    } else if (style.overflowX === 'visible' || element === document.body) {
      for (const child of (element.shadowRoot ?? element).children) waiting.push(child);
    }
  }
  if (!widest) return null;
  const key = `${viewport} ${selectorOf(widest.element)}`;
  if (told.has(key)) return null;
  told.add(key);
  return { element: selectorOf(widest.element), width: Math.round(widest.box.width), right: endOf(widest.box), viewport };
}
