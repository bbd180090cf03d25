// One line of the grid, as its cells.

/** @import { Row } from '../types.js' */
/** @import { Icon } from '../widgets/icons.js' */
/** @import { Child } from '../dom.js' */
/** @import { Line } from './nest.js' */
import { h } from '../dom.js';
import { count, duration, size, splitUrl } from '../format.js';
import { icon } from '../widgets/icons.js';
import { badge } from '../widgets/parts.js';
import { placeLink } from '../widgets/place.js';

export const COLUMNS = { when: 'Start', id: 'Id', name: 'Event', status: 'Status', type: 'Type', from: 'From', size: 'Size', time: 'Time', fall: 'Waterfall' };

/** @type {Record<string, Icon>} */
const ICONS = {
  ...{ action: 'action', request: 'request', message: 'message', console: 'console', navigation: 'navigation', change: 'change', gap: 'warn' },
  ...{ statement: 'database', process: 'process', probe: 'probe', code: 'code', render: 'code' },
};

/** @param {Row} row */
export const iconOf = (row) => icon(row.by_person ? 'person' : row.level === 'error' ? 'error' : row.level === 'warn' ? 'warn' : (ICONS[row.kind] ?? 'window'));

/** @param {Row} row */
export const toneOf = (row) => (row.failed ? 'failed' : row.level === 'warn' || row.note === 'held' ? 'warned' : '');

/** @param {{ row: Row, home?: string }} line */
export function nameOf({ row, home }) {
  if (row.kind !== 'request') return h('span', 'what', row.kind === 'message' && h('span', 'dim', `${row.parent} `), row.text);
  const [host, rest] = splitUrl(row.text);
  return h('span', 'what', h('b', 'method', row.method), ' ', rest, ' ', host !== home && h('span', 'dim', host));
}

/** @param {Row} row */
export function statusOf(row) {
  if (row.kind === 'action') return row.failed ? 'failed' : row.open ? 'running' : '';
  if (row.kind !== 'request') return row.level;
  return [row.status, row.note?.replace('net::ERR_', '').replaceAll('_', ' ').toLowerCase()].filter(Boolean).join(' ') || (row.open ? 'pending' : '');
}

/** @param {Line} line */
export function bar({ row, scale, below }) {
  const whole = Math.max(scale.end - scale.start, 1);
  const left = Math.min(1, Math.max(0, (row.at - scale.start) / whole));
  const percent = (/** @type {number} */ share) => `${(share * 100).toFixed(2)}%`;
  if (row.kind === 'action' && below) return h('i', 'span');
  if (row.kind !== 'request' && !row.ms) return h('i', { class: 'tick', style: { left: percent(left) } });
  const width = Math.min(1 - left, row.ms === undefined ? 1 : row.ms / whole);
  const waited = row.wait_ms === undefined ? 1 : Math.min(1, row.wait_ms / Math.max(width * whole, 1));
  const style = { left: percent(left), width: percent(width), '--waited': percent(row.wait_ms === row.ms ? 1 : waited) };
  return h('i', { class: `lasts ${row.open ? 'open' : ''} ${row.rule ? 'mocked' : ''}`, style });
}

/** @param {Line} line @param {boolean} folded @param {(at: number) => string} when */
export function cells(line, folded, when) {
  const { row, scale, below } = line;
  const lasts = row.kind === 'action' && below ? scale.end - scale.start : row.ms;
  /** @type {Record<keyof typeof COLUMNS, Child>} */
  const content = {
    when: when(row.at),
    id: row.id,
    name: [
      h('span', { class: 'twist', style: { 'margin-left': `${line.depth * 14}px` } }, below && icon('chevron')),
      iconOf(row),
      nameOf(line),
      row.during && badge('during'),
      row.rule && badge(row.rule, 'mock'),
      row.place && row.kind !== 'probe' && placeLink(row.place, row.id),
      folded && below && badge(count(below.length, 'effect'), below.some((effect) => effect.row.failed) ? 'bad' : ''),
    ],
    status: statusOf(row),
    type: row.type ?? row.kind,
    from: row.from ?? row.tab,
    size: row.size !== undefined && size(row.size),
    time: lasts !== undefined && duration(lasts),
    fall: h('span', 'track', bar(line)),
  };
  const titles = /** @type {Record<string, string | undefined>} */ ({ name: row.text, status: row.note });
  return Object.entries(content).map(([name, child]) => h('div', { role: 'gridcell', class: `cell-${name}`, title: titles[name] }, child));
}
