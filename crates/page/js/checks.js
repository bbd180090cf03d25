// The conditions that can be waited for, in this document.

import { controlFor } from './fill.js';
import { likeness } from './find.js';
import { elementOf } from './ids.js';
import { roleOf } from './roles.js';
import { invalidity, isChecked, isDisabled, valueOf } from './states.js';
import { current, scopeOf } from './survey.js';
import { blockOf, occurrences, shorten, textOf, tidy } from './text.js';

/** @import { State } from './states.js' */
/** @import { Within } from './survey.js' */

const COMPARED = 1500;

/** @param {{ within: Within, text: string }} query */
export function checkText({ within, text }) {
  const [scopes, wanted] = [scopeOf(within), tidy(text)];
  for (const scope of wanted ? scopes : []) {
    for (const { shape, sameCase, wholeWords, wholeNumbers } of occurrences(scope, wanted)) {
      // Styles change the case of words, but "Saved" is not in "Unsaved", nor "1" in "10".
      if ((sameCase && wholeNumbers) || wholeWords)
        return { holds: true, likeness: 1, text: shape.end - shape.order < 50 ? textOf(shape) : wanted };
    }
  }
  const texts = scopes.flatMap((scope) => scope.all()).filter(({ text }) => text.trim());
  const scored = texts
    .slice(0, COMPARED)
    .map((shape) => ({ shape, score: likeness(wanted, shape.text.slice(0, 300)) }));
  const best = scored.reduce((best, next) => (next.score > best.score ? next : best), scored[0]);
  if (best?.score > 0.25) {
    const block = blockOf(best.shape);
    return {
      holds: false,
      likeness: best.score,
      text: block.end - block.order < 50 ? textOf(block) : tidy(best.shape.text),
    };
  }
  const messages = texts.filter((shape) => shape.closest(({ role }) => role === 'alert' || role === 'status'));
  const sample = (messages.length > 0 ? messages : texts).slice(0, 60).map(({ text }) => text);
  return { holds: false, likeness: messages.length > 0 ? 0.1 : 0, text: shorten(tidy(sample.join(' ')), 200) };
}

/** @param {{ id: number, state: string, value: string | null }} query */
export function checkElement({ id, state, value }) {
  const element = elementOf(id);
  // It went since it was matched, but a new rendering may have taken its place: the next check will tell.
  if (!element) return { holds: false, remarks: [] };
  const shape = current().shapeOf(element);
  const control = controlFor(element);
  const field = /** @type {HTMLInputElement} */ (control);
  const visible = Boolean(shape && !shape.unseen);
  const invalid = control.matches(':invalid, [aria-invalid]:not([aria-invalid=false])');
  /** @type {[string, string, boolean, State, State][]} */
  const pairs = [
    ['visible', 'gone', visible, 'visible', 'hidden'],
    ['disabled', 'enabled', isDisabled(element) || isDisabled(control), 'disabled', 'enabled'],
    ['checked', 'unchecked', isChecked(control), 'checked', 'unchecked'],
    ['invalid', 'valid', invalid, invalidity(field), 'valid'],
  ];
  const [positive, , is, ifSo, ifNot] = pairs.find(([a, b]) => a === state || b === state) ?? pairs[0];
  const held = valueOf(control, roleOf(control)) ?? (shape ? textOf(shape) : '');
  const alternatives =
    control instanceof HTMLSelectElement ? [control.value] : field.type === 'checkbox' ? [String(field.checked)] : [];
  const hasValue = value === null || [held, ...alternatives].includes(value);
  const isEmpty = value !== null && !held;
  return {
    holds: is === (state === positive) && hasValue,
    remarks: [is ? ifSo : ifNot, ...(isEmpty ? ['empty'] : [])],
  };
}
