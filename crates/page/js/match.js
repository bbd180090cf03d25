// One step of a target, in this document. Matches are ranked, and only the best are kept.

import { elementOf, idOf } from './ids.js';
import { hasMovedOn, itemId } from './items.js';
import { frontOf, isBehindModal } from './modal.js';
import { contentOf, isClickable, nameOf } from './names.js';
import { hiderOf } from './presence.js';
import { CELLS, CONTROLS, FIELDS, roleOf } from './roles.js';
import { scrollStates } from './scroll.js';
import { current, rescanned, scopeOf, shapesWithin } from './survey.js';
import { isWhole, occurrences, textOf, tidy } from './text.js';
import { descendants, holds, labelsOf } from './tree.js';

/** @import { Shape } from './scan.js' */
/** @import { Within } from './survey.js' */
/** @typedef {{ element: Element, shape?: Shape, rank: number }} Match */

const [EXACT, ANY_CASE, WHOLE_PART, WHOLE_WORDS, PART, NO_MATCH] = [0, 1, 2, 3, 4, 5];
/** Added to a rank. Each outweighs all before it, except that muting only breaks ties. */
const [MUTED, BY_CONTENT, BEHIND_MODAL, HIDDEN] = [1, 12, 30, 100];

const MOST_REMEMBERED = 300;

/** @param {Shape} shape @param {string} role */
export function hasRole(shape, role) {
  if (shape.role === role) return true;
  if (!shape.tag || shape.unseen) return false;
  if (role === 'clickable') return isClickable(shape);
  if (role === 'scrollable') return Boolean(scrollStates(shape.element, false));
  if (role === 'spinner') return !shape.role && shape.states.includes('busy');
  return role === 'dialog' && !shape.role && frontOf(shape.scan)[0] === shape;
}

/** Ranks names against the one wanted. One that ends in an ellipsis may have been cut by a snapshot. @param {string} wanted */
function ranker(wanted) {
  const lower = wanted.toLowerCase();
  const start = wanted.length > 20 && wanted.endsWith('…') ? wanted.slice(0, -1) : null;
  return (/** @type {string} */ name) => {
    if (name === wanted || (start && name.startsWith(start))) return EXACT;
    const text = name.toLowerCase();
    if (text === lower) return ANY_CASE;
    let rank = NO_MATCH;
    for (let at = text.indexOf(lower); at >= 0 && rank !== WHOLE_WORDS; at = text.indexOf(lower, at + 1)) {
      rank = isWhole(text, at, lower.length) ? WHOLE_WORDS : PART;
    }
    return rank;
  };
}

/** @param {Within} within @param {string} role @param {string | null} name @returns {Match[]} */
function byRole(within, role, name) {
  const shapes = shapesWithin(within).filter(
    (shape) => hasRole(shape, role) && !(within && name === null && within.includes(idOf(shape.node))),
  );
  if (name === null) return shapes.map((shape) => ({ element: shape.element, shape, rank: 0 }));
  const rankOf = ranker(tidy(name));
  const isContainer = !CONTROLS.has(role);
  return shapes.flatMap((shape) => {
    const own = nameOf(shape);
    let [rank, penalty] = [rankOf(own), 0];
    if (rank === NO_MATCH) {
      // What it shows stands in for a name: a message's text, a field's placeholder, a labelled button's caption.
      const shown = FIELDS.has(role)
        ? [tidy(shape.element.getAttribute('placeholder') ?? '')]
        : [contentOf(shape), textOf(shape)];
      [rank, penalty] = [Math.min(...shown.map(rankOf)), own ? BY_CONTENT : 0];
    }
    const isPart = (/** @type {Shape} */ kid) => rankOf(CELLS.has(kid.role) ? nameOf(kid) : tidy(kid.text)) <= ANY_CASE;
    if (rank === WHOLE_WORDS && isContainer && shape.all().some(isPart)) rank = WHOLE_PART;
    return rank === NO_MATCH ? [] : { element: shape.element, shape, rank: 2 * rank + penalty };
  });
}

/** @param {Within} within @param {string} text @returns {Match[]} */
function byText(within, text) {
  const whole = tidy(text);
  const wanted = whole.length > 20 ? whole.replace(/…$/, '') : whole;
  return scopeOf(within).flatMap((scope) =>
    [...(wanted ? occurrences(scope, wanted) : [])].map(({ shape, sameCase, wholeWords, wholeNodes }) => {
      const isAll = wholeNodes && shape.end - shape.order < 200 && textOf(shape).length <= whole.length;
      const rank = isAll ? (sameCase ? EXACT : ANY_CASE) : wholeNodes ? WHOLE_PART : wholeWords ? WHOLE_WORDS : PART;
      const drawn = shape.closest(({ tag }) => tag !== 'slot') ?? shape;
      return { element: drawn.element, shape: drawn, rank: 2 * rank };
    }),
  );
}

/** @param {Within} within @param {string} selector @returns {Match[]} */
function bySelector(within, selector) {
  const scan = current();
  const scopes = within?.flatMap((id) => elementOf(id) ?? []);
  const inScope = (/** @type {Element} */ element) =>
    !scopes || scopes.some((scope) => scope !== element && holds(scope, element));
  const found = scan.roots.flatMap((root) => [...root.querySelectorAll(selector)].filter(inScope));
  const relative = scopes?.flatMap((scope) => [...scope.querySelectorAll(selector)]) ?? [];
  return [...found, ...relative].map((element) => {
    const shape = scan.shapeOf(element);
    return { element, shape, rank: shape && !shape.unseen ? 0 : HIDDEN };
  });
}

/** @param {{ within: Within, role?: string, name?: string | null, text?: string, css?: string }} step */
export function match({ within, role, name = null, text = '', css }) {
  try {
    if (css) document.createDocumentFragment().querySelector(css);
  } catch {
    return { rank: 0, nodes: [], malformed: true };
  }
  // What matches is remembered as the item that is meant, so it must be what the page shows at this moment.
  rescanned();
  if (within?.some((id) => hasMovedOn(elementOf(id) ?? document, true))) return { rank: 0, nodes: [] };
  const matches = css ? bySelector(within, css) : role ? byRole(within, role, name) : byText(within, text);
  for (const match of matches.length > 1 ? matches : []) {
    match.rank += (match.shape?.muted ? MUTED : 0) + (match.shape && isBehindModal(match.shape) ? BEHIND_MODAL : 0);
  }
  const rank = matches.reduce((best, { rank }) => Math.min(best, rank), 2 * HIDDEN);
  let best = [
    ...new Map(matches.filter((match) => match.rank === rank).map((match) => [match.element, match])).values(),
  ];
  // Of nested rows or items that match by what they hold, the innermost is meant.
  if (name !== null)
    best = best.filter(
      ({ shape }, at) => !(shape && best[at + 1]?.shape && shape.holds(/** @type {Shape} */ (best[at + 1].shape))),
    );
  const numberOf = best.length > MOST_REMEMBERED ? idOf : itemId;
  return { rank, nodes: best.map(({ element, shape }, at) => [numberOf(element), shape?.order ?? at]) };
}

/** If the element wanted is there but hidden: what hides it. @param {{ within: Within, role: string, name: string }} step */
export function hiddenMatch({ within, role, name }) {
  const wanted = tidy(name).toLowerCase();
  const isNamed = (/** @type {Element} */ element) => {
    const labels = FIELDS.has(role) ? labelsOf(element) : [];
    const names = [
      element.getAttribute('aria-label'),
      element.textContent,
      ...labels.map((label) => label.textContent),
    ];
    return names.some((name) => name && name.length < 4 * wanted.length + 200 && tidy(name).toLowerCase() === wanted);
  };
  const fits = (/** @type {Element} */ element) =>
    role
      ? roleOf(element) === role
      : element.childElementCount === 0 && !element.matches('script, style, title, option');
  const elements = (within?.flatMap((id) => elementOf(id) ?? []) ?? [document]).flatMap(descendants);
  const hidden = elements.find((element) => fits(element) && isNamed(element) && !current().shapeOf(element));
  return hidden ? hiderOf(hidden) : null;
}
