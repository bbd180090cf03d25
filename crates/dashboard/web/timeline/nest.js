// Rows in the order that they show: effects under their action, and a backend's calls under the request that caused them.

/** @import { Row } from '../types.js' */
import { splitUrl } from '../format.js';

/** Rows with no action share a scale until there is a pause this long, or for this long in all. */
const PAUSE = 1000;
const LONGEST_BURST = 10_000;

/**
 * The stretch of time that a waterfall's full width stands for. One scale for a whole day would leave every bar a sliver.
 * @typedef {{ start: number, end: number }} Scale
 */
/** @typedef {{ row: Row, scale: Scale, depth: number, home?: string, above?: Line, below?: Line[] }} Line `home` is its page's host. */

export class Nest {
  /** The lines at the top level. @type {Line[]} */
  top = [];
  /** One for each row, in the rows' order. @type {Line[]} */
  #lines = [];
  /** Each tab's latest. @type {Map<string | undefined, Line>} */
  #actions = new Map();
  /** @type {Map<string | undefined, Line>} */
  #requests = new Map();
  /** @type {Map<string | undefined, string>} */
  #homes = new Map();
  #burst = { start: 0, end: 0 };

  /**
   * The nest for these rows: this one, if they only add to its end or revise rows that stay where they are.
   * @param {Row[]} rows @returns {Nest}
   */
  with(rows) {
    const lines = this.#lines;
    for (let index = 0; index < lines.length; index++) {
      if (lines[index].row !== rows[index] && !revise(lines[index], rows[index])) return new Nest().with(rows);
    }
    while (lines.length < rows.length) lines.push(this.#add(rows[lines.length]));
    return this;
  }

  /** @param {Row} row */
  #add(row) {
    const isAction = row.kind === 'action';
    const action = isAction ? undefined : this.#actions.get(row.tab);
    const cause = row.kind !== 'message' && row.parent ? this.#requests.get(row.parent) : undefined;
    const above = cause ?? (action && row.seq <= (action.row.until ?? runningUntil(action.row, row)) ? action : undefined);
    const { start, end } = this.#burst;
    if (!above && (isAction || row.at < start || row.at > Math.min(end + PAUSE, start + LONGEST_BURST))) this.#burst = { start: row.at, end: row.at };
    const line = { row, scale: above?.scale ?? this.#burst, depth: above ? above.depth + 1 : 0, home: this.#homes.get(row.tab), above, below: undefined };
    stretch(line);
    (above ? (above.below ??= []) : this.top).push(line);
    if (isAction) this.#burst = { start: 0, end: 0 };
    if (isAction && row.tab) this.#actions.set(row.tab, line);
    if (row.kind === 'request') this.#requests.set(row.id, line);
    if (row.type === 'document' && row.tab) this.#homes.set(row.tab, splitUrl(row.text)[0]);
    return line;
  }
}

/** False if the row would stand elsewhere. @param {Line} line @param {Row | undefined} row */
function revise(line, row) {
  if (row?.seq !== line.row.seq || row.parent !== line.row.parent || (line.below?.at(-1)?.row.seq ?? 0) > (row.until ?? Infinity)) return false;
  line.row = row;
  stretch(line);
  return true;
}

/** A stream may last for hours, so only its opening counts. @param {Line} line */
function stretch({ row, scale }) {
  const lasts = row.type === 'websocket' || row.type === 'eventsource' ? row.wait_ms : (row.ms ?? row.wait_ms);
  scale.end = Math.max(scale.end, row.at + (lasts ?? 0));
}

/** An action that was cut off never gets its end, and must not take in all that follows. @param {Row} action @param {Row} row */
const runningUntil = (action, row) => (row.at - action.at < 60_000 ? Infinity : 0);

/** @param {Line[]} lines @param {Set<number>} folded @param {Line[]} [into] */
export function flatten(lines, folded, into = []) {
  for (const line of lines) {
    into.push(line);
    if (line.below && !folded.has(line.row.seq)) flatten(line.below, folded, into);
  }
  return into;
}
