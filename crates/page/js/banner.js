// The banner that tells a person what tapline is doing in their page, and the boxes around what they point at.
//
// It is in a closed shadow root, so the page can neither read the note nor write one. The page hears none of its events.

import { setOf } from './tree.js';

/** @import { Attention, Tell } from './person.js' */

const XHTML = 'http://www.w3.org/1999/xhtml';
const STYLE = `
:host { all: initial !important; position: fixed !important; inset: 0 !important; z-index: 2147483647 !important; pointer-events: none !important; }
:host::backdrop { display: none !important; }
section { position: absolute; top: 8px; left: 50%; translate: -50%; display: flex; flex-wrap: wrap; gap: 6px 8px; align-items: center;
  box-sizing: border-box; width: max-content; max-width: min(640px, 96vw); padding: 6px 8px 6px 14px; border: 1px solid #ffffff55; border-radius: 10px;
  background: #1c1d21; color: #fff; font: 13px/1.4 system-ui, sans-serif; box-shadow: 0 4px 16px #0005; pointer-events: auto; }
section.low { top: auto; bottom: 8px; }
p { flex: 1 1 auto; margin: 0; overflow-wrap: anywhere; }
p::before { content: ''; display: inline-block; width: 8px; height: 8px; margin-right: 8px; border-radius: 50%; background: #ff6b61; }
small { display: block; color: #c3c8d2; font-size: 12px; }
input, button { height: 26px; box-sizing: border-box; padding: 0 10px; border: 1px solid #767c88; border-radius: 5px; background: #2b2d33; color: inherit; font: inherit; }
input { flex: 1 1 180px; }
button { cursor: pointer; }
button[value=done] { border-color: transparent; background: #8ab4f8; color: #0c1c38; font-weight: 600; }
[hidden] { display: none; }
i { position: absolute; outline: 2px dashed #0b57d0; outline-offset: 2px; }
i.chosen { outline: 3px solid #e8710a; }`;
/** With these, typing in the note and pressing a button by key still work. */
const LEFT_ALONE = setOf('pointermove wheel');

/** @param {string} tag @param {object} [properties] @param {Node[]} children */
function make(tag, properties = {}, ...children) {
  const element = /** @type {HTMLInputElement} */ (Object.assign(document.createElementNS(XHTML, tag), properties));
  element.append(...children);
  return element;
}

function build() {
  const host = make('tapline-banner', { popover: 'manual' });
  const root = host.attachShadow({ mode: 'closed' });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  root.adoptedStyleSheets = [sheet];
  const button = (/** @type {string} */ value) => make('button', { type: 'button', value });
  const [title, detail, boxes] = [make('span'), make('small'), make('div')];
  const note = make('input', { placeholder: 'Add a note', ariaLabel: 'Note', maxLength: 2000 });
  const [pause, decline, done] = [button('pause'), button('decline'), button('done')];
  const move = Object.assign(button('move'), { textContent: '↕', ariaLabel: 'Move this banner', title: 'Move this banner' });
  const bar = make('section', { ariaLabel: 'tapline', hidden: window !== top }, make('p', { role: 'status' }, title, detail), note, pause, decline, done, move);
  root.append(boxes, bar);
  return { host, root, bar, boxes, title, detail, note, pause, decline, done };
}

/** @type {ReturnType<typeof build> | undefined} */
let banner;
let asks = false;

/** @param {Attention} attention */
function wording({ ask }) {
  if (!ask) return { title: 'tapline is observing this tab', done: 'Stop' };
  if (ask.kind === 'handover') {
    return { title: ask.text, detail: 'Nothing that you type is recorded until you press Done.', decline: 'Decline', done: 'Done' };
  }
  const detail = ask.paused ? 'The page works as usual.' : 'Click to choose, and again to take it back.';
  const pause = ask.paused ? 'Go on pointing' : 'Use the page';
  return { title: ask.text || 'Point at what you mean', detail: `${ask.picked} chosen. ${detail}`, pause, decline: 'Cancel', done: 'Done' };
}

/** @param {Attention} attention */
export function showBanner(attention) {
  asks = attention.ask !== null;
  if (window !== top && attention.ask?.kind !== 'pick') return hideBanner();
  banner ??= build();
  const words = wording(attention);
  for (const name of /** @type {const} */ (['title', 'detail', 'pause', 'decline', 'done'])) {
    if (banner[name].textContent !== (words[name] ?? '')) banner[name].textContent = words[name] ?? '';
    banner[name].hidden = !words[name];
  }
  banner.note.hidden = attention.ask?.kind !== 'pick';
  if (banner.note.hidden) banner.note.value = '';
  if (document.body || document.readyState !== 'loading') mountBanner();
  else addEventListener('DOMContentLoaded', mountBanner, { once: true });
}

/** All that is outside a modal dialog is inert, so a banner that needs an answer goes inside it. */
export function mountBanner() {
  const modal = asks ? [...document.querySelectorAll('dialog:modal')].at(-1) : undefined;
  const parent = modal ?? document.documentElement;
  if (!banner || !parent) return;
  if (banner.host.parentNode !== parent) parent.append(banner.host);
  if (!banner.host.matches(':popover-open')) banner.host.showPopover();
}

export function hideBanner() {
  banner?.host.remove();
  banner = undefined;
}

/** @param {{ element: Element, isChosen: boolean }[]} marks */
export function drawBoxes(marks) {
  const boxes = marks.map(({ element, isChosen }) => {
    const [box, { x, y, width, height }] = [make('i', { className: isChosen ? 'chosen' : '' }), element.getBoundingClientRect()];
    box.style.cssText = `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px`;
    return box;
  });
  banner?.boxes.replaceChildren(...boxes);
}

/** A focus trap takes the focus back when it hears of it leaving. @param {Event} event */
export const isForBanner = (event) =>
  banner !== undefined && (event.target === banner.host || (event instanceof FocusEvent && event.relatedTarget === banner.host));

/** @param {Event} event @param {Tell} tell */
export function useBanner(event, tell) {
  if (!banner || LEFT_ALONE.has(event.type)) return;
  event.stopImmediatePropagation();
  const { root, bar, note } = banner;
  if (event instanceof KeyboardEvent && event.type === 'keydown' && !event.isComposing) {
    if (event.key === 'Enter' && root.activeElement === note) tell({ answer: { done: true, note: note.value } });
  } else if (event instanceof MouseEvent && event.type === 'click') {
    const pressed = event.detail === 0 ? root.activeElement : root.elementFromPoint(event.clientX, event.clientY);
    const name = pressed instanceof HTMLButtonElement ? pressed.value : '';
    if (name === 'move') bar.classList.toggle('low');
    else if (name === 'pause') tell('pause');
    else if (name) tell({ answer: { done: name === 'done', note: note.value } });
  }
}
