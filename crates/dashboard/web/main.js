// The page: its bar, the view that shows, and the keys that work everywhere.

/** @import { View } from './types.js' */
import { Refusal, baseName, call, connection, stayPresent, takeToken } from './api.js';
import { dispatch, fill, h, isTyping, redraw } from './dom.js';
import { showKeys } from './keys.js';
import { poll, stopPolling, wake } from './poll.js';
import { go, href, takeRoute } from './route.js';
import { rulesView } from './rules/view.js';
import { themeButton } from './theme.js';
import { timelineView } from './timeline/view.js';
import { agentsView } from './views/agents.js';
import { artifactsView } from './views/artifacts.js';
import { casesView } from './views/cases.js';
import { recordingsView } from './views/recordings.js';
import { sourceView } from './views/source.js';
import { sweepsView } from './views/sweeps.js';
import { waitingView } from './views/waiting.js';
import { icon } from './widgets/icons.js';
import { button, empty, problem } from './widgets/parts.js';
import { toasts } from './widgets/toast.js';

takeToken();

const waiting = waitingView();
const source = sourceView();
/** @type {Record<string, View>} */
const views = {
  timeline: timelineView(),
  rules: rulesView(),
  waiting,
  agents: agentsView(),
  cases: casesView(),
  sweeps: sweepsView(),
  recordings: recordingsView(),
  artifacts: artifactsView(),
  source,
};
const names = Object.keys(views);
const title = (/** @type {string} */ name) => name[0].toUpperCase() + name.slice(1);
let current = names[0];
let pending = 0;

const nav = h('nav', { 'aria-label': 'Views' });
const place = h('span', 'place');
const trouble = h('div', 'trouble');
const announcer = h('div', { class: 'unseen', role: 'status' });
const main = h('main', {}, Object.values(views).map((view) => view.element));
const bar = h('header', 'bar', h('h1', {}, icon('logo'), 'tapline'), nav, place, themeButton(), button('Keys', showKeys, { icon: 'keys', bare: true }));
fill(document.body, bar, trouble, main, toasts, announcer);

function drawBar() {
  document.title = `${pending ? `(${pending}) ` : ''}${title(current)} · tapline`;
  const link = (/** @type {string} */ name, /** @type {number} */ index) =>
    h(
      'a',
      { href: href(name), 'aria-current': name === current && 'page', 'aria-keyshortcuts': index + 1, 'data-key': name },
      title(name),
      name === 'waiting' && pending > 0 && h('span', 'count', pending),
    );
  redraw(nav, [current, pending], () => names.map(link));
  redraw(announcer, pending, () => pending > 0 && `${pending} waiting for your answer`);
}

function route() {
  takeToken();
  const { view, what } = takeRoute();
  current = names.includes(view) ? view : names[0];
  for (const name of names) views[name].element.hidden = name !== current;
  if (what !== undefined) views[current].show?.(what);
  drawBar();
  wake();
}

/** @param {string} reason */
function lose(reason) {
  stopPolling();
  document.querySelectorAll('dialog').forEach((dialog) => dialog.close());
  const heading = reason === 'token' ? 'This page has no valid token' : 'The daemon has stopped';
  fill(document.body, h('main', { role: 'alert' }, empty('lock', heading, 'Open the dashboard again from your project:', 'tapline dashboard')));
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
  dispatch(event, { ...Object.fromEntries(names.map((name, index) => [index + 1, () => go(name)])), '?': showKeys, ...views[current].keys });
});

route();
stayPresent();
poll(async () => {
  const view = views[current];
  return !document.hidden && (await watched('view', view.refresh)) ? 0 : (view.every ?? 1000);
});
// These two concern the user whatever shows.
poll(async () => {
  await watched('waiting', async () => (pending = await waiting.watch()));
  await watched('source', () => source.watch(current));
  if (bar.isConnected) drawBar();
  return 1000;
});
watched('status', async () => {
  const { project, namespace, readonly } = await call('status');
  fill(place, [baseName(project), namespace, readonly && 'read-only'].filter(Boolean).join(' · '));
});
