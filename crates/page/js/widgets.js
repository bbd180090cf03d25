// Fields that a widget draws by itself, and whose real input it keeps out of sight.

import { is, lineage } from './tree.js';

const TYPED = 'textarea, input:not([type=hidden], [type=checkbox], [type=radio], [type=file], [aria-hidden=true])';
const ARROW = `i.dropdown, [class*=select-suffix], button[aria-haspopup], [class*=arrow i], [class*=caret i], [class*=chevron i],
  [class*=indicator i]:not([class*=clear i]), select`;
const SMALLEST = 4;
const SMALLEST_FACE = 10;
const TALLEST_WIDGET = 130;

/** @param {Element} element @param {number} least */
function isSmallerThan(element, least) {
  const { width, height } = element.getBoundingClientRect();
  return width < least || height < least;
}

/** It is there to take keys, and is not what a person looks at or points to. @param {Element} field */
export function isConcealed(field) {
  if (!is(field, 'input, textarea, select') && !hasEditContext(field)) return false;
  const { opacity, zIndex } = getComputedStyle(field);
  const holder = field.parentElement;
  const isBoxedIn = holder !== null && isSmallerThan(holder, SMALLEST) && getComputedStyle(holder).overflow !== 'visible';
  return opacity === '0' || Number(zIndex) < 0 || isSmallerThan(field, SMALLEST) || isBoxedIn;
}

/** What a person sees in the place of a concealed field. @param {Element} field */
export function faceOf(field) {
  if (!isConcealed(field)) return undefined;
  const face = lineage(field).slice(1, 6).find((at) => !isSmallerThan(at, SMALLEST_FACE));
  return face && !is(face, 'body, html, form, main') ? face : undefined;
}

/** @param {Element} element */
const hasEditContext = (element) => 'editContext' in element && element.editContext !== null;

/** How an editor or a terminal takes text, if this is its input. @param {Element} element */
export function editorMethod(element) {
  if (is(element, '.cm-content[contenteditable], .monaco-editor :is(.inputarea, .native-edit-context)')) return 'code';
  if (!hasEditContext(element) && !(element instanceof HTMLTextAreaElement && isConcealed(element))) return null;
  return is(element, '.xterm *, [aria-label*=terminal i]') ? 'terminal' : 'feed';
}

/** An editor's own input, which a snapshot needs though nobody sees it. @param {Element} element */
export const isEditorInput = (element) =>
  is(element, '[aria-label]:not([aria-hidden=true], [tabindex="-1"])') &&
  element.checkVisibility({ visibilityProperty: true }) &&
  editorMethod(element) !== null;

/** The box that holds a field with its chosen values and its arrow. @param {Element} field */
export function widgetOf(field) {
  let widget = field;
  for (const at of lineage(field).slice(1, 5)) {
    const isOwn = !is(at, 'body, form, main, fieldset') && at.getBoundingClientRect().height < TALLEST_WIDGET;
    if (!isOwn || [...at.querySelectorAll(TYPED)].some((other) => other !== field && other.checkVisibility())) break;
    widget = at;
  }
  return widget;
}

/** A select that a script has built over a hidden native control, with no role to say so. @param {Element} element */
export const isPlainSelect = (element) =>
  is(element, ':is(.dropdown, .select, .selection):not(form):has(> select, > input[type=hidden])') &&
  element.querySelectorAll(TYPED).length < 2 &&
  ![...element.querySelectorAll('select')].some((select) => select.checkVisibility());

/** Whether what is typed in this input only searches a list, and is dropped unless an option is chosen. @param {Element} input */
export function searchesOptions(input) {
  const widget = widgetOf(input);
  return lineage(input).slice(1, 4).some(isPlainSelect) || widget.querySelector(ARROW) !== null;
}

/** The parts of a date or a time that each take their own digits. @param {Element} element */
export function sectionsOf(element) {
  const group = is(element, '[role=group]') ? element : is(element, 'input') && isConcealed(element) ? element.parentElement : null;
  const sections = [...(group?.querySelectorAll('[role=spinbutton][contenteditable]') ?? [])];
  return sections.length > 1 ? sections : [];
}

/** What a widget shows, without its list. @param {Element} widget @returns {string} */
export function shownText(widget) {
  const isPopup = (/** @type {Element} */ kid) =>
    is(kid, '[role=listbox], [role=menu], [role=option], [aria-live], label, legend, select, script, style') || isBeyond(kid, widget);
  /** @param {Node} node @returns {string} */
  function textIn(node) {
    if (!(node instanceof Element)) return node instanceof Text ? node.data : '';
    const isShown = node.checkVisibility({ visibilityProperty: true }) || getComputedStyle(node).display === 'contents';
    return isShown && !isPopup(node) ? ` ${[...node.childNodes].map(textIn).join('')} ` : '';
  }
  return [...widget.childNodes].map(textIn).join('').replace(/\s+/g, ' ').trim();
}

/** Whether it hangs below or above the widget, as a list of options does. @param {Element} element @param {Element} widget */
export function isBeyond(element, widget) {
  const [box, own] = [element.getBoundingClientRect(), widget.getBoundingClientRect()];
  return box.height > SMALLEST_FACE && (box.top >= own.bottom - SMALLEST || box.bottom <= own.top + SMALLEST);
}
