// A person's input, as actions.
//
// An action is told as its first event arrives, before the page has heard of it, so that its effects follow it on the
// timeline. What comes next may turn it into another, which is told under the same number: a click into a field becomes
// the fill, and a press that ends elsewhere a drag. Telling the action before the last takes the last one back.

import { controlFor, methodOf } from './fill.js';
import { describeMeant, elementUnder } from './meant.js';
import { roleOf } from './roles.js';
import { heldBy, isWithheld, valueOf } from './states.js';
import { current, survey } from './survey.js';
import { focusedElement, lineage, setOf } from './tree.js';
import { aimAt, changes, isWatching, takeAsGiven, unwatch, watch } from './watch.js';

/** @import { Tell } from './person.js' */
/**
 * @typedef {object} Gesture
 * @property {number} number
 * @property {Element | null} element
 * @property {Record<string, any>} action As the model has it, without its targets.
 * @property {ReturnType<typeof describeMeant>[]} meant One for each of its targets.
 * @property {boolean} [standsAlone] No typing that follows becomes part of it.
 * @property {boolean} [isHeld] The button or key is still down, so the page has yet to answer.
 * @property {{ x: number, y: number, page: ReturnType<typeof current> }} [from] Where the press was, and what the page had then.
 */

const MOST_CHANGES = 40;
/** A press that moves further than this is a drag. */
const SLIP = 12;
const BUTTONS = ['left', 'middle', 'right'];
const MODIFIERS = /** @type {const} */ (['Control', 'Meta', 'Alt', 'Shift']);
const SILENT_KEYS = setOf('Alt AltGraph CapsLock Control Dead Meta NumLock Process Shift Unidentified F5 F11 F12');
const EDITING_KEYS = setOf('ArrowLeft ArrowRight Backspace Delete End Home');
/** @type {Record<string, string | undefined>} */
const KEY_NAMES = { ' ': 'Space', '+': 'Plus' };
const BROWSER_CHORDS = /^(?:Alt\+Arrow(?:Left|Right)|Meta\+[[\]]|(?:Control|Meta)\+(?:Shift\+)?[lrt])$/i;
/** The kinds of control whose value can be read, and those that only take keys. */
const [READABLE, EDITORS] = [setOf('assign search sections type'), setOf('code feed terminal')];

/** @type {Gesture | undefined} */
let latest;
/** @type {Gesture | undefined} */
let before;
let [count, watchId, inputs] = [0, 0, 0];
/** @type {Tell} */
let tell = () => {};

/** @param {{ id: number, changes: object }} [earlier] What the action before it has changed, if that was still being watched. */
function report(earlier) {
  if (!latest) return;
  if (!isWatching(watchId)) {
    // Apart from the ids that the Rust side gives out, and from those of other frames.
    watchId = 2 ** 40 + Math.floor(Math.random() * 2 ** 40);
    survey({ reuse: true });
    watch({ id: watchId });
  }
  const { number, element, action, meant, isHeld } = latest;
  if (element) aimAt(element);
  tell({ input: { number, action, meant, isHeld, watch: watchId, earlier } });
}

/** @param {Element | null} element @param {Gesture['action']} action @param {Partial<Gesture>} [more] */
function begin(element, action, more) {
  survey({});
  const earlier = isWatching(watchId) ? { id: watchId, changes: changes({ id: watchId, most: MOST_CHANGES }) } : undefined;
  unwatch(watchId);
  before = latest;
  latest = { number: ++count, element, action, meant: element ? [describeMeant(element)] : [], ...more };
  report(earlier);
}

/** @param {Gesture} gesture @param {Partial<Gesture>} change */
function amend(gesture, change) {
  if (gesture === before) before = undefined;
  latest = Object.assign(gesture, { isHeld: false }, change);
  report();
}

/** @param {MouseEvent | KeyboardEvent} event */
const modifiersOf = (event) => MODIFIERS.filter((name) => event.getModifierState(name));

/** @param {Element} element @param {{ x: number, y: number }} point */
function within(element, { x, y }) {
  const box = element.getBoundingClientRect();
  return { x: Math.round(x - box.x), y: Math.round(y - box.y) };
}

/** Where on it was pressed matters, as on a canvas or a backdrop. @param {Element} element */
const isArea = (element) => /^(?:canvas|svg|video)$/.test(element.localName) || (!roleOf(element) && element.querySelectorAll('*').length > 8);

/** @param {PointerEvent} event */
function press(event) {
  const { target, offsetX, offsetY, x, y } = event;
  const scrolls = target instanceof HTMLElement && (target.scrollHeight > target.clientHeight || target.scrollWidth > target.clientWidth);
  const isOnScrollbar = scrolls && target.clientWidth > 0 && (offsetX > target.clientWidth || offsetY > target.clientHeight);
  const element = event.isPrimary && !isOnScrollbar && BUTTONS[event.button] ? elementUnder(event) : null;
  if (!element) return;
  const point = isArea(element) || element === document.documentElement ? within(element, event) : undefined;
  const action = { do: 'click', button: BUTTONS[event.button], modifiers: modifiersOf(event), point };
  begin(element, action, { isHeld: true, standsAlone: element.matches('input[readonly], textarea[readonly]'), from: { x, y, page: current() } });
}

/** @param {MouseEvent} event */
function release(event) {
  if (!latest?.from || !latest.element || latest.action.do !== 'click') return;
  const { element, from, meant } = latest;
  const hasMoved = Math.hypot(event.x - from.x, event.y - from.y) > SLIP;
  const isSelecting = event.type !== 'drop' && (getSelection()?.isCollapsed === false || methodOf(element) !== null);
  const to = hasMoved && !isSelecting ? elementUnder(event) : null;
  if (!to) return amend(latest, { from: undefined });
  // What is dragged may have come along, or a copy of it, and then only the place says where it went.
  const isAlong = (lineage(to).includes(element) && !isArea(element)) || !from.page.shapeOf(to);
  const start = isArea(element) ? within(element, from) : {};
  const end = isAlong ? { x: Math.round(event.x), y: Math.round(event.y) } : within(to, event);
  const action = { do: 'drag', ...start, to_x: end.x, to_y: end.y };
  amend(latest, { action, meant: isAlong ? meant : [meant[0], describeMeant(to)], from: undefined });
}

function doubleClick() {
  if (before?.action.do === 'click' && latest?.action.do === 'click') amend(before, { action: { ...before.action, double: true } });
}

/** Text that goes to an editor or a terminal, whose value cannot be read. @param {Element} element @param {string} text */
function feed(element, text) {
  const insert = methodOf(element) === 'terminal' ? undefined : { at_caret: true };
  const fill = (/** @type {string} */ value) => ({ do: 'fill', fields: [{ value, insert }] });
  if (latest?.element === element && latest.action.do === 'fill') amend(latest, { action: fill(latest.action.fields[0].value + text) });
  else begin(element, fill(text));
}

/** Whether the key only changes a field's value or moves its caret. @param {KeyboardEvent} event @param {Element} element */
function isEditing(event, element) {
  const { key, ctrlKey, metaKey } = event;
  if ([...key].length === 1) return !(ctrlKey || metaKey) || event.getModifierState('AltGraph') || /^[acvxyz]$/i.test(key);
  const usesUpAndDown = methodOf(element) !== 'search' && (!(element instanceof HTMLInputElement) || element.type !== 'text');
  return EDITING_KEYS.has(key) || (usesUpAndDown && /^Arrow/.test(key));
}

/** A page that takes the keys itself gives its field no input. @param {KeyboardEvent} event @param {Element} element @param {number} inputsBefore */
function noteTakenKey(event, element, inputsBefore) {
  if (!event.defaultPrevented || inputs !== inputsBefore) return;
  begin(element, { do: 'press', key: KEY_NAMES[event.key] ?? event.key }, { standsAlone: true });
}

/** A field that has emptied itself, as one for tags does, has taken what was typed so far. @param {Event} event */
function beforeInput(event) {
  const isEmptied = latest?.action.do === 'fill' && latest.element === event.composedPath()[0] && !heldBy(latest.element, roleOf(latest.element));
  if (latest && isEmptied && latest.action.fields[0].value) latest.standsAlone = true;
}

/** @param {KeyboardEvent} event */
function keyDown(event) {
  if (SILENT_KEYS.has(event.key) || event.isComposing) return;
  const element = focusedElement();
  const method = (element && methodOf(element)) ?? '';
  if (element && READABLE.has(method) && isEditing(event, element)) return void setTimeout(noteTakenKey, 0, event, element, inputs);
  const isCharacter = [...event.key].length === 1;
  const isPlain = isCharacter && (!(event.ctrlKey || event.metaKey) || event.getModifierState('AltGraph'));
  if (element && EDITORS.has(method) && isPlain) return feed(element, event.key);
  const modifiers = isPlain && event.key !== ' ' ? [] : modifiersOf(event);
  const key = [...modifiers, KEY_NAMES[event.key] ?? event.key].join('+');
  if (EDITORS.has(method) ? /^(?:Control|Meta)\+v$/i.test(key) : BROWSER_CHORDS.test(key)) return;
  begin(element, { do: 'press', key }, { isHeld: key === 'Space' });
}

/** The gesture that only led to this control, and so becomes what is done to it. @param {Element} element @param {Event} event */
function leadingTo(element, event) {
  if (!latest || latest.standsAlone) return undefined;
  const { action } = latest;
  const isOwn = latest.element !== null && controlFor(latest.element) === element;
  if (action.do !== 'press') return isOwn && action.do !== 'scroll' ? latest : undefined;
  const isLineBreak = isOwn && event instanceof InputEvent && /^insert(?:LineBreak|Paragraph)$/.test(event.inputType);
  if (isLineBreak && before?.element === element && before.action.do === 'fill') return before;
  return isLineBreak || /^(?:Shift\+)?Tab$/.test(action.key) || (isOwn && element instanceof HTMLSelectElement) ? latest : undefined;
}

/** @param {Event} event */
function input(event) {
  inputs++;
  const [first] = event.composedPath();
  if (first instanceof HTMLInputElement && first.type === 'file') {
    const action = { do: 'upload', paths: [...(first.files ?? [])].map(({ name }) => name) };
    return latest?.action.do === 'click' ? amend(latest, { action }) : begin(first, action);
  }
  // A closed shadow root hides the event's own target.
  const source = first instanceof Element && methodOf(first) ? first : focusedElement();
  const element = source && controlFor(source);
  if (!element || !READABLE.has(methodOf(element) ?? '')) return;
  const typed = heldBy(element, roleOf(element)) ?? element.textContent ?? '';
  const action = { do: 'fill', fields: [{ value: typed }] };
  const gesture = leadingTo(element, event);
  const meant = gesture?.element === element ? gesture.meant : [describeMeant(element)];
  // What they began to type in a handover is a secret, and so a variable in a flow.
  if (isWithheld(element, typed)) meant[0].line.sensitive = true;
  if (gesture) amend(gesture, { action, element, meant });
  else begin(element, action, { meant });
  const value = valueOf(element, roleOf(element)) ?? typed;
  takeAsGiven(element, { value });
  // The watch may be between its last survey and its comparison.
  Object.assign(current().shapeOf(element) ?? {}, { value });
}

/** @param {WheelEvent} event */
function wheel(event) {
  const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  const by = isSideways ? event.deltaX : event.deltaY;
  if (!by || event.ctrlKey) return;
  const direction = isSideways ? (by > 0 ? 'right' : 'left') : by > 0 ? 'down' : 'up';
  const scrolls = (/** @type {Element} */ at) =>
    at !== document.scrollingElement && at.scrollHeight + at.scrollWidth > at.clientHeight + at.clientWidth && /auto|scroll/.test(getComputedStyle(at).overflow);
  const element = lineage(/** @type {Element} */ (event.composedPath()[0])).find(scrolls) ?? null;
  const pixels = Math.round(Math.abs(by));
  const isSame = latest?.action.direction === direction && latest.element === element;
  if (latest && isSame) amend(latest, { action: { ...latest.action, pixels: latest.action.pixels + pixels } });
  else begin(element, { do: 'scroll', direction, pixels });
}

/** @param {ClipboardEvent} event */
function paste({ clipboardData }) {
  const [element, text] = [focusedElement(), clipboardData?.getData('text/plain')];
  if (element && text && EDITORS.has(methodOf(element) ?? '')) feed(element, text);
}

function keyUp() {
  if (latest?.isHeld && latest.action.do === 'press') amend(latest, {});
}

/** @type {Record<string, ((event: any) => void) | undefined>} */
const HANDLERS = { pointerdown: press, pointerup: release, drop: release, dblclick: doubleClick, keydown: keyDown, keyup: keyUp, beforeinput: beforeInput, input, wheel, paste };

/** @param {Event} event @param {Tell} tells */
export function followHand(event, tells) {
  tell = tells;
  HANDLERS[event.type]?.(event);
}

export function endHand() {
  unwatch(watchId);
  latest = before = undefined;
}
