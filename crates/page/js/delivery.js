// Which input this document got, and what a key activated.

import { about } from './about.js';
import { RUNS_CALLBACKS } from './mutations.js';
import { focusedElement } from './tree.js';

/** By the browser's name for an input, the events that show that it came. */
const SIGNS = { mousePressed: ['pointerdown', 'mousedown'], mouseReleased: ['pointerup', 'mouseup'], keyDown: ['keydown'], keyUp: ['keyup'] };

/** When each came last. @type {Map<string, number>} */
const latest = new Map();

for (const [input, types] of RUNS_CALLBACKS ? Object.entries(SIGNS) : []) {
  const note = (/** @type {Event} */ event) => event.isTrusted && latest.set(input, performance.now());
  for (const type of types) addEventListener(type, note, { capture: true, passive: true });
}

/** In milliseconds. @param {string} input */
export const sinceInput = (input) => performance.now() - (latest.get(input) ?? -1e9);

/** The element that the coming key clicks, unless that is the one with the focus. It is told at once, since the page may leave. */
export function activated() {
  const [focused, listening] = [focusedElement(), new AbortController()];
  const options = { capture: true, signal: listening.signal };
  const answer = new Promise((resolve) => {
    if (!RUNS_CALLBACKS) return resolve(null);
    /** @param {Event} event */
    function clicked(event) {
      const [target] = event.composedPath();
      if (!(target instanceof Element) || target === focused) return resolve(null);
      resolve({ element: about(target), isDefault: event.isTrusted && 'form' in target });
    }
    addEventListener('click', clicked, options);
    addEventListener('keyup', () => setTimeout(resolve, 0, null), options);
    setTimeout(resolve, 2000, null);
  });
  return answer.finally(() => listening.abort());
}
