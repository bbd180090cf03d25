// Asking again and again, never twice at once.

const WHILE_HIDDEN = 5000;

/** @type {Set<() => void>} */
const sleepers = new Set();
let wakings = 0;
let stopped = false;

/** Has everything that polls ask now, as after a change. */
export function wake() {
  wakings++;
  sleepers.forEach((sleeper) => sleeper());
}

export function stopPolling() {
  stopped = true;
}

/** @param {() => Promise<number>} step Gives the pause before the next. */
export async function poll(step) {
  while (!stopped) {
    const before = wakings;
    const pause = await step();
    if (before !== wakings) continue;
    await new Promise((resolve) => {
      const end = () => (clearTimeout(timer), sleepers.delete(end), resolve(undefined));
      const timer = setTimeout(end, document.hidden ? WHILE_HIDDEN : pause);
      sleepers.add(end);
    });
  }
}

document.addEventListener('visibilitychange', wake);
