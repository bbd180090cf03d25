// What waits for the user: agents' questions, and requests that a rule holds.

/** @import { Approval, Asked, Held, Live, View } from '../types.js' */
import { call } from '../api.js';
import { dispatch, h, redraw, stepFocus } from '../dom.js';
import { headerLines } from '../format.js';
import { go, href } from '../route.js';
import { json } from '../widgets/code.js';
import { dialog } from '../widgets/dialog.js';
import { icon } from '../widgets/icons.js';
import { badge, button, countdown, empty, field, note } from '../widgets/parts.js';
import { PAGE } from '../widgets/text.js';
import { toast } from '../widgets/toast.js';

/** A card that has just come or moved may be under a pointer that was aimed at another. */
const ARMING_MS = 500;

/** @returns {View & { watch(): Promise<number> }} */
export function waitingView() {
  const [cards, nothing] = [h('div', 'cards'), h('div', 'over')];
  const onkeydown = (/** @type {KeyboardEvent} */ event) => dispatch(event, { ArrowUp: () => stepFocus(cards, '.card', -1), ArrowDown: () => stepFocus(cards, '.card', 1) });
  const element = h('section', { class: 'view', 'aria-label': 'Waiting', onkeydown }, h('div', 'pane', h('div', 'scroll', cards), nothing));
  /** When the latest request to point or to take over runs out. */
  let toldOf = 0;
  /** The toast that told of it. @type {HTMLElement | undefined} */
  let calling;
  /** Each open question, with the toast that told of it. @type {Map<string, HTMLElement | undefined>} */
  const known = new Map();

  return {
    element,
    refresh: async () => {},
    /** Gives how many wait. */
    async watch() {
      /** @type {[{ approvals: Approval[] }, { held: Held[] }, Live]} */
      const [{ approvals }, { held }, live] = await Promise.all([call('approvals'), call('holds'), call('live_status')]);
      const asked = live.asked;
      if (!asked || /^#(?:live|waiting)/.test(location.hash)) calling?.remove();
      else if (asked.expires_at !== toldOf) calling = toast(`${asked.by} needs you in the page`, { label: 'Show', act: () => go('live') });
      toldOf = asked?.expires_at ?? 0;
      for (const [id, told] of known) {
        const isOver = !approvals.some((approval) => approval.id === id);
        if (isOver || !element.hidden) told?.remove();
        if (isOver) known.delete(id);
      }
      for (const { id, client, tool } of approvals.filter(({ id }) => !known.has(id))) {
        known.set(id, element.hidden ? toast(`${client} asks about ${tool}`, { label: 'Review', act: () => go('waiting') }) : undefined);
      }
      redraw(cards, [approvals, held.map(({ id, held }) => [id, held]), asked?.expires_at], () => {
        const all = [
          ...(asked ? [h('h2', {}, 'In the page'), need(asked)] : []),
          ...(approvals.length ? [h('h2', {}, 'Approvals'), ...approvals.map(question)] : []),
          ...(held.length ? [h('h2', {}, 'Held requests'), ...held.map(request)] : []),
        ];
        arm(all.flatMap((card) => [...card.querySelectorAll('button')]));
        return all;
      });
      const total = approvals.length + held.length + (asked ? 1 : 0);
      const about = 'An agent that was started with --approve asks here before it acts, and a rule with the outcome Hold pauses requests here.';
      redraw(nothing, total, () => !total && empty('check', 'Nothing waits for you', about));
      return total;
    },
  };
}

/** They take no press at first, though they can have the focus. @param {HTMLButtonElement[]} buttons */
function arm(buttons) {
  const set = (/** @type {string | null} */ value) => buttons.forEach((it) => Object.assign(it, { ariaDisabled: value, ariaBusy: value }));
  set('true');
  setTimeout(set, ARMING_MS, null);
}

/** @param {Asked} asked */
const need = ({ kind, text, by, expires_at }) =>
  h(
    'article',
    { class: 'card asks', 'aria-label': kind, tabindex: -1 },
    h('header', {}, icon('person'), h('h3', 'grow', `${by} asks you to ${kind === 'pick' ? 'point at something' : 'take over'}`)),
    text && h('p', 'question', text),
    h('footer', {}, countdown('It waits for ', expires_at), h('a', { class: 'button primary', href: href('live') }, 'Show the page')),
  );

/** @param {Approval} approval */
function question({ id, tool, question, args, expires_at, lasting }) {
  const answer = (/** @type {string} */ answer) => () => call('approval_answer', { id, answer });
  const yes = [lasting && button('Allow for 15 minutes', answer('for_15_minutes'), { once: true }), button('Allow once', answer('once'), { kind: 'primary', once: true })];
  return h(
    'article',
    { class: 'card asks', 'aria-label': `${id} ${tool}`, tabindex: -1 },
    h('header', {}, icon('agent'), h('h3', 'grow', question), badge(tool, 'info')),
    JSON.stringify(args ?? {}) !== '{}' && json(args),
    h('footer', {}, countdown('Silence is a no, in ', expires_at), button('Deny', answer('no'), { key: `${id} no`, once: true }), yes),
  );
}

/** @param {Held} held */
function request(held) {
  const { id, method, url, status, rule, delayed_by, left_ms } = held;
  const [by, until] = [delayed_by ?? rule, Date.now() + left_ms];
  const answer = (/** @type {string} */ action) => () => call('hold_answer', { id, action });
  return h(
    'article',
    { class: 'card', 'aria-label': `${id} ${method}`, tabindex: -1 },
    h('header', {}, icon('pause'), h('a', { href: href('timeline', id) }, id), h('h3', 'grow', `${method} ${url}`), status && badge(String(status)), badge(`at its ${held.held}`, 'warn'), by && badge(by, 'mock')),
    [held.sent, held.body].map((text) => text && h('p', 'question', h('code', {}, text))),
    h(
      'footer',
      {},
      countdown('It goes on by itself in ', until),
      button('Abort', answer('abort'), { key: `${id} abort`, once: true }),
      held.held === 'request' && button('Respond…', () => amend(held, 'respond', until), { key: `${id} respond` }),
      button('Edit…', () => amend(held, 'continue', until), { key: `${id} edit` }),
      button('Continue', answer('continue'), { kind: 'primary', key: `${id} continue`, once: true }),
    ),
  );
}

/** Only what was changed is sent. @param {Held} held @param {'continue' | 'respond'} action @param {number} until */
async function amend({ id, method, url, status, held: stage }, action, until) {
  const isRequest = action === 'continue' && stage === 'request';
  const view = isRequest ? 'sent' : 'body';
  const { excerpt, missing, size } = (action === 'continue' && (await call('request', { id }))[view]) || {};
  const whole = excerpt?.next ? (await call('request', { id, view, limit: PAGE }))[view].excerpt : excerpt;
  const isShown = whole ? !whole.next : !missing && !size;
  const body = h('textarea', { rows: 9, spellcheck: 'false', placeholder: !isShown && 'It stays as it is, unless you write another' }, isShown && whole?.text);
  const headers = h('textarea', { rows: 3, spellcheck: 'false', placeholder: 'Name: value' });
  const [verb, address, code] = [method, url, status ?? 200].map((value) => h('input', { value, spellcheck: 'false' }));
  const changed = (/** @type {HTMLInputElement | HTMLTextAreaElement} */ { value, defaultValue }) => (value === defaultValue.replaceAll('\r\n', '\n') ? undefined : value);
  const submit = () =>
    call('hold_answer', { id, action, method: changed(verb), url: changed(address), status: changed(code), body: changed(body), headers: Object.fromEntries(headerLines(headers.value)) });
  const start = isRequest ? h('div', 'fields short-first', field('Method', verb), field('URL', address)) : field('Status', code);
  const hints = `A header with no value is removed.${body.value.includes('[masked') ? ' A mask that you leave in keeps its secret.' : ''}`;
  const content = h('div', 'form', start, field('Headers to set', headers), field('Body', body), note(hints), countdown('It goes on by itself in ', until));
  dialog(action === 'respond' ? `Respond to ${id}` : `Edit ${id}`, content, { verb: action === 'respond' ? 'Respond' : 'Continue', submit });
}
