// The input events of a document or an element, in the order that they fire.

import { about } from './about.js';
import { existing } from './alter.js';
import { roleOf } from './roles.js';
import { isChecked, isSensitive, valueOf } from './states.js';
import { holds } from './tree.js';

const MOST = 500;
const TYPES = `focus blur keydown keyup beforeinput input change invalid submit reset click paste cut
  compositionstart compositionupdate compositionend`.split(/\s+/);

/** @typedef {{ event: Event, element: Element, value?: string, bubbled: boolean }} Seen */
/** @type {{ seen: Seen[], dropped: number, stop: AbortController } | undefined} */
let running;

/** @param {{ id: number | null }} query */
export function startTrace({ id }) {
  const top = id === null ? null : existing(id);
  running?.stop.abort();
  const trace = (running = { seen: /** @type {Seen[]} */ ([]), dropped: 0, stop: new AbortController() });
  // Some events never leave their shadow root.
  const root = top?.getRootNode();
  const listener = root instanceof ShadowRoot ? root : window;
  const note = (/** @type {Event} */ event) => {
    const [element] = event.composedPath();
    if (!(element instanceof Element) || (top && !holds(top, element))) return;
    const role = roleOf(element);
    const value = /^(?:checkbox|radio|switch)$/.test(role) ? String(isChecked(element)) : valueOf(element, role);
    if (trace.seen.length < MOST) trace.seen.push({ event, element, value, bubbled: false });
    else trace.dropped++;
  };
  const arrived = (/** @type {Event} */ event) => {
    const seen = trace.seen.findLast((seen) => seen.event === event);
    if (seen) seen.bubbled = true;
  };
  for (const type of TYPES) {
    listener.addEventListener(type, note, { capture: true, signal: trace.stop.signal });
    listener.addEventListener(type, arrived, { signal: trace.stop.signal });
  }
}

/** `null` when this document has none. */
export function stopTrace() {
  if (!running) return null;
  const { seen, dropped, stop } = running;
  running = undefined;
  stop.abort();
  const events = seen.map(({ event, element, value, bubbled }) => {
    // A value that grows a key at a time matches no secret that is known, so none of it may leave.
    const secret = isSensitive(element);
    const key = event instanceof KeyboardEvent && !secret ? event.key : null;
    return {
      ms: Math.max(0, Math.round(event.timeStamp - seen[0].event.timeStamp)),
      type: event.type,
      element: about(element),
      detail: event instanceof InputEvent ? event.inputType : key,
      value: secret ? null : value,
      synthetic: !event.isTrusted,
      prevented: event.defaultPrevented,
      stopped: event.bubbles && !bubbled,
    };
  });
  return { events, dropped };
}
