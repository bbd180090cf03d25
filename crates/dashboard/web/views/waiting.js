// What waits for the user: agents' questions, and requests that a rule holds.

/** @import { Approval, Held, View } from '../types.js' */
import { call } from '../api.js';
import { h, redraw } from '../dom.js';
import { headerLines } from '../format.js';
import { go, href } from '../route.js';
import { json } from '../widgets/code.js';
import { dialog } from '../widgets/dialog.js';
import { icon } from '../widgets/icons.js';
import { badge, button, empty, field, note } from '../widgets/parts.js';
import { PAGE } from '../widgets/text.js';
import { toast } from '../widgets/toast.js';

/** A card that has just come or moved may be under a pointer that was aimed at another. */
const ARMING_MS = 500;

/** @returns {View & { watch(): Promise<number> }} */
export function waitingView() {
  const [questions, requests, nothing] = [h('div', 'cards'), h('div', 'cards'), h('div', 'over')];
  const element = h('section', { class: 'view', 'aria-label': 'Waiting' }, h('div', 'pane', h('div', 'scroll', questions, requests), nothing));
  /** Each open question, with the toast that told of it. @type {Map<string, HTMLElement | undefined>} */
  const known = new Map();

  return {
    element,
    refresh: async () => {},
    /** Gives how many wait. */
    async watch() {
      /** @type {[{ approvals: Approval[] }, { held: Held[] }]} */
      const [{ approvals }, { held }] = await Promise.all([call('approvals'), call('holds')]);
      for (const [id, told] of known) {
        const isOver = !approvals.some((approval) => approval.id === id);
        if (isOver || !element.hidden) told?.remove();
        if (isOver) known.delete(id);
      }
      for (const { id, client, tool } of approvals.filter(({ id }) => !known.has(id))) {
        known.set(id, element.hidden ? toast(`${client} asks about ${tool}`, { label: 'Review', act: () => go('waiting') }) : undefined);
      }
      redraw(questions, approvals, () => approvals.length > 0 && [h('h2', {}, 'Approvals'), ...approvals.map(question)]);
      redraw(requests, held.map(({ id, held }) => [id, held]), () => held.length > 0 && [h('h2', {}, 'Held requests'), ...held.map(request)]);
      const total = approvals.length + held.length;
      const about = 'An agent that was started with --approve asks here before it acts, and a rule with the outcome Hold pauses requests here.';
      redraw(nothing, total, () => !total && empty('check', 'Nothing waits for you', about));
      for (const timer of element.querySelectorAll('time')) timer.textContent = left(Date.parse(timer.dateTime));
      return total;
    },
  };
}

/** @param {number} until */
const left = (until) => `${Math.max(0, Math.round((until - Date.now()) / 1000))} s`;

/** @param {string} what @param {number} until */
const countdown = (what, until) => h('span', 'dim grow', what, h('time', { datetime: new Date(until).toISOString() }, left(until)));

/** @param {Approval} approval */
function question({ id, tool, question, args, expires_at, lasting }) {
  const answer = (/** @type {string} */ answer) => () => call('approval_answer', { id, answer });
  const yes = [lasting && button('Allow for 15 minutes', answer('for_15_minutes')), button('Allow once', answer('once'), { kind: 'primary' })].filter((it) => it !== false);
  const arm = (/** @type {boolean} */ armed) => yes.forEach((it) => (it.disabled = !armed));
  arm(false);
  setTimeout(arm, ARMING_MS, true);
  return h(
    'article',
    { class: 'card asks', 'aria-label': `${id} ${tool}` },
    h('header', {}, icon('agent'), h('h3', 'grow', question), badge(tool, 'info')),
    JSON.stringify(args ?? {}) !== '{}' && json(args),
    h('footer', {}, countdown('Silence is a no, in ', expires_at), button('Deny', answer('no'), { key: `${id} no` }), yes),
  );
}

/** @param {Held} held */
function request(held) {
  const { id, method, url, status, rule, delayed_by, left_ms } = held;
  const by = delayed_by ?? rule;
  const answer = (/** @type {string} */ action) => () => call('hold_answer', { id, action });
  return h(
    'article',
    { class: 'card', 'aria-label': `${id} ${method}` },
    h('header', {}, icon('pause'), h('a', { href: href('timeline', id) }, id), h('h3', 'grow', `${method} ${url}`), status && badge(String(status)), badge(`at its ${held.held}`, 'warn'), by && badge(by, 'mock')),
    [held.sent, held.body].map((text) => text && h('p', 'question', h('code', {}, text))),
    h(
      'footer',
      {},
      countdown('It goes on by itself in ', Date.now() + left_ms),
      button('Abort', answer('abort'), { key: `${id} abort` }),
      held.held === 'request' && button('Respond…', () => amend(held, 'respond'), { key: `${id} respond` }),
      button('Edit…', () => amend(held, 'continue'), { key: `${id} edit` }),
      button('Continue', answer('continue'), { kind: 'primary', key: `${id} continue` }),
    ),
  );
}

/** Only what was changed is sent, so that masked secrets go on as they were. @param {Held} held @param {'continue' | 'respond'} action */
async function amend({ id, method, url, status, held: stage }, action) {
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
  const content = h('div', 'form', start, field('Headers to set', headers), field('Body', body), note('A header with no value is removed.'));
  dialog(action === 'respond' ? `Respond to ${id}` : `Edit ${id}`, content, { verb: action === 'respond' ? 'Respond' : 'Continue', submit });
}
