// The page: its bar, the view that shows, and the keys that work everywhere.

/** @import { View } from './types.js' */
import { Refusal, baseName, call, connection, stayPresent, takeToken } from './api.js';
import { dispatch, fill, h, isTyping, redraw } from './dom.js';
import { kept } from './kept.js';
import { showKeys } from './keys.js';
import { liveView } from './live/view.js';
import { poll, stopPolling, wake } from './poll.js';
import { go, href, takeRoute } from './route.js';
import { rulesView } from './rules/view.js';
import { themeButton } from './theme.js';
import { timelineView } from './timeline/view.js';
import { agentsView } from './views/agents.js';
import { artifactsView } from './views/artifacts.js';
import { backendView } from './views/backend.js';
import { casesView } from './views/cases.js';
import { explorationsView } from './views/explorations.js';
import { proofsView } from './views/proofs.js';
import { recordingsView } from './views/recordings.js';
import { sourceView } from './views/source.js';
import { sweepsView } from './views/sweeps.js';
import { waitingView } from './views/waiting.js';
import { icon } from './widgets/icons.js';
import { badge, button, countDown, empty, problem } from './widgets/parts.js';
import { toasts } from './widgets/toast.js';

const LISTS = '[role=treegrid], [role=option][tabindex="0"], .rule, tr[tabindex], .tree [data-key], .card, .output';

takeToken();

const waiting = waitingView();
const source = sourceView();
/** The bar's entries. One with several views has a second bar. @type {Record<string, Record<string, View>>} */
const sections = {
  timeline: { timeline: timelineView() },
  live: { live: liveView() },
  backend: { backend: backendView() },
  rules: { rules: rulesView() },
  checks: { cases: casesView(), proofs: proofsView(), explorations: explorationsView(), sweeps: sweepsView() },
  waiting: { waiting },
  agents: { agents: agentsView() },
  files: { source, artifacts: artifactsView(), recordings: recordingsView() },
};
/** @type {Record<string, View>} */
const views = Object.assign({}, ...Object.values(sections));
/** Each section's latest view. */
const latest = kept('views', Object.fromEntries(Object.entries(sections).map(([name, own]) => [name, Object.keys(own)[0]])));
const sectionOf = (/** @type {string} */ view) => Object.keys(sections).find((name) => view in sections[name]) ?? '';
const title = (/** @type {string} */ name) => name[0].toUpperCase() + name.slice(1);
let current = 'timeline';
let pending = 0;

const [nav, subnav] = [h('nav', { 'aria-label': 'Views' }), h('nav', 'subnav')];
const place = h('span', 'place');
const trouble = h('div', 'trouble');
const announcer = h('div', { class: 'unseen', role: 'status' });
const main = h('main', {}, Object.values(views).map((view) => view.element));
const bar = h('header', 'bar', h('h1', {}, icon('logo'), h('span', {}, 'tapline')), nav, place, themeButton(), button('Keys', showKeys, { icon: 'keys', bare: true }));
fill(document.body, bar, subnav, trouble, main, toasts, announcer);

function drawBar() {
  document.title = `${pending ? `(${pending}) ` : ''}${title(current)} · tapline`;
  const section = sectionOf(current);
  const link = (/** @type {string} */ name, /** @type {number} */ index) =>
    h(
      'a',
      { href: href(latest[name]), 'aria-current': name === section && 'page', 'aria-keyshortcuts': index + 1, 'data-key': name },
      title(name),
      name === 'waiting' && pending > 0 && h('span', 'count', pending),
    );
  redraw(nav, [current, pending], () => Object.keys(sections).map(link));
  const own = Object.keys(sections[section]);
  Object.assign(subnav, { hidden: own.length < 2, ariaLabel: title(section) });
  redraw(subnav, current, () => own.map((name) => h('a', { href: href(name), 'aria-current': name === current && 'page', 'data-key': name }, title(name))));
  redraw(announcer, pending, () => pending > 0 && `${pending} waiting for your answer`);
}

function route() {
  takeToken();
  const { view, what } = takeRoute();
  current = Object.hasOwn(views, view) ? view : 'timeline';
  latest[sectionOf(current)] = current;
  for (const [name, { element }] of Object.entries(views)) element.hidden = name !== current;
  for (const video of document.querySelectorAll('video')) video.pause();
  if (what !== undefined) views[current].show?.(what);
  drawBar();
  wake();
}

/** Gives the focus to the first of these that the view shows. @param {string} selector */
function enter(selector) {
  const found = /** @type {HTMLElement[]} */ ([...views[current].element.querySelectorAll(selector)]).find((it) => it.checkVisibility());
  found?.focus();
  if (found instanceof HTMLInputElement) found.select();
}

/** @param {string} reason */
function lose(reason) {
  stopPolling();
  // One with typing in it stays, so that the text can be copied.
  for (const child of [...document.body.children]) if (!child.matches('dialog.edited')) child.remove();
  const heading = reason === 'token' ? 'This page has no valid token' : 'The daemon has stopped';
  document.body.prepend(h('main', { role: 'alert' }, empty('lock', heading, 'Open the dashboard again from your project:', 'tapline dashboard')));
  document.title = 'Disconnected · tapline';
  removeEventListener('hashchange', route);
  // Pasting the whole URL here changes only the fragment.
  addEventListener('hashchange', () => location.reload());
}

/** @type {Map<string, unknown>} */
const failures = new Map();

/** A failure shows until the same step next succeeds. @param {string} name @param {() => Promise<unknown>} step */
async function watched(name, step) {
  failures.delete(name);
  const outcome = await step().catch((error) => void failures.set(name, error));
  const [first] = failures.values();
  redraw(trouble, String(first), () => first !== undefined && problem(first));
  if (first !== undefined && !(first instanceof Refusal)) reportError(first);
  return outcome;
}

connection.addEventListener('lost', (event) => lose(/** @type {CustomEvent} */ (event).detail), { once: true });
addEventListener('hashchange', route);
addEventListener('keydown', (event) => {
  if (isTyping(event.target) || document.querySelector('dialog[open]')) return;
  const isOutside = !views[current].element.contains(document.activeElement) || Boolean(document.activeElement?.closest('.toolbar'));
  dispatch(event, {
    ...Object.fromEntries(Object.keys(sections).map((name, index) => [index + 1, () => go(latest[name])])),
    '?': showKeys,
    '/': () => enter('input[type=search], input.address'),
    ArrowDown: isOutside ? () => enter(LISTS) : undefined,
    ...views[current].keys,
  });
});

route();
stayPresent();
poll(async () => {
  const view = views[current];
  return !document.hidden && (await watched('view', view.refresh)) ? 0 : (view.every ?? 1000);
});
// These concern the user whatever shows.
poll(async () => {
  await watched('waiting', async () => (pending = await waiting.watch()));
  await watched('source', () => source.watch(current));
  countDown();
  if (bar.isConnected) drawBar();
  return 1000;
});
poll(async () => {
  await watched('status', async () => {
    const { project, namespace, readonly } = await call('status');
    redraw(place, readonly ?? false, () => [h('span', {}, [baseName(project), namespace].filter(Boolean).join(' · ')), readonly && badge('read-only', 'warn')]);
  });
  return 5000;
});
