// Elements as a developer sees them: markup, boxes, styles, and why one cannot be seen or clicked.

import { about } from './about.js';
import { existing } from './alter.js';
import { hiderOf, intersectsViewport } from './presence.js';
import { isDisabled } from './states.js';
import { current } from './survey.js';
import { descendants, elementAt, holds, is, lineage, selectorOf } from './tree.js';

/** @param {Element} element @param {string[]} styles @param {boolean} html */
function describeElement(element, styles, html) {
  const [{ x, y, width, height }, style] = [element.getBoundingClientRect(), getComputedStyle(element)];
  const shape = current().shapeOf(element);
  return {
    element: about(element),
    selector: selectorOf(element),
    box: [x, y, width, height].map((length) => Math.round(length * 10) / 10),
    visible: Boolean(shape && !shape.unseen),
    styles: Object.fromEntries(styles.map((name) => [name, style.getPropertyValue(name)])),
    html: html ? element.outerHTML : null,
  };
}

/** @param {{ id: number | null, selector: string | null, styles: string[], html: boolean, limit: number }} query */
export function listElements({ id, selector, styles, html, limit }) {
  const unknown = styles.find((name) => !CSS.supports(name, 'initial'));
  if (unknown !== undefined) throw new DOMException(`${unknown} is no CSS property`, 'SyntaxError');
  if (selector !== null) document.createDocumentFragment().querySelector(selector);
  const top = id === null ? document.documentElement : existing(id);
  const all =
    selector === null ? [top] : descendants(id === null ? document : top).filter((element) => is(element, selector));
  return { total: all.length, elements: all.slice(0, limit).map((element) => describeElement(element, styles, html)) };
}

/** @param {Element} element */
function whyHidden(element) {
  const path = lineage(element).reverse();
  const style = (/** @type {Element} */ at) => getComputedStyle(at);
  /** @type {[string, (at: Element) => boolean][]} */
  const causes = [
    ['has the hidden attribute', (at) => at.hasAttribute('hidden') && style(at).display === 'none'],
    ['has display: none', (at) => style(at).display === 'none'],
    ['is closed', (at) => at !== element && is(at, 'details:not([open])') && !element.checkVisibility()],
    ['has content-visibility: hidden', (at) => at !== element && style(at).contentVisibility === 'hidden'],
    ['has visibility: hidden', (at) => style(element).visibility !== 'visible' && style(at).visibility !== 'visible'],
    ['has opacity: 0', (at) => style(at).opacity === '0'],
  ];
  for (const [what, test] of causes) {
    const culprit = path.find(test);
    if (culprit) return `hidden: ${selectorOf(culprit)} ${what}`;
  }
  const { width, height } = element.getBoundingClientRect();
  if (!current().shapeOf(element)) return `hidden: ${hiderOf(element)} is collapsed, or placed off the page`;
  return width * height === 0 && style(element).display !== 'contents' ? `it has no size: ${width}×${height}` : null;
}

/** @param {Element} element */
function whyUnreachable(element) {
  const box = element.getBoundingClientRect();
  if (!intersectsViewport(box)) return 'it is outside the viewport, so whether it is covered is not known';
  const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
  const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
  const hit = elementAt(x, y);
  if (!hit || holds(element, hit)) return null;
  if (getComputedStyle(element).pointerEvents === 'none') return 'it has pointer-events: none';
  const clips = (/** @type {Element} */ at) => {
    const { left, right, top, bottom } = at.getBoundingClientRect();
    return getComputedStyle(at).overflow !== 'visible' && (x < left || x > right || y < top || y > bottom);
  };
  const clipper = lineage(element).slice(1, -2).find(clips);
  if (clipper) return `its middle is clipped by the overflow of ${selectorOf(clipper)}`;
  const layers = lineage(hit).filter((at) => !holds(at, element));
  const cover = layers.findLast((at) => getComputedStyle(at).position !== 'static') ?? hit;
  const { position, zIndex } = getComputedStyle(cover);
  return `covered: a click on its middle reaches ${selectorOf(cover)} (position: ${position}; z-index: ${zIndex})`;
}

/** It scrolls nothing. @param {{ id: number }} query */
export function diagnose({ id }) {
  const element = existing(id);
  const inert = lineage(element).find((at) => at.hasAttribute('inert'));
  const obstacles = [
    whyHidden(element) ?? (inert ? `inert: ${selectorOf(inert)} has the inert attribute` : whyUnreachable(element)),
    isDisabled(element) && 'it is disabled',
  ];
  return { ...describeElement(element, [], false), obstacles: obstacles.filter(Boolean) };
}

/** The ancestors of an element, innermost first. @param {{ id: number }} query */
export const ancestorNames = ({ id }) => lineage(existing(id)).slice(1).map(selectorOf);

/** @param {{ id: number, up: number }} query */
export const ancestor = ({ id, up }) => lineage(existing(id))[up];

/** @param {{ id: number }} query */
export const nameElement = ({ id }) => about(existing(id));

export const frameFacts = () => ({ url: location.href, title: document.title, size: [innerWidth, innerHeight] });
