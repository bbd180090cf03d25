// How each kind of control takes a value, which values it can take, and what it holds afterwards.

import { elementOf, idOf } from './ids.js';
import { nameOf } from './names.js';
import { FIELDS, TOGGLES, isEditingHost, roleOf } from './roles.js';
import { isChecked, isDisabled, statesOf, valueOf } from './states.js';
import { current } from './survey.js';
import { tidy } from './text.js';
import { focusedElement, holds, lineage, referenced } from './tree.js';
import { takeAsGiven } from './watch.js';

/** @typedef {{ id: number, value: string }} Query */
/** @typedef {{ kind: string, expected?: string, options?: string[] }} Misfit */
/** @typedef {{ element: Element, label: string, value: string | null }} Option */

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
/** @type {WeakMap<Element, Option>} */
const chosen = new WeakMap();

/** @param {number} id */
function controlOf(id) {
  const element = elementOf(id) ?? (filling?.id === id ? filling.element : document.createElement('input'));
  filling = { id, element };
  return element;
}

/** @param {Element} element @returns {'type' | 'assign' | 'toggle' | 'choose' | 'step' | null} */
export function methodOf(element) {
  const role = roleOf(element);
  if (TOGGLES.has(role) || element.hasAttribute('aria-pressed')) return 'toggle';
  if (element instanceof HTMLSelectElement) return 'assign';
  if (element instanceof HTMLInputElement) {
    if (role === 'button') return null;
    if (role === 'combobox' && element.readOnly) return 'choose';
    return FORMATS.has(element.type) && element.type !== 'number' ? 'assign' : 'type';
  }
  if (element instanceof HTMLTextAreaElement || (element instanceof HTMLElement && element.isContentEditable))
    return 'type';
  if (role === 'slider' || role === 'spinbutton') return 'step';
  const offersOptions =
    role === 'combobox' || role === 'listbox' || role === 'radiogroup' || element.ariaHasPopup === 'listbox';
  return offersOptions || (role === 'group' && element.querySelector('[type=radio]')) ? 'choose' : null;
}

/** The control that a label, a wrapper or a part of an editor stands for. @param {Element} element */
export function controlFor(element) {
  const host = lineage(element).find(isEditingHost);
  if (host && element instanceof HTMLElement && element.isContentEditable) return host;
  const inside = (current().shapeOf(element)?.all().slice(1) ?? []).filter(
    ({ role }) => FIELDS.has(role) || TOGGLES.has(role),
  );
  const method = methodOf(element);
  const only = inside.length === 1 ? inside[0].element : null;
  if (method) return method === 'choose' && only && methodOf(only) === 'type' ? only : element;
  if (element.matches('a, button')) return element;
  return element.closest('label')?.control ?? only ?? element;
}

/**
 * The one option that `wanted` names: by label or value, or as `label=…`, `value=…` or `nth=N`.
 * @param {Option[]} options @param {string} wanted @returns {Option | Misfit}
 */
function pick(options, wanted) {
  const [, by, rest = ''] = /^(label|value|nth)=(.*)$/s.exec(wanted) ?? [];
  const text = tidy(wanted);
  /** @type {((option: Option, at: number) => boolean)[]} */
  const tests = [
    ({ label, value }) => label === text || value === wanted,
    ({ label, value }, at) =>
      by === 'label' ? label === tidy(rest) : by === 'value' ? value === rest : by === 'nth' && at + 1 === Number(rest),
    ({ label }) => label.toLowerCase() === text.toLowerCase(),
  ];
  const fitting = tests.map((test) => options.filter(test)).find(({ length }) => length > 0) ?? [];
  if (fitting.length === 0) return { kind: 'absent', options: options.map(({ label }) => label) };
  const spell = (/** @type {Option} */ option) =>
    `${option.label} (${option.value === null ? '' : `value=${option.value}, `}nth=${options.indexOf(option) + 1})`;
  // The same entry twice, as when common countries lead a list, is one choice.
  if (
    fitting.some(
      ({ label, value }) =>
        label !== fitting[0].label || value !== fitting[0].value || (value === null && fitting.length > 1),
    )
  ) {
    return { kind: 'ambiguous', options: fitting.map(spell) };
  }
  return isDisabled(fitting[0].element) ? { kind: 'disabled_option' } : fitting[0];
}

/** A multiple select takes a JSON array, or a list with commas. @param {HTMLSelectElement} select @param {string} value */
function pickAll(select, value) {
  const options = [...select.options].map((element) => ({ element, label: tidy(element.label), value: element.value }));
  const single = pick(options, value);
  if (!select.multiple || !('kind' in single) || single.kind !== 'absent') return [single];
  let parts = value
    .split(',')
    .map((part) => part.trim())
    .filter(Boolean);
  try {
    if (value.startsWith('[')) parts = JSON.parse(value).map(String);
  } catch {
    return [single];
  }
  return parts.map((part) => pick(options, part));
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
  if (method === 'step') return isNumber ? null : { kind: 'format', expected: 'a number' };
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
  // Some fields hand the focus on to the input that does the work.
  const active = isFocused(element) ? element : focusedElement();
  if (!active || (active !== element && (active === before || methodOf(active) !== 'type'))) return false;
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
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
}

/** The visible options of a widget: its own, its popup's, or else any that are open. @param {Element} element @returns {Option[]} */
function optionsIn(element) {
  const scan = current();
  const isOption = (/** @type {import('./scan.js').Shape} */ { role }) =>
    /^(?:option|radio|menuitemradio|menuitem|treeitem)$/.test(role);
  const homes = [element, ...referenced(element, 'aria-controls'), ...referenced(element, 'aria-owns')];
  const own = homes.flatMap((home) => scan.shapeOf(home)?.all().filter(isOption) ?? []);
  const shapes =
    own.length > 0 || isShut({ id: idOf(element) }) ? own : scan.shapes.filter(({ role }) => role === 'option');
  return [...new Set(shapes)].map((shape) => ({
    element: shape.element,
    label: nameOf(shape),
    value: shape.element.getAttribute('data-value') ?? shape.element.getAttribute('value'),
  }));
}

/** Whether its options show only after a click. @param {{ id: number }} query */
export function isShut({ id }) {
  const element = controlOf(id);
  if (element.ariaExpanded !== null) return element.ariaExpanded !== 'true';
  return (
    !/^(?:listbox|radiogroup|group)$/.test(roleOf(element)) && !current().shapes.some(({ role }) => role === 'option')
  );
}

/** @param {Query} query */
export function choice({ id, value }) {
  const element = controlOf(id);
  const picked = pick(optionsIn(element), value);
  if ('kind' in picked) return { misfit: picked };
  chosen.set(element, picked);
  return { id: idOf(picked.element) };
}

/** How far a slider is from the value wanted. @param {Query} query */
export const distance = ({ id, value }) => Number(value) - Number(controlOf(id).getAttribute('aria-valuenow')) || 0;

/** @param {Query} query */
export function readBack({ id, value: wanted }) {
  const element = controlOf(id);
  const [role, method] = [roleOf(element), methodOf(element)];
  const value = valueOf(element, role);
  takeAsGiven(element, method === 'toggle' ? { states: statesOf(element, role) } : { value });
  if (method === 'toggle')
    return { value: String(isChecked(element)), matches: isChecked(element) === ON.test(wanted) };
  if (method === 'step') return { value: value ?? '', matches: distance({ id, value: wanted }) === 0 };
  if (method === 'choose') {
    const option = chosen.get(element);
    const took = Boolean(
      option && (isChecked(option.element) || (value ?? element.textContent)?.includes(option.label)),
    );
    return { value: value || (took && option?.label) || '', matches: took };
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
