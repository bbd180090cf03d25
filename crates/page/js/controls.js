// What can be done in a page, with enough of its structure to tell one kind of control from another.

import { approach } from './aim.js';
import { methodOf } from './fill.js';
import { elementOf, idOf } from './ids.js';
import { itemId } from './items.js';
import { isBehindModal } from './modal.js';
import { clueOf, isClickable, nameOf } from './names.js';
import { CONTROLS, DIALOGS, FIELDS, TOGGLES } from './roles.js';
import { isChecked, isDisabled } from './states.js';
import { current } from './survey.js';
import { shorten } from './text.js';
import { elementAt, holds, is, isDevOverlay, lineage, setOf, tagOf } from './tree.js';

/** @import { Shape } from './scan.js' */

const MOST_CONTROLS = 1500;
/** How many ancestors make a control's place. */
const DEPTH = 6;
/** How far above a field its button may be, where there is no form. */
const FORM_HEIGHT = 4;
const MOST_BUTTONS = 3;
const PARTS = setOf('listitem row article dialog alertdialog');
const CURRENT = '[aria-current]:not([aria-current=false]), [aria-selected=true], [aria-pressed=true], .active, .selected, .current';
const LIVE = '[role=alert], [role=status], [role=log], [aria-live]:not([aria-live=off]), output, [class*=toast], [class*=snackbar], [class*=notif], [class*=flash]';
const POPUP = `${LIVE}, dialog, :popover-open, [role$=dialog], [role=menu], [role=listbox], [role=tooltip], [aria-busy=true]`;
/** What hides some of its content on purpose. */
const SHOWS_IN_TURN = /carousel|slide|swiper|collaps|accordion|drawer|sidebar|marquee|tab|truncat|clamp|ellips/i;

/** Tags alone, since classes change with an element's state. @param {Shape} shape */
const placeOf = ({ element, role }) => `${role} ${lineage(element).slice(0, DEPTH).map(tagOf).join('<')}`;

/** @param {Shape} shape */
const isButton = ({ role, element }) => role === 'button' && !is(element, '[type=reset], [aria-haspopup], [aria-expanded]');

/** @param {Element} element */
function fieldOf(element) {
  const method = methodOf(element);
  if (!method || !/^(?:type|assign|toggle)$/.test(method) || is(element, '[readonly], [aria-pressed]')) return undefined;
  const input = /** @type {HTMLInputElement} */ (element);
  const attribute = (/** @type {string} */ name) => element.getAttribute(name) ?? undefined;
  const options = element instanceof HTMLSelectElement ? [...element.options] : [];
  return {
    kind: method === 'toggle' ? 'toggle' : tagOf(element) === 'input' ? input.type : options.length > 0 ? 'select' : 'textarea',
    clues: ['name', 'id', 'placeholder', 'autocomplete', 'inputmode'].map(attribute).join(' '),
    is_required: is(element, ':required, [aria-required=true]'),
    is_set: method === 'toggle' ? isChecked(element) : Boolean(input.value),
    ...{ min: attribute('min'), max: attribute('max'), pattern: attribute('pattern'), example: attribute('placeholder') },
    ...{ shortest: Math.max(input.minLength || 0, 0), longest: input.maxLength > 0 ? input.maxLength : undefined },
    other_option: options.find((option) => option.value && !option.selected && !option.disabled)?.label,
  };
}

/** The element that holds each field with its buttons. @param {Shape[]} shapes */
function formsOf(shapes) {
  const buttons = new Set(shapes.filter(isButton).flatMap(({ element }) => lineage(element).slice(0, FORM_HEIGHT + 1)));
  /** @type {Set<Element>} */
  const forms = new Set();
  for (const shape of shapes.filter(({ role }) => FIELDS.has(role))) {
    const around = lineage(shape.element);
    const dialog = shape.closest(({ role }) => DIALOGS.has(role))?.element;
    const near = around.slice(0, FORM_HEIGHT + 1).find((at) => buttons.has(at));
    const isForm = near && near.querySelectorAll('button, [role=button]').length <= MOST_BUTTONS;
    const form = around.find((at) => tagOf(at) === 'form') ?? dialog ?? (isForm ? near : undefined);
    if (form) forms.add(form);
  }
  return forms;
}

/** @param {{ avoided: number[] }} query Nothing in those elements is listed. */
export function controls({ avoided }) {
  const { shapes } = current();
  const isAvoided = (/** @type {Shape} */ { element }) => avoided.some((id) => lineage(element).includes(/** @type {Element} */ (elementOf(id))));
  const isOffered = (/** @type {Shape} */ shape) =>
    shape.tag && !shape.unseen && !shape.muted && (CONTROLS.has(shape.role) || isClickable(shape)) && !isBehindModal(shape);
  const offered = shapes.filter(isOffered).filter(({ element }) => !lineage(element).some(isDevOverlay) && !is(element, '[type=file], [download], select option'));
  const forms = formsOf(offered.slice(0, MOST_CONTROLS));
  const describe = (/** @type {Shape} */ shape) => {
    const { element, role } = shape;
    const form = lineage(element).find((at) => forms.has(at));
    const href = element instanceof HTMLAnchorElement && !/^#?$|^javascript:/.test(element.getAttribute('href') ?? '') ? element.href : undefined;
    const isNative = form && tagOf(form) === 'form' && form.querySelector('[type=submit], button:not([type])');
    return {
      id: itemId(element),
      role: role || 'clickable',
      name: shorten(nameOf(shape) || clueOf(shape), 100),
      is_named: Boolean(nameOf(shape)),
      place: placeOf(shape),
      is_in_menu: Boolean(shape.closest((at) => /^(?:navigation|banner|menu|menubar|toolbar|tablist)$/.test(at.role))),
      href,
      opens_tab: Boolean(href && is(element, '[target]:not([target=""], [target=_self], [target=_top])')),
      form: form && idOf(form),
      action: isButton(shape) ? (element.getAttribute('formaction') ?? form?.getAttribute('action') ?? element.closest('form')?.getAttribute('action')) : undefined,
      submits: Boolean(form && isButton(shape) && (!isNative || is(element, '[type=submit], button:not([type])'))),
      is_disabled: isDisabled(element),
      is_current: TOGGLES.has(role) || is(element, CURRENT),
      toggles: is(element, 'summary, [aria-expanded], [aria-haspopup], [aria-pressed], [role=tab]'),
      is_avoided: isAvoided(shape),
      field: fieldOf(element),
    };
  };
  const parts = new Set(shapes.filter(({ role }) => PARTS.has(role)).slice(0, MOST_CONTROLS).map(placeOf));
  return { controls: offered.slice(0, MOST_CONTROLS).map(describe), parts: [...parts] };
}

/** The texts that should outlast a reload: no field's, and no message of the moment. */
export function lastingTexts() {
  const lasts = (/** @type {Shape} */ { text, unseen, element }) =>
    text.trim() && !unseen && !lineage(element).some((at) => is(at, `${LIVE}, textarea, [contenteditable]`));
  const inList = (/** @type {Shape} */ shape) => Boolean(shape.closest(({ role }) => role === 'listitem' || role === 'row'));
  return current().shapes.filter(lasts).map((shape) => ({ text: shape.text.trim(), is_in_list: inList(shape) }));
}

/** @param {Element} element @param {Element} cover */
function isMeantToCover(element, cover) {
  const layers = lineage(cover).filter((at) => !holds(at, element));
  const isOffered = (/** @type {Element} */ at) => CONTROLS.has(current().shapeOf(at)?.role ?? '') || /^(?:label|iframe|canvas)$/.test(tagOf(at));
  const floats = (/** @type {Element} */ at) => is(at, POPUP) || /fixed|sticky/.test(getComputedStyle(at).position);
  const hasControls = layers.some((at) => at.querySelector('a[href], button, input, select, textarea'));
  return layers.length === 0 || hasControls || layers.some((at) => isOffered(at) || floats(at) || /load|spin|busy|shade|mask/i.test(at.className));
}

/** @param {Element} element */
function isMeantToBeClipped(element) {
  const around = lineage(element);
  const clipper = around.findIndex((at, index) => index > 0 && /hidden|clip/.test(getComputedStyle(at).overflow));
  const { width, height } = around[clipper]?.getBoundingClientRect() ?? { width: 0, height: 0 };
  const moves = (/** @type {Element} */ at) => getComputedStyle(at).transform !== 'none' || SHOWS_IN_TURN.test(at.getAttribute('class') ?? '');
  return width < 20 || height < 20 || around.slice(0, clipper + 2).some(moves);
}

/** @param {number} id */
const obstacleTo = (id) => /** @type {{ obstacle?: { kind: string } }} */ (approach({ id, need: 'click', offset: null, centre: false })).obstacle;

/** As a link that skips the navigation does, at once or by sliding in. @param {HTMLElement} element @param {number} id */
function showsOnFocus(element, id) {
  element.focus({ preventScroll: true });
  const shows = !obstacleTo(id) || lineage(element).some((at) => at.getAnimations().length > 0);
  element.blur();
  return shows;
}

/** Whether a click would reach it now, and if not, whether that looks like a mistake. @param {{ id: number }} query */
export function hindrance({ id }) {
  const element = elementOf(id);
  const obstacle = obstacleTo(id);
  if (!element || !obstacle) return 'none';
  const isShown = element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  if (!isShown || !/covered|clipped/.test(obstacle.kind)) return 'meant';
  if (showsOnFocus(/** @type {HTMLElement} */ (element), id)) return 'meant';
  if (obstacle.kind === 'clipped') return isMeantToBeClipped(element) ? 'meant' : 'fault';
  const { left, top, width, height } = element.getBoundingClientRect();
  const cover = elementAt(left + width / 2, top + height / 2);
  return !cover || isMeantToCover(element, cover) ? 'meant' : 'fault';
}
