// The pane beside the grid: all there is to know of the chosen row.

/** @import { Child } from '../dom.js' */
/** @import { Frame, Row } from '../types.js' */
/** @import { Line } from './nest.js' */
import { call } from '../api.js';
import { fill, h } from '../dom.js';
import { duration, moment } from '../format.js';
import { href } from '../route.js';
import { code, json } from '../widgets/code.js';
import { button, facts, fold, later, note, problem } from '../widgets/parts.js';
import { placeLink } from '../widgets/place.js';
import { followMessages } from './messages.js';
import { flatten } from './nest.js';
import { requestButtons, requestDetail } from './request.js';
import { nameOf } from './row.js';
import { stack } from './stack.js';
import { story } from './story.js';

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
    fill(element, head, later(async () => (row.kind === 'request' ? requestDetail(line) : h('div', { class: 'scroll', tabindex: 0 }, await other(line)))));
    if (hadFocus) element.focus();
  }

  return {
    element,
    /** @param {Line | undefined} line */
    show(line) {
      const state = line ? JSON.stringify([line.row, flatten(line.below ?? [], new Set()).map((effect) => effect.row)]) : '';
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

const plain = (/** @type {string} */ text) => code(text, { coloured: false, numbered: false });
const parentOf = (/** @type {Row} */ { parent, during }) =>
  /** @type {[string, Child]} */ ([during ? 'During' : 'Request', parent && h('a', { href: href('timeline', parent) }, parent)]);

/** @param {Row} row */
async function entryDetail(row) {
  /** @type {{ entry: { text: string, level: string, origin: string, stack?: Frame[], causes?: { text: string, stack: Frame[] }[] } }} */
  const { entry } = await call('logs', { id: row.id });
  return [
    fold('Message', plain(entry.text)),
    fold('Stack', entry.stack ? stack(entry.stack, row.id) : note('It has no stack.')),
    ...(entry.causes ?? []).map((cause) => fold('Caused by', plain(cause.text), stack(cause.stack))),
    fold('General', facts([['Level', entry.level], ['Origin', entry.origin], ['Process', row.from], parentOf(row), ...when(row)])),
  ];
}

/** @param {Row} row */
async function statementDetail(row) {
  const { statement, filled } = await call('queries', { id: row.id });
  const { system, rows, ms, error, transaction } = statement;
  const begun = transaction && h('a', { href: href('timeline', transaction) }, transaction);
  return [
    error && problem(error),
    fold('Statement', plain(filled)),
    statement.stack && fold('Stack', stack(statement.stack, row.id)),
    fold('General', facts([['Database', system], ['Rows', rows], ['Time', ms !== undefined && duration(ms)], ['Transaction', begun], parentOf(row), ...when(row)])),
  ];
}

/** @param {Line} line */
async function actionDetail(line) {
  const { row } = line;
  /** @type {{ action: { error?: { message: string, hint?: string } }, findings: { kind: string, text: string }[] }} */
  const { action: { error, ...record }, findings } = await call('action', { id: row.id });
  const only = h('a', { href: href('timeline', `since:${row.id} until:${row.id}`) }, 'Show only this action and its effects');
  const stored = fold('As it is stored', json(record));
  stored.open = false;
  return [
    error && problem([error.message, error.hint].filter(Boolean).join('; ')),
    findings.map(({ kind, text }) => problem(`${kind}: ${text}`)),
    fold('Effects', ...story(line), note(only)),
    fold('General', facts(when(row))),
    stored,
  ];
}

/** @param {Line} line @returns {Promise<Child>} */
async function other(line) {
  const { row } = line;
  if (row.kind === 'console') return entryDetail(row);
  if (row.kind === 'statement') return statementDetail(row);
  if (row.kind === 'action') return actionDetail(line);
  const place = row.place && placeLink(row.place);
  return [fold('Event', plain(row.text)), fold('General', facts([['Kind', row.kind], ['Place', place], parentOf(row), ...when(row)]))];
}
