// The current scan, and what only the browser can add to it: closed shadow roots, frames' ids and click listeners.

import { elementOf, idOf, nodeOf } from './ids.js';
import { revision } from './mutations.js';
import { Scan } from './scan.js';

/** @import { Shape } from './scan.js' */
/** The nodes to search inside, or null for the whole document. @typedef {number[] | null} Within */

/** How long a scan stays good enough for a watch to start from, in milliseconds. */
const RECENT = 100;
const PROBED_AT_ONCE = 4000;

/** @type {Scan | undefined} */
let scan;
let scannedRevision = -1;
/** How each element looked when it was found to have no closed root. @type {WeakMap<Node, number>} */
const probed = new WeakMap();
/** An element that is put back into the page holds a new frame. @type {WeakMap<Node, { id: string, window: unknown }>} */
const frames = new WeakMap();
/** @type {WeakSet<Node>} */
export const clickListeners = new WeakSet();

export const current = () => (scan ??= new Scan());

/** @param {{ reuse?: boolean }} query */
export function survey({ reuse }) {
  if (!reuse || !scan || revision() !== scannedRevision || performance.now() - scan.at > RECENT) {
    scannedRevision = revision();
    scan = new Scan();
  }
  return {
    unprobed: scan.hosts.some(isUnprobed),
    frames: scan.frames.map(({ node, order }) => {
      const known = frames.get(node);
      return { id: idOf(node), order, frame: known && known.window === windowOf(node) ? known.id : null };
    }),
  };
}

/** Whether no node has changed since. @param {Scan} made */
export const isFresh = (made) => made.revision === revision();

/** The scan, made anew if the document has changed. */
export function rescanned() {
  if (!isFresh(current())) survey({});
  return current();
}

/** Something is about to change the page in a way that no mutation may show. */
export function expire() {
  scannedRevision = -1;
}

/** @param {Node} node */
const windowOf = (node) => /** @type {HTMLIFrameElement} */ (node).contentWindow;

/** Attaching a root leaves no trace, except that it upgrades an element or gives an empty one a size. @param {Shape} host */
function look({ element, tag, kids }) {
  const defined = tag.includes('-') && element.matches(':defined');
  const sized = kids.length === 0 && /** @type {HTMLElement} */ (element).offsetHeight > 0;
  return Number(defined) + 2 * Number(sized);
}

/** @param {Shape} host */
const isUnprobed = (host) => probed.get(host.node) !== look(host);

/** The elements to look at for closed roots, likeliest first. */
export function unprobed() {
  const hosts = current().hosts.filter(isUnprobed);
  const batch =
    hosts.length > PROBED_AT_ONCE ? hosts.sort((a, b) => look(b) - look(a)).slice(0, PROBED_AT_ONCE) : hosts;
  for (const host of batch) probed.set(host.node, look(host));
  return batch.map(({ node }) => node);
}

/** @param {{ id: number, frame: string }} query */
export function nameFrame({ id, frame }) {
  const node = nodeOf(id);
  if (node) frames.set(node, { id: frame, window: windowOf(node) });
}

/** Some are of other frames or of the browser's own widgets, so they are noted and not touched. @param {Node[]} nodes */
export function adoptListeners(...nodes) {
  for (const node of nodes) clickListeners.add(node);
}

/** The visible shapes of these nodes, none inside another. @param {Within} within */
export function scopeOf(within) {
  const scan = current();
  if (!within) return [scan.root];
  const shapes = within.flatMap((id) => scan.shapeOf(elementOf(id)) ?? []).sort((a, b) => a.order - b.order);
  let end = 0;
  return shapes.filter((shape) => shape.order >= end && (end = shape.end));
}

/** @param {Within} within */
export const shapesWithin = (within) => (within ? scopeOf(within).flatMap((shape) => shape.all()) : current().shapes);

/** @param {{ within: Within }} query */
export function framesWithin({ within }) {
  const scope = scopeOf(within);
  return current().frames.flatMap((frame) => (scope.some((shape) => shape.holds(frame)) ? idOf(frame.node) : []));
}
