// The live timeline: its filter, its grid, and the chosen row's detail.

/** @import { View } from '../types.js' */
import { Refusal, call, download } from '../api.js';
import { debounced, dispatch, fill, h, redraw } from '../dom.js';
import { count, digits, size } from '../format.js';
import { kept } from '../kept.js';
import { wake } from '../poll.js';
import { mockRequest } from '../rules/editor.js';
import { confirm } from '../widgets/dialog.js';
import { button, empty, problem, searchBox } from '../widgets/parts.js';
import { split } from '../widgets/split.js';
import { attempt, toast } from '../widgets/toast.js';
import { detailPane } from './detail.js';
import { Feed, MOST_ROWS } from './feed.js';
import { Grid } from './grid.js';

/** Each adds a term to what is typed. */
const KINDS = { All: '', API: 'is:api', Errors: 'is:error', Console: 'type:console', Backend: 'source:process', Actions: 'type:action', Mocked: 'is:mocked', 'No assets': '-is:asset' };
const TERMS = 'POST /api/* status:5xx host:*.test is:failed since:a4 "text"';

/** @returns {View} */
export function timelineView() {
  const state = kept('timeline', { kind: '', chosen: 0 });
  let feed = new Feed('');
  /** Takes the place of `feed` once its filter has been accepted. @type {Feed | undefined} */
  let next;
  let [paused, sought, lastChosen] = [false, '', state.chosen];

  const search = searchBox('Filter', `Filter: ${TERMS}`, debounced(refilter, 150));
  const [chips, mistake, nothing, pause] = [h('div', { class: 'chips', role: 'group', 'aria-label': 'Kind' }), h('div'), h('div', 'over'), h('span')];
  const footer = h('footer', 'totals');
  const detail = detailPane(close);
  const grid = new Grid({ choose: (line) => ((state.chosen = line?.row.seq ?? 0), detail.show(line)), follows: true });
  const clear = () => confirm('Clear the timeline?', 'Its events are deleted for agents too. Rules and artifacts stay.', 'Clear', () => call('clear'));
  const toolbar = h(
    'div',
    'toolbar',
    pause,
    button('Clear the timeline', clear, { icon: 'clear', bare: true }),
    search.element,
    chips,
    button('Export HAR', exportHar, { icon: 'download', kind: 'quiet' }),
  );
  search.input.addEventListener('keydown', (event) => dispatch(event, { Enter: () => grid.element.focus(), ArrowDown: () => grid.element.focus() }));
  grid.element.addEventListener('keydown', (event) => dispatch(event, { Enter: detail.focus }));

  /** Of what is shown, also while it is paused. */
  async function exportHar() {
    const last = feed.rows.findLast((row) => row.kind === 'request');
    if (!last) return toast('No request is shown');
    const filter = `${feed.filter.replace(/(?:^|\s)until:\S+/g, '')} until:${last.id}`;
    await download((await call('har_export', { filter })).path);
  }

  function close() {
    grid.choose(-1);
    grid.element.focus();
  }

  function refilter() {
    next = new Feed(`${state.kind} ${search.input.value}`.trim());
    drawControls();
    wake();
  }

  function togglePause() {
    paused = !paused;
    drawControls();
    drawTotals();
  }

  function drawControls() {
    redraw(pause, paused, () => button(paused ? 'Resume' : 'Pause', togglePause, { icon: paused ? 'play' : 'pause', bare: true, key: 'pause' }));
    const chip = (/** @type {[string, string]} */ [label, term]) =>
      h('button', { 'aria-pressed': String(term === state.kind), title: term, 'data-key': label, onclick: () => ((state.kind = term), refilter()) }, label);
    redraw(chips, state.kind, () => Object.entries(KINDS).map(chip));
  }

  function drawTotals() {
    let [requests, failed, bytes] = [0, 0, 0];
    for (const row of feed.rows) {
      if (row.failed) failed++;
      if (row.kind === 'request') requests++, (bytes += row.size ?? 0);
    }
    const state = feed.isLoading ? 'Loading earlier events…' : feed.rows.length >= MOST_ROWS ? 'Only the latest show; filter to reach the rest' : '';
    fill(
      footer,
      [count(feed.rows.length, 'event'), count(requests, 'request'), size(bytes)].map((text) => h('span', {}, text)),
      failed > 0 && h('span', 'bad', `${digits(failed)} failed`),
      h('span', 'grow', state),
      h('span', paused ? 'paused' : 'live', paused ? 'Paused' : 'Live'),
    );
  }

  function draw() {
    grid.show(feed.rows);
    detail.show(grid.chosen);
    drawTotals();
    redraw(nothing, [feed.rows.length > 0, feed.filter, feed.cut > 0], () => {
      if (feed.rows.length) return undefined;
      if (feed.filter) return empty('search', 'Nothing matches', `No event matches ${feed.filter}. New ones that do will show here.`);
      const heading = feed.cut ? 'Earlier events were cleared or have expired' : 'Nothing has been captured yet';
      return empty('logo', heading, 'Actions, requests and console entries show here as they happen.', 'tapline navigate localhost:3000');
    });
  }

  /** A mistake in the filter leaves the rows of the last good one. @param {Feed} fresh */
  async function takeUp(fresh) {
    const refusal = await fresh.advance().then(() => undefined, (error) => error);
    if (next !== fresh) return;
    if (refusal && !(refusal instanceof Refusal && ['invalid_argument', 'not_found', 'too_large'].includes(refusal.code))) throw refusal;
    next = undefined;
    search.input.ariaInvalid = refusal ? 'true' : null;
    fill(mistake, refusal && problem(refusal));
    if (refusal) return;
    [feed, grid.following] = [fresh, true];
    draw();
  }

  refilter();
  return {
    element: h('section', { class: 'view', 'aria-label': 'Timeline' }, toolbar, mistake, split(h('div', 'pane', grid.element, nothing), detail.element, 52), footer),
    every: 400,
    async refresh() {
      if (next) await takeUp(next);
      else if ([await (paused ? feed.trim() : feed.advance()), await feed.backfill()].includes(true)) draw();
      if (sought && !next) {
        const found = grid.find((row) => row.id === sought);
        if (!found && !feed.isLoading) toast(`${sought} is no longer on the timeline`);
        if (found || !feed.isLoading) sought = '';
      }
      if (lastChosen && !next && (grid.find((row) => row.seq === lastChosen) || !feed.isLoading)) lastChosen = 0;
      await detail.follow();
      return feed.isLoading;
    },
    /** An event's id, or else a filter. */
    show(what) {
      sought = /^[arcs]\d+$/.test(what) ? what : '';
      if (sought && grid.find((row) => row.id === what)) return void (sought = '');
      state.kind = '';
      search.set(sought ? '' : what);
      refilter();
    },
    keys: {
      Escape: close,
      p: togglePause,
      m: () => attempt(() => grid.chosen?.row.kind === 'request' && mockRequest(grid.chosen.row)),
    },
  };
}
