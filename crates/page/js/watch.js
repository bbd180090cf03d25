// Watching this document during an action: whether it is still busy, and what came, went, or came and went.

import { sinceInput } from './delivery.js';
import { compare, isLoading, ownerOf, report, wording } from './diff.js';
import { RUNS_CALLBACKS, changedAt, changesNothing, isUntouched, mutationListeners, revision, rootListeners } from './mutations.js';
import { Scan } from './scan.js';
import { current, expire } from './survey.js';
import { textOf } from './text.js';
import { holds, is, lineage } from './tree.js';

/** @import { Change } from './diff.js' */
/** @import { Line } from './lines.js' */

/** Events that mean something happened, though nothing in the DOM need show it. */
const STIRRINGS =
  `change copy cut fullscreenchange input invalid pause play ratechange reset scroll seeking select submit
  toggle volumechange`.split(/\s+/);
/** Choosing one of these again rightly does nothing. */
const CHOSEN = '[aria-selected=true], [aria-current]:not([aria-current=false]), [role=radio][aria-checked=true]';
const REPAINTS = ['transitionend', 'animationend', 'toggle'];
/** A longer animation is a countdown or a decoration, not a step towards the result. */
const LONGEST_ANIMATION = 1500;
/** Looking for short-lived text takes at most a share of the page's time: one part in this many. */
const SAMPLING_SHARE = 6;
const MOST_SEEN = 200;
/** Apart from rows, whose going is the news. */
const MOST_REMOVALS = 5;
const COSMETIC = /color|shadow|background|outline|filter|fill|stroke|decoration/;

/** @type {Map<number, Watch>} */
const watches = new Map();
/** What the gesture is aimed at. Focus that goes there is not an effect. @type {WeakRef<Element> | undefined} */
let aimedAt;

class Watch {
  began = Date.now();
  mutated = false;
  stirred = false;
  reframed = false;
  stored = stored();
  selected = selected();
  /** The action is a fill, which opens and shuts a list of options by itself. */
  filled = false;
  /** That fill has chosen from a list. */
  chose = false;
  /** The input that reached this document, if any. @type {'typing' | 'other' | undefined} */
  input;
  /** What the page last had to show for the action. @type {{ revision: number, nothing: boolean, loading: boolean } | undefined} */
  #shown;
  /** What samples have shown, by the node that showed it. @type {Map<Node, Change>} */
  seen = new Map();
  #revision = revision();
  #sampling = 0;
  #cost = current().cost;
  #listening = new AbortController();

  /** @param {boolean} late The document came during the action. @param {boolean} activityOnly */
  constructor(late, activityOnly) {
    this.before = late ? undefined : current();
    this.activityOnly = activityOnly;
    this.since = late ? 0 : performance.now();
    this.older = new Set(late ? [] : animations());
    mutationListeners.add(this.#onMutation);
    rootListeners.add(this.#listen);
    if (RUNS_CALLBACKS) current().roots.forEach(this.#listen);
  }

  /**
   * @param {number} since When the youngest spell of changes began. One from before the action is not its doing.
   * @param {MutationRecord[]} records
   */
  #onMutation = (since, records) => {
    this.mutated ||= since >= this.began;
    this.stirred ||= this.activityOnly || !changesNothing(records);
    this.#sampleSoon();
  };

  /** @param {Node} root */
  #listen = (root) => {
    const on = (/** @type {string} */ type, /** @type {(event: Event) => void} */ listener) =>
      root.addEventListener(type, listener, { capture: true, passive: true, signal: this.#listening.signal });
    for (const type of STIRRINGS) on(type, () => (this.stirred = true));
    for (const type of REPAINTS) on(type, () => this.#sampleSoon());
    for (const type of ['pointerdown', 'keydown']) on(type, () => (this.input ??= 'other'));
    on('input', (event) => (this.input = event instanceof InputEvent ? 'typing' : (this.input ?? 'other')));
    on('scroll', () => (this.mutated ||= Date.now() - this.began < LONGEST_ANIMATION));
    on('load', ({ target }) => (this.reframed ||= target instanceof HTMLIFrameElement));
    on('focusin', ({ target }) => {
      const [aim, element] = [aimedAt?.deref(), /** @type {Element} */ (target)];
      this.stirred ||= !aim || !(holds(aim, element) || holds(element, aim));
    });
    // A file picker is the browser's own.
    on('click', ({ target }) => (this.stirred ||= is(/** @type {Element} */ (target), 'input[type=file]')));
    // A field takes the caret, and a canvas or a player can answer a click with nothing but paint.
    on('pointerdown', ({ target }) => {
      const painted =
        'canvas, video, audio, embed, object, select, textarea, [contenteditable], input:not([type=button], [type=submit])';
      this.stirred ||= lineage(/** @type {Element} */ (target)).some((at) => is(at, `${painted}, ${CHOSEN}`));
    });
  };

  #sampleSoon() {
    if (this.activityOnly) return;
    this.#sampling ||= setTimeout(() => this.#sample(), Math.max(10, this.#cost * SAMPLING_SHARE));
  }

  #sample() {
    clearTimeout(this.#sampling);
    const start = performance.now();
    const { changes } = compare(this.before, new Scan());
    for (const { how, line } of changes) {
      const isNews = how !== 'removed' && line.value === undefined && (this.seen.size < MOST_SEEN || this.seen.has(ownerOf(line)));
      if (isNews && (how === 'added' || line.name !== nameBefore(this.before, line))) {
        this.seen.set(ownerOf(line), { how: 'transient', line, at: this.timeOf(line) });
      }
    }
    const loading = changes.some(({ how, line }) => how !== 'removed' && isLoading(line));
    this.#shown = { revision: revision(), nothing: changes.length === 0, loading };
    [this.#sampling, this.#cost] = [0, performance.now() - start];
    return this.#shown;
  }

  /** When a line's own nodes last changed, or else the nearest node around them. @param {Line} line @returns {number} */
  timeOf({ shape, last, below }) {
    const own = below.length > 0 ? [shape] : shape.scan.shapes.slice(shape.order, (last ?? shape).end);
    let time = own.reduce((latest, { node }) => Math.max(latest, changedAt(node)), 0);
    for (let at = shape.parent; at && time < this.began; at = at.parent) time = changedAt(at.node);
    // A container is listed before what it holds.
    return Math.min(Math.max(time, this.began), ...below.slice(0, 1).map((first) => this.timeOf(first)));
  }

  /** Whether a timer too long to wait for on every action is likely to bring this one's result. */
  expectsTimer() {
    if (!this.input || !this.before || pendingTimers('soon', this.since) === 0) return false;
    const isOnce = pendingTimers('once', this.since) > 0;
    // A debounce, however much the typing has changed already.
    if (isOnce && this.input === 'typing') return true;
    const { loading, nothing } = this.shown();
    return loading || (isOnce && nothing);
  }

  /** What the page has to show for the action so far. */
  shown() {
    return this.#shown?.revision === revision() ? this.#shown : this.#sample();
  }

  /** Whether the action has brought up a loading indicator. */
  isBusy() {
    return this.input !== undefined && this.before !== undefined && revision() !== this.#revision && this.shown().loading;
  }

  stop() {
    clearTimeout(this.#sampling);
    this.#listening.abort();
    mutationListeners.delete(this.#onMutation);
    rootListeners.delete(this.#listen);
  }
}

/** @param {Scan | undefined} before @param {Line} line */
function nameBefore(before, line) {
  const old = line.shape.tag ? before?.shapeOf(line.shape.node) : undefined;
  const text = (/** @type {Line['shape']} */ shape) =>
    shape
      .all()
      .map(({ text, label }) => label ?? text)
      .join('');
  return old && text(old) === text(line.shape) ? line.name : null;
}

/** What the page keeps in web storage, which a sandboxed frame has none of. */
function stored() {
  try {
    return JSON.stringify([localStorage, sessionStorage]);
  } catch {
    return '';
  }
}

/** Where the selection lies, if any text is selected. */
function selected() {
  const selection = getSelection();
  return selection?.isCollapsed === false ? `${selection.anchorOffset} ${selection.focusOffset}` : '';
}

const animations = () => current().roots.flatMap((root) => root.getAnimations());

/** Asks `timers.js`, which runs among the page's scripts. @param {'timers' | 'later' | 'soon' | 'once' | 'work'} kind @param {number} since */
function pendingTimers(kind, since) {
  let pending = 0;
  const hear = (/** @type {Event} */ event) =>
    (pending = Math.max(0, Number(/** @type {CustomEvent} */ (event).detail) & 0xffff));
  performance.addEventListener('tapline:pending', hear);
  performance.dispatchEvent(new CustomEvent(`tapline:${kind}`, { detail: since }));
  performance.removeEventListener('tapline:pending', hear);
  return pending;
}

/** Whether an animation is running and will soon end. @param {Animation} animation */
export const willEnd = ({ playState, effect, timeline }) =>
  playState === 'running' &&
  timeline instanceof DocumentTimeline &&
  Number(effect?.getComputedTiming().endTime) <= LONGEST_ANIMATION;

/** A change of colour or shadow, or a ripple, shows and hides nothing. @param {Animation} animation */
export function isCosmetic(animation) {
  if (animation instanceof CSSTransition && COSMETIC.test(animation.transitionProperty)) return true;
  const target = animation.effect instanceof KeyframeEffect && animation.effect.target;
  return Boolean(target && !target.textContent && getComputedStyle(target).pointerEvents === 'none');
}

/** False if the page is not being drawn. @returns {Promise<boolean> | boolean} */
export const nextFrame = () =>
  RUNS_CALLBACKS &&
  !document.hidden &&
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => (port1.close(), resolve(true));
    requestAnimationFrame(() => port2.postMessage(null));
  });

/** @param {{ id: number, late?: boolean, activityOnly?: boolean }} query */
export function watch({ id, late = false, activityOnly = false }) {
  if (!watches.has(id)) watches.set(id, new Watch(late, activityOnly));
  expire();
}

/** @param {number} id */
export const isWatching = (id) => watches.has(id);

/** @param {number} id */
export function unwatch(id) {
  watches.get(id)?.stop();
  watches.delete(id);
  expire();
}

/** @param {number} id */
export function tick(id) {
  const watch = watches.get(id);
  if (!watch) return { reframed: true };
  revision();
  const { mutated, reframed, older, since } = watch;
  watch.mutated = watch.reframed = false;
  const begun = animations().filter(
    (animation) => !older.has(animation) && willEnd(animation) && !isCosmetic(animation),
  );
  watch.stirred ||= begun.some((animation) => !(animation instanceof CSSTransition));
  const timers = RUNS_CALLBACKS ? pendingTimers('timers', since) : 0;
  const working = RUNS_CALLBACKS && pendingTimers('work', since) > 0;
  const isCalm = !mutated && !working && timers + begun.length === 0 && RUNS_CALLBACKS;
  const [expecting, busy] = [isCalm && watch.expectsTimer(), isCalm && watch.isBusy()];
  return { mutated, reframed, timers, animations: begun.length, working, expecting, busy, untouched: isUntouched() };
}

/** How many timers the last press has set that may be there to tell a hold from a click. */
export function holdTimers() {
  const pressed = performance.now() - sinceInput('pointerDown') - 1;
  return pendingTimers('timers', pressed) + pendingTimers('once', pressed);
}

/** For an action that rightly has nothing to do. */
export function stir() {
  for (const watch of watches.values()) watch.stirred = true;
}

/** Whether the page still shows what a sample saw, in whatever form. @param {Node} owner @param {Line} line @param {Line[]} present */
function stays(owner, line, present) {
  const names = (/** @type {Line} */ { name, inline }) => [name, ...inline.map((part) => part.name)].filter(Boolean);
  const shape = current().shapeOf(owner);
  const own = shape && !shape.unseen ? `${shape.label} ${textOf(shape)}` : null;
  if (names(line).length === 0) return shape?.role === line.role;
  return names(line).every((name) => own?.includes(name) || present.some((other) => names(other).includes(name)));
}

/** Whether anything appeared that only a listener could make a control. @param {number} id */
export function gainedElements(id) {
  const watch = watches.get(id);
  if (!watch?.before || current().elements > watch.before.elements) return true;
  return current().hosts.some(({ node }) => changedAt(node) >= watch.began);
}

/** @param {{ id: number, most: number }} query */
export function changes({ id, most }) {
  const watch = watches.get(id);
  revision();
  const { changes, unread } = compare(watch?.before, current());
  const present = changes.filter(({ how }) => how !== 'removed').map(({ line }) => line);
  const [owners, wordings] = [new Set(present.map(ownerOf)), new Set(present.map(wording))];
  for (const change of changes) change.at = watch?.timeOf(change.line) ?? Date.now();
  for (const [owner, change] of watch?.seen ?? []) {
    const words = wording(change.line);
    const isOurs = watch?.filled && (/^(?:listbox|option)$/.test(change.line.role) || (watch.chose && change.line.role !== 'alert'));
    const saysNothing = change.line.role === 'clickable' && !change.line.name;
    if (!isOurs && !saysNothing && !owners.has(owner) && !wordings.has(words) && !stays(owner, change.line, present)) changes.push(change);
    wordings.add(words);
  }
  const scheduled = RUNS_CALLBACKS && pendingTimers('later', watch?.since ?? 0) > 0;
  const hasSelected = !['', watch?.selected].includes(selected());
  const stirred = changes.length > 0 || !watch || watch.stirred || hasSelected || watch.stored !== stored();
  return { ...report(changes, most, unread, MOST_REMOVALS), stirred, scheduled };
}

/** @param {Element} element */
export function aimAt(element) {
  aimedAt = new WeakRef(element);
}

/** The value that a fill gave is reported with the fill, and is no change. @param {Element} element @param {Partial<Line['shape']>} held */
export function takeAsGiven(element, held, chose = false) {
  for (const watch of watches.values()) {
    Object.assign(watch.before?.shapeOf(element) ?? {}, held);
    watch.stirred = watch.filled = true;
    watch.chose ||= chose;
  }
}
