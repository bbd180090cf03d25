// Accessible names, after the W3C's computation, and what makes an element without a role a control.

import { CELLS, CONTROLS, FIELDS } from './roles.js';
import { isSensitive } from './states.js';
import { clickListeners } from './survey.js';
import { INLINE, flowOf, tidy } from './text.js';
import { labelsOf, referenced, setOf } from './tree.js';

/** @import { Shape } from './scan.js' */

const NAMED_BY_CONTENT = new Set([
  ...[...CONTROLS].filter((role) => !FIELDS.has(role)),
  ...CELLS,
  ...setOf('heading row tooltip'),
]);
const NAMED_BY_CHILD = new Map([
  ['fieldset', 'legend'],
  ['table', 'caption'],
  ['figure', 'figcaption'],
]);
const NESTED = setOf('group menu tree');
const DEFAULT_LABELS = new Map([
  ['submit', 'Submit'],
  ['reset', 'Reset'],
  ['image', 'Submit'],
  ['file', 'Choose File'],
]);
const NEVER_CLICKABLE = setOf('body html label slot table tbody thead ul ol');

/** @param {Shape} shape */
export function nameOf(shape) {
  const { element, role, tag } = shape;
  const stated = tidy(labelledBy(shape) || shape.label || '') || tidy(nativeName(shape));
  if (stated) return stated;
  const content = NAMED_BY_CONTENT.has(role) ? contentOf(shape) || generatedText(element) : '';
  const placeholder =
    FIELDS.has(role) && (element.getAttribute('placeholder') ?? element.getAttribute('aria-placeholder'));
  const fallback = tag === 'input' && DEFAULT_LABELS.get(/** @type {HTMLInputElement} */ (element).type);
  return content || tidy(element.getAttribute('title') || placeholder || fallback || '');
}

/** What is inside, as it would be read out. @param {Shape} shape */
export const contentOf = (shape) => tidy(inside(shape, shape));

/** @param {Shape} shape */
function labelledBy(shape) {
  if (!shape.element.hasAttribute('aria-labelledby')) return '';
  const part = (/** @type {Element} */ label) => {
    const shown = shape.scan.shapeOf(label);
    if (!shown) return label.getAttribute('aria-label') ?? label.textContent;
    return shown === shape ? shown.label || inside(shown, shape) : spoken(shown, shape);
  };
  return referenced(shape.element, 'aria-labelledby').map(part).join(' ').trim();
}

/** @param {Shape} shape */
function nativeName(shape) {
  const { element, tag, scan } = shape;
  const labels = scan.labels.get(element);
  if (labels)
    return (
      labels
        .map((label) => label.label || inside(label, shape))
        .join(' ')
        .trim() || shape.text
    );
  if (tag === 'input' || tag === 'select' || tag === 'textarea') {
    const hidden = labelsOf(element).filter((label) => !label.contains(element));
    return hidden.map((label) => label.textContent).join(' ') || element.getAttribute('alt') || shape.text;
  }
  if (element instanceof SVGElement) return element.querySelector(':scope > title')?.textContent ?? labelOnShape(shape);
  const naming = NAMED_BY_CHILD.get(tag);
  const child = naming && shape.kids.find((kid) => kid.tag === naming);
  return child ? inside(child, shape) : '';
}

/** The text that is drawn on a shape of a diagram. @param {Shape} shape */
function labelOnShape({ element, parent }) {
  if (!(element instanceof SVGGeometryElement) || !parent || parent.end - parent.order > 60) return '';
  const box = element.getBoundingClientRect();
  const isOnIt = (/** @type {Shape} */ label) => {
    const { left, right, top, bottom } = label.element.getBoundingClientRect();
    return left >= box.left - 2 && right <= box.right + 2 && top >= box.top - 2 && bottom <= box.bottom + 2;
  };
  const labels = parent.all().filter((kid) => kid.tag === 'text' && isOnIt(kid));
  return labels.length > 3 ? '' : labels.map((label) => inside(label, label)).join(' ');
}

/** @param {Shape} shape @param {Shape} named @returns {string} */
function inside(shape, named) {
  let text = '';
  for (const kid of shape.kids) {
    if (
      kid === named ||
      (kid.muted && kid.tag && kid.element.getAttribute('aria-hidden') === 'true') ||
      (NESTED.has(kid.role) && CONTROLS.has(named.role))
    ) {
      text += kid === named ? ' ' : '';
    } else {
      const apart = kid.tag && shape.kids.length > 1 && (kid.label || kid.tag === 'svg' || flowOf(kid) !== INLINE);
      text += apart ? ` ${spoken(kid, named)} ` : spoken(kid, named);
    }
  }
  return text;
}

/** @param {Shape} shape @param {Shape} named @returns {string} */
function spoken(shape, named) {
  if (!shape.tag) return shape.text;
  if (FIELDS.has(shape.role)) return isSensitive(shape.element) ? '' : (shape.value ?? '');
  const own = shape.label || (shape.tag === 'svg' ? nativeName(shape) : shape.text);
  return own || inside(shape, named) || (shape.element.getAttribute('title') ?? '');
}

/** @param {Element} element */
function generatedText(element) {
  const text = (/** @type {string} */ side) => /"([^"]*)"$/.exec(getComputedStyle(element, side).content)?.[1] ?? '';
  return tidy(text('::before') + text('::after'));
}

/** @param {Element} element */
const pointsAt = (element) => getComputedStyle(element).cursor === 'pointer';

/** Whether a shape that is no control by its role still invites a click. @param {Shape} shape */
export function isClickable(shape) {
  const { element, tag, parent } = shape;
  if (!tag || shape.unseen || !parent || CONTROLS.has(shape.role)) return false;
  if (NEVER_CLICKABLE.has(tag) && (tag !== 'label' || /** @type {HTMLLabelElement} */ (element).control)) return false;
  const listens = clickListeners.has(element) || element.hasAttribute('onclick');
  if (pointsAt(element) && (!pointsAt(parent.element) || (listens && !parent.closest(({ tag }) => tag === 'label'))))
    return true;
  if (!listens && isDelegated(shape)) return true;
  if (!listens && !(Number(element.getAttribute('tabindex') ?? -1) >= 0 && !shape.role)) return false;
  // A listener on a large element, or on one that has controls of its own, is there for its descendants.
  const { width, height } = element.getBoundingClientRect();
  if (width * height === 0 || width * height > (innerWidth * innerHeight) / 2 || shape.end - shape.order > 60)
    return false;
  const acts = (/** @type {Shape} */ kid) => CONTROLS.has(kid.role) || (kid.tag && pointsAt(kid.element));
  return shape.role === 'row' || shape.role === 'listitem' || !shape.all().slice(1).some(acts);
}

/** A row whose list listens for it, and which has no control that the listener could be there for. @param {Shape} row */
function isDelegated(row) {
  if (row.role !== 'row' && row.role !== 'listitem') return false;
  const lists = [row.parent, row.parent?.role === 'rowgroup' ? row.parent.parent : null];
  const listens = (/** @type {Shape | null | undefined} */ list) =>
    list && /^(?:list|rowgroup|table|grid)$/.test(list.role) && (clickListeners.has(list.node) || list.element.hasAttribute('onclick'));
  return lists.some(listens) && !row.all().some(({ role }) => CONTROLS.has(role) || role === 'columnheader');
}

/** The name that an icon has in its set. @param {Element} element */
function iconName(element) {
  const symbol = element.localName === 'use' && (element.getAttribute('href') ?? element.getAttribute('xlink:href'));
  const classes = [...element.classList];
  const isWord = element.localName === 'i' && classes.includes('icon') && classes.length > 1;
  const isNamed = (/** @type {string} */ name) => /^(?:fa|bi|mdi|lucide|ti|pi|[a-z]*icons?)-(?!solid$|regular$|fw$|[2-9]x$|[sml][mdg]$)/.test(name);
  return (symbol && symbol.split('#').at(-1)) || classes.findLast(isNamed) || (isWord ? classes.join(' ') : '');
}

/** For a control without a name, such as an icon: the likeliest clue in its markup. @param {Shape} shape */
export function clueOf(shape) {
  const shown = tidy(
    shape
      .all()
      .map(({ text }) => text)
      .join(''),
  );
  if (shown && !FIELDS.has(shape.role)) return shown;
  const elements = [shape.element, ...[...shape.element.querySelectorAll('*')].slice(0, 4)];
  const icon = elements.map(iconName).findLast(Boolean);
  for (const name of ['data-testid', 'data-icon', ...(icon ? [] : ['name', 'id', 'href'])]) {
    const clue = elements
      .map((element) => element.getAttribute(name))
      .find((value) => value && !/^[:_«]|^data:/.test(value));
    if (clue) return clue.split('?')[0];
  }
  const classes = elements.flatMap((element) => [...element.classList]);
  return icon ?? classes.findLast((name) => /[a-z]-icon$/.test(name)) ?? classes[0] ?? '';
}
