// One shape as one line, in the form that the Rust side reads.

import { idOf } from './ids.js';
import { itemId } from './items.js';
import { clueOf, contentOf, isClickable, nameOf } from './names.js';
import { intersectsViewport } from './presence.js';
import { CONTROLS, DIALOGS, FIELDS, roleOf } from './roles.js';
import { Shape } from './scan.js';
import { scrollStates } from './scroll.js';
import { isSensitive, statesOf, valueOf } from './states.js';
import { current } from './survey.js';
import { shorten, textOf, tidy } from './text.js';
import { setOf } from './tree.js';

/** @import { State } from './states.js' */

/**
 * @typedef {object} Line
 * @property {Shape} shape For a run of text, its first node.
 * @property {string} role
 * @property {string} name
 * @property {State[]} states
 * @property {Line[]} inline Children on the same line.
 * @property {Line[]} below
 * @property {string} [value]
 * @property {boolean} [handle] It is shown with a ref.
 * @property {boolean} [repeat]
 * @property {number} [folded]
 * @property {Shape} [last] A run's last node.
 * @property {number} [piece] Which part of a long run it is.
 */

export const LONGEST_NAME = 200;
const LONGEST_VALUE = 400;
const OPTIONS_SHOWN = 12;
const PLACES = setOf(`article banner complementary contentinfo form group listitem menu navigation region row search
  tabpanel toolbar`);

/** @param {Shape} shape @param {string} role @param {string} name @returns {Line} */
export const lineOf = (shape, role, name) => ({ shape, role, name, states: [...shape.states], inline: [], below: [] });

/** A control, with a ref and its value. @param {Shape} shape @param {string} role @param {string} name */
export function controlLine(shape, role, name) {
  const line = lineOf(shape, role, shorten(name, LONGEST_NAME));
  const { element, value } = shape;
  line.handle = true;
  if (value) line.value = isSensitive(element) ? value : shorten(value, LONGEST_VALUE);
  const placeholder = FIELDS.has(role) && !value && tidy(element.getAttribute('placeholder') ?? '');
  if (placeholder && placeholder !== name) line.states.push(['placeholder', placeholder]);
  const clue = !name && !placeholder && !(value && role === 'combobox') && (CONTROLS.has(role) || role === 'clickable') && clueOf(shape);
  if (clue) line.states.push(['marked', shorten(clue, 40)]);
  return line;
}

/** A native select's options are not in the page until it opens. @param {Element} element @returns {State[]} */
export function optionsOf(element) {
  if (!(element instanceof HTMLSelectElement)) return [];
  const labels = [...element.options].filter(({ hidden }) => !hidden).map(({ label }) => shorten(label, 60));
  const more = labels.length - OPTIONS_SHOWN;
  return [['options', ...labels.slice(0, OPTIONS_SHOWN)], ...(more > 0 ? [`and ${more} more`] : [])];
}

/** Any shape by itself, with a ref, as a match or a candidate is shown. @param {Shape} shape */
export function soleLine(shape) {
  if (CONTROLS.has(shape.role)) return controlLine(shape, shape.role, nameOf(shape));
  const plain = () => (isClickable(shape) ? 'clickable' : scrollStates(shape.element, false) ? 'scrollable' : 'text');
  const role = shape.role && shape.role !== 'paragraph' ? shape.role : plain();
  const isSmall = shape.end - shape.order < 200;
  const content = () => (!isSmall || role === 'scrollable' ? '' : role === 'text' ? textOf(shape) : contentOf(shape));
  const name = role === 'text' ? content() || nameOf(shape) : nameOf(shape) || content();
  return controlLine(shape, role, shorten(name, 100));
}

/** The shape of any element, visible or not. @param {Element} element */
export function shapeFor(element) {
  const scan = current();
  const known = scan.shapeOf(element);
  if (known) return known;
  const shape = new Shape(scan, element, null);
  scan.shapes.pop();
  shape.tag = element.localName;
  shape.role = roleOf(element);
  shape.states = [...statesOf(element, shape.role), 'hidden'];
  shape.value = valueOf(element, shape.role);
  const text = FIELDS.has(shape.role) ? '' : shorten(tidy(element.textContent ?? ''), 100);
  shape.label = element.getAttribute('aria-label') ?? text;
  return shape;
}

/** What tells a shape from its twins: the row or region that it is in, or else the text before it. @param {Shape} shape */
export function placeOf(shape) {
  const own = contentOf(shape);
  for (let at = shape.parent; at; at = at.parent) {
    const isPlace = PLACES.has(at.role) || DIALOGS.has(at.role);
    const name = isPlace && at.role !== 'row' ? nameOf(at) : '';
    const text = name || (at.end - at.order < 60 ? contentOf(at) : '');
    if (isPlace && (text !== own || at.role !== 'listitem'))
      return text && text !== own ? [`in ${at.role}`, shorten(text, 60)] : `in ${at.role}`;
    if (text && text !== own && text !== nameOf(shape) && at.tag !== 'body')
      return ['beside', shorten(text.replace(own, '').trim(), 60)];
  }
  const heading = shape.scan.shapes.findLast(({ role, end }) => role === 'heading' && end <= shape.order);
  return heading ? ['under', shorten(nameOf(heading), 60)] : null;
}

/** @param {Line} line */
function isNear({ shape, last }) {
  if (shape.tag) {
    const box = shape.element.getBoundingClientRect();
    if (box.width > 0 || box.height > 0 || !shape.parent) return intersectsViewport(box);
    return intersectsViewport(shape.parent.element.getBoundingClientRect());
  }
  // The page may have replaced the text since the scan.
  if (!shape.node.isConnected) return intersectsViewport(shape.element.getBoundingClientRect());
  const range = document.createRange();
  range.selectNodeContents(shape.node);
  if (last?.node.parentNode === shape.node.parentNode) range.setEndAfter(last.node);
  return intersectsViewport(range.getBoundingClientRect());
}

/** A line without what is below it. @param {Line} line @returns {Record<string, unknown>} */
export function wire({ shape, role, name, value, states, inline, handle, folded, repeat, piece }) {
  const sensitive = (shape.tag && isSensitive(shape.element)) || undefined;
  const id = folded || role === '…' ? 0 : handle && shape.tag ? itemId(shape.node) : idOf(shape.node, piece);
  return { id, role, name, value, handle, folded, repeat, sensitive, states, inline: inline.map(wire) };
}

/** @param {Line[]} lines @param {number} depth @param {boolean} repeated @returns {Record<string, unknown>[]} */
export const wireTree = (lines, depth = 0, repeated = false) =>
  lines.flatMap((line) => {
    const repeat = repeated || line.repeat;
    const below = wireTree(line.below, depth + 1, repeat);
    const near = line.role === '…' || (!line.folded && (below.some((kid) => kid.near) || isNear(line)));
    return [{ ...wire(line), depth, repeat, near }, ...below];
  });
