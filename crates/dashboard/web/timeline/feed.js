// A copy of the timeline's rows that match a filter. The latest come first, and the rest page by page behind them.

/** @import { Bars, Row } from '../types.js' */
import { call } from '../api.js';

const FIRST_PAGE = 500;
const PAGE = 5000;
const MOST_UNSETTLED = 20_000;
/** Past this the oldest rows are dropped, to bound the page's memory. */
export const MOST_ROWS = 250_000;

export class Feed {
  /** In order. @type {Row[]} */
  rows = [];
  /** Older events have been cleared or have expired. */
  cut = 0;
  #head = 0;
  /** @type {number[]} */
  #unsettled = [];
  /** Stretches not read yet, the latest last. @type {{ after: number, until: number }[]} */
  #holes = [];

  /** @param {string} filter */
  constructor(filter) {
    this.filter = filter;
  }

  get isLoading() {
    return this.#holes.length > 0;
  }

  /** Reads what is new or has changed, and says whether anything was. */
  async advance() {
    const [after, again] = [this.#head, this.#unsettled.slice(-MOST_UNSETTLED)];
    const bars = await this.#read({ after, again, limit: after ? PAGE : FIRST_PAGE });
    const revised = new Map(bars.rows.filter((row) => row.seq <= after).map((row) => [row.seq, row]));
    const changes = again.filter((seq) => this.#revise(seq, revised.get(seq))).length;
    [this.#head, this.#unsettled, this.cut] = [bars.head, bars.unsettled, bars.cut];
    const added = this.#insert(bars, after);
    const gone = Math.max(this.#place(bars.cut + 1), this.rows.length - MOST_ROWS);
    this.rows.splice(0, gone);
    return changes + added + gone > 0;
  }

  /** Drops what has been cleared, and reads nothing new. Says whether anything went. */
  async trim() {
    this.cut = (await this.#read({ after: this.#head, until: this.#head })).cut;
    return this.rows.splice(0, this.#place(this.cut + 1)).length > 0;
  }

  /** Reads one page of what is missing. */
  async backfill() {
    const hole = this.#holes.at(-1);
    if (!hole) return false;
    const bars = await this.#read({ ...hole, limit: PAGE });
    this.#holes.pop();
    this.#unsettled = bars.unsettled.concat(this.#unsettled);
    this.#insert(bars, hole.after);
    // A stretch before a full list's first row would be dropped as soon as it was read.
    const first = this.rows.at(-MOST_ROWS)?.seq ?? 0;
    this.#holes = this.#holes.filter(({ until }) => until > first);
    return true;
  }

  /** @param {object} args @returns {Promise<Bars>} */
  #read(args) {
    return call('waterfall', { filter: this.filter, ...args });
  }

  /** @param {Bars} bars @param {number} after */
  #insert({ rows, earlier }, after) {
    const fresh = rows.filter((row) => row.seq > after);
    this.rows.splice(this.#place(after + 1), 0, ...fresh);
    if (earlier !== null && earlier > after) this.#holes.push({ after, until: earlier });
    return fresh.length;
  }

  /** A request can come to match as it ends, or cease to. @param {number} seq @param {Row} [row] */
  #revise(seq, row) {
    const place = this.#place(seq);
    const old = this.rows[place]?.seq === seq ? this.rows[place] : undefined;
    if (JSON.stringify(old) === JSON.stringify(row)) return false;
    this.rows.splice(place, old ? 1 : 0, ...(row ? [row] : []));
    return true;
  }

  /** The index of the first row at or after `seq`. @param {number} seq */
  #place(seq) {
    let [low, high] = [0, this.rows.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.rows[middle].seq < seq) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
