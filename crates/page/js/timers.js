// Counts the page's pending short timeouts, so that an action can wait for a debounce or a delayed render, and
// its longer timers, so that a page that is about to move on is not called stuck.
//
// It runs among the page's own scripts, and defines no global: `watch.js` asks through events on `performance`.

import { hurryTimers } from './clock.js';
import { pendingWork } from './work.js';

const SHORT = 500;
/** A timer longer than this is a time limit or housekeeping, not the next step. */
const LONG = 5000;
/** A timer up to this long is waited for when the action's result has yet to show. */
const SOON = 1500;
/** A timeout that a timeout set is followed this far. A longer chain is a loop. */
const DEEPEST = 3;
/** A callback that sets itself again this often, each time within `AGAIN` ms of running, is a poller. */
const POLLING = 3;
const AGAIN = 1000;
/** A callback that works for `SLICE` ms, and then sets a timeout of at most `YIELD`, has more to do. */
const [SLICE, YIELD] = [2, 4];

/** When each was set. @type {Map<unknown, number>} */
const pending = new Map();
/** Longer timeouts, intervals and pollers. A poller dates from its first round. @type {Map<unknown, Later>} */
const later = new Map();
/** @type {Map<string, { began: number, ran: number, streak: number }>} */
const habits = new Map();
const now = performance.now.bind(performance);
const { apply } = Reflect;
const { toString } = Function.prototype;
let depth = 0;
let lastSet = -1;
/** When the running timeout's callback began, and when the work that it goes on with did. @type {{ ran: number, began: number } | undefined} */
let slice;
/** The timeouts by which a long computation yields, each with the time at which that began. @type {Map<unknown, number>} */
const slices = new Map();

hurryTimers();

/** @typedef {{ began: number, delay: number, repeats: boolean }} Later */

/** A poller that awaits something between its rounds starts no chain, but it does repeat itself. @param {Function} callback @param {number} delay */
function habitOf(callback, delay) {
  const key = `${delay} ${apply(toString, callback, []).slice(0, 200)}`;
  const habit = habits.get(key) ?? { began: 0, ran: -Infinity, streak: 0 };
  const byUser = window.event instanceof UIEvent && window.event.isTrusted;
  if (byUser || now() - habit.ran > AGAIN) [habit.began, habit.streak] = [now(), 0];
  if (habits.size > 500) habits.clear();
  habits.set(key, habit);
  return habit;
}

/** @param {unknown} id @param {Later} timer */
function noteLater(id, timer) {
  if (timer.delay <= LONG) later.set(id, timer);
  if (later.size > 100) later.delete(later.keys().next().value);
  return id;
}

/** @param {unknown} wait */
const delayOf = (wait) => (typeof wait === 'number' || typeof wait === 'string' ? Number(wait) || 0 : 0);

window.setInterval = new Proxy(window.setInterval, {
  apply: (setInterval, self, args) =>
    noteLater(apply(setInterval, self, args), { began: now(), delay: delayOf(args[1]), repeats: true }),
});

window.setTimeout = new Proxy(window.setTimeout, {
  apply(setTimeout, self, args) {
    const [callback, wait, ...rest] = args;
    const delay = delayOf(wait);
    if (typeof callback !== 'function' || delay > LONG) return apply(setTimeout, self, args);
    const [level, habit] = [depth + 1, habitOf(callback, delay)];
    const set = (lastSet = now());
    const goesOn = slice && delay <= YIELD && set - slice.ran >= SLICE ? slice.began : undefined;
    const run = (/** @type {unknown[]} */ ...values) => {
      const own = (slice = delay <= YIELD ? { ran: now(), began: goesOn ?? set } : undefined);
      // It goes on through what awaits the callback.
      if (own) apply(setTimeout, self, [() => slice === own && (slice = undefined)]);
      slices.delete(id);
      pending.delete(id);
      later.delete(id);
      // Many that were set together, like a staggered list's, are not rounds of one poller.
      if (set >= habit.ran) habit.streak++;
      [habit.ran, depth] = [now(), delay > SHORT ? 0 : level];
      try {
        apply(callback, window, values);
      } finally {
        depth = 0;
      }
    };
    /** @type {unknown} */
    const id = apply(setTimeout, self, [run, wait, ...rest]);
    if (goesOn !== undefined) slices.set(id, goesOn);
    if (delay <= SHORT && level <= DEEPEST && habit.streak < POLLING) pending.set(id, set);
    else noteLater(id, { began: habit.began, delay, repeats: habit.streak > 0 });
    return id;
  },
});

// The two kinds of timer share their ids, and either function clears both.
for (const name of /** @type {const} */ (['clearTimeout', 'clearInterval'])) {
  window[name] = new Proxy(window[name], {
    apply(clear, self, args) {
      slices.delete(args[0]);
      pending.delete(args[0]);
      later.delete(args[0]);
      return apply(clear, self, args);
    },
  });
}

/** @param {number} detail */
const answer = (detail) => performance.dispatchEvent(new CustomEvent('tapline:pending', { detail }));

performance.addEventListener('tapline:timers', (event) => {
  const since = /** @type {CustomEvent<number>} */ (event).detail;
  answer([...pending.values()].filter((set) => set >= since && now() - set < 4 * SHORT).length);
});

performance.addEventListener('tapline:set', (event) => answer(Number(lastSet >= /** @type {CustomEvent<number>} */ (event).detail)));

performance.addEventListener('tapline:work', (event) => {
  const since = /** @type {CustomEvent<number>} */ (event).detail;
  answer(pendingWork(since) + [...slices.values()].filter((began) => began >= since).length);
});

/** @type {Record<string, (timer: Later) => boolean>} */
const QUESTIONS = {
  later: () => true,
  soon: ({ delay }) => delay <= SOON,
  once: ({ delay, repeats }) => delay <= SOON && !repeats,
};
for (const [name, counts] of Object.entries(QUESTIONS)) {
  performance.addEventListener(`tapline:${name}`, (event) => {
    const since = /** @type {CustomEvent<number>} */ (event).detail;
    answer([...later.values()].filter((timer) => timer.began >= since && counts(timer)).length);
  });
}
