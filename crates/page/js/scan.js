// A scan: one quick pass that records what the document shows, as a tree of shapes.
//
// Everything else reads scans, not the DOM. A scan holds only what can change without a trace (text, values, states);
// names and layout are worked out later, for the few shapes that a reply shows. Comparing two scans finds every
// change, whether a script, a style or the pointer caused it.

import { observe, revision } from './mutations.js';
import { CLIPPED, FADED, GONE, SHOWN, UNSEEN, presenceOf } from './presence.js';
import { CONTROLS, roleOf } from './roles.js';
import { isSensitive, statesOf, valueOf } from './states.js';
import { labelsOf, lineage, parentOf, rootOf, setOf, tagOf } from './tree.js';
import { isEditorInput } from './widgets.js';

/** @import { State } from './states.js' */

/** Their children are fallbacks, or are drawn by the browser. */
const OPAQUE = setOf('audio iframe img input meter progress select textarea video');
const SPACELESS = setOf('table tbody tfoot thead tr');
const WITH_VALUE = setOf('combobox listbox meter progressbar searchbox slider spinbutton textbox');
const HOSTS = setOf('article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span');
const FRAMES = setOf('embed frame iframe object');
/** The parser stops nesting at 512; a script need not. */
const DEEPEST = 600;
/** Most scans are asked for a few shapes, and walking down to those is cheaper than indexing all. */
const DESCENTS = 30;
/** @type {never[]} */
const NONE = [];

/** A canvas may hold what it paints, for assistive technology. Bare text there is for a browser that has no canvas. */
const ACCESSIBLE = '[role], table, ul, ol, button, input, select';
const NAMED_IN_SVG = 'text, a, foreignObject, [role], [tabindex], [aria-label], :scope > * title';

/** @type {WeakSet<Element>} */
const collapsed = new WeakSet();
/** Whether a scan has ever seen it closed. @param {Element} element */
export const wasCollapsed = (element) => collapsed.has(element);

/** A visible element or text node. */
export class Shape {
  /** @type {Shape[]} */ kids = NONE;
  /** @type {State[]} */ states = NONE;
  /** @type {string | undefined} */ value = undefined;
  /** @type {string | null} */ label = null;
  /** Empty for text. */
  tag = '';
  role = '';
  text = '';
  /** Hidden from assistive technology, or inert. */
  muted = false;
  /** It only holds something that is drawn. */
  unseen = false;

  /** @param {Scan} scan @param {Node} node @param {Shape | null} parent */
  constructor(scan, node, parent) {
    this.scan = scan;
    this.node = node;
    this.parent = parent;
    this.order = scan.shapes.push(this) - 1;
    /** The order of the first shape that is past its descendants. */
    this.end = this.order + 1;
  }

  /** @returns {Element} The element, or the one around the text. */
  get element() {
    return /** @type {Element} */ (this.tag ? this.node : this.parent?.node);
  }

  /** @param {Shape} other */
  holds(other) {
    return other.order >= this.order && other.order < this.end;
  }

  /** Itself and its descendants, in order. */
  all() {
    return this.scan.shapes.slice(this.order, this.end);
  }

  /** @param {(shape: Shape) => unknown} test @returns {Shape | null} */
  closest(test) {
    /** @type {Shape | null} */
    let shape = this;
    while (shape && !test(shape)) shape = shape.parent;
    return shape;
  }
}

export class Scan {
  /** @type {Shape[]} */ shapes = [];
  /** @type {Shape[]} */ frames = [];
  /** Elements that could have a closed shadow root. @type {Shape[]} */ hosts = [];
  /** @type {(Document | ShadowRoot)[]} */ roots = [document];
  /** Each control's visible labels. @type {Map<Element, Shape[]>} */ labels = new Map();
  /** @type {Map<Node, Shape> | undefined} */ #byNode;
  #descents = 0;
  #inCanvas = false;
  elements = 0;

  constructor() {
    const start = performance.now();
    const top = document.documentElement ?? document.createElement('html');
    this.root = this.#element(top, null, SHOWN, 0) ?? Object.assign(new Shape(this, top, null), { tag: 'html' });
    this.roots.forEach(observe);
    this.revision = revision();
    this.at = performance.now();
    this.cost = this.at - start;
  }

  /** @param {Node | null} node */
  shapeOf(node) {
    if (!this.#byNode && node?.isConnected && this.#descents++ < DESCENTS) {
      /** @type {Shape | undefined} */
      let shape = this.root;
      const path = [node, ...lineage(parentOf(node))].reverse().slice(1);
      for (const step of path) shape = shape?.kids.find((kid) => kid.node === step);
      if (shape?.node === node) return shape;
    }
    if (!this.#byNode && node) {
      this.#byNode = new Map();
      for (const shape of this.shapes) this.#byNode.set(shape.node, shape);
    }
    return node ? this.#byNode?.get(node) : undefined;
  }

  /** @param {Element} element @param {Shape | null} parent @param {number} outer @param {number} depth */
  #element(element, parent, outer, depth) {
    const tag = tagOf(element);
    let presence = this.#inCanvas ? (element.matches('[hidden], [aria-hidden=true], script, style') ? GONE : SHOWN) : presenceOf(element, tag, outer);
    if (presence !== SHOWN && outer < UNSEEN && (tag === 'textarea' || tag === 'div') && isEditorInput(element)) presence = SHOWN;
    if (presence >= UNSEEN && tag === 'input' && standsBehindLabel(element)) presence = outer >= UNSEEN ? GONE : SHOWN;
    if (presence === GONE || depth > DEEPEST) return null;
    const shape = new Shape(this, element, parent);
    this.elements++;
    shape.tag = tag;
    shape.unseen = presence >= UNSEEN;
    shape.muted = parent?.muted ?? false;
    if (!shape.unseen) this.#read(shape, element, presence === FADED);
    if (presence === FADED && !CONTROLS.has(shape.role) && !parent?.closest(({ role }) => CONTROLS.has(role))) {
      shape.unseen = true;
      shape.role = '';
    }
    if (tag === 'canvas') {
      this.#inCanvas = !shape.unseen && element.querySelector(ACCESSIBLE) !== null;
      if (this.#inCanvas) this.#children(shape, element, presence, depth + 1);
      this.#inCanvas = false;
    } else if (!OPAQUE.has(tag) && (tag !== 'svg' || element.querySelector(NAMED_IN_SVG))) {
      this.#children(shape, element, presence, depth + 1);
    }
    shape.end = this.shapes.length;
    if (shape.unseen && shape.kids.length === 0 && (presence === CLIPPED || !tag.includes('-'))) {
      if (this.hosts.at(-1) === shape) this.hosts.pop();
      this.shapes.pop();
      return null;
    }
    return shape;
  }

  /** @param {Shape} shape @param {Element} element @param {boolean} faded */
  #read(shape, element, faded) {
    const { tag } = shape;
    const role = (shape.role = roleOf(element, tag));
    const states = statesOf(element, role, tag);
    if (role === 'combobox' && states.includes('collapsed')) collapsed.add(element);
    if (faded) states.push('transparent');
    if (states.length > 0) shape.states = states;
    if (element.hasAttributes()) {
      shape.label = element.getAttribute('aria-label') ?? (tag === 'img' ? element.getAttribute('alt') : null);
      shape.muted ||= element.getAttribute('aria-hidden') === 'true' || element.hasAttribute('inert');
    }
    if (tag === 'input') {
      const input = /** @type {HTMLInputElement} */ (element);
      isSensitive(input);
      if (role === 'button' && input.type !== 'file') shape.text = input.value;
    }
    if (WITH_VALUE.has(role) || tag === 'input') shape.value = valueOf(element, role);
    if (FRAMES.has(tag) && !faded && (role === 'iframe' || /** @type {HTMLObjectElement} */ (element).contentWindow)) {
      shape.role = 'iframe';
      if (element.clientWidth > 1 && element.clientHeight > 1) this.frames.push(shape);
      else shape.role = '';
    }
    const control = tag === 'label' && /** @type {HTMLLabelElement} */ (element).control;
    if (control) this.labels.set(control, [...(this.labels.get(control) ?? []), shape]);
  }

  /** @param {Shape} shape @param {Element} element @param {number} presence @param {number} depth */
  #children(shape, element, presence, depth) {
    const { tag } = shape;
    const canHost = HOSTS.has(tag) || tag.includes('-');
    const root = canHost ? rootOf(element) : null;
    if (root) this.roots.push(root);
    else if (canHost) this.hosts.push(shape);
    const showsText = !shape.unseen && !(tag === 'details' && !element.hasAttribute('open'));
    /** @type {Shape[]} */
    const kids = (shape.kids = []);
    const assigned = tag === 'slot' ? /** @type {HTMLSlotElement} */ (element).assignedNodes?.() : null;
    let index = 0;
    let node = assigned?.[0] ?? (root ?? element).firstChild;
    for (; node; node = assigned?.length ? assigned[++index] : node.nextSibling) {
      const type = node.nodeType;
      if (type === Node.ELEMENT_NODE) {
        const kid = this.#element(/** @type {Element} */ (node), shape, presence, depth);
        if (kid) kids.push(kid);
      } else if (type === Node.TEXT_NODE && showsText) {
        const text = /** @type {Text} */ (node).data;
        if (!text || (SPACELESS.has(tag) && !text.trim())) continue;
        const kid = new Shape(this, node, shape);
        kid.text = text;
        kid.muted = shape.muted;
        kids.push(kid);
      }
    }
  }
}

/** A hidden checkbox, radio or file input that is operated through its label. @param {Element} element */
function standsBehindLabel(element) {
  const { type } = /** @type {HTMLInputElement} */ (element);
  return (type === 'checkbox' || type === 'radio' || type === 'file') && Boolean(visibleLabel(element));
}

/** @param {Element} element */
export const visibleLabel = (element) =>
  labelsOf(element).find((label) => label.checkVisibility({ visibilityProperty: true }));
