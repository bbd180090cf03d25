// The programs under `exec`, with their output as it comes, and the probes.

/** @import { Probe, Process, Row, View } from '../types.js' */
import { call } from '../api.js';
import { dispatch, fill, h, keyed, redraw } from '../dom.js';
import { count, moment } from '../format.js';
import { kept } from '../kept.js';
import { wake } from '../poll.js';
import { href } from '../route.js';
import { Feed } from '../timeline/feed.js';
import { toneOf } from '../timeline/row.js';
import { badge, button, empty, note, searchBox } from '../widgets/parts.js';
import { placeLink } from '../widgets/place.js';
import { split } from '../widgets/split.js';
import { probeState } from './probes.js';

const MOST_LINES = 2000;

/** @param {Process} process */
function markOf({ exit }) {
  if (!exit) return badge('running', 'good');
  const how = exit.signal ?? (exit.code == null ? '' : `code ${exit.code}`);
  return badge(`${exit.crashed ? 'crashed' : 'exited'} ${how}`.trim(), exit.crashed ? 'bad' : '');
}

/** @param {Process} process */
const aboutOf = ({ pid, ports, restarts, preload }) =>
  [pid, ports.length > 0 && `port ${ports.join(', ')}`, restarts > 0 && `restarted ${count(restarts, 'time')}`, preload].filter(Boolean).join(' · ');

/** @param {Row} row */
function lineOf(row) {
  const { at, id, text, parent, during, place } = row;
  const cause = parent && h('a', { href: href('timeline', parent) }, `${during ? 'during' : 'for'} ${parent}`);
  const variables = (row.with ?? []).map((variable) => h('small', {}, variable));
  return h('div', toneOf(row), h('span', 'dim', moment(at)), h('span', {}, text.replaceAll('\\n', '\n'), variables), place && placeLink(place, id), cause);
}

/** @param {Probe} probe */
const probeRow = (probe) =>
  h(
    'li',
    {},
    h('div', 'grow', h('span', 'dim', `${probe.id} `), placeLink(probe.at), h('small', {}, probe.values.join(', '))),
    probeState(probe),
    button(`Delete ${probe.id}`, () => call('probe_delete', { id: probe.id }), { icon: 'trash', bare: true, key: probe.id }),
  );

/** @returns {View} */
export function backendView() {
  const state = kept('backend', { pid: 0 });
  const feed = new Feed('source:process -type:statement');
  /** With 0 for all of them. */
  let pids = [0];
  /** What the output shows: its filter, and its rows. @type {[string, Row[]]} */
  let drawn = ['', []];
  const search = searchBox('Filter output', 'Filter the output', wake);
  const choose = (/** @type {number | undefined} */ pid) => pid !== undefined && ((state.pid = pid), keyed(list, String(pid))?.focus(), wake());
  const step = (/** @type {number} */ by) => () => choose(pids[pids.indexOf(state.pid) + by]);
  /** @type {HTMLElement} */
  const list = h('div', { role: 'listbox', 'aria-label': 'Processes', onkeydown: (event) => dispatch(event, { ArrowUp: step(-1), ArrowDown: step(1) }) });
  const [probes, output] = [h('ul', { class: 'probes', 'aria-label': 'Probes' }), h('div', { class: 'scroll output', role: 'log', 'aria-label': 'Output', tabindex: 0 })];
  const side = h('div', 'pane side', h('div', 'scroll', list, h('div', 'toolbar', h('h2', {}, 'Probes')), probes));
  const panes = split(side, h('div', 'pane', h('div', 'toolbar', search.element), output), 32);
  const none = empty('process', 'Nothing runs under exec', "Start your backend through tapline to see its output, exceptions and SQL under each request.", 'tapline exec -- npm run dev');
  panes.hidden = none.hidden = true;

  /** @param {number} pid @param {string} title @param {string} about @param {HTMLElement} [mark] */
  function option(pid, title, about, mark) {
    const attributes = { role: 'option', 'aria-selected': String(pid === state.pid), tabindex: pid === state.pid ? 0 : -1, 'data-key': pid };
    return h('div', { ...attributes, onclick: () => choose(pid) }, h('b', { title }, title), mark, h('small', {}, about));
  }

  /** New lines are added to those that are there, so that a selection stays. */
  function drawOutput() {
    const wanted = search.input.value.trim().toLowerCase();
    const matching = feed.rows.filter((row) => (!state.pid || row.pid === state.pid) && row.text.toLowerCase().includes(wanted));
    const [filter, rows] = [`${state.pid} ${wanted}`, matching.slice(-MOST_LINES)];
    const gone = filter === drawn[0] ? drawn[1].indexOf(rows[0]) : -1;
    const isAtEnd = gone < 0 || output.scrollHeight - output.scrollTop - output.clientHeight < 30;
    if (gone >= 0 && drawn[1].slice(gone).every((row, index) => row === rows[index])) {
      [...output.children].slice(0, gone).forEach((line) => line.remove());
      output.append(...rows.slice(drawn[1].length - gone).map(lineOf));
    } else {
      fill(output, rows.length ? rows.map(lineOf) : note(wanted ? 'Nothing matches among the latest lines.' : 'No output shows here.'));
    }
    drawn = [filter, rows];
    if (isAtEnd) output.scrollTop = output.scrollHeight;
  }

  return {
    element: h('section', { class: 'view', 'aria-label': 'Backend' }, panes, none),
    every: 500,
    async refresh() {
      /** @type {[{ processes: Process[] }, { probes: Probe[] }, boolean]} */
      const [{ processes }, { probes: all }] = await Promise.all([call('processes'), call('probes'), feed.advance()]);
      if (feed.rows.length < MOST_LINES) await feed.backfill();
      pids = [0, ...processes.map(({ pid }) => pid)];
      if (!pids.includes(state.pid)) state.pid = 0;
      panes.hidden = processes.length + all.length + feed.rows.length === 0;
      none.hidden = !panes.hidden;
      redraw(list, [processes, state.pid], () => [
        option(0, 'All output', `${processes.filter(({ exit }) => !exit).length} running`),
        processes.map((process) => option(process.pid, process.command, aboutOf(process), markOf(process))),
      ]);
      redraw(probes, all, () => (all.length ? all.map(probeRow) : h('li', 'dim', "Click a line's number in a source file to set one.")));
      drawOutput();
    },
  };
}
