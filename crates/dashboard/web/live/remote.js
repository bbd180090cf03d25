// The person's pointer and keys, passed on to a tab in the order in which they came.

import { call } from '../api.js';
import { h } from '../dom.js';
import { attempt } from '../widgets/toast.js';

/** As `live_input` takes it. @typedef {{ type: string } & Record<string, unknown>} Input */

const BUTTONS = ['left', 'middle', 'right'];
const MODIFIERS = /** @type {const} */ (['Alt', 'Control', 'Meta', 'Shift']);
/** A double click's presses are this close, in milliseconds and in pixels. */
const [SAME_TIME, SAME_PLACE] = [500, 4];
const LINE_PIXELS = 40;

/** @param {MouseEvent | KeyboardEvent} event */
const modifiersOf = (event) => (event.getModifierState('AltGraph') ? [] : MODIFIERS.filter((name) => event.getModifierState(name)));

export class Remote {
  tab = '';
  /** The page's viewport, in its own pixels. */
  size = { width: 1, height: 1 };
  image = h('img', { alt: 'The tab', draggable: 'false' });
  /** It has the focus for the page, since only a field is told of pasting and of composed text. */
  keyboard = h('textarea', { class: 'unseen', 'aria-label': 'Keyboard of the tab. Shift+Escape leaves it.', autocomplete: 'off', spellcheck: 'false' });
  /** @type {Input[]} */
  #queue = [];
  /** @type {Promise<void> | undefined} */
  #sending;
  #press = { at: 0, x: 0, y: 0, count: 0 };

  constructor() {
    const { image, keyboard } = this;
    for (const type of /** @type {const} */ (['pointerdown', 'pointerup', 'pointermove'])) image.addEventListener(type, (event) => this.#pointer(event));
    for (const type of /** @type {const} */ (['keydown', 'keyup'])) keyboard.addEventListener(type, (event) => this.#key(event));
    for (const type of ['mousedown', 'contextmenu']) image.addEventListener(type, (event) => event.preventDefault());
    image.addEventListener('wheel', (event) => this.#wheel(event), { passive: false });
    keyboard.addEventListener('compositionend', () => this.#passText());
    keyboard.addEventListener('input', (event) => /** @type {InputEvent} */ (event).isComposing || this.#passText());
  }

  /** @param {Input[]} events */
  send(...events) {
    // Only the latest of several moves matters.
    if (events[0]?.type === 'move' && this.#queue.at(-1)?.type === 'move') this.#queue.pop();
    this.#queue.push(...events);
    this.#sending ??= attempt(() => this.#drain());
  }

  /** Once the tab has had all the input so far. An answer must not overtake the last keys. */
  async sent() {
    await this.#sending;
  }

  async #drain() {
    try {
      while (this.#queue.length) await call('live_input', { tab: this.tab, events: this.#queue.splice(0) });
    } finally {
      [this.#sending, this.#queue] = [undefined, []];
    }
  }

  /** @param {MouseEvent} event */
  #placeOf(event) {
    const box = this.image.getBoundingClientRect();
    const [x, y] = [((event.clientX - box.x) / box.width) * this.size.width, ((event.clientY - box.y) / box.height) * this.size.height];
    return { x, y, modifiers: modifiersOf(event) };
  }

  /** @param {PointerEvent} event */
  #pointer(event) {
    const [place, { buttons }, button] = [this.#placeOf(event), event, BUTTONS[event.button]];
    if (event.type === 'pointermove') return this.send({ type: 'move', ...place, buttons });
    if (!button) return;
    if (event.type === 'pointerdown') {
      const last = this.#press;
      const isAgain = event.timeStamp - last.at < SAME_TIME && Math.hypot(event.x - last.x, event.y - last.y) < SAME_PLACE;
      this.#press = { at: event.timeStamp, x: event.x, y: event.y, count: isAgain ? (last.count % 3) + 1 : 1 };
      this.image.setPointerCapture(event.pointerId);
      this.keyboard.focus({ preventScroll: true });
    }
    this.send({ type: event.type === 'pointerdown' ? 'down' : 'up', ...place, button, buttons, count: this.#press.count });
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    this.send({ type: 'wheel', ...this.#placeOf(event), dx: event.deltaX * unit, dy: event.deltaY * unit });
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { key, code, keyCode: number } = event;
    const modifiers = modifiersOf(event);
    const isShortcut = modifiers.includes('Control') || modifiers.includes('Meta');
    if (key === 'Escape' && event.shiftKey) return this.keyboard.blur();
    // These bring their text to the field, and from there to the page.
    if (event.isComposing || ['Dead', 'Process', 'Unidentified'].includes(key) || (isShortcut && key.toLowerCase() === 'v')) return;
    event.preventDefault();
    const text = isShortcut ? '' : key === 'Enter' ? '\r' : [...key].length === 1 ? key : '';
    this.send({ type: event.type === 'keydown' ? 'key_down' : 'key_up', key, code, number, text, modifiers });
  }

  #passText() {
    const text = this.keyboard.value;
    this.keyboard.value = '';
    if (text) this.send({ type: 'text', text });
  }

  /** Chooses in a list that is open, by the keys that a person would use. @param {number} index */
  choose(index) {
    /** @param {string} key @param {number} number */
    const stroke = (key, number) => ['key_down', 'key_up'].map((type) => ({ type, key, code: key, number, text: key === 'Enter' ? '\r' : '' }));
    this.send(...stroke('Home', 36), ...Array.from({ length: index }, () => stroke('ArrowDown', 40)).flat(), ...stroke('Enter', 13));
    this.keyboard.focus({ preventScroll: true });
  }
}
