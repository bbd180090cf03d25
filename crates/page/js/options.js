// The options of a select, native or drawn by a script, and the one that a value names.

import { sinceInput } from './delivery.js';
import { itemId } from './items.js';
import { nameOf } from './names.js';
import { roleOf } from './roles.js';
import { wasCollapsed } from './scan.js';
import { isChecked, isDisabled, valueOf } from './states.js';
import { current } from './survey.js';
import { blockOf, isWhole, textOf, tidy } from './text.js';
import { is, lineage, referenced } from './tree.js';
import { isBeyond, isPlainSelect, searchesOptions, shownText, widgetOf } from './widgets.js';

/** @import { Shape } from './scan.js' */
/** @typedef {{ kind: string, expected?: string, options?: string[] }} Misfit */
/** @typedef {{ element: Element, label: string, value: string | null }} Option */

const OPTION = /^(?:option|radio|menuitemradio|menuitem|treeitem)$/;
const SELECTED = '[aria-selected=true], [aria-checked=true], [class*=option-selected] *, [class*=option-selected]';
/** To choose a suggestion there would run the search. */
const SITE_SEARCH = ':is(search, [role=search]) *, [name=q], [name=query], [enterkeyhint=search]';

/** The option that the fill under way has clicked. @type {WeakMap<Element, Option>} */
const chosen = new WeakMap();
/** @type {{ label: string, at: number } | undefined} */
let latest;
/** The lists that have been scrolled back to their start. @type {WeakSet<Element>} */
let rewound = new WeakSet();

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
export function pickAll(select, value) {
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

/** @param {Element} element */
const popupsOf = (element) =>
  [element, element.parentElement?.closest('[role=combobox]') ?? []].flat().flatMap((at) => [...referenced(at, 'aria-controls'), ...referenced(at, 'aria-owns')]);

/** The rows of a list that gives them no role, or keeps its roles in a hidden copy. @param {Element} element @returns {Shape[]} */
function plainOptions(element) {
  const scan = current();
  const widget = lineage(element).slice(0, 4).find(isPlainSelect) ?? element;
  const beside = popupsOf(element).flatMap((popup) => (scan.shapeOf(popup) ? popup : (popup.parentElement ?? [])));
  const popups = [...beside.filter((popup) => !popup.contains(element)), ...[...widget.children].filter((kid) => isBeyond(kid, widget))];
  return popups.flatMap((popup) => scan.shapeOf(popup)?.all().filter(({ text }) => text.trim()).map(blockOf) ?? []);
}

/** The visible options of a widget: its own, its popup's, or else any that are open. @param {Element} element @returns {Option[]} */
function optionsIn(element) {
  const scan = current();
  const homes = [lineage(element).slice(0, 4).find((at) => roleOf(at) === 'combobox' && at !== element) ?? element, ...popupsOf(element)];
  let shapes = homes.flatMap((home) => scan.shapeOf(home)?.all().filter(({ role }) => OPTION.test(role)) ?? []);
  if (shapes.length === 0) shapes = plainOptions(element);
  if (shapes.length === 0 && !isShut(element)) shapes = scan.shapes.filter(({ role }) => role === 'option');
  return [...new Set(shapes)].map((shape) => ({
    element: shape.element,
    label: OPTION.test(shape.role) ? nameOf(shape) : textOf(shape),
    value: shape.element.getAttribute('data-value') ?? shape.element.getAttribute('value'),
  }));
}

/** Whether its options show only after a click. @param {Element} element */
export function isShut(element) {
  if (element.ariaExpanded !== null) return element.ariaExpanded !== 'true';
  if (/^(?:listbox|radiogroup|group)$/.test(roleOf(element))) return false;
  return plainOptions(element).length === 0 && !current().shapes.some(({ role }) => role === 'option');
}

/**
 * What typing in it comes to: a `select` keeps nothing but an option, `suggestions` may be taken or left, and `text` is only typed.
 * A list that has always been open is a palette of commands.
 * @param {Element} input
 */
export function beginChoice(input) {
  chosen.delete(input);
  rewound = new WeakSet();
  if (is(input, SITE_SEARCH)) return 'text';
  if (searchesOptions(input)) return 'select';
  const shape = current().shapeOf(input);
  const isSearch = /search/i.test(`${input.getAttribute('type')} ${input.getAttribute('placeholder')} ${shape && nameOf(shape)}`);
  return !isSearch && lineage(input).slice(0, 4).some(wasCollapsed) ? 'suggestions' : 'text';
}

/** @param {Element} element @param {Element} option */
const allowsSeveral = (element, option) =>
  option.closest('[aria-multiselectable=true]') !== null || lineage(element).slice(0, 6).some((at) => is(at, '[class*=multi i]'));

/** The values that a select of several shows. @param {Element} widget */
const tagsIn = (widget) =>
  [...widget.querySelectorAll('[class*=multiValue i], [class*=multi-value i], [class*=chip i]')].map((tag) => tidy(tag.textContent ?? ''));

/** A select that holds several values keeps its list open. @param {Element} element */
export function staysOpen(element) {
  const option = chosen.get(element)?.element;
  return element.ariaExpanded === 'true' && option !== undefined && allowsSeveral(element, option);
}

/** @param {string} text @param {string} words */
const hasWhole = (text, words) => words !== '' && text.includes(words) && isWhole(text, text.indexOf(words), words.length);

/** @param {Element} element @param {string} value */
export function choiceIn(element, value) {
  const options = optionsIn(element);
  const picked = pick(options, value);
  // To click it again would take it off a select that holds several. Some of those no longer offer it.
  const isShown = is(element, 'input') && tagsIn(widgetOf(element)).includes(tidy(value));
  if ('kind' in picked ? isShown : is(picked.element, SELECTED) && allowsSeveral(element, picked.element)) {
    chosen.set(element, 'kind' in picked ? { element, label: tidy(value), value: null } : picked);
    return { isHeld: true };
  }
  if ('kind' in picked) {
    return { misfit: picked, hasResults: options.some(({ label }) => label.toLowerCase().includes(tidy(value).toLowerCase())) };
  }
  chosen.set(element, picked);
  return { id: itemId(picked.element) };
}

/** A virtual list has only the options that are in view. Says whether it could bring others. @param {Element} element */
export function scrollOptions(element) {
  const options = optionsIn(element).map((option) => option.element);
  const list = lineage(options[0] ?? null).slice(1, 6).find((at) => at.scrollHeight > at.clientHeight + 2 && getComputedStyle(at).overflowY !== 'visible');
  if (!list || list.scrollHeight < 1.5 * options.length * options[0].getBoundingClientRect().height) return false;
  const from = list.scrollTop;
  list.scrollTop = rewound.has(list) || from === 0 ? from + list.clientHeight : 0;
  rewound.add(list);
  return list.scrollTop !== from;
}

/** What the widget shows once an option has been clicked. Null if none was. @param {Element} element */
export function readChoice(element) {
  const option = chosen.get(element);
  if (!option) return null;
  const held = valueOf(element, roleOf(element)) ?? '';
  const shown = held || shownText(is(element, 'input') ? widgetOf(element) : element);
  // A closed select often shows less than its option does.
  const matches = isChecked(option.element) || hasWhole(shown, option.label) || hasWhole(option.label, shown);
  latest = matches ? { label: option.label, at: performance.now() } : undefined;
  return { value: matches && !held ? option.label : shown, matches };
}

/** Whether the last input to the page was a fill that chose this option. @param {string} label */
export const hasJustChosen = (label) =>
  latest?.label.toLowerCase() === tidy(label).toLowerCase() &&
  performance.now() - latest.at < Math.min(sinceInput('mousePressed'), sinceInput('keyDown'));
