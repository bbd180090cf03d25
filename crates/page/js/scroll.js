// Scroll containers: which elements are one, how far they have left, and moving them.

import { elementOf } from './ids.js';
import { frontOf } from './modal.js';
import { current } from './survey.js';
import { lineage, selectorOf } from './tree.js';

/** @typedef {'down' | 'up' | 'left' | 'right' | 'top' | 'bottom'} Direction */

/** Of a screenful, so that something stays in view to read on from. */
const STRIDE = 0.85;
const SLACK = 2;

/** Whether a user could scroll it along an axis. @param {Element} element @param {boolean} sideways */
function scrolls(element, sideways) {
  const excess = sideways ? element.scrollWidth - element.clientWidth : element.scrollHeight - element.clientHeight;
  if (excess <= SLACK || element.clientHeight === 0) return false;
  const overflow = (/** @type {Element} */ of) => getComputedStyle(of)[sideways ? 'overflowX' : 'overflowY'];
  if (element === document.scrollingElement)
    return ![element, document.body ?? element].some((of) => /hidden|clip/.test(overflow(of)));
  const givenToViewport =
    element === document.documentElement ||
    (element === document.body && overflow(document.documentElement) === 'visible');
  return !givenToViewport && /auto|scroll/.test(overflow(element));
}

/** How far it can still go each way, such as `120 px above`. @param {Element} element */
function distances(element) {
  const along = (/** @type {boolean} */ sideways) => {
    if (!scrolls(element, sideways)) return [0, 0];
    const [at, range] = sideways
      ? [element.scrollLeft, element.scrollWidth - element.clientWidth]
      : [element.scrollTop, element.scrollHeight - element.clientHeight];
    // Right-to-left and reversed containers count down from zero.
    const { direction, flexDirection } = getComputedStyle(element);
    const reversed = at < 0 || (sideways ? direction === 'rtl' : flexDirection === 'column-reverse');
    return reversed ? [range + at, -at] : [at, range - at];
  };
  const ways = ['above', 'below', 'to the left', 'to the right'];
  return [...along(false), ...along(true)].flatMap((pixels, way) =>
    pixels >= 1 ? `${Math.round(pixels)} px ${ways[way]}` : [],
  );
}

/** Null unless it is a scroll container. @param {Element | null} element @param {boolean} measured @param {boolean} isPage */
export function scrollStates(element, measured, isPage = false) {
  if (
    !element ||
    (element === document.scrollingElement) !== isPage ||
    !(scrolls(element, false) || scrolls(element, true))
  )
    return null;
  return measured ? [`scrolls: ${distances(element).join(', ')}`] : [];
}

/** @param {Element | null} element @param {boolean} sideways */
function containerFor(element, sideways) {
  const scan = current();
  const largestIn = (/** @type {import('./scan.js').Shape | undefined} */ shape) =>
    (shape?.all() ?? [])
      .flatMap(({ tag, element }) => (tag && scrolls(element, sideways) ? element : []))
      .sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0];
  const page =
    document.scrollingElement && scrolls(document.scrollingElement, sideways) ? document.scrollingElement : null;
  const around = (/** @type {Element} */ inner) => lineage(inner).find((at) => at !== page && scrolls(at, sideways));
  if (element)
    return scrolls(element, sideways) ? element : (largestIn(scan.shapeOf(element)) ?? around(element) ?? page);
  const [modal] = frontOf(scan);
  return (modal && (largestIn(modal) ?? around(modal.element))) ?? page ?? largestIn(scan.root);
}

/** @param {{ id?: number | null, direction?: Direction | null, pixels?: number | null }} query */
export function scroll({ id, direction, pixels }) {
  const element = id ? elementOf(id) : null;
  if (!direction) {
    const before = element?.getBoundingClientRect();
    const fits = before && before.height <= innerHeight;
    element?.scrollIntoView({ block: fits ? 'center' : 'start', inline: 'nearest', behavior: 'instant' });
    const after = element?.getBoundingClientRect();
    return {
      note: before?.top === after?.top && before?.left === after?.left ? 'in view; nothing moved' : 'now in view',
    };
  }
  const sideways = direction === 'left' || direction === 'right';
  const sign = direction === 'down' || direction === 'right' || direction === 'bottom' ? 1 : -1;
  const container = containerFor(element, sideways);
  const screenful = sideways ? (container?.clientWidth ?? innerWidth) : (container?.clientHeight ?? innerHeight);
  const toEnd = direction === 'top' || direction === 'bottom';
  const by = sign * (toEnd ? (container?.scrollHeight ?? 10 * screenful) : (pixels ?? Math.round(screenful * STRIDE)));
  if (!container) {
    const box = element?.getBoundingClientRect() ?? new DOMRect(0, 0, innerWidth, innerHeight);
    const wheel = [
      { x: box.x + box.width / 2, y: box.y + box.height / 2 },
      sideways ? { x: by, y: 0 } : { x: 0, y: by },
    ];
    return { note: 'nothing moved: nothing here has a scrollbar that way', wheel: window === top ? wheel : null };
  }
  const position = () => (sideways ? container.scrollLeft : container.scrollTop);
  const from = position();
  container.scrollBy({ [sideways ? 'left' : 'top']: by, behavior: 'instant' });
  const moved = Math.round(Math.abs(position() - from));
  const what =
    container === document.scrollingElement
      ? 'the page'
      : selectorOf(container)
          .replace(/[^\w#.-]/g, '')
          .slice(0, 60);
  const left = distances(container);
  const atEnd = !left.some((distance) => distance.endsWith(sideways ? direction : sign > 0 ? 'below' : 'above'));
  const end = sideways ? `${direction} edge` : sign > 0 ? 'bottom' : 'top';
  const outcome = moved
    ? `${what} moved ${moved} px${atEnd ? `, to its ${end}` : ''}`
    : `nothing moved: ${what} is at its ${end}`;
  return { note: `${outcome}; ${left.join(', ')}` };
}

/** @param {{ x: number, y: number }} point */
export const scrollPageTo = ({ x, y }) => void scrollTo({ left: x, top: y, behavior: 'instant' });

export function layout() {
  const { scrollWidth = 0, scrollHeight = 0 } = document.scrollingElement ?? document.documentElement ?? {};
  return {
    viewport: { x: scrollX, y: scrollY, width: innerWidth, height: innerHeight },
    page: { x: 0, y: 0, width: Math.max(scrollWidth, innerWidth), height: Math.max(scrollHeight, innerHeight) },
    density: devicePixelRatio,
  };
}
