// The Core Web Vitals of this document, from what the browser has buffered.

import { about } from './about.js';

/** @typedef {PerformanceEntry & { value: number, hadRecentInput: boolean, sources: { node?: Node | null }[] }} Shift */
/** @typedef {PerformanceEventTiming & { interactionId: number }} Interaction */

/** The browser buffers this many shifts, and as many events. */
const BUFFERED = 150;

/** @param {string} type */
function buffered(type) {
  const observer = new PerformanceObserver(() => {});
  observer.observe({ type, buffered: true });
  const entries = observer.takeRecords();
  observer.disconnect();
  return entries;
}

/** @param {Node | null | undefined} node */
function culprit(node) {
  const element = node instanceof Element ? node : node?.parentElement;
  if (!element?.isConnected) return undefined;
  const mark = element.id ? `#${element.id}` : element.classList[0] ? `.${element.classList[0]}` : '';
  return { element: about(element), selector: element.localName + mark };
}

/** The worst burst: shifts less than 1 s apart, within 5 s. @param {Shift[]} shifts */
function layoutShift(shifts) {
  /** @type {Shift[][]} */
  const bursts = [];
  for (const shift of shifts.filter(({ hadRecentInput }) => !hadRecentInput)) {
    const burst = bursts.at(-1) ?? [];
    const since = (/** @type {number} */ place) => shift.startTime - (burst.at(place)?.startTime ?? -Infinity);
    if (since(-1) < 1000 && since(0) < 5000) burst.push(shift);
    else bursts.push([shift]);
  }
  const sum = (/** @type {Shift[]} */ burst) => burst.reduce((total, { value }) => total + value, 0);
  const [worst = []] = bursts.sort((a, b) => sum(b) - sum(a));
  const [largest] = [...worst].sort((a, b) => b.value - a.value);
  return { value: sum(worst), ...culprit(largest?.sources.find(({ node }) => node)?.node) };
}

/** The slowest interaction, less one in every fifty. @param {Interaction[]} events @param {number} count */
function nextPaint(events, count) {
  const slowestFirst = events.filter(({ interactionId }) => interactionId).sort((a, b) => b.duration - a.duration);
  const ids = [...new Set(slowestFirst.map(({ interactionId }) => interactionId))];
  const own = slowestFirst.filter(({ interactionId }) => interactionId === ids[Math.floor(count / 50)]);
  return own[0] && { value: own[0].duration, ...culprit(own.find(({ target }) => target)?.target) };
}

export async function vitals() {
  // An interaction is reported only after the frame that follows it.
  for (let frames = 0; frames < 3; frames++) await new Promise((resolve) => (requestAnimationFrame(resolve), setTimeout(resolve, 100)));
  const shifts = /** @type {Shift[]} */ (buffered('layout-shift'));
  const events = /** @type {Interaction[]} */ (buffered('event'));
  const largest = /** @type {LargestContentfulPaint | undefined} */ (buffered('largest-contentful-paint').at(-1));
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
  const [first] = performance.getEntriesByName('first-contentful-paint');
  const interactions = Number(Reflect.get(performance, 'interactionCount') ?? buffered('first-input').length);
  return {
    lcp: largest && { value: largest.startTime, ...culprit(largest.element) },
    cls: layoutShift(shifts),
    inp: nextPaint(events, interactions),
    fcp: first && { value: first.startTime },
    ttfb: navigation && { value: navigation.responseStart },
    interactions,
    overflowed: Math.max(shifts.length, events.length) >= BUFFERED,
    elements: document.getElementsByTagName('*').length,
  };
}
