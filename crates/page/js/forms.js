// A form's live state, and what is wrong with it for assistive technology.

import { about } from './about.js';
import { existing } from './alter.js';
import { shapeFor } from './lines.js';
import { nameOf } from './names.js';
import { isEditingHost, roleOf } from './roles.js';
import { isChecked, isDisabled, isSensitive, valueOf } from './states.js';
import { current } from './survey.js';
import { descendants, is, referenced, selectorOf, setOf } from './tree.js';

const MOST = 200;
const WIDGETS = setOf('textbox searchbox combobox spinbutton slider checkbox radio switch');
const CONSTRAINTS = ['required', 'readonly', 'min', 'max', 'step', 'minlength', 'maxlength', 'pattern'];
const REFERENCES = [
  'aria-labelledby',
  'aria-describedby',
  'aria-errormessage',
  'aria-controls',
  'aria-owns',
  'aria-activedescendant',
];
const PURPOSES = setOf(`name honorific-prefix given-name additional-name family-name honorific-suffix nickname username
  new-password current-password one-time-code organization-title organization street-address address-line1 address-line2
  address-line3 address-level1 address-level2 address-level3 address-level4 country country-name postal-code cc-name
  cc-given-name cc-additional-name cc-family-name cc-number cc-exp cc-exp-month cc-exp-year cc-csc cc-type
  transaction-currency transaction-amount language bday bday-day bday-month bday-year sex url photo tel tel-country-code
  tel-national tel-area-code tel-local tel-local-prefix tel-local-suffix tel-extension email impp`);
const AUTOCOMPLETE =
  /^(?:section-\S+ )?(?:(?:shipping|billing) )?(?:(?:home|work|mobile|fax|pager) (?=tel|email|impp))?(\S+)(?: webauthn)?$/;
/** The purposes that suit each of these input types. */
const SUITED = new Map([
  ['email', /^(?:email|username)$/],
  ['password', /password$|^one-time-code$|^cc-(?:csc|number)$/],
  ['url', /^(?:url|photo|impp)$/],
]);

/** @param {Element} element */
const isControl = (element) =>
  is(element, 'input, select, textarea') || isEditingHost(element) || WIDGETS.has(roleOf(element));

/** Those of a form, of any other element, or of the document. @param {number | null} id */
export function controlsIn(id) {
  const top = id === null ? document : existing(id);
  const linked =
    top instanceof HTMLFormElement
      ? [...document.querySelectorAll('[form]')].filter((it) => 'form' in it && it.form === top)
      : [];
  return [...new Set([...(top instanceof Element ? [top] : []), ...descendants(top), ...linked])].filter(isControl);
}

/** Their controls are not among the others. @param {number | null} id */
const framesIn = (id) =>
  [...descendants(id === null ? document : existing(id))].filter((it) => is(it, 'iframe, frame') && it.checkVisibility()).length;

/** @param {Element} element */
function stateOf(element) {
  const [field, role] = [/** @type {HTMLInputElement} */ (element), roleOf(element)];
  const toggles = /^(?:checkbox|radio|switch)$/.test(role);
  const faults = [];
  for (const fault in field.willValidate ? field.validity : {}) {
    if (fault !== 'valid' && field.validity[/** @type {keyof ValidityState} */ (fault)]) faults.push(fault);
  }
  if (element.ariaInvalid === 'true') faults.push('aria-invalid');
  const options = element instanceof HTMLSelectElement ? [...element.options] : null;
  const preset = options?.some((option) => option.defaultSelected);
  const differs = (/** @type {HTMLOptionElement} */ option, /** @type {number} */ at) =>
    option.selected !== (preset || field.multiple ? option.defaultSelected : at === 0);
  const edited = toggles ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
  return {
    element: about(element),
    name: element.getAttribute('name'),
    type: field.type ?? role,
    value: toggles
      ? String(isChecked(element))
      : field.type === 'hidden'
        ? field.value
        : (valueOf(element, role) ?? null),
    changed: options?.some(differs) ?? edited,
    disabled: isDisabled(element),
    constraints: CONSTRAINTS.flatMap((name) => {
      const value = element.getAttribute(name);
      return value === null ? [] : value === '' ? name : `${name}=${value}`;
    }),
    selection:
      element.matches(':focus') && typeof field.selectionStart === 'number'
        ? [field.selectionStart, field.selectionEnd]
        : null,
    faults,
    // The browser's complaint may repeat what was typed.
    message: (!isSensitive(element) && field.validationMessage) || null,
  };
}

/** @param {{ id: number | null }} query */
export function formState({ id }) {
  const controls = controlsIn(id);
  return { total: controls.length, controls: controls.slice(0, MOST).map(stateOf), frames: framesIn(id) };
}

/** @param {Element} element @returns {Generator<[string, string]>} */
function* faultsOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const holders = (/** @type {string} */ id) => root.querySelectorAll(`#${CSS.escape(id)}`).length;
  const [name, placeholder] = [nameOf(shapeFor(element)), element.getAttribute('placeholder')];
  const labelled =
    is(element, '[aria-label], [aria-labelledby], [title]') || /** @type {HTMLInputElement} */ (element).labels?.length;
  const isNative = is(element, 'input:not([type=submit], [type=reset], [type=button], [type=image]), select, textarea');
  if (!name || (isNative && !labelled)) {
    yield [
      'no-name',
      placeholder ? 'only its placeholder names it' : 'no label, aria-label or aria-labelledby names it',
    ];
  }
  if (element.id && holders(element.id) > 1)
    yield ['duplicate-id', `${holders(element.id)} elements have the id ${element.id}`];
  for (const attribute of REFERENCES) {
    for (const id of element.getAttribute(attribute)?.match(/\S+/g) ?? []) {
      // A closed popup is often not rendered at all.
      const excused = attribute === 'aria-controls' && element.ariaExpanded === 'false';
      if (holders(id) === 0 && !excused) yield ['broken-reference', `${attribute} names ${id}, which is not there`];
      if (holders(id) > 1)
        yield ['ambiguous-reference', `${attribute} names ${id}, which ${holders(id)} elements have`];
    }
  }
  const messages = [...referenced(element, 'aria-errormessage'), ...referenced(element, 'aria-describedby')];
  if (element.ariaInvalid === 'true' && !messages.some((message) => message.textContent?.trim())) {
    yield ['unlinked-error', 'it is aria-invalid, and neither aria-errormessage nor aria-describedby gives a message'];
  }
  const hint = element.getAttribute('autocomplete')?.trim().toLowerCase().replace(/\s+/g, ' ');
  if (!hint || hint === 'on' || hint === 'off') return;
  const [purpose, type] = [AUTOCOMPLETE.exec(hint)?.[1] ?? '', element.getAttribute('type') ?? ''];
  if (!PURPOSES.has(purpose)) yield ['bad-autocomplete', `autocomplete=${hint} is not a known purpose`];
  else if (SUITED.get(type)?.test(purpose) === false)
    yield ['bad-autocomplete', `autocomplete=${hint} does not suit type=${type}`];
}

/** @param {{ id: number | null }} query */
export function formAudit({ id }) {
  const shown = controlsIn(id).filter((element) => current().shapeOf(element)?.muted === false);
  const audit = (/** @type {Element} */ element) =>
    [...faultsOf(element)].map(([kind, detail]) => ({
      kind,
      detail,
      element: about(element),
      selector: selectorOf(element),
    }));
  const checked = shown.slice(0, MOST);
  return { total: shown.length, checked: checked.length, faults: checked.flatMap(audit), frames: framesIn(id) };
}
