// A person points at elements. The page hears nothing of their presses meanwhile.

import { drawBoxes } from './banner.js';
import { describeMeant, elementUnder } from './meant.js';

/** @import { Tell } from './person.js' */

/** Each with the number that it was told by. @type {Map<Element, number>} */
const chosen = new Map();
/** @type {Element | null} */
let hovered = null;
let [last, drawing] = [0, 0];

/** In each frame, since the page may scroll or move. */
function draw() {
  const marks = [...chosen.keys()].filter(({ isConnected }) => isConnected).map((element) => ({ element, isChosen: true }));
  drawBoxes(hovered && !chosen.has(hovered) ? [...marks, { element: hovered, isChosen: false }] : marks);
  drawing = requestAnimationFrame(draw);
}

/** @param {Event} event @param {Tell} tell */
export function point(event, tell) {
  if (event instanceof KeyboardEvent && event.key === 'Escape') {
    if (event.type === 'keydown') tell({ answer: { done: false } });
  } else if (!(event instanceof MouseEvent) || event.type === 'wheel') {
    return;
  } else if (event.type === 'pointermove') {
    hovered = elementUnder(event);
    drawing ||= requestAnimationFrame(draw);
    return;
  } else if (event.type === 'pointerdown' && event.button === 0) {
    toggle(elementUnder(event), tell);
  }
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {Element | null} element @param {Tell} tell */
function toggle(element, tell) {
  if (!element) return;
  const number = chosen.get(element);
  if (chosen.delete(element)) return tell({ point: { number } });
  chosen.set(element, ++last);
  drawing ||= requestAnimationFrame(draw);
  tell({ point: { number: last, meant: describeMeant(element) } });
}

export function endPointing() {
  cancelAnimationFrame(drawing);
  chosen.clear();
  drawBoxes([]);
  [hovered, drawing] = [null, 0];
}
