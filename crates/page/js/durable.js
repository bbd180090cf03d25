// The ways to name an element that are likely to outlive this page, best first. The Rust side tries them.

import { elementOf } from './ids.js';
import { contentOf, isClickable, nameOf } from './names.js';
import { CELLS, CONTROLS, DIALOGS } from './roles.js';
import { current } from './survey.js';
import { textOf, tidy } from './text.js';
import { setOf, tagOf } from './tree.js';

/** @import { Shape } from './scan.js' */
/** One step of a target. @typedef {{ role?: string, name?: string, text?: string, css?: string }} Step */

const LONGEST = 100;
const ITEMS = setOf('article listitem row');
const REGIONS = new Set([
  ...DIALOGS,
  ...setOf('banner complementary contentinfo form group main menu navigation region search tabpanel'),
]);
const TEST_IDS = ['data-testid', 'data-test', 'data-cy'];
/** What frameworks make up anew on each render or build: `:r1:`, `mui-4821`, `a3f9c2e1`. */
const GENERATED = /[:«]|^_r_|\d{3}|[-_]\d+$|(?=[a-z]*\d)[a-f\d]{6}/i;

/** @param {string} text */
const isShort = (text) => text.length > 0 && text.length <= LONGEST;

/** @param {Element} element @returns {Step[]} */
function selectors(element) {
  const tag = tagOf(element);
  const by = (/** @type {string} */ name, prefix = '') => {
    const value = element.getAttribute(name) ?? '';
    return isShort(value) && /^[^"\\\n]*$/.test(value) ? [{ css: `${prefix}[${name}="${value}"]` }] : [];
  };
  // A frame's step must say that it is one.
  const kind = tag === 'iframe' ? tag : '';
  const id = element.getAttribute('id');
  return [
    ...TEST_IDS.flatMap((name) => by(name, kind)),
    ...(id && !GENERATED.test(id) ? [{ css: `${kind}#${CSS.escape(id)}` }] : []),
    ...['name', 'placeholder', 'title'].flatMap((name) => by(name, tag)),
  ];
}

/** The rows, cards and regions around a shape, innermost first. @param {Shape} shape @param {string} own @returns {Step[]} */
function containers(shape, own) {
  const found = [];
  for (let at = shape.parent; at && found.length < 6; at = at.parent) {
    const { role } = at;
    if (ITEMS.has(role) && at.end - at.order < 200) {
      const words = at.all().map((kid) => (CELLS.has(kid.role) ? nameOf(kid) : tidy(kid.text)));
      const telling = words.filter((text) => isShort(text) && text !== own && /\p{L}/u.test(text));
      found.push(...[...new Set(telling)].slice(0, 2).map((name) => ({ role, name })));
    } else if (REGIONS.has(role)) {
      found.push(isShort(nameOf(at)) ? { role, name: nameOf(at) } : { role });
    } else if (at.tag && at.element.hasAttributes()) {
      found.push(...selectors(at.element).slice(0, 1));
    }
  }
  return found;
}

/** Where none of them finds it alone, the last that finds it at all is the one to count among its like. @param {{ id: number }} query @returns {Step[][]} */
export function namings({ id }) {
  const element = elementOf(id);
  if (!element) return [];
  const [shape, tag] = [current().shapeOf(element), tagOf(element)];
  const marked = selectors(element).map((step) => [step]);
  if (!shape) return [...marked, [{ css: tag }]];
  const role = shape.role === 'paragraph' ? '' : shape.role;
  const isSmall = shape.end - shape.order < 200;
  const name = role
    ? nameOf(shape) || (isSmall && !CONTROLS.has(role) ? contentOf(shape) : '')
    : isSmall
      ? textOf(shape)
      : '';
  const named = isShort(name) ? (role ? { role, name } : { text: name }) : null;
  const plain = named ?? (role ? { role } : { css: tag });
  const placed = containers(shape, name).map((container) => [container, plain]);
  // A text names the innermost element that holds it, which may not be the one that listens.
  const clickable = !role && isShort(name) && isClickable(shape) ? [[{ role: 'clickable', name }]] : [];
  return [...(named ? [[named], ...placed, ...marked] : [...marked, ...placed]), ...clickable, [plain]];
}

/** A selector by position alone, for an element that nothing else tells from its twins. @param {{ id: number }} query */
export function position({ id }) {
  const steps = [];
  for (let at = /** @type {Element | null | undefined} */ (elementOf(id)); at; at = at.parentElement) {
    const [mark] = steps.length > 0 ? selectors(at) : [];
    if (mark?.css) return [mark.css, ...steps].join(' > ');
    const tag = tagOf(at);
    const twins = [...(at.parentNode?.children ?? [])].filter((sibling) => tagOf(sibling) === tag);
    steps.unshift(CSS.escape(tag) + (twins.length > 1 ? `:nth-of-type(${twins.indexOf(at) + 1})` : ''));
  }
  return steps.join(' > ');
}
