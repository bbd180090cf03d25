// Which item of a list a node shows. Lists write new items into old nodes as they sort, page and scroll, so a node's number
// ends when its row has come to show another item. A row that is only edited keeps it.

import { idOf, nodeOf, retire } from './ids.js';
import { CONTROLS } from './roles.js';
import { current, isFresh, rescanned } from './survey.js';
import { tidy } from './text.js';
import { setOf } from './tree.js';

/** @import { Scan, Shape } from './scan.js' */

/**
 * One of the rows that a node is in, as it was seen.
 * @typedef {object} Row
 * @property {Element} element
 * @property {string[]} own The words that told it from its neighbours.
 * @property {Map<Node, string[]>} neighbours Its own and theirs.
 * @property {boolean} inList It is surely a row, and not one of a few buttons or boxes.
 * @property {string} mark
 * @property {string | null} text None if the scan was behind the page.
 */

const ROWS = setOf('article listitem option row treeitem');
const MARKS = ['data-id', 'data-key', 'data-index', 'aria-rowindex', 'aria-posinset'];
const LARGEST_ROW = 200;
const MOST_LEVELS = 4;
/** So many boxes that are alike are a list, though they have no role. */
const LIST = 6;
/** A time that is told from now says nothing of which item it is. */
const PASSING = /\b(?:ago|now|today|yesterday)\b/i;
/** How many rows on each side a key must differ from, and how many have theirs remembered. */
const [COMPARED, REMEMBERED] = [20, 4];

/** @type {WeakMap<Node, Row[]>} */
const seen = new WeakMap();
/** What each retired number's node showed. @type {Map<number, { node: WeakRef<Node>, row: Row }>} */
const former = new Map();
const MOST_FORMER = 2000;

/** @template T @param {(shape: Shape) => T} compute @returns {(shape: Shape) => T} */
function cached(compute) {
  const known = new WeakMap();
  return (shape) => (known.has(shape) ? known : known.set(shape, compute(shape))).get(shape);
}

/** @param {Shape} row */
const contentsOf = (row) => row.scan.shapes.slice(row.order, Math.min(row.end, row.order + LARGEST_ROW));

/** @param {Shape} shape */
function kindOf(shape) {
  if (ROWS.has(shape.role)) return shape.role;
  const hasControl = contentsOf(shape).some(({ role }) => CONTROLS.has(role));
  return `${shape.tag} ${shape.element.classList[0]} ${shape.kids.find((kid) => kid.tag)?.tag} ${hasControl}`;
}
const listsIn = cached((parent) => Map.groupBy(parent.kids.filter(({ tag }) => tag), kindOf));

/** It and its like siblings. Two boxes that are alike are as likely to be a layout. @param {Shape} shape */
function listOf(shape) {
  const alike = (shape.parent && shape.tag && listsIn(shape.parent).get(kindOf(shape))) || [shape];
  return alike.length > 2 || ROWS.has(shape.role) ? alike : [shape];
}

/** @param {string} words */
const withoutNumbers = (words) => words.replace(/\d[\d.,:]*/g, '#');

/** Its texts, and its fields' values after an `=`. */
const textsIn = cached((row) => contentsOf(row).map(({ text, label, value }) => (value ? `=${value}` : tidy(label ?? text))).filter((text) => text && !PASSING.test(text)));
/** Each also with its numbers left out, since a count or a price may change while the item stays. */
const wordsIn = cached((row) => new Set(textsIn(row).flatMap((text) => [withoutNumbers(text), text])));

/** @param {Shape} row @param {number} reach */
function around(row, reach) {
  const list = listOf(row);
  const at = list.indexOf(row);
  return list.slice(Math.max(at - reach, 0), at + reach + 1);
}

/** What no neighbour has. Bare numbers count only where there is nothing else, since they are so often a rank. */
const ownWords = cached((row) => {
  const others = around(row, COMPARED).filter((other) => other !== row);
  const isOwn = (/** @type {string} */ words) => words !== '#' && !others.some((other) => wordsIn(other).has(words));
  const own = others.length > 0 ? textsIn(row).flatMap((text) => [withoutNumbers(text), text].find(isOwn) ?? []) : [];
  const worded = own.filter((words) => /\p{L}/u.test(words));
  return worded.length > 0 ? worded : own;
});

/** @param {Shape | undefined} row @param {string[]} words */
const heldBy = (row, words) => words.filter((one) => row && wordsIn(row).has(one));

/** Where a virtual list has put the row, and what it calls it. @param {Element} element */
function markOf(element) {
  const { style } = /** @type {HTMLElement} */ (element);
  return [...MARKS.map((name) => element.getAttribute(name)), style?.top, style?.transform].join();
}

/** The rows that a shape is in, innermost first. @param {Shape} shape */
function rowsAround(shape) {
  const rows = [];
  for (let at = shape; at.parent && at.end - at.order <= LARGEST_ROW && rows.length < MOST_LEVELS; at = at.parent) {
    if (ownWords(at).length > 0) rows.push(at);
  }
  return rows;
}

const record = cached((row) => ({
  element: row.element,
  own: ownWords(row),
  neighbours: new Map(around(row, REMEMBERED).map((other) => [other.node, ownWords(other)])),
  inList: ROWS.has(row.role) || listOf(row).length >= LIST,
  mark: markOf(row.element),
  text: isFresh(row.scan) ? row.element.textContent : null,
}));

/** @param {Row} was @param {Scan} scan @param {boolean} strict */
function showsAnother(was, scan, strict) {
  const row = scan.shapeOf(was.element);
  const kept = heldBy(row, was.own);
  if (!row || kept.length === was.own.length) return false;
  const lost = was.own.filter((words) => !kept.includes(words));
  const passedOn = Math.max(...listOf(row).map((other) => heldBy(other, lost).length));
  const hasTakenOver = [...was.neighbours].some(
    ([node, words]) => node !== row.node && heldBy(row, words).some((one) => heldBy(scan.shapeOf(node), [one]).length === 0),
  );
  // Where half of a row has changed places, nothing says which half is the item. To refuse is the safe mistake.
  if (kept.length > 0) return passedOn >= kept.length && hasTakenOver;
  if (passedOn > 0 || hasTakenOver || (was.inList && (strict || markOf(row.element) !== was.mark))) return true;
  // What has been typed into the rows makes no other items of them.
  const named = [...was.neighbours].filter(([, words]) => words.some((one) => !one.startsWith('=')));
  const replaced = named.filter(([node, words]) => heldBy(scan.shapeOf(node), words).length === 0);
  return replaced.length > 1 && replaced.length > named.length / 2;
}

/** The scan to judge a node by. Scanning takes time, so only new words in its rows are a reason to. @param {Node} node */
const scanFor = (node) => (seen.get(node)?.some(({ element, text }) => element.textContent !== text) ? rescanned() : current());

/**
 * Retires the node's number if it has come to show another item, and says whether it has.
 * @param {Node} node
 * @param {boolean} strict Within one action, no row is expected to be renamed.
 */
export function hasMovedOn(node, strict) {
  const scan = scanFor(node);
  const row = seen.get(node)?.findLast((was) => showsAnother(was, scan, strict));
  if (!row) return false;
  former.set(idOf(node), { node: new WeakRef(node), row });
  if (former.size > MOST_FORMER) former.delete(former.keys().next().value ?? 0);
  retire(node);
  seen.delete(node);
  return true;
}

/** Takes what the node shows now for its item. @param {Node} node */
export function remember(node) {
  const shape = scanFor(node).shapeOf(node);
  if (shape) seen.set(node, rowsAround(shape).map(record));
}

/** The number for the item that the node shows now. @param {Node} node */
export function itemId(node) {
  hasMovedOn(node, false);
  remember(node);
  return idOf(node);
}

/** Whether a number still stands for its item. @param {number} id */
export function alive(id) {
  const node = nodeOf(id);
  return node !== null && (!seen.has(node) || itemId(node) === id);
}

/** For a retired number: what its node shows now, and what shows its item. @param {number} id */
export function successors(id) {
  const { node, row: was } = former.get(id) ?? {};
  const [shape, row] = [current().shapeOf(node?.deref() ?? null), current().shapeOf(was?.element ?? null)];
  if (!was || !shape || !row) return null;
  const alike = (/** @type {Shape} */ holder) => holder.all().filter(({ tag, role }) => tag === shape.tag && role === shape.role);
  const isSplit = heldBy(row, was.own).length > 0;
  const moved = isSplit ? undefined : listOf(row).find((other) => heldBy(other, was.own).length > was.own.length / 2);
  return { shape, isSplit, item: moved && alike(moved)[alike(row).indexOf(shape)] };
}

/** What tells the outermost row around a shape from its neighbours. @param {Shape} shape */
export const itemKey = (shape) => rowsAround(shape).map(ownWords).at(-1)?.join();
