// What differs between two scans, as lines. Only the parts that differ are outlined.

import { itemKey } from './items.js';
import { wire } from './lines.js';
import { Outliner } from './outline.js';
import { BLOCK, flowOf } from './text.js';
import { setOf } from './tree.js';

/** @import { Line } from './lines.js' */
/** @import { Scan, Shape } from './scan.js' */
/** @typedef {{ how: 'added' | 'removed' | 'changed' | 'transient', line: Line, at?: number }} Change */

/** Characters to outline of each scan. Past that, changed items are counted and not read. */
const ALLOWANCE = 60_000;
const MOST_KEYED = 400;
const ITEMS = setOf('listitem option row');
/** A replaced list up to this long is shown whole, so that the lines say what it holds now. */
const SHORT_LIST = 20;
const WAITING =
  'loading|fetching|saving|searching|processing|submitting|sending|working|updating|refreshing|signing in|logging in|checking|please wait|one moment' +
  '|generating|uploading|downloading|exporting|importing|deleting|creating|connecting|syncing|verifying|preparing|running';
/** "Loading more…" waits at the end of an endless list until it is scrolled to. */
const LOADING = new RegExp(`^(?:(?:${WAITING})\\b(?! more)[^\\d.…!?]{0,30}(?:…|\\.{3})|loading|please wait\\.?)$`, 'i');

/** Outlines what is not in `same`. */
class Differing extends Outliner {
  detailed = false;
  unread = 0;
  #whole = false;

  /** @param {Set<Shape>} same */
  constructor(same) {
    super();
    this.same = same;
  }

  /** @param {Shape} shape */
  visit(shape) {
    const whole = this.#whole;
    if (!whole && this.same.has(shape) && flowOf(shape) === BLOCK) {
      this.passed++;
      return this.endRun();
    }
    if (!whole && shape.tag && this.spent > ALLOWANCE) return void this.unread++;
    this.#whole ||= this.isOneLine(shape) || this.same.has(shape);
    super.visit(shape);
    this.#whole = whole;
  }

  /** @param {Shape} label */
  isRepeated(label) {
    const control = label.scan.shapeOf(/** @type {HTMLLabelElement} */ (label.element).control);
    return (
      super.isRepeated(label) &&
      !(control && this.same.has(control) && !this.same.has(label) && flowOf(control) === BLOCK)
    );
  }
}

/**
 * Adds each largest subtree that is the same in both scans to `same`, and each child that changed places to `moved`.
 * @param {Shape} old @param {Shape} now @param {Set<Shape>} same @param {Set<Node>} moved @returns {boolean}
 */
function pair(old, now, same, moved) {
  let equal =
    old.text === now.text &&
    old.value === now.value &&
    old.role === now.role &&
    old.label === now.label &&
    old.unseen === now.unseen &&
    (old.states === now.states || String(old.states) === String(now.states));
  const { length } = now.kids;
  const aligned = old.kids.length === length && old.kids.every((kid, at) => kid.node === now.kids[at].node);
  if (aligned && length === 0) return equal;
  const byNode = aligned ? null : new Map(old.kids.map((kid) => [kid.node, kid]));
  const kept = [];
  let [order, reordered] = [-1, false];
  equal &&= aligned;
  for (let at = 0; at < length; at++) {
    const before = byNode ? byNode.get(now.kids[at].node) : old.kids[at];
    if (!before) continue;
    reordered ||= before.order < order;
    order = before.order;
    if (pair(before, now.kids[at], same, moved)) kept.push(before, now.kids[at]);
    else equal = false;
  }
  if (reordered) now.kids.forEach(({ node }) => moved.add(node));
  else if (!equal) kept.forEach((shape) => same.add(shape));
  return equal;
}

/** @param {Line} line @returns {string} */
export const wording = ({ role, name, value, states, inline }) =>
  JSON.stringify([role, name, value, states, inline.map(wording)]);

/** The node that stays the same when a line's words change. @param {Line} line */
export const ownerOf = ({ shape }) =>
  (shape.closest((at) => at.tag && (at === shape || flowOf(at) === BLOCK)) ?? shape).node;

/** @param {Line[]} lines @returns {Line[]} */
export const flatten = (lines) => lines.flatMap((line) => [line, ...flatten(line.below)]);

/**
 * Takes the lines with equal keys out of both lists, in order, and returns them in pairs.
 * @param {Set<Line>} olds @param {Set<Line>} news @param {(line: Line) => unknown} key
 */
function takePairs(olds, news, key) {
  const waiting = Map.groupBy(olds, key);
  return [...news].flatMap((line) => {
    const old = waiting.get(key(line))?.shift();
    return old && olds.delete(old) && news.delete(line) ? [[old, line]] : [];
  });
}

/**
 * Pairs each line with what it has become. Where items have changed nodes, as when a list with numbered rows loses its first, an
 * item's words tell that, and the node does not.
 * @param {Set<Line>} olds @param {Set<Line>} news @param {(line: Line) => number} owner
 */
function takeAltered(olds, news, owner) {
  const place = (/** @type {Line} */ line) => `${owner(line)} ${line.role === 'text'}`;
  if (olds.size === 0 || news.size === 0 || olds.size + news.size > MOST_KEYED) return takePairs(olds, news, place);
  const keys = new Map([...olds, ...news].map((line) => [line, itemKey(line.shape)]));
  const placesOf = (/** @type {Set<Line>} */ lines) => Map.groupBy(lines, (line) => keys.get(line));
  const [before, after] = [placesOf(olds), placesOf(news)];
  const hasMoved = (/** @type {Line} */ line) => {
    const [was, is] = [before, after].map((places) => places.get(keys.get(line))?.map(owner));
    return keys.get(line) !== undefined && was !== undefined && is !== undefined && !was.some((node) => is.includes(node));
  };
  return takePairs(olds, news, (line) => (hasMoved(line) ? `${line.role} ${keys.get(line)}` : place(line)));
}

/** @param {Scan | undefined} before None for a document that is new. @param {Scan} after */
export function compare(before, after) {
  const [same, moved] = [new Set(), new Set()];
  if (before?.root.node === after.root.node && pair(before.root, after.root, same, moved))
    return { changes: [], unread: 0 };
  const [oldOutliner, newOutliner] = [new Differing(same), new Differing(same)];
  const oldLines = before ? flatten(oldOutliner.outline([before.root])) : [];
  const newLines = flatten(newOutliner.outline([after.root]));
  const [olds, news] = [new Set(oldLines), new Set(newLines)];

  /** @type {Map<Node, number>} */
  const numbers = new Map();
  const owner = (/** @type {Line} */ line) => {
    const node = ownerOf(line);
    return numbers.get(node) ?? numbers.set(node, numbers.size).size - 1;
  };
  const untouched = takePairs(olds, news, (line) => `${owner(line)} ${wording(line)}`);
  const rebuilt = takePairs(olds, news, wording);
  /** @type {Map<Line, Change['how']>} */
  const hows = new Map();
  for (const [old, line] of takeAltered(olds, news, owner)) {
    const emptied = old.value && line.value === undefined && line.role !== 'progressbar';
    if (emptied) line.value = '';
    const lost = old.states.filter(
      (state) => typeof state === 'string' && OPPOSITES.has(state) && !line.states.includes(state),
    );
    line.states.push(...lost.map((state) => OPPOSITES.get(String(state)) ?? ''));
    hows.set(line, 'changed');
  }
  for (const line of news) hows.set(line, 'added');

  // Lines that read as before still matter when they are part of a list that was replaced or sorted.
  const listOf = (/** @type {Line} */ { shape }) =>
    shape.closest((at) => ITEMS.has(at.role) || moved.has(at.node))?.parent?.node;
  const [oldLists, newLists] = [Map.groupBy(oldLines, listOf), Map.groupBy(newLines, listOf)];
  const kept = new Set(
    [...rebuilt, ...untouched.filter(([, { shape }]) => shape.closest(({ node }) => moved.has(node)))].map(
      ([, line]) => line,
    ),
  );
  const twins = new Map(rebuilt.map(([old, line]) => [line, old]));
  for (const [list, lines] of newLists) {
    const twin = lines.map((line) => twins.get(line)).find(Boolean);
    const formerly = (list && oldLists.get(twin ? listOf(twin) : list)) ?? [];
    if (!list || String(formerly.map(wording)) === String(lines.map(wording))) continue;
    const alsoChanged = lines.some((line) => hows.has(line)) || formerly.some((line) => olds.has(line));
    if (alsoChanged && lines.length > SHORT_LIST) continue;
    for (const line of lines.filter((line) => kept.has(line))) {
      if (!alsoChanged) line.states.push('reordered');
      hows.set(line, alsoChanged && twins.has(line) ? 'added' : 'changed');
    }
  }

  /** @type {Change[]} */
  const changes = [...olds].map((line) => ({ how: 'removed', line }));
  for (const line of newLines) {
    const how = hows.get(line);
    if (how) changes.push({ how, line });
  }
  return { changes: withoutInsides(changes), unread: Math.max(oldOutliner.unread, newOutliner.unread) };
}

const OPPOSITES = new Map([
  ['checked', 'unchecked'],
  ['disabled', 'enabled'],
  ['selected', 'unselected'],
  ['pressed', 'unpressed'],
]);

/** That a dialog or a menu went says enough about what was in it. @param {Change[]} changes */
function withoutInsides(changes) {
  const gone = changes.filter(
    ({ how, line }) => how === 'removed' && line.handle && (line.name || line.below.length > 3),
  );
  const inside = new Set(gone.flatMap(({ line }) => flatten(line.below)));
  return changes.filter(({ how, line }) => how !== 'removed' || !inside.has(line));
}

/** @param {Line} line @returns {boolean} */
export const isLoading = ({ role, name, value, states, inline }) =>
  states.includes('busy') ||
  (role === 'progressbar' ? value === undefined : role === 'spinner' || (role !== 'link' && LOADING.test(name))) ||
  inline.some(isLoading);

/**
 * The `most` telling changes, in their order: messages, then what is new, then what went.
 * @param {Change[]} changes @param {number} most @param {number} unread @param {number} mostRemovals
 */
export function report(changes, most, unread, mostRemovals = Infinity) {
  const removals = changes.filter(({ how }) => how === 'removed');
  const isTelling = (/** @type {Change} */ { line }) => ITEMS.has(line.role) || /^(?:alert|status|dialog)/.test(line.role) || isLoading(line);
  const spare = removals.filter((change) => !isTelling(change)).slice(mostRemovals);
  const unwanted = new Set(spare.length > 1 ? spare : []);
  const firstRemovals = new Set(removals.slice(0, 5));
  const weight = (/** @type {Change} */ change) => {
    if (change.how === 'removed') return firstRemovals.has(change) ? 1 : 3;
    return change.how === 'transient' || /^(?:alert|status|dialog)/.test(change.line.role) || isLoading(change.line)
      ? 0
      : 2;
  };
  const chosen = new Set(changes.filter((change) => !unwanted.has(change)).sort((a, b) => weight(a) - weight(b)).slice(0, most));
  const list = changes
    .filter((change) => chosen.has(change))
    .map(({ how, line, at }) => {
      const isThere = how === 'added' || how === 'changed';
      /** @returns {Line} */
      const unreachable = (/** @type {Line} */ line) => ({
        ...line,
        handle: false,
        inline: line.inline.map(unreachable),
      });
      return { how, at, loading: isLoading(line), line: wire(isThere ? line : unreachable(line)) };
    });
  return { list, omitted: changes.length - list.length + unread };
}
