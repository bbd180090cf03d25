// Seeing that a press and its click reach the element that was aimed at, and stopping them if they would reach another.
// No check beforehand can do that: the page may change between the check and the input.

import { accepts } from './aim.js';
import { elementOf } from './ids.js';
import { hasMovedOn, remember } from './items.js';
import { RUNS_CALLBACKS, mutationListeners, revision } from './mutations.js';
import { elementAt, rootOf } from './tree.js';

/** @import { Point } from './aim.js' */

/**
 * @typedef {object} Expected
 * @property {number | null} id
 * @property {Element | null} element None if the input is meant for another document.
 * @property {number} until
 * @property {'missed' | 'pressed' | 'stopped' | 'clicked'} [state]
 * @property {{ hit: Element, point: Point, box: DOMRect }} [press]
 * @property {boolean} [wasTakenOut] Since the press was handled, the element has left the document, if only to move.
 * @property {boolean} [isLost] The release could give it no click.
 * @property {boolean} [isGone] At the release.
 */

/** In case the call that ends it never comes. */
const LONGEST = 5000;
const EVENTS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'];

/** @type {Expected | undefined} */
let expected;

/** @param {MouseEvent} event */
function hitBy(event) {
  const target = /** @type {Element} */ (event.composedPath()[0]);
  return (rootOf(target) && elementAt(event.clientX, event.clientY)) || target;
}

/** Whether what was pressed has moved out from under the pointer. @param {Expected} expected */
function hasSlipped({ press }) {
  const box = press?.hit.getBoundingClientRect();
  if (!press || !box?.width || (box.x === press.box.x && box.y === press.box.y)) return false;
  return press.point.x < box.left || press.point.x > box.right || press.point.y < box.top || press.point.y > box.bottom;
}

/** @param {Expected} expected */
const showsAnother = ({ id, element }) => Boolean(element?.isConnected && (hasMovedOn(element, true) || elementOf(id ?? 0) !== element));

/** Says whether the event may go on. @param {MouseEvent} event @param {Expected} aim */
function judge(event, aim) {
  const { element, state } = aim;
  if (event.type === 'pointerdown' && !state) {
    const hit = hitBy(event);
    aim.state = element && accepts(element, hit) && !showsAnother(aim) ? 'pressed' : 'missed';
    aim.press = { hit, point: { x: event.clientX, y: event.clientY }, box: hit.getBoundingClientRect() };
  } else if (event.type === 'pointerup' && element && state === 'pressed') {
    aim.isGone = !element.isConnected;
    revision();
    aim.isLost = element.isConnected && (hasSlipped(aim) || aim.wasTakenOut);
    if (showsAnother(aim)) aim.state = 'stopped';
    // The page must hear that the button is up.
    return true;
  } else if (event.type === 'click' && element && state === 'pressed') {
    if (accepts(element, hitBy(event))) aim.state = 'clicked';
    else if (hasSlipped(aim)) aim.state = 'stopped';
  }
  return aim.state !== 'missed' && (aim.state !== 'stopped' || event.type === 'mouseup');
}

/** @param {Event} event */
function guard(event) {
  if (!expected || !event.isTrusted || performance.now() > expected.until) return;
  if (judge(/** @type {MouseEvent} */ (event), expected)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** What the press itself has done to its row is no other item. */
function pressHandled() {
  if (expected?.state !== 'pressed' || !expected.element?.isConnected) return;
  remember(expected.element);
  revision();
  expected.wasTakenOut = false;
}

/** @param {number} _ @param {MutationRecord[]} records */
function noteRemovals(_, records) {
  if (expected?.wasTakenOut !== false) return;
  const { element } = expected;
  expected.wasTakenOut = records.some(({ removedNodes }) => [...removedNodes].some((node) => node.contains(element)));
}

if (RUNS_CALLBACKS) {
  for (const type of EVENTS) addEventListener(type, guard, true);
  for (const type of ['pointerdown', 'mousedown']) addEventListener(type, pressHandled);
}

/** @param {number | null} id */
export function expectPress(id) {
  expected = { id, element: id === null ? null : elementOf(id), until: performance.now() + LONGEST };
  mutationListeners.add(noteRemovals);
}

/** Whether the press went astray, and how far the pointer must go to be on the element still. */
export function afterPress() {
  const { element, state, press } = expected ?? {};
  if (!expected || state !== 'pressed' || !element || !press || !hasSlipped(expected)) return { state };
  const box = press.hit.getBoundingClientRect();
  const shift = { x: box.x - press.box.x, y: box.y - press.box.y };
  const hit = elementAt(press.point.x + shift.x, press.point.y + shift.y);
  if (!hit || !accepts(element, hit)) return { state };
  expected.press = { ...press, box, point: { x: press.point.x + shift.x, y: press.point.y + shift.y } };
  return { state, shift };
}

/** Ends the guard. A click that something else than its own press kept from the element is `stopped` too. */
export function afterRelease() {
  const aim = expected;
  expected = undefined;
  mutationListeners.delete(noteRemovals);
  if (aim?.state !== 'pressed') return { state: aim?.state };
  return aim.isGone ? { state: 'gone' } : { state: aim.state, isLost: aim.isLost };
}
