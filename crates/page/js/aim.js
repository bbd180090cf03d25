// Whether an element can take an input now, and at which point of the viewport.

import { clipperOf } from './clipping.js';
import { controlFor, isTyped, methodOf } from './fill.js';
import { elementOf, idOf } from './ids.js';
import { hasMovedOn } from './items.js';
import { shapeFor, soleLine, wire } from './lines.js';
import { isBehindModal } from './modal.js';
import { changedAt } from './mutations.js';
import { hiderOf } from './presence.js';
import { CONTROLS, DIALOGS } from './roles.js';
import { visibleLabel } from './scan.js';
import { isDisabled } from './states.js';
import { current, expire } from './survey.js';
import { elementAt, focusedElement, holds, isDevOverlay, lineage, selectorOf } from './tree.js';
import { aimAt, isCosmetic, willEnd } from './watch.js';
import { faceOf, isConcealed } from './widgets.js';

/** @import { Method } from './fill.js' */
/** @typedef {{ x: number, y: number }} Point */
/** @typedef {'click' | 'hover' | 'fill' | 'focus' | 'sight' | 'presence' | 'drop'} Need */
/** @typedef {{ kind: string, by?: string, line?: unknown }} Obstacle */
/** @typedef {{ point?: Point, obstacle?: Obstacle, scrolled?: boolean, moving?: boolean, uncovered?: boolean }} Reach */

/** Where in a box to try, as shares of its width and height. */
const SPOTS = [
  [0.5, 0.5],
  [0.2, 0.5],
  [0.8, 0.5],
  [0.5, 0.2],
  [0.5, 0.8],
  [0.1, 0.15],
  [0.9, 0.85],
];
/** A sticky header or a frozen column covers some positions and not others. @type {[ScrollLogicalPosition, ScrollLogicalPosition][]} */
const ALIGNMENTS = [
  ['center', 'center'],
  ['center', 'end'],
  ['center', 'start'],
  ['end', 'end'],
  ['end', 'center'],
  ['start', 'center'],
];
/** An element whose ancestor was restyled this recently, in milliseconds, may be in a script's animation. */
const RESTYLED = 40;
const TALLEST_CONTROL = 80;

/** @type {WeakMap<Element, { place: string, at: number }>} */
const places = new WeakMap();

/** @param {{ id: number, need: Need, offset: Point | null, centre: boolean }} query */
export function approach({ id, need, offset, centre }) {
  const target = elementOf(id);
  if (!target || hasMovedOn(target, true)) return { line: {}, obstacle: { kind: 'gone' } };
  const element =
    need === 'fill' || (need === 'focus' && !target.hasAttribute('tabindex')) ? controlFor(target) : target;
  const method = need === 'fill' ? methodOf(element) : null;
  const answer = { line: wire(soleLine(shapeFor(element))), method };
  if (need === 'presence') return answer;
  const obstacle = obstacleIn(element, need, method);
  if (obstacle) return { ...answer, obstacle };
  aimAt(element);
  if (need === 'focus' || need === 'sight') return answer;
  if (need === 'drop') return { ...answer, ...dropPoint(element, offset, centre) };
  const label = visibleLabel(element);
  let reach = reachOf(element, offset, centre, isTyped(method));
  const standIn = reach.obstacle && !offset && ((!isTyped(method) && label) || faceOf(element));
  if (standIn) {
    const byLabel = reachOf(standIn, null, centre, false);
    reach = {
      ...(byLabel.obstacle && reach.obstacle?.kind === 'covered' ? reach : byLabel),
      scrolled: reach.scrolled || byLabel.scrolled,
    };
  }
  // It has the focus, and nothing to point at.
  if (reach.obstacle && isTyped(method) && element === focusedElement() && isConcealed(element)) reach = {};
  if (reach.scrolled) expire();
  return { ...answer, ...reach };
}

/** @param {Element} element @param {Need} need @param {Method | null} method @returns {Obstacle | undefined} */
function obstacleIn(element, need, method) {
  if (element.matches('select option')) return { kind: 'native_option' };
  if (need === 'fill' && element.matches('input[type=file]')) return { kind: 'file' };
  const shape = current().shapeOf(element);
  if (!shape || (shape.unseen && !element.checkVisibility({ visibilityProperty: true }))) {
    // An editor's own input is often invisible, and takes keys all the same.
    const takesKeys = element === focusedElement() && (need === 'focus' || isTyped(method));
    if (!takesKeys) return { kind: 'hidden', by: hiderOf(element) };
  }
  const clipper = need === 'sight' && clipperOf(element);
  if (clipper) return { kind: 'clipped', by: clipper };
  if (need === 'sight' || need === 'hover' || need === 'drop') return undefined;
  if (need === 'fill' && !method) return { kind: 'unfillable' };
  if (isDisabled(element)) return { kind: 'disabled' };
  if (need === 'fill' && method !== 'choose' && method !== 'sections' && element.matches('[readonly], [aria-readonly=true]'))
    return { kind: 'read_only' };
  if (need === 'focus' && shape && isBehindModal(shape)) return { kind: 'inert' };
  return undefined;
}

/** The boxes it is drawn in; its children's, if it has none of its own. @param {Element} element @returns {DOMRect[]} */
export function boxesOf(element) {
  const isDrawn = (/** @type {DOMRect} */ { width, height }) => width > 0 && height > 0;
  const own = [...element.getClientRects()].filter(isDrawn);
  if (own.length > 0) return own;
  const range = document.createRange();
  return (current().shapeOf(element)?.all().slice(1, 30) ?? []).flatMap(({ node }) => {
    range.selectNodeContents(node);
    return [...range.getClientRects()].filter(isDrawn);
  });
}

/** Points of the element that are in the viewport, best first. @param {Element} element @param {Point | null} offset */
function pointsOf(element, offset) {
  if (offset) {
    const { left, top } = element.getBoundingClientRect();
    return [{ x: left + offset.x, y: top + offset.y }];
  }
  return boxesOf(element)
    .slice(0, 6)
    .flatMap((box) => {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
      return width > 0 && height > 0 ? SPOTS.map(([x, y]) => ({ x: left + width * x, y: top + height * y })) : [];
    });
}

/** @param {Element} element @param {Point | null} offset @param {boolean} centre @param {boolean} typed @returns {Reach} */
function reachOf(element, offset, centre, typed) {
  const clipper = element === focusedElement() && typed ? undefined : clipperOf(element);
  if (clipper) return { obstacle: { kind: 'clipped', by: clipper }, moving: isMoving(element) };
  const place = () => JSON.stringify(element.getBoundingClientRect());
  const start = place();
  /** @type {Element | null} */
  let cover = null;
  const scrolled = getComputedStyle(element).display === 'contents' ? element.firstElementChild : element;
  for (const [block, inline] of [[], ...ALIGNMENTS]) {
    if (block) scrolled?.scrollIntoView({ block, inline, behavior: 'instant' });
    else if (centre) continue;
    const hits = [];
    for (const point of pointsOf(element, offset)) {
      const hit = elementAt(point.x, point.y);
      if (hit && (reaches(hit, element) || (typed && isDressing(hit, element)))) {
        hits.push(point);
        if (!isOtherControl(hit, element)) break;
      } else if (hit && (!cover || (block === 'center' && inline === 'center' && holds(cover, element)))) cover = hit;
    }
    const point = hits.at(-1);
    if (!point) continue;
    const uncovered = hideDevOverlay(point);
    return { point, scrolled: place() !== start || centre || uncovered, moving: isMoving(element), uncovered };
  }
  return { obstacle: obstacleFor(element, cover), scrolled: false, moving: isMoving(element) };
}

/** A person would close it, and it is in no snapshot for an agent to close. @param {Point} point */
function hideDevOverlay({ x, y }) {
  const top = document.elementFromPoint(x, y);
  if (!(top instanceof HTMLElement) || !isDevOverlay(top)) return false;
  top.style.setProperty('display', 'none', 'important');
  return true;
}

/** Nothing is hit-tested, since what is being dragged often covers it. @param {Element} element @param {Point | null} offset @param {boolean} centre @returns {Reach} */
function dropPoint(element, offset, centre) {
  const inView = () =>
    pointsOf(element, offset).find(({ x, y }) => x >= 0 && y >= 0 && x < innerWidth && y < innerHeight);
  const scrolled = centre || !inView();
  if (scrolled) {
    element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
    expire();
  }
  const point = inView();
  return point ? { point, scrolled } : { obstacle: { kind: 'outside' } };
}

/** Whether a press on `hit` is one on the element, or on what stands in for it. @param {Element} element @param {Element} hit */
export const accepts = (element, hit) => reaches(hit, element) || holds(faceOf(element) ?? element, hit);

/** A drawing's label lets the pointer through to the shape that it names. @param {Element} element @param {Element} hit */
function isLabelOf(element, hit) {
  if (!(element instanceof SVGElement && hit instanceof SVGGeometryElement) || !element.closest('text, foreignObject')) return false;
  const group = hit.parentElement;
  const isOwn = group !== null && group.contains(element) && group.querySelectorAll('text').length <= 4;
  return getComputedStyle(element).pointerEvents === 'none' && (isOwn || hit.nextElementSibling === element);
}

/** @param {Element} hit @param {Element} element */
function reaches(hit, element) {
  const path = lineage(hit);
  if (path.includes(element) || path.some((at) => at instanceof HTMLLabelElement && at.control === element))
    return true;
  if (isLabelOf(element, hit)) return true;
  if (isStandIn(element) && element.parentElement && path.includes(element.parentElement)) return true;
  // The text or icon of a control is often transparent to the pointer, and the control takes the click.
  const shape = current().shapeOf(element);
  return Boolean(
    shape &&
    !CONTROLS.has(shape.role) &&
    shape.closest(({ role }) => CONTROLS.has(role))?.holds(current().shapeOf(hit) ?? shape.scan.root),
  );
}

/** A native input that is kept out of sight inside the drawing of a control. @param {Element} element */
function isStandIn(element) {
  if (!element.matches('input:is([type=checkbox], [type=radio], [type=range]), select') || visibleLabel(element))
    return false;
  const { clip, clipPath } = getComputedStyle(element);
  return (clip !== 'auto' || clipPath !== 'none') && (element.parentElement?.clientHeight ?? 0) < TALLEST_CONTROL;
}

/** A click on a card should not land on a button in it. @param {Element} hit @param {Element} element */
function isOtherControl(hit, element) {
  const control = current()
    .shapeOf(hit)
    ?.closest(({ role, node }) => node === element || CONTROLS.has(role));
  const shape = current().shapeOf(element);
  if (!control || !shape || control === shape || !shape.holds(control)) return false;
  return shape.all().some((other) => other.text.trim() && !control.holds(other));
}

/** A placeholder or floating label that a widget draws over its own field. @param {Element} hit @param {Element} field */
function isDressing(hit, field) {
  const widget = lineage(field)
    .slice(1, 4)
    .find((at) => holds(at, hit));
  const isSmall =
    widget && widget.getBoundingClientRect().height < 3 * Math.max(field.getBoundingClientRect().height, 24);
  return Boolean(
    isSmall && getComputedStyle(hit).position !== 'fixed' && (hit.textContent?.trim() || field.clientWidth < 10),
  );
}

/** @param {Element} element @param {Element | null} cover @returns {Obstacle} */
function obstacleFor(element, cover) {
  const shape = cover && current().shapeOf(cover);
  if (!cover) return { kind: boxesOf(element).length > 0 ? 'outside' : 'hidden', by: 'its own lack of size' };
  if (holds(cover, element)) {
    if (lineage(element).some((at) => at.hasAttribute('inert'))) return { kind: 'inert' };
    if (getComputedStyle(element).pointerEvents === 'none') return { kind: 'no_pointer' };
  }
  // The outermost layer that holds the cover and not the target is the thing to dismiss.
  const layers = lineage(cover).filter((at) => !holds(at, element));
  const layer = layers.findLast((at) => /fixed|absolute|sticky/.test(getComputedStyle(at).position)) ?? cover;
  const named = current().shapeOf(layer) ?? shape;
  const dialog = named?.all().find(({ role }) => DIALOGS.has(role)) ?? named;
  const line = dialog && soleLine(dialog);
  const by = layer.hasAttribute('id') || !cover.hasAttribute('id') ? selectorOf(layer) : selectorOf(cover);
  return { kind: 'covered', by, line: line && (line.name || DIALOGS.has(line.role)) ? wire(line) : undefined };
}

/** @param {Element} element */
function isMoving(element) {
  const path = lineage(element);
  const moves = (/** @type {Animation} */ animation) => {
    const { effect } = animation;
    if (!(effect instanceof KeyframeEffect) || !effect.target || effect.pseudoElement || !path.includes(effect.target))
      return false;
    const properties = effect.getKeyframes().flatMap(Object.keys);
    return (
      willEnd(animation) &&
      !isCosmetic(animation) &&
      properties.some((name) => /^(?:trans|scale|top|left|right|bottom|inset|margin)|height|width/i.test(name))
    );
  };
  if (current().roots.some((root) => root.getAnimations().some(moves))) return true;
  if (!path.some((at) => at.hasAttribute('style') && Date.now() - changedAt(at) < RESTYLED)) return false;
  const [before, now] = [
    places.get(element),
    { place: JSON.stringify(element.getBoundingClientRect()), at: Date.now() },
  ];
  places.set(element, now);
  return before?.place !== now.place || now.at - before.at > 5 * RESTYLED;
}

/** From a frame's viewport to this document's. @param {{ id: number, points: Point[] }} query */
export function fromFrame({ id, points }) {
  const owner = /** @type {HTMLElement | null} */ (elementOf(id));
  if (!owner) return points;
  const [box, style] = [owner.getBoundingClientRect(), getComputedStyle(owner)];
  // However it is turned or skewed, its middle is the middle of the box around it.
  const turn = lineage(owner).reduce((inner, at) => transformOf(at).multiply(inner), new DOMMatrix().scale(owner.currentCSSZoom ?? 1));
  return points.map((point) => {
    const x = owner.clientLeft + parseFloat(style.paddingLeft) + point.x - owner.offsetWidth / 2;
    const y = owner.clientTop + parseFloat(style.paddingTop) + point.y - owner.offsetHeight / 2;
    return { x: box.left + box.width / 2 + turn.a * x + turn.c * y, y: box.top + box.height / 2 + turn.b * x + turn.d * y };
  });
}

/** @param {Element} element */
function transformOf(element) {
  const { rotate, scale, transform } = getComputedStyle(element);
  const [x = 1, y = x] = scale === 'none' ? [] : scale.split(' ').map(Number);
  return new DOMMatrix().rotate(parseFloat(rotate) || 0).scale(x, y).multiply(new DOMMatrix(transform || undefined));
}

/** Whether a click at a point of a frame gets past this document. @param {{ id: number, point: Point }} query @returns {Reach} */
export function throughFrame({ id, point: inner }) {
  const owner = elementOf(id);
  if (!owner) return { obstacle: { kind: 'gone' } };
  const [point] = fromFrame({ id, points: [inner] });
  const hit = elementAt(point.x, point.y);
  return { point, moving: isMoving(owner), obstacle: hit === owner ? undefined : obstacleFor(owner, hit) };
}

/** @param {Point} point */
export function atPoint({ x, y }) {
  const hit = elementAt(x, y);
  const element =
    current()
      .shapeOf(hit)
      ?.closest(({ role }) => CONTROLS.has(role))?.element ?? hit;
  if (element) aimAt(element);
  return { id: element && idOf(element), width: innerWidth, height: innerHeight };
}
