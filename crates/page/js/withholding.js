// What a person types while they have taken over. It stays out of snapshots, and the daemon learns it only to mask it.

import { roleOf } from './roles.js';
import { heldBy, withheld } from './states.js';
import { current, survey } from './survey.js';
import { focusedElement, setOf } from './tree.js';

/** @import { Tell } from './person.js' */

const TEXT_FIELDS = setOf('combobox searchbox spinbutton textbox');
/** The page may send or drop what was typed straight after one of these. */
const LAST_CHANCES = setOf('focusout pointerdown');

/** What each field held before, while the person has the page. @type {Map<Element, string> | undefined} */
let before;

const isTextField = (/** @type {Element} */ element) => TEXT_FIELDS.has(roleOf(element)) && !(element instanceof HTMLSelectElement);
const textIn = (/** @type {Element} */ field) => heldBy(field, roleOf(field)) ?? '';

export function beginWithholding() {
  if (before) return;
  survey({});
  const elements = current().shapes.flatMap(({ tag, element }) => (tag ? [element] : []));
  before = new Map(elements.filter(isTextField).map((field) => [field, textIn(field)]));
}

/** By their values and not by their events, since a page may fill a field itself from the keys. @param {Tell} tell */
export function tellTyped(tell) {
  const typed = [];
  for (const [field, was] of before ?? []) {
    const text = textIn(field);
    if (!text || text === was) continue;
    withheld.set(field, text);
    typed.push(text);
  }
  if (typed.length) tell({ typed });
}

/** @param {Event} event @param {Tell} tell */
export function withhold(event, tell) {
  const field = focusedElement();
  // A field that has come since counts as empty once they type in it.
  if (field && /^(?:input|keyup)$/.test(event.type) && isTextField(field) && !before?.has(field)) before?.set(field, '');
  if (event.type === 'keydown') tell('typing');
  if (LAST_CHANCES.has(event.type) || (event instanceof KeyboardEvent && event.key === 'Enter')) tellTyped(tell);
}

export function endWithholding() {
  if (!before) return;
  before = undefined;
  // The next action must not be told of what they did.
  survey({});
}
