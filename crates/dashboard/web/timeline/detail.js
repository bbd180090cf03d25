// The pane beside the grid: all there is to know of the chosen row.

/** @import { Row } from '../types.js' */
/** @import { Line } from './nest.js' */
import { call } from '../api.js';
import { fill, h } from '../dom.js';
import { moment } from '../format.js';
import { href } from '../route.js';
import { code, json } from '../widgets/code.js';
import { button, facts, fold, later, note, problem } from '../widgets/parts.js';
import { followMessages } from './messages.js';
import { requestButtons, requestDetail } from './request.js';
import { iconOf, nameOf, toneOf } from './row.js';
import { stack } from './stack.js';

/** Holding an arrow key passes over many rows, and none of them should cost a call. */
const SETTLE_MS = 60;

/** @param {() => void} close */
export function detailPane(close) {
  const element = h('aside', { class: 'pane detail', 'aria-label': 'Detail', hidden: true, tabindex: -1 });
  let [shown, timer] = ['', 0];

  function draw(/** @type {Line} */ line) {
    const { row } = line;
    const head = h('div', 'toolbar', button('Close the detail', close, { icon: 'close', bare: true }), h('h2', 'grow', row.id && h('span', 'dim', `${row.id} `), nameOf({ row })));
    if (row.kind === 'request') head.append(...requestButtons(row));
    const hadFocus = element.contains(document.activeElement);
    fill(element, head, later(async () => (row.kind === 'request' ? requestDetail(row) : h('div', { class: 'scroll', tabindex: 0 }, await other(line)))));
    if (hadFocus) element.focus();
  }

  return {
    element,
    /** @param {Line | undefined} line */
    show(line) {
      const state = line ? JSON.stringify([line.row, line.row.kind === 'action' && line.below?.map((effect) => effect.row)]) : '';
      if (state === shown) return;
      const wasHidden = element.hidden;
      [shown, element.hidden] = [state, !line];
      clearTimeout(timer);
      if (!line) fill(element);
      else if (wasHidden) draw(line);
      else timer = setTimeout(draw, SETTLE_MS, line);
    },
    focus: () => /** @type {HTMLElement} */ (element.querySelector('[role=tab][aria-selected=true]') ?? element).focus(),
    follow: followMessages,
  };
}

/** @param {Row} row */
const when = (row) => /** @type {[string, string | undefined][]} */ ([['When', moment(row.at)], ['Tab', row.tab]]);

/** @param {Line} line */
async function other({ row, below = [] }) {
  if (row.kind === 'console') {
    const { entry } = await call('logs', { id: row.id });
    return [
      fold('Message', code(entry.text, { coloured: false, numbered: false })),
      fold('Stack', entry.stack ? stack(entry.stack, entry.id) : note('It has no stack.')),
      fold('General', facts([['Level', entry.level], ['Origin', entry.origin], ...when(row)])),
    ];
  }
  if (row.kind === 'action') {
    const { events } = await call('timeline', { filter: `since:${row.id} until:${row.id} type:action`, limit: 1000 });
    const { error, ...record } = events.find((/** @type {{ seq: number }} */ event) => event.seq === row.seq)?.action ?? {};
    const effect = (/** @type {Line} */ { row, home }) =>
      h('li', toneOf(row), iconOf(row), row.id && h('a', { href: href('timeline', row.id) }, row.id), nameOf({ row, home }), row.status);
    const telling = below.filter(({ row }) => row.failed || !['script', 'stylesheet', 'image', 'font'].includes(row.type ?? '')).slice(0, 100);
    const only = h('a', { href: href('timeline', `since:${row.id} until:${row.id}`) }, 'Show only this action and its effects');
    return [
      error && problem([error.message, error.hint].filter(Boolean).join('; ')),
      fold('Effects', telling.length ? h('ul', 'effects', telling.map(effect)) : note('None shows here.'), note(only)),
      fold('General', facts(when(row))),
      fold('As it is stored', json(record)),
    ];
  }
  const request = row.parent && h('a', { href: href('timeline', row.parent) }, row.parent);
  return [fold('Event', code(row.text, { coloured: false, numbered: false })), fold('General', facts([['Kind', row.kind], ['Request', request], ...when(row)]))];
}
