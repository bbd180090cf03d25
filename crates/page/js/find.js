// Ranking this document's elements against a loose description.

import { placeOf, soleLine, wire } from './lines.js';
import { isBehindModal } from './modal.js';
import { contentOf, isClickable, nameOf } from './names.js';
import { CELLS, CONTROLS, FIELDS } from './roles.js';
import { shapesWithin } from './survey.js';
import { blockOf, textOf } from './text.js';
import { setOf } from './tree.js';

/** @import { Shape } from './scan.js' */
/** @import { Within } from './survey.js' */

const FILLER = setOf('a an and at element for from i is of on please s that the this to with');
const FIELD = 'textbox searchbox combobox spinbutton';

/** Words for kinds of element, and the roles that each may mean. */
const KINDS = new Map(
  Object.entries({
    'button btn': 'button clickable',
    'field input box textbox textarea bar': FIELD,
    'dropdown select picker selector': 'combobox listbox',
    'checkbox toggle switch check': 'checkbox switch',
    'heading title header headline': 'heading columnheader banner',
    'image picture photo logo icon avatar': 'img',
    'dialog modal popup': 'dialog alertdialog',
    'message error toast notification': 'alert status',
    'nav navigation menu': 'navigation menu menubar',
    'item entry': 'listitem menuitem option treeitem',
    'table grid': 'table grid',
    footer: 'contentinfo',
    sidebar: 'complementary',
  }).flatMap(([words, roles]) => [...setOf(words)].map((word) => [word, setOf(roles)])),
);

const SYNONYMS = [
  'accept agree allow ok okay consent',
  'reject decline deny refuse',
  'close dismiss cancel x',
  'login signin',
  'logout signout',
  'signup register join',
  'delete remove trash discard',
  'search find query filter',
  'submit send save confirm apply',
  'next continue forward proceed',
  'previous back prev',
  'edit modify change rename',
  'add new create',
  'setting preference option',
  'cart basket bag',
  'email mail',
  'buy purchase checkout pay',
  'account profile user',
].map(setOf);

/** @param {string} text */
const wordsOf = (text) =>
  (
    text
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .replace(/\b(log|sign|check)[ -](in|out|up)\b/g, '$1$2')
      .match(/[\p{L}\p{N}]+/gu) ?? []
  ).map((word) => (word.length > 3 ? word.replace(/(?<!s)s$/, '') : word));

/** One slip of the finger apart. @param {string} a @param {string} b */
function isTypo(a, b) {
  if (Math.min(a.length, b.length) < 4 || Math.abs(a.length - b.length) > 1 || /\d/.test(a)) return false;
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at] && a.slice(at + 2) === b.slice(at + 2);
  return (
    swapped ||
    [
      [1, 1],
      [1, 0],
      [0, 1],
    ].some(([skipA, skipB]) => a.slice(at + skipA) === b.slice(at + skipB))
  );
}

/** How well any of `words` stands for `wanted`, from 0 to 1. @param {string} wanted @param {string[]} words */
function fit(wanted, words) {
  if (words.includes(wanted)) return 1;
  const unspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(wanted);
  const shares = (/** @type {string} */ a, /** @type {string} */ b) =>
    unspaced ? a.includes(b) : b.length > 2 && !/\d/.test(b) && a.startsWith(b);
  if (words.some((word) => shares(word, wanted) || shares(wanted, word) || isTypo(wanted, word))) return 0.7;
  const group = SYNONYMS.find((group) => group.has(wanted));
  return group && words.some((word) => group.has(word)) ? 0.6 : 0;
}

/** How much of `wanted` is in `text`, from 0 to 1. @param {string} wanted @param {string} text */
export function likeness(wanted, text) {
  const [asked, words] = [wordsOf(wanted), wordsOf(text)];
  return asked.reduce((sum, word) => sum + fit(word, words), 0) / (asked.length + words.length / 20 || 1);
}

/** Controls, what has a role worth naming, and blocks of text. @param {Within} within */
function candidates(within) {
  /** @type {Set<Shape>} */
  const shapes = new Set();
  let leafEnd = 0;
  for (const shape of shapesWithin(within)) {
    const { role, tag } = shape;
    const inLeaf = shape.order < leafEnd;
    if (
      CONTROLS.has(role) ||
      (!inLeaf && (/^(?:heading|img|alert|status)$/.test(role) || (!role && isClickable(shape))))
    ) {
      shapes.add(shape);
      leafEnd = Math.max(leafEnd, shape.end);
    } else if (!inLeaf && !tag && shape.text.trim() && !shape.closest(({ tag }) => tag === 'label')) {
      const block = blockOf(shape);
      shapes.add(block.end - block.order < 40 ? block : (shape.parent ?? block));
    } else if (
      !inLeaf &&
      role &&
      !CELLS.has(role) &&
      !/^(?:paragraph|rowgroup|strong|emphasis|time|code|list|listitem)$/.test(role)
    ) {
      shapes.add(shape);
    }
  }
  return shapes;
}

/** @param {{ within: Within, description: string, limit: number }} query */
export function find({ within, description, limit }) {
  const all = wordsOf(description);
  if (all.length === 0) return [];
  const asked = all.some((word) => !FILLER.has(word)) ? all.filter((word) => !FILLER.has(word)) : all;
  /** @type {Map<Shape, string[]>} */
  const surroundings = new Map();
  /** The words of the row, card or banner that a shape is in. */
  const around = (/** @type {Shape} */ shape) => {
    let block = shape;
    while (
      block.parent &&
      block.parent.end - block.parent.order < 40 &&
      !/^(?:row|listitem|article|dialog)$/.test(block.role)
    )
      block = block.parent;
    if (!surroundings.has(block)) {
      const region = block.closest((at) => at.label);
      surroundings.set(
        block,
        wordsOf(
          `${block.end - block.order < 40 ? contentOf(block) : ''} ${region?.label ?? ''} ${markup(block.element)}`,
        ),
      );
    }
    return surroundings.get(block) ?? [];
  };
  const scored = [];
  for (const shape of candidates(within)) {
    const { role, element } = shape;
    const isSmall = shape.end - shape.order < 40;
    const name = wordsOf(
      (role && nameOf(shape)) || (isSmall && !FIELDS.has(role) ? textOf(shape) || nameOf(shape) : ''),
    );
    const clues = wordsOf(
      `${markup(element)} ${CONTROLS.has(role) && name.length === 0 ? [...element.children].map(markup).join(' ') : ''}`,
    );
    const isKind = (/** @type {string} */ word) =>
      word === role || KINDS.get(word)?.has(role || (isClickable(shape) ? 'clickable' : ''));
    let [score, own, used] = [0, 0, 0];
    for (const word of asked) {
      const named = fit(word, name);
      const direct = Math.max(named, isKind(word) ? 0.8 : 0, 0.6 * fit(word, clues));
      used += Number(named > 0);
      own += isKind(word) && !named ? 0 : direct;
      score += direct || 0.5 * fit(word, around(shape));
    }
    const onlyKinds = asked.every(isKind);
    const byContext = asked.some(isKind) && score > 0.8 * asked.filter(isKind).length;
    if (own === 0 && !onlyKinds && !byContext) continue;
    const tightness = name.length > 0 ? Math.min(1, used / name.length) : 0;
    scored.push({ shape, score: (score / asked.length + 0.2 * tightness) * (CONTROLS.has(role) ? 1 : 0.85) });
  }
  for (const entry of scored) if (isBehindModal(entry.shape)) entry.score *= 0.7;
  return scored
    .sort((a, b) => b.score - a.score)
    .slice(0, limit)
    .map(({ shape, score }) => [score, wire(placedLine(shape))]);
}

/** @param {Element} element */
const markup = (element) =>
  element.hasAttributes()
    ? ['id', 'name', 'type', 'placeholder', 'title', 'data-testid', 'class']
        .map((name) => element.getAttribute(name)?.slice(0, 60) ?? '')
        .join(' ')
    : '';

/** @param {Shape} shape */
export function placedLine(shape) {
  const line = soleLine(shape);
  const place = placeOf(shape);
  line.states.push(...(place ? [place] : []), ...(isBehindModal(shape) ? ['behind the modal'] : []));
  return line;
}
