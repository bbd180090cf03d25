// The modal that has taken over the page, whether or not it says that it is one.

import { CONTROLS, DIALOGS } from './roles.js';
import { elementAt, lineage, setOf } from './tree.js';

/** @import { Scan, Shape } from './scan.js' */

const POPUPS = setOf('alert alertdialog dialog listbox menu status tooltip');

/** @type {WeakMap<Scan, Shape[]>} */
const found = new WeakMap();

/** The modal, then any popups over it. Empty when there is none. @param {Scan} scan */
export function frontOf(scan) {
  let front = found.get(scan);
  if (!front) {
    const modal = declaredModal(scan) ?? undeclaredModal(scan);
    front = modal ? [modal] : [];
    for (const shape of modal ? scan.shapes : []) {
      const isApart = POPUPS.has(shape.role) && !front.some((other) => other.holds(shape) || shape.holds(other));
      if (isApart && isOnTop(shape)) front.push(shape);
    }
    found.set(scan, front);
  }
  return front;
}

/** @param {Shape} shape */
export function isBehindModal(shape) {
  const front = frontOf(shape.scan);
  return front.length > 0 && !front.some((modal) => modal.holds(shape) || shape.holds(modal));
}

/** @param {Shape} shape */
function isOnTop({ element }) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const x = (Math.max(left, 0) + Math.min(right, innerWidth)) / 2;
  return lineage(elementAt(x, (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2)).includes(element);
}

/** @param {Scan} scan */
function declaredModal(scan) {
  const isModal = (/** @type {Shape} */ { role, element, kids }) =>
    DIALOGS.has(role) && kids.length > 0 && element.matches(':modal, [aria-modal=true]');
  const modals = scan.shapes.filter(isModal);
  // Cookie banners often claim to be modal and block nothing.
  return modals.findLast(isOnTop) &&
    (modals.some(({ element }) => element.matches(':modal')) || isBlocked(scan, modals))
    ? modals.findLast(isOnTop)
    : undefined;
}

/** Whether the controls in view outside `front` are all out of reach. @param {Scan} scan @param {Shape[]} front */
function isBlocked(scan, front, ifThereAreNone = true) {
  let tried = 0;
  for (const shape of scan.shapes) {
    if (!CONTROLS.has(shape.role) || front.some((modal) => modal.holds(shape))) continue;
    const { top, bottom, width } = shape.element.getBoundingClientRect();
    if (width < 2 || bottom <= 0 || top >= innerHeight) continue;
    if (isOnTop(shape) && !shape.closest(({ role }) => POPUPS.has(role))) return false;
    if (++tried === 12) break;
  }
  return tried > 0 || ifThereAreNone;
}

/** What sits on a backdrop that fills the viewport. @param {Scan} scan */
function undeclaredModal(scan) {
  const fills = (/** @type {Element} */ element) => {
    const { width, height } = element.getBoundingClientRect();
    return width >= innerWidth * 0.95 && height >= innerHeight * 0.95;
  };
  const isFixed = (/** @type {Element} */ element) => getComputedStyle(element).position === 'fixed';
  const corners = [elementAt(2, innerHeight - 2), elementAt(innerWidth - 20, 2)];
  const backdrop = corners.flatMap(lineage).find((element) => isFixed(element) && fills(element));
  if (!backdrop) return undefined;
  const dialog = scan.shapes.findLast((shape) => DIALOGS.has(shape.role) && isOnTop(shape));
  const modal = dialog ?? scan.shapeOf(lineage(elementAt(innerWidth / 2, innerHeight / 2)).findLast(isFixed) ?? null);
  const hasControls = modal?.all().some(({ role }) => CONTROLS.has(role));
  return modal && (dialog || hasControls) && isBlocked(scan, [modal], Boolean(dialog)) ? modal : undefined;
}
