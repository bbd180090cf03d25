// When each node last changed, and which nodes never stop changing.

import { isDevOverlay } from './tree.js';

/** In a sandbox without scripts no callback of ours runs, and each attempt is an error in the page's console. */
export const RUNS_CALLBACKS = !matchMedia('(scripting: none)').matches;

/** Changes closer together than this are one spell. */
const PAUSE = 250;
/** A node whose spell lasts longer is a clock, a ticker or an endless animation. */
const RESTLESS = 600;
/** Fewer changes than this are not yet a spell: the last action may have made them. */
const RHYTHM = 5;
const MOST_COMPARED = 2000;

/** Wall-clock times. @type {WeakMap<Node, { since: number, last: number, beats: number }>} */
const spells = new WeakMap();
/** @type {WeakMap<Node, number>} */
const times = new WeakMap();
/** @type {WeakSet<Node>} */
const observed = new WeakSet();

/** Told of each batch, with the start of the youngest spell in it. @type {Set<(since: number, records: MutationRecord[]) => void>} */
export const mutationListeners = new Set();
/** Told of each document and shadow root when it is first seen. @type {Set<(root: Node) => void>} */
export const rootListeners = new Set();
let batches = 0;
let framed = false;

const observer = new MutationObserver(note);

/** @param {MutationRecord[]} records */
function note(records) {
  const now = Date.now();
  let youngest = 0;
  for (const { target, type, addedNodes, removedNodes } of records) {
    let spell = spells.get(target);
    if (!spell || now - spell.last > PAUSE) spells.set(target, (spell = { since: now, last: now, beats: 0 }));
    spell.beats += Number(now - spell.last > 5);
    spell.last = now;
    if (spell.beats < RHYTHM) youngest = now;
    else if (now - spell.since < RESTLESS) youngest = Math.max(youngest, spell.since);
    if (type !== 'childList') times.set(target, now);
    else if (mutationListeners.size > 0) for (const node of [...addedNodes, ...removedNodes]) times.set(node, now);
  }
  batches++;
  for (const listener of mutationListeners) listener(youngest, records);
}

/**
 * Whether a batch that has just been made left the document as it found it, as when a framework renders the same again.
 * @param {MutationRecord[]} records
 */
export function changesNothing(records) {
  if (records.length > MOST_COMPARED) return false;
  /** @type {Map<Node, { seen: Set<string | null>, removed: Node[], added: Node[] }>} */
  const targets = new Map();
  for (const { target, type, attributeName, oldValue, addedNodes, removedNodes } of records) {
    const changes = targets.get(target) ?? { seen: new Set(), removed: [], added: [] };
    targets.set(target, changes);
    if (type === 'childList') {
      changes.added.push(...addedNodes);
      changes.removed.push(...removedNodes);
    } else if (!changes.seen.has(attributeName)) {
      changes.seen.add(attributeName);
      const element = /** @type {Element} */ (target);
      const isOverlays = attributeName !== null && isDevOverlay(element);
      if (!isOverlays && oldValue !== (attributeName === null ? target.nodeValue : element.getAttribute(attributeName))) return false;
    }
  }
  const markup = (/** @type {Node[]} */ nodes) => nodes.map((node) => (node instanceof Element ? node.outerHTML : node.nodeValue)).join('');
  // A node that came and went did its work meanwhile, as a link for a download does. One that was moved may be in a new order.
  return [...targets.values()].every(({ added, removed }) => {
    const gone = new Set(removed);
    return !added.some((node) => gone.has(node)) && markup(added) === markup(removed);
  });
}

/** @param {Node} root */
export function observe(root) {
  if (observed.has(root) || !RUNS_CALLBACKS) return;
  observed.add(root);
  observer.observe(root, { subtree: true, childList: true, attributeOldValue: true, characterDataOldValue: true });
  if (root === document) requestAnimationFrame(() => (framed = true));
  for (const listener of rootListeners) listener(root);
}

/** A number that grows whenever the document changes. */
export function revision() {
  const records = observer.takeRecords();
  if (records.length > 0) note(records);
  return batches;
}

/** Whether a frame has passed since the document was first seen, and nothing has ever changed. */
export const isUntouched = () => framed && revision() === 0;

/** When the node was last added, removed or altered, or 0. @param {Node} node */
export const changedAt = (node) => times.get(node) ?? 0;
