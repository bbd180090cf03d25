// How each kind of control takes a value, which values it can take, and what it holds afterwards.

import { expectTyping } from './delivery.js';
import { elementOf } from './ids.js';
import { beginChoice, choiceIn, isShut, pickAll, readChoice, scrollOptions, staysOpen } from './options.js';
import { CONTROLS, FIELDS, TOGGLES, isEditingHost, isFomanticSlider, roleOf } from './roles.js';
import { planSections, readSections, vetSections } from './sections.js';
import { isChecked, statesOf, valueOf } from './states.js';
import { current } from './survey.js';
import { tidy } from './text.js';
import { focusedElement, holds, is, lineage } from './tree.js';
import { takeAsGiven } from './watch.js';
import { editorMethod, isConcealed, isPlainSelect, sectionsOf, shownText } from './widgets.js';

/** @import { Misfit } from './options.js' */
/** @typedef {{ id: number, value: string }} Query */
/** @typedef {'type' | 'search' | 'code' | 'feed' | 'terminal' | 'sections' | 'assign' | 'toggle' | 'choose' | 'step' | 'fomantic'} Method */

const FORMATS = new Map([
  ['date', 'a date such as 2026-03-31'],
  ['time', 'a time such as 14:30'],
  ['datetime-local', 'a date and time such as 2026-03-31T14:30'],
  ['month', 'a month such as 2026-03'],
  ['week', 'a week such as 2026-W14'],
  ['color', 'a colour such as #3366ff'],
  ['range', 'a number'],
  ['number', 'a number'],
]);
const [ON, OFF] = [/^(?:true|on|yes|1|checked)$/i, /^(?:false|off|no|0|unchecked)$/i];

/** A widget may replace its control while it is filled. @type {{ id: number, element: Element } | undefined} */
let filling;

/** @param {number} id */
function controlOf(id) {
  const element = elementOf(id) ?? (filling?.id === id ? filling.element : document.createElement('input'));
  filling = { id, element };
  return element;
}

/** @param {Element} element @returns {Method | null} */
export function methodOf(element) {
  const role = roleOf(element);
  if (TOGGLES.has(role) || element.hasAttribute('aria-pressed')) return 'toggle';
  if (element instanceof HTMLSelectElement) return 'assign';
  if (sectionsOf(element).length > 0) return 'sections';
  if (element instanceof HTMLInputElement) {
    if (role === 'button') return null;
    if (role === 'combobox' && is(element, '[readonly], [aria-readonly=true]')) return 'choose';
    if (FORMATS.has(element.type)) return element.type === 'number' ? 'type' : 'assign';
    const hasList = lineage(element).slice(0, 3).some((at) => at.role === 'combobox' || isPlainSelect(at));
    return hasList && !element.list ? 'search' : 'type';
  }
  const isEditable = element instanceof HTMLTextAreaElement || (element instanceof HTMLElement && element.isContentEditable);
  const text = editorMethod(element) ?? (isEditable ? 'type' : null);
  if (text) return text;
  if (isFomanticSlider(element)) return 'fomantic';
  if (role === 'slider' || role === 'spinbutton') return 'step';
  const offersOptions =
    role === 'combobox' || role === 'listbox' || role === 'radiogroup' || element.ariaHasPopup === 'listbox' || isPlainSelect(element);
  return offersOptions || (role === 'group' && element.querySelector('[type=radio]')) ? 'choose' : null;
}

/** Whether its value is given with the keyboard. @param {Method | null} method */
export const isTyped = (method) => /^(?:type|search|code|feed|terminal|sections)$/.test(method ?? '');

/** The control that a label, a wrapper or a part of an editor stands for. @param {Element} element */
export function controlFor(element) {
  const host = lineage(element).find(isEditingHost);
  if (host && element instanceof HTMLElement && element.isContentEditable) return host;
  const inside = (current().shapeOf(element)?.all().slice(1) ?? []).filter(
    ({ role }) => FIELDS.has(role) || TOGGLES.has(role),
  );
  const method = methodOf(element);
  const only = inside.length === 1 ? inside[0].element : null;
  if (method) return method === 'choose' && only && isTyped(methodOf(only)) ? only : element;
  if (element.matches('a, button')) return element;
  const editor = element.closest('.monaco-editor, .xterm')?.querySelector('.inputarea, .native-edit-context, .xterm-helper-textarea');
  return element.closest('label')?.control ?? only ?? editor ?? lineage(element).slice(1, 3).find(isPlainSelect) ?? element;
}

/** What an input of this type would make of `value`. @param {HTMLInputElement} input @param {string} value */
const sanitised = ({ type }, value) =>
  Object.assign(document.createElement('input'), { type, value: value.trim() }).value;

/** @param {Query} query @returns {Misfit | null} */
export function vet({ id, value }) {
  const element = controlOf(id);
  const method = methodOf(element);
  const isNumber = value.trim() !== '' && Number.isFinite(Number(value));
  if (method === 'toggle') {
    if (!ON.test(value) && !OFF.test(value)) return { kind: 'format', expected: '"true" or "false"' };
    return OFF.test(value) && roleOf(element).endsWith('radio') && isChecked(element) ? { kind: 'radio_off' } : null;
  }
  if (method === 'sections') return vetSections(element, value);
  if (method === 'step' || method === 'fomantic') return isNumber ? null : { kind: 'format', expected: 'a number' };
  if (element instanceof HTMLSelectElement) return pickAll(element, value).find((picked) => 'kind' in picked) ?? null;
  if (!(element instanceof HTMLInputElement) || !FORMATS.has(element.type)) return null;
  const { type } = element;
  const fits =
    type === 'color'
      ? /^#[\da-f]{6}$/i.test(value.trim())
      : type === 'range'
        ? isNumber
        : !value || sanitised(element, value);
  return fits ? null : { kind: 'format', expected: FORMATS.get(type) };
}

/** @param {{ id: number, select: boolean }} query */
export function focus({ id, select }) {
  const target = controlOf(id);
  const isFocused = (/** @type {Element} */ element) => holds(element, focusedElement());
  // A key aimed at the text of a control goes to the control.
  const element = select
    ? target
    : (lineage(target).find((at) => at.hasAttribute('tabindex') || /** @type {HTMLElement} */ (at).tabIndex >= 0) ??
      target);
  const before = focusedElement();
  if (target === document.body && !select) /** @type {HTMLElement | null} */ (before)?.blur();
  if (!document.hasFocus()) window.focus();
  /** @type {HTMLElement} */ (element).focus();
  if (!select) return isFocused(element) || target === document.body;
  // Some fields hand the focus on to an input of their own, which does the work. Any other field is the wrong one.
  const active = isFocused(element) ? element : focusedElement();
  const isOwn = (/** @type {Element} */ input) => !current().shapeOf(input) || (isConcealed(input) && lineage(input).slice(1, 4).includes(element.parentElement ?? element));
  if (!active || (active !== element && (active === before || !isTyped(methodOf(active)) || !isOwn(active)))) return false;
  expectTyping(active);
  if (active instanceof HTMLInputElement || active instanceof HTMLTextAreaElement) active.select();
  else getSelection()?.selectAllChildren(active);
  return true;
}

/** From this world, the setter is the browser's own, so a framework that wraps it sees the value as the user's. @param {Query} query */
export function assign({ id, value }) {
  const element = /** @type {HTMLInputElement | HTMLSelectElement} */ (controlOf(id));
  element.focus();
  if (element instanceof HTMLSelectElement) {
    const picked = pickAll(element, value).map((option) => ('element' in option ? option.element : null));
    element.selectedIndex = -1;
    for (const option of element.options) if (picked.includes(option)) option.selected = true;
  } else {
    element.value = value.trim();
  }
  const key = element instanceof HTMLInputElement && element.type === 'range' && isConcealed(element) ? stepBack(element) : null;
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
  return key;
}

/** A slider that a script draws hands its value on only after a key or a drag. Gives the key for its last step. @param {HTMLInputElement} range */
function stepBack(range) {
  if (range.step === 'any') return null;
  const wanted = range.value;
  range.stepDown();
  if (range.value !== wanted) return 'ArrowUp';
  range.stepUp();
  return range.value === wanted ? null : 'ArrowDown';
}

/** @param {number} id */
export function takesOnlyKeys(id) {
  const element = controlFor(controlOf(id));
  return !methodOf(element) && !CONTROLS.has(roleOf(element));
}

/** The steps of choosing an option, and of filling sections. */
export const steps = {
  isShut: (/** @type {Query} */ { id }) => isShut(controlOf(id)),
  beginChoice: (/** @type {Query} */ { id }) => beginChoice(controlOf(id)),
  choice: (/** @type {Query} */ { id, value }) => choiceIn(controlOf(id), value),
  staysOpen: (/** @type {Query} */ { id }) => staysOpen(controlOf(id)),
  scrollOptions: (/** @type {Query} */ { id }) => scrollOptions(controlOf(id)),
  planSections: (/** @type {Query} */ { id, value }) => planSections(controlOf(id), value),
};

/** Pastes, which an editor takes as it is, with no brackets or indentation of its own. Says whether it did. @param {Query} query */
export function paste({ id, value }) {
  const clipboardData = new DataTransfer();
  clipboardData.setData('text/plain', value);
  return !controlOf(id).dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true, composed: true }));
}

/** An editor draws only a part of its text, but copies all that is selected. The clipboard is not touched. @param {Query} query */
export function copy({ id }) {
  const [element, clipboardData] = [controlOf(id), new DataTransfer()];
  const isAnswered = !element.dispatchEvent(new ClipboardEvent('copy', { clipboardData, bubbles: true, cancelable: true, composed: true }));
  const { editContext, value } = /** @type {{ editContext?: { text: string }, value?: string }} */ (element);
  return isAnswered ? clipboardData.getData('text/plain') : editContext?.text || value || null;
}

/** How far a slider is from the value wanted. @param {Query} query */
export const distance = ({ id, value }) => Number(value) - Number(controlOf(id).getAttribute('aria-valuenow')) || 0;

/** @param {string} text */
const bare = (text) => text.replace(/[^\p{L}\p{N}]/gu, '').toLowerCase();

/** Whether a field that shows `held` has only dressed `wanted` in its own format. @param {string} held @param {string} wanted */
function isReformatted(held, wanted) {
  if (/\d/.test(wanted) && Number(held.replace(/[^\d.-]/g, '')) === Number(wanted)) return true;
  // A sign, a decimal point or an @ is part of the value.
  const marks = (/** @type {string} */ text) => text.trim().replace(/(?<!^)-|[\p{L}\p{N}\s()+/]/gu, '');
  const isPhone = /^[\d\s()+-]{8,}$/.test(wanted) && bare(held).endsWith(bare(wanted).replace(/^0+/, ''));
  return isPhone || (bare(held) === bare(wanted) && (marks(wanted) === '' || marks(wanted) === marks(held)));
}

/** Whether the widget has dealt the text out, to the boxes of a code or into tags. @param {Element} field @param {string} wanted */
function isDealtOut(field, wanted) {
  if (bare(/** @type {HTMLInputElement} */ (field).value ?? '').length > 1) return false;
  const shown = (/** @type {Element} */ at) => bare(shownText(at)) + ' ' + bare([...at.querySelectorAll('input')].map(({ value }) => value).join(''));
  return bare(wanted).length > 1 && lineage(field).slice(1, 4).some((at) => !is(at, 'html, main') && shown(at).includes(bare(wanted)));
}

/** @param {Query} query */
export function readBack({ id, value: wanted }) {
  const element = controlOf(id);
  const reading = read(element, wanted);
  if (reading.matches) return { ...reading, took: true };
  const method = methodOf(element);
  const isText = method !== 'sections' && isTyped(method);
  return { ...reading, took: isText && (isReformatted(reading.value, wanted) || isDealtOut(element, wanted)) };
}

/** @param {Element} element @param {string} wanted */
function read(element, wanted) {
  const [role, method] = [roleOf(element), methodOf(element)];
  const value = valueOf(element, role);
  takeAsGiven(element, method === 'toggle' ? { states: statesOf(element, role) } : { value });
  if (method === 'toggle')
    return { value: String(isChecked(element)), matches: isChecked(element) === ON.test(wanted) };
  if (method === 'step') return { value: value ?? '', matches: Number(wanted) === Number(element.getAttribute('aria-valuenow')) };
  if (method === 'sections') {
    for (const section of sectionsOf(element)) takeAsGiven(section, { value: valueOf(section, 'spinbutton') });
    return readSections(element, wanted);
  }
  const choice = method === 'choose' || method === 'search' ? readChoice(element) : null;
  if (choice) {
    takeAsGiven(element, {}, true);
    return choice;
  }
  const held = value ?? '';
  if (element instanceof HTMLSelectElement) {
    const picked = new Set(pickAll(element, wanted).map((option) => ('element' in option ? option.element : null)));
    return { value: held, matches: [...element.options].every((option) => option.selected === picked.has(option)) };
  }
  if (element instanceof HTMLInputElement && FORMATS.has(element.type)) {
    return {
      value: held,
      matches: element.type === 'range' ? Number(held) === Number(wanted) : held === sanitised(element, wanted),
    };
  }
  return {
    value: held,
    matches: isEditingHost(element) ? tidy(held) === tidy(wanted) : held === wanted.replaceAll('\r\n', '\n'),
  };
}
