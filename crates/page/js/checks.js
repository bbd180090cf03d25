// The conditions that can be waited for, in this document.

import { controlFor } from './fill.js';
import { likeness } from './find.js';
import { elementOf } from './ids.js';
import { isPdf, pdfText } from './pdf.js';
import { findPhrase } from './phrase.js';
import { roleOf } from './roles.js';
import { obstruction } from './sight.js';
import { invalidity, isChecked, isDisabled, isSensitive, valueOf } from './states.js';
import { current, scopeOf } from './survey.js';
import { blockOf, shorten, textOf, tidy } from './text.js';
import { is, labelsOf } from './tree.js';

/** @import { Shape } from './scan.js' */
/** @import { State } from './states.js' */
/** @import { Within } from './survey.js' */

const COMPARED = 1500;
const CHECKABLE = /checkbox|radio|switch|option|^tab$|treeitem/;
/** How many places that have the words are looked at for one that shows. */
const PLACES = 200;

/**
 * `present` is whether the page draws the words at all, and `shown` whether a person can read them.
 * @param {{ within: Within, text: string, ignoreCase: boolean }} query
 */
export function checkText({ within, text, ignoreCase }) {
  if (isPdf()) return pdfText().then((whole) => checkPdf(whole, text, ignoreCase));
  const scopes = scopeOf(within);
  const nodes = scopes.flatMap((scope) => scope.all()).flatMap((shape) => (shape.unseen && shape.kids.length === 0 ? [] : shape.node));
  /** @type {(place: { line: string, field: Element | null }) => { text: string, inField: boolean }} */
  const quoted = ({ line, field }) => ({ text: field && isSensitive(field) ? '' : line, inField: Boolean(field) });
  let [hidden, looked] = [{}, 0];
  for (const place of findPhrase(nodes, text, ignoreCase)) {
    const why = place.parts.map((part) => (part instanceof Element ? controlObstruction(part) : obstruction(part))).find(Boolean);
    if (!why) return { present: true, shown: true, likeness: 1, ...quoted(place) };
    if (looked === 0) hidden = { obstruction: why, ...quoted(place) };
    if (++looked === PLACES) break;
  }
  if (looked > 0) return { present: true, likeness: 1, ...hidden };
  const [otherCase] = findPhrase(nodes, text, true);
  return otherCase ? { otherCase: true, likeness: 1, ...quoted(otherCase) } : nearestText(scopes, tidy(text));
}

/** @param {string | undefined} whole @param {string} text @param {boolean} ignoreCase */
function checkPdf(whole, text, ignoreCase) {
  if (whole === undefined) throw new Error('the viewer did not give the text of the PDF');
  const [place] = findPhrase([new Text(whole)], text, ignoreCase);
  return place ? { present: true, shown: true, likeness: 1, text: place.line } : { likeness: 0.1, text: shorten(tidy(whole), 200) };
}

/** A styled control is often a hidden or transparent native one, which shows as its label or the drawing around it. @param {Element} element */
function controlObstruction(element) {
  const why = obstruction(element);
  if (!why || !is(element, 'select, input:is([type=checkbox], [type=radio], [type=file], [type=range])')) return why;
  const isOverDrawing = getComputedStyle(element).opacity === '0' && element.checkVisibility();
  const standIns = [...labelsOf(element), ...(isOverDrawing && element.parentElement ? [element.parentElement] : [])];
  return standIns.some((standIn) => !obstruction(standIn)) ? '' : why;
}

/** @param {Shape[]} scopes @param {string} wanted */
function nearestText(scopes, wanted) {
  const texts = scopes.flatMap((scope) => scope.all()).filter(({ text }) => text.trim());
  const scored = texts
    .slice(0, COMPARED)
    .map((shape) => ({ shape, score: likeness(wanted, shape.text.slice(0, 300)) }));
  const best = scored.reduce((best, next) => (next.score > best.score ? next : best), scored[0]);
  if (best?.score > 0.25) {
    const block = blockOf(best.shape);
    return { likeness: best.score, text: block.end - block.order < 50 ? textOf(block) : tidy(best.shape.text) };
  }
  const messages = texts.filter((shape) => shape.closest(({ role }) => role === 'alert' || role === 'status'));
  const sample = (messages.length > 0 ? messages : texts).slice(0, 60).map(({ text }) => text);
  return { likeness: messages.length > 0 ? 0.1 : 0, text: shorten(tidy(sample.join(' ')), 200) };
}

/** @param {{ id: number, state: string, value: string | null }} query */
export function checkElement({ id, state, value }) {
  const element = elementOf(id);
  // It went since it was matched, but a new rendering may have taken its place: the next check will tell.
  if (!element) return { holds: false, remarks: [] };
  const shape = current().shapeOf(element);
  const control = controlFor(element);
  const field = /** @type {HTMLInputElement} */ (control);
  const present = Boolean(shape && !shape.unseen);
  // What is drawn where nobody can see it is neither visible nor gone.
  const why = present && state === 'visible' && value === null ? controlObstruction(element) : '';
  if (why) return { holds: false, remarks: [['not to be seen', why]] };
  const canBeChecked = is(control, 'input:is([type=checkbox], [type=radio]), [aria-checked], [aria-pressed], [aria-selected]');
  if (state === 'unchecked' && !canBeChecked && !CHECKABLE.test(roleOf(control))) return { holds: false, remarks: ['cannot be checked'] };
  const invalid = control.matches(':invalid, [aria-invalid]:not([aria-invalid=false])');
  /** @type {[string, string, boolean, State, State][]} */
  const pairs = [
    ['visible', 'gone', present, 'visible', 'hidden'],
    ['disabled', 'enabled', isDisabled(element) || isDisabled(control), 'disabled', 'enabled'],
    ['checked', 'unchecked', isChecked(control), 'checked', 'unchecked'],
    ['invalid', 'valid', invalid, invalidity(field), 'valid'],
  ];
  const [positive, , isSo, ifSo, ifNot] = pairs.find(([a, b]) => a === state || b === state) ?? pairs[0];
  const held = valueOf(control, roleOf(control)) ?? (shape ? textOf(shape) : '');
  const alternatives =
    control instanceof HTMLSelectElement ? [control.value] : field.type === 'checkbox' ? [String(field.checked)] : [];
  const hasValue = value === null || [held, ...alternatives].includes(value);
  const isEmpty = value !== null && !held;
  return {
    holds: isSo === (state === positive) && hasValue,
    remarks: [isSo ? ifSo : ifNot, ...(isEmpty ? ['empty'] : [])],
  };
}
