// Every call by every client, live, with what they add up to.

/** @import { Call, Tally, View } from '../types.js' */
import { call, download } from '../api.js';
import { dispatch, h, redraw } from '../dom.js';
import { brief, clock, digits, duration, moment, size, words } from '../format.js';
import { wake } from '../poll.js';
import { json } from '../widgets/code.js';
import { confirm, dialog } from '../widgets/dialog.js';
import { badge, button, empty, facts, note, table } from '../widgets/parts.js';
import { split } from '../widgets/split.js';

const PAGE = 200;
/** @type {Record<string, 'good' | 'bad' | 'warn' | 'info'>} */
const TONES = { done: 'good', failed: 'bad', denied: 'warn', running: 'info' };

/** @returns {View} */
export function agentsView() {
  /** @type {{ client?: string, tool?: string }} */
  const only = {};
  let limit = PAGE;
  const [log, sums, nothing, narrowed] = [h('div', 'scroll calls'), h('div', 'scroll sums'), h('div', 'over'), h('span', 'grow inline')];
  const reset = () => confirm('Reset the counts?', 'Counting starts again from now. The audit log keeps every call.', 'Reset', () => call('stats', { reset: true }));
  const toolbar = h(
    'div',
    'toolbar',
    narrowed,
    button('Reset', reset, { icon: 'clear', kind: 'quiet' }),
    button('Export', async () => download((await call('stats', { export: true })).exported), { icon: 'download', kind: 'quiet' }),
  );
  const panes = split(h('div', 'pane', log), h('aside', { class: 'pane side', 'aria-label': 'Totals' }, sums), 60);

  /** @param {'client' | 'tool'} by @param {Tally[]} rows */
  function tally(by, rows) {
    const narrow = (/** @type {string} */ name) => () => ((only[by] = only[by] === name ? undefined : name), wake());
    const row = (/** @type {Tally} */ { name, calls, failed, median_ms, slowest_ms, bytes }) =>
      h(
        'tr',
        {},
        h('td', 'fills', h('button', { class: 'button link', title: name, 'aria-pressed': String(only[by] === name), 'data-key': `${by} ${name}`, onclick: narrow(name) }, name)),
        h('td', 'number', digits(calls)),
        h('td', `number ${failed ? 'bad' : 'dim'}`, digits(failed)),
        [duration(median_ms), duration(slowest_ms), size(bytes)].map((text) => h('td', 'number', text)),
      );
    const heading = by === 'client' ? 'Client' : 'Operation';
    return table(`By ${heading.toLowerCase()}`, [heading, '#Calls', '#Failed', '#Median', '#Slowest', '#Replies'], rows.map(row));
  }

  const tile = (/** @type {string} */ value, /** @type {string} */ label) => h('div', 'tile', h('b', {}, value), label);

  return {
    element: h('section', { class: 'view', 'aria-label': 'Agents' }, toolbar, h('div', 'pane', panes, nothing)),
    async refresh() {
      /** @type {[{ calls: Call[], running: Call[], more: number }, { since: number, calls: number, failed: number, tools: Tally[], clients: Tally[] }]} */
      const [{ calls, running, more }, stats] = await Promise.all([call('calls', { ...only, limit }), call('stats')]);
      const filters = Object.values(only).filter(Boolean);
      const isBare = !calls.length && !running.length && !filters.length;
      panes.hidden = isBare;
      redraw(nothing, isBare, () => isBare && empty('agent', 'No calls yet', 'Every call of every agent shows here as it is made. To connect one:', 'tapline setup claude-code'));
      redraw(narrowed, filters, () =>
        filters.length
          ? [`Calls of ${filters.join(', ')}`, button('Show all', () => Object.assign(only, { client: undefined, tool: undefined }), { kind: 'link' })]
          : h('h2', {}, 'Calls, latest first'),
      );
      redraw(log, [calls, running, more], () => [
        table('Calls', ['Start', 'Client', 'Call', 'Outcome', '#Time', '#Reply'], [...calls, ...running].reverse().map(callRow)),
        more > 0 && note(button(`Show more of ${digits(more)}`, () => (limit += PAGE), { key: 'more' })),
      ]);
      redraw(sums, [stats, only, running.length], () => [
        h('div', 'tiles', tile(digits(stats.calls), `since ${moment(stats.since)}`), tile(digits(stats.failed), 'failed'), tile(digits(running.length), 'running')),
        tally('client', stats.clients),
        tally('tool', stats.tools),
      ]);
    },
  };
}

/** @param {Call} made */
function callRow({ id, at, client, tool, args, outcome = 'running', code, ms, bytes }) {
  const open = () => dialog(tool, [facts([['Client', client], ['Start', moment(at)], ['Outcome', outcome], ['Error', code], ['Time', ms !== undefined && duration(ms)]]), json(args)]);
  const focus = (/** @type {Element | null} */ other) => other instanceof HTMLElement && other.focus();
  const keys = { Enter: open, ArrowUp: () => focus(row.previousElementSibling), ArrowDown: () => focus(row.nextElementSibling) };
  /** @type {HTMLElement} */
  const row = h(
    'tr',
    { tabindex: 0, 'data-key': `call ${id ?? at}`, onclick: open, onkeydown: (event) => dispatch(event, keys) },
    h('td', 'dim', clock(at)),
    h('td', {}, client),
    h('td', 'fills', h('b', {}, `${tool} `), h('code', {}, brief(args).slice(0, 300))),
    h('td', {}, badge(words(code ?? outcome), TONES[outcome])),
    h('td', 'number', ms !== undefined && duration(ms)),
    h('td', 'number', bytes !== undefined && size(bytes)),
  );
  return row;
}
