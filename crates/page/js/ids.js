// This document's numbers for its nodes. The Rust side turns the ones it shows into refs.

/** @type {WeakMap<Node, number[]>} */
const ids = new WeakMap();
/** @type {Map<number, WeakRef<Node>>} */
const nodes = new Map();
const collected = new FinalizationRegistry((/** @type {number} */ id) => nodes.delete(id));
const DOCUMENT = crypto.getRandomValues(new Uint32Array(3)).join('-');
let last = 0;

export const documentId = () => DOCUMENT;

/** @param {Node} node @param {number} piece Long text takes several lines, and a snapshot can resume after any. */
export function idOf(node, piece = 0) {
  const own = ids.get(node) ?? [];
  if (!own[piece]) {
    own[piece] = ++last;
    ids.set(node, own);
    nodes.set(last, new WeakRef(node));
    collected.register(node, last);
  }
  return own[piece];
}

/** Its number stands for nothing from now on, and it gets another. @param {Node} node */
export function retire(node) {
  for (const id of ids.get(node) ?? []) nodes.delete(id);
  ids.delete(node);
}

/** The node, while it is in this document. @param {number} id */
export function nodeOf(id) {
  const node = nodes.get(id)?.deref();
  return node?.isConnected && node.ownerDocument === document ? node : null;
}

/** The element, or the one around a run of text. @param {number} id */
export function elementOf(id) {
  const node = nodeOf(id);
  if (!node || node instanceof Element) return node;
  return node.parentNode instanceof ShadowRoot ? node.parentNode.host : node.parentElement;
}
