// Which input this document got, whether text reached its field, and what a key activated.

import { about } from './about.js';
import { RUNS_CALLBACKS, revision } from './mutations.js';
import { focusedElement, holds } from './tree.js';

/** By the browser's name for an input, the events that show that it came. */
const SIGNS = { pointerDown: ['pointerdown'], mousePressed: ['pointerdown', 'mousedown'], mouseReleased: ['pointerup', 'mouseup'], keyDown: ['keydown'], keyUp: ['keyup'] };

/** When each came last. @type {Map<string, number>} */
const latest = new Map();

for (const [input, types] of RUNS_CALLBACKS ? Object.entries(SIGNS) : []) {
  const note = (/** @type {Event} */ event) => event.isTrusted && latest.set(input, performance.now());
  for (const type of types) addEventListener(type, note, { capture: true, passive: true });
}

/** The field that the next text is for. @type {{ field: Element, until: number, strayed?: boolean, revision?: number } | undefined} */
let typing;

/** A page may move the focus at any time. Only the first input is held to the field, since a key may rightly move it on. @param {Event} event */
function guardTyping(event) {
  if (!typing || !event.isTrusted || typing.revision !== undefined || performance.now() > typing.until) return;
  typing.strayed ||= typing.field.isConnected && !holds(typing.field, focusedElement());
  if (!typing.strayed) return void (typing.revision = revision());
  event.preventDefault();
  event.stopImmediatePropagation();
}

for (const type of RUNS_CALLBACKS ? ['keydown', 'beforeinput'] : []) addEventListener(type, guardTyping, true);

/** @param {Element} field */
export function expectTyping(field) {
  typing = { field, until: performance.now() + 2000 };
}

/** Whether the text was stopped on its way to another field, and whether the page has left it unanswered. */
export function afterTyping() {
  const { strayed = false, revision: before } = typing ?? {};
  typing = undefined;
  return { strayed, ignored: before === revision() };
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
