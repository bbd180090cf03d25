// The rows as a tree grid. Only those in sight are elements, so its cost does not grow with the timeline.

/** @import { Row } from '../types.js' */
/** @import { Line } from './nest.js' */
import { dispatch, h } from '../dom.js';
import { isToday, moment } from '../format.js';
import { Nest, flatten } from './nest.js';
import { COLUMNS, cells, toneOf } from './row.js';

/** Of a row and of the heading, as the style sheet has it. */
const HEIGHT = 24;
const SPARE = 10;
let grids = 0;

export class Grid {
  #nest = new Nest();
  /** @type {Line[]} */
  #lines = [];
  /** @type {Set<number>} */
  #folded = new Set();
  /** @type {Map<number, HTMLElement>} */
  #drawn = new Map();
  #chosen = -1;
  #name = `grid${++grids}`;
  #body = h('div', { role: 'rowgroup', class: 'rows', onmousedown: (event) => this.#press(event) });
  /** The moment that a video beside it has reached. */
  #reached = Infinity;

  /**
   * @param {object} owner
   * @param {(line: Line | undefined) => void} owner.choose The user has chosen another row, or none.
   * @param {(at: number) => string} [owner.when]
   * @param {boolean} [owner.follows] It keeps to the latest row until the user scrolls away or chooses one.
   */
  constructor(owner) {
    this.owner = owner;
    this.following = Boolean(owner.follows);
    const headings = Object.entries(COLUMNS).map(([name, text]) => h('div', { role: 'columnheader', class: `cell-${name}` }, text));
    const attributes = { role: 'treegrid', 'aria-label': 'Events', class: 'grid', tabindex: 0 };
    this.element = h('div', attributes, h('div', { role: 'row', class: 'row head', 'aria-rowindex': 1 }, headings), this.#body);
    this.element.addEventListener('keydown', (event) => this.#key(event));
    this.element.addEventListener('scroll', () => {
      const { scrollTop, scrollHeight, clientHeight } = this.element;
      if (clientHeight) this.following = Boolean(owner.follows) && scrollHeight - scrollTop - clientHeight < HEIGHT;
      this.#paint();
    });
    new ResizeObserver(() => this.#settle()).observe(this.element);
  }

  /** @returns {Line | undefined} */
  get chosen() {
    return this.#lines[this.#chosen];
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#nest = this.#nest.with(rows);
    this.element.classList.toggle('dated', !this.owner.when && rows.length > 0 && !isToday(rows[0].at));
    this.#lay();
  }

  /** Chooses the row that `fits`, if one shows. @param {(row: Row) => boolean} fits */
  find(fits) {
    if (!this.#lines.some((line) => fits(line.row))) this.#folded.clear(), this.#lay();
    const index = this.#lines.findIndex((line) => fits(line.row));
    if (index >= 0) this.choose(index);
    return index >= 0;
  }

  /** @param {number} index Or -1 for none. */
  choose(index) {
    this.#chosen = index;
    if (index >= 0) this.#reveal(index);
    this.#paint();
    this.owner.choose(this.chosen);
  }

  /** Dims what happened after `at`, and may bring the latest row before it into sight. @param {number} at @param {boolean} scrolls */
  reach(at, scrolls) {
    const index = this.#lines.findLastIndex((line) => line.row.at <= at);
    this.#reached = at;
    if (scrolls && index >= 0) this.#reveal(index);
    this.#paint();
  }

  /** The chosen row stays chosen, and the first in sight stays where it is. */
  #lay() {
    const first = Math.floor(this.element.scrollTop / HEIGHT);
    const [anchor, chosen] = [this.#lines[first]?.row.seq, this.chosen?.row.seq];
    const indexOf = (/** @type {number | undefined} */ seq) => (seq ? this.#lines.findLastIndex((line) => line.row.seq === seq) : -1);
    this.#lines = flatten(this.#nest.top, this.#folded);
    this.#chosen = indexOf(chosen);
    this.#body.style.height = `${this.#lines.length * HEIGHT}px`;
    this.element.ariaRowCount = String(this.#lines.length + 1);
    const moved = indexOf(anchor);
    if (moved >= 0 && moved !== first) this.element.scrollTop += (moved - first) * HEIGHT;
    this.#drawn.clear();
    this.#body.replaceChildren();
    this.#settle();
  }

  #settle() {
    if (this.following && this.#chosen < 0) this.element.scrollTop = this.element.scrollHeight;
    this.#paint();
  }

  #paint() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / HEIGHT) - SPARE);
    const end = Math.min(this.#lines.length, Math.ceil((scrollTop + clientHeight) / HEIGHT) + SPARE);
    for (const [index, element] of this.#drawn) {
      if (index < first || index >= end) element.remove(), this.#drawn.delete(index);
    }
    // Backwards, so that each new row goes before its neighbour, and a screen reader meets them in order.
    for (let index = end - 1; index >= first; index--) {
      const element = this.#drawn.get(index) ?? this.#body.insertBefore(this.#draw(index), this.#drawn.get(index + 1) ?? null);
      this.#drawn.set(index, element);
      element.ariaSelected = String(index === this.#chosen);
      element.classList.toggle('ahead', this.#lines[index].row.at > this.#reached);
    }
    const active = this.#drawn.get(this.#chosen);
    if (active) this.element.setAttribute('aria-activedescendant', active.id);
    else this.element.removeAttribute('aria-activedescendant');
  }

  /** @param {number} index */
  #draw(index) {
    const line = this.#lines[index];
    const folded = this.#folded.has(line.row.seq);
    const attributes = {
      role: 'row',
      id: `${this.#name}-${line.row.seq}`,
      class: `row kind-${line.row.kind} ${toneOf(line.row)} ${index % 2 ? 'odd' : ''}`,
      style: { top: `${index * HEIGHT}px` },
      'aria-rowindex': index + 2,
      'aria-level': line.depth + 1,
      'aria-expanded': line.below && String(!folded),
    };
    return h('div', attributes, cells(line, folded, this.owner.when ?? moment));
  }

  /** @param {number} index */
  #reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = Math.min(index * HEIGHT, Math.max(scrollTop, (index + 2) * HEIGHT - clientHeight));
  }

  /** @param {Line} line */
  #fold({ row }) {
    if (!this.#folded.delete(row.seq)) this.#folded.add(row.seq);
    const { chosen } = this;
    this.#lay();
    if (chosen && !this.chosen) this.find((other) => other === row);
  }

  /** On the press, since a live row may be another element by the time of the release. @param {MouseEvent} event */
  #press(event) {
    const target = /** @type {Element} */ (event.target);
    const index = Number(target.closest('[role=row]')?.ariaRowIndex) - 2;
    const line = this.#lines[index];
    if (!line || event.button) return;
    event.preventDefault();
    this.element.focus();
    if (line.below && target.closest('.twist')) this.#fold(line);
    else this.choose(index);
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const [line, last] = [this.chosen, this.#lines.length - 1];
    const page = Math.floor(this.element.clientHeight / HEIGHT) - 2;
    const first = Math.ceil(this.element.scrollTop / HEIGHT);
    const move = (/** @type {number} */ by) => () => this.choose(Math.min(last, Math.max(0, line ? this.#chosen + by : by > 0 ? first : first + page)));
    const isOpen = line?.below && !this.#folded.has(line.row.seq);
    dispatch(event, {
      ArrowDown: move(1),
      ArrowUp: move(-1),
      PageDown: move(page),
      PageUp: move(-page),
      Home: () => this.choose(Math.min(0, last)),
      End: () => this.choose(last),
      ArrowLeft: () => (isOpen ? this.#fold(line) : line?.above && this.choose(this.#lines.indexOf(line.above))),
      ArrowRight: () => line?.below && (isOpen ? move(1)() : this.#fold(line)),
    });
  }
}
