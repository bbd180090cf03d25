// Every call by every client, live, with what they add up to.

/** @import { Call, Tally, View } from '../types.js' */
import { call, download } from '../api.js';
import { dispatch, h, redraw } from '../dom.js';
import { brief, digits, duration, moment, size, words } from '../format.js';
import { kept } from '../kept.js';
import { wake } from '../poll.js';
import { json } from '../widgets/code.js';
import { confirm, dialog } from '../widgets/dialog.js';
import { badge, button, empty, facts, note, searchBox, table } from '../widgets/parts.js';
import { split } from '../widgets/split.js';

const PAGE = 200;
/** @type {Record<string, 'good' | 'bad' | 'warn' | 'info'>} */
const TONES = { done: 'good', failed: 'bad', denied: 'warn', running: 'info' };

/** @returns {View} */
export function agentsView() {
  const only = kept('agents', { identity: '', tool: '' });
  const search = searchBox('Filter calls', 'Filter the calls that are listed', wake);
  let limit = PAGE;
  const [log, sums, nothing, narrowed] = [h('div', 'scroll calls'), h('div', 'scroll sums'), h('div', 'over'), h('span', 'inline')];
  const reset = () => confirm('Reset the counts?', 'Counting starts again from now. The audit log keeps every call.', 'Reset', () => call('stats', { reset: true }));
  const toolbar = h(
    'div',
    'toolbar',
    narrowed,
    search.element,
    button('Reset', reset, { icon: 'clear', kind: 'quiet' }),
    button('Export', async () => download((await call('stats', { export: true })).exported), { icon: 'download', kind: 'quiet' }),
  );
  const panes = split(h('div', 'pane', log), h('aside', { class: 'pane side', 'aria-label': 'Totals' }, sums), 60);

  /** An agent's label is given out again after a restart. @param {Tally} one @param {Tally[]} all */
  const labelOf = ({ name, first }, all) => (all.filter((other) => other.name === name).length > 1 ? `${name}, from ${moment(first)}` : name);

  /** @param {'identity' | 'tool'} by @param {Tally[]} rows */
  function tally(by, rows) {
    function chooser(/** @type {Tally} */ one) {
      const [label, isChosen] = [labelOf(one, rows), only[by] === one.identity];
      const onclick = () => ((only[by] = isChosen ? '' : one.identity), wake());
      return h('button', { class: 'button link', title: label, 'aria-pressed': String(isChosen), 'data-key': `${by} ${one.identity}`, onclick }, label);
    }
    const row = (/** @type {Tally} */ { calls, failed, median_ms, slowest_ms, bytes }, /** @type {number} */ index) =>
      h(
        'tr',
        {},
        h('td', 'fills', chooser(rows[index])),
        h('td', 'number', digits(calls)),
        h('td', `number ${failed ? 'bad' : 'dim'}`, digits(failed)),
        [duration(median_ms), duration(slowest_ms), size(bytes)].map((text) => h('td', 'number', text)),
      );
    const heading = by === 'identity' ? 'Client' : 'Operation';
    return table(`By ${heading.toLowerCase()}`, [heading, '#Calls', '#Failed', '#Median', '#Slowest', '#Replies'], rows.map(row));
  }

  const tile = (/** @type {string} */ value, /** @type {string} */ label) => h('div', 'tile', h('b', {}, value), label);

  return {
    element: h('section', { class: 'view', 'aria-label': 'Agents' }, toolbar, h('div', 'pane', panes, nothing)),
    async refresh() {
      /** @type {[{ calls: Call[], running: Call[], more: number }, { since: number, calls: number, failed: number, tools: Tally[], clients: Tally[] }]} */
      const [{ calls, running, more }, stats] = await Promise.all([call('calls', { identity: only.identity || undefined, tool: only.tool || undefined, limit }), call('stats')]);
      const client = stats.clients.find(({ identity }) => identity === only.identity);
      const filters = [client ? labelOf(client, stats.clients) : only.identity && 'one client', only.tool].filter(Boolean);
      const wanted = search.input.value.trim().toLowerCase();
      const shown = [...calls, ...running].filter(({ client, tool, args }) => `${client} ${tool} ${brief(args)}`.toLowerCase().includes(wanted));
      const isBare = !calls.length && !running.length && !filters.length;
      panes.hidden = isBare;
      redraw(nothing, isBare, () => isBare && empty('agent', 'No calls yet', 'Every call of every agent shows here as it is made. To connect one:', 'tapline setup claude-code'));
      redraw(narrowed, filters, () =>
        filters.length
          ? [`Calls of ${filters.join(', ')}`, button('Show all', () => Object.assign(only, { identity: '', tool: '' }), { kind: 'link' })]
          : h('h2', {}, 'Calls, latest first'),
      );
      redraw(log, [shown, more], () => [
        table('Calls', ['Start', 'Client', 'Call', 'Outcome', '#Time', '#Reply'], shown.toReversed().map(callRow)),
        more > 0 && note(button(`Show more of ${digits(more)}`, () => (limit += PAGE), { key: 'more' })),
      ]);
      redraw(sums, [stats, only, running.length], () => [
        h('div', 'tiles', tile(digits(stats.calls), `since ${moment(stats.since)}`), tile(digits(stats.failed), 'failed'), tile(digits(running.length), 'running')),
        tally('identity', stats.clients),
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
    h('td', 'dim', moment(at)),
    h('td', { class: 'who', title: client }, client),
    h('td', 'fills', h('b', {}, `${tool} `), h('code', {}, brief(args).slice(0, 300))),
    h('td', {}, badge(words(code ?? outcome), TONES[outcome])),
    h('td', 'number', ms !== undefined && duration(ms)),
    h('td', 'number', bytes !== undefined && size(bytes)),
  );
  return row;
}
