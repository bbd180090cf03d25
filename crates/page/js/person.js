// What this document does for a person: it shows the banner, and hands their input to `hand.js` or `pointing.js`.

import { hideBanner, isForBanner, mountBanner, showBanner, useBanner } from './banner.js';
import { endHand, followHand } from './hand.js';
import { documentId } from './ids.js';
import { RUNS_CALLBACKS } from './mutations.js';
import { endPointing, point } from './pointing.js';
import { beginWithholding, endWithholding, tellTyped, withhold } from './withholding.js';

/**
 * @typedef {object} Attention
 * @property {boolean} observes
 * @property {{ kind: 'pick' | 'handover', text: string, picked: number, paused: boolean } | null} ask
 */
/** @typedef {(news: object | string) => void} Tell */

/** The daemon renews its order more often than this. Without it, nobody could end a pick, which blocks the page. */
const LEASE = 20_000;
const HEARD = `pointerdown mousedown pointerup mouseup pointercancel click auxclick dblclick contextmenu keydown keypress keyup
  beforeinput input paste drop focusin focusout`.split(/\s+/);
const PASSIVE = ['pointermove', 'wheel'];

/** @type {Attention | undefined} */
let attention;
let ownFrame = '';
let lease = 0;
/** @type {WeakSet<EventTarget>} */
const enteredFrames = new WeakSet();

/** @type {Tell} */
function tell(news) {
  const { taplinePerson } = /** @type {{ taplinePerson?: (text: string) => void }} */ (globalThis);
  taplinePerson?.(JSON.stringify({ frame: ownFrame, document: documentId(), news }));
}

/** @param {Event} event */
function hear(event) {
  if (!attention || !event.isTrusted) return;
  if (attention.ask && /^(?:pointermove|keyup)$/.test(event.type)) mountBanner();
  if (attention.ask?.kind === 'handover') withhold(event, tell);
  if (isForBanner(event)) useBanner(event, tell);
  else if (attention.ask?.kind === 'pick' && !attention.ask.paused) point(event, tell);
  else if (attention.observes) followHand(event, tell);
}

/** A frame that was hidden when the order came has not had it. @param {Event} event */
function noteFrame({ target }) {
  if (!(target instanceof HTMLIFrameElement) || enteredFrames.has(target)) return;
  enteredFrames.add(target);
  tell('frame');
}

const leave = () => attend({ frame: ownFrame, observes: false, ask: null });

/** @param {Attention & { frame: string }} order */
export function attend({ frame, ...order }) {
  if (!RUNS_CALLBACKS) return;
  attention = order.observes || order.ask ? order : undefined;
  ownFrame = frame;
  const listen = attention ? addEventListener : removeEventListener;
  for (const type of HEARD) listen(type, hear, { capture: true });
  for (const type of PASSIVE) listen(type, hear, { capture: true, passive: true });
  listen('pointerover', noteFrame, { capture: true });
  listen('pagehide', leave);
  clearTimeout(lease);
  if (attention) lease = setTimeout(leave, LEASE);
  tellTyped(tell);
  if (order.ask?.kind === 'handover') beginWithholding();
  else endWithholding();
  if (!order.observes) endHand();
  if (order.ask?.kind !== 'pick') endPointing();
  if (attention) showBanner(attention);
  else hideBanner();
}

/** The options of a `select` whose list is open. A picture of the page does not have that list. */
export function openChoices() {
  const select = document.activeElement;
  if (!(select instanceof HTMLSelectElement) || !select.matches(':is(:open)')) return null;
  return [...select.options].filter((option) => !option.matches(':disabled, [hidden]')).map(({ label }) => label);
}
