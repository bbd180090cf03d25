// A control's value and states, in the words that snapshots use.

import { CONTROLS, FIELDS, TOGGLES, isEditingHost } from './roles.js';
import { is, lineage, setOf } from './tree.js';
import { shownText } from './widgets.js';

/** Words of ours, or words of ours followed by page text that the Rust side quotes. @typedef {string | string[]} State */

const VALUELESS = setOf('button checkbox image radio reset submit');
const FORMATTED = setOf('color date datetime-local file month time week');
const SECRET_AUTOCOMPLETE = /\b(?:cc-number|cc-csc|one-time-code|current-password|new-password)\b/i;
const SECRET_NAME = /(?:passw(?:or)?d|passphrase|secret|api[-_]?key|(?:api|auth|access)[-_]?token|cvv|cvc)\]?$/i;

/** Attribute, then the state for each of its values; `*` is any other value but "false". */
const ARIA = Object.entries({
  'aria-checked': { true: 'checked', mixed: 'mixed' },
  'aria-pressed': { true: 'pressed', mixed: 'mixed' },
  'aria-selected': { true: 'selected' },
  'aria-expanded': { true: 'expanded', false: 'collapsed' },
  'aria-current': { '*': 'current' },
  'aria-sort': { ascending: 'ascending', descending: 'descending' },
  'aria-disabled': { true: 'disabled' },
  'aria-readonly': { true: 'readonly' },
  'aria-required': { true: 'required' },
  'aria-invalid': { '*': 'invalid' },
  'aria-busy': { true: 'busy' },
}).map(([name, states]) => /** @type {const} */ ([name, new Map(Object.entries(states))]));

/** A "show password" button changes a field's type, not its secrecy. @type {WeakSet<Element>} */
const secret = new WeakSet();

/** @param {Element} element */
export function isSensitive(element) {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  const isNamedSo = !VALUELESS.has(element.type) && SECRET_NAME.test(element.name);
  // A search box asks for a new password only to keep the browser's suggestions away.
  const isSearch = element.type === 'search' || element.role === 'combobox' || element.role === 'searchbox';
  const isMeantSo = !isSearch && SECRET_AUTOCOMPLETE.test(element.getAttribute('autocomplete') ?? '');
  if (element.type === 'password' || isNamedSo || isMeantSo) secret.add(element);
  return secret.has(element);
}

/** What a person typed during a handover, by its field. @type {WeakMap<Element, string>} */
export const withheld = new WeakMap();

/** Whether the field still holds that, perhaps edited. @param {Element} element @param {string | undefined} value */
export function isWithheld(element, value) {
  const typed = withheld.get(element);
  return Boolean(typed && value && (value.includes(typed.slice(0, 3)) || value.includes(typed.slice(-3)) || typed.includes(value)));
}

/** @param {Element} element @param {string} role */
export function valueOf(element, role) {
  const value = heldBy(element, role);
  return isWithheld(element, value) ? '[typed by the person]' : value;
}

/** @param {Element} element @param {string} role @returns {string | undefined} */
export function heldBy(element, role) {
  if (element instanceof HTMLInputElement) {
    if (element.type === 'file') return [...(element.files ?? [])].map((file) => file.name).join(', ');
    return VALUELESS.has(element.type) ? undefined : element.value;
  }
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(({ label }) => label).join(', ');
  if (element instanceof HTMLProgressElement) {
    return element.position < 0 ? undefined : `${Math.round(element.position * 100)}%`;
  }
  if (element instanceof HTMLMeterElement) return String(element.value);
  const stated = element.getAttribute('aria-valuetext') ?? element.getAttribute('aria-valuenow');
  if (stated !== null || !FIELDS.has(role) || !(element instanceof HTMLElement)) return stated ?? undefined;
  if (isEditingHost(element)) return element.innerText.replaceAll('\u00a0', ' ').replace(/\n$/, '');
  return element.querySelector('input, [role=listbox], [role=menu]') ? shownText(element) || undefined : element.innerText.trim();
}

/** @param {Element} element @param {string} role @param {string} tag */
export function statesOf(element, role, tag = element.localName) {
  /** @type {State[]} */
  const states = [];
  if (tag === 'input' || tag === 'textarea' || tag === 'select') {
    const field = /** @type {HTMLInputElement} */ (element);
    if (FORMATTED.has(field.type)) states.push(field.type);
    if (TOGGLES.has(role) && (field.indeterminate || field.checked))
      states.push(field.indeterminate ? 'mixed' : 'checked');
    if (field.multiple) states.push('multiple');
    if (field.readOnly) states.push('readonly');
    if (field.required) states.push('required');
    if (field.matches(':user-invalid')) states.push(invalidity(field));
  } else if (tag === 'summary') {
    states.push(element.parentElement?.hasAttribute('open') ? 'expanded' : 'collapsed');
  } else if (tag === 'video' || tag === 'audio') {
    states.push(/** @type {HTMLMediaElement} */ (element).paused ? 'paused' : 'playing');
  } else if (role === 'heading') {
    const level = element.getAttribute('aria-level') ?? tag[1];
    states.push(/^[1-6]$/.test(level) ? `h${level}` : 'h2');
  }
  if (tag !== 'a' && CONTROLS.has(role) && element.matches(':disabled')) states.push('disabled');
  if (!element.hasAttributes() || !element.getAttributeNames().some((name) => name.startsWith('aria-'))) return states;
  for (const [name, meanings] of ARIA) {
    const value = element.getAttribute(name);
    const state = value && (meanings.get(value) ?? (value !== 'false' && meanings.get('*')));
    if (state && !states.some((known) => known === state || known[0] === state)) states.push(state);
  }
  return states;
}

/** The browser's own complaint, which may repeat what was typed. @param {HTMLInputElement} field @returns {State} */
export const invalidity = (field) =>
  isSensitive(field) || !field.validationMessage ? 'invalid' : ['invalid', field.validationMessage];

/** @param {Element} element */
export const isChecked = (element) =>
  element instanceof HTMLInputElement && (element.type === 'checkbox' || element.type === 'radio')
    ? element.checked
    : ['aria-checked', 'aria-pressed', 'aria-selected'].some((name) => element.getAttribute(name) === 'true');

/** @param {Element} element */
export const isDisabled = (element) =>
  lineage(element).some((at) => at.getAttribute('aria-disabled') === 'true' || is(at, ':disabled:not(fieldset)'));
