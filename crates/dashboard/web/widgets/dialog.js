// Modal dialogs. The browser's own element keeps the focus inside, and gives it back.

/** @import { Child } from '../dom.js' */
import { dispatch, fill, h } from '../dom.js';
import { wake } from '../poll.js';
import { button, problem } from './parts.js';

/**
 * With `submit` it is a form, which stays open and shows the cause if that fails. Escape does not discard what was typed.
 * @param {string} title @param {Child} content
 * @param {{ verb?: string, submit?: () => Promise<unknown>, danger?: boolean, wide?: boolean, other?: [string, () => Promise<unknown>] }} [form]
 */
export function dialog(title, content, { verb, submit, danger, wide, other } = {}) {
  const verdict = h('div', { class: 'verdict', 'aria-live': 'polite' });
  const send = submit && h('button', { class: `button ${danger ? 'danger' : 'primary'}` }, verb);
  const cancel = button(submit ? 'Cancel' : 'Close', () => element.close());
  /** @param {() => Promise<unknown>} act */
  const finish = (act) => act().then(() => element.close(), (error) => fill(verdict, problem(error)));
  async function onsubmit(/** @type {Event} */ event) {
    event.preventDefault();
    if (!send || send.ariaBusy) return;
    send.ariaBusy = 'true';
    await finish(submit);
    send.ariaBusy = null;
    wake();
  }
  const unsaved = h('p', { class: 'banner unsaved', role: 'status', hidden: true }, 'This is not saved. Cancel discards it.');
  const oninput = () => ((unsaved.hidden = true), submit && element.classList.add('edited'));
  const footer = h('footer', {}, verdict, cancel, other && button(other[0], () => finish(other[1])), send);
  const form = h('form', { onsubmit, oninput }, h('h2', {}, title), h('div', 'content', content), unsaved, footer);
  const onkeydown = (/** @type {KeyboardEvent} */ event) => dispatch(event, { 'Ctrl+Enter': () => form.requestSubmit() });
  /** @type {HTMLDialogElement} */
  const element = h('dialog', { 'aria-label': title, class: wide && 'wide', onkeydown, onclose: () => element.remove() }, form);
  document.body.append(element);
  element.showModal();
  return { verdict, close: () => element.close(), finish };
}

// On the window, since the focus leaves a dialog when its control is hidden.
addEventListener('keydown', (event) => {
  const unsaved = [...document.querySelectorAll('dialog[open]')].at(-1)?.querySelector('.edited .unsaved');
  if (unsaved) dispatch(event, { Escape: () => unsaved.removeAttribute('hidden') });
});
addEventListener('beforeunload', (event) => document.querySelector('dialog.edited') && event.preventDefault());

/** Asks before what cannot be undone. @param {string} title @param {string} text @param {string} verb @param {() => Promise<unknown>} submit */
export const confirm = (title, text, verb, submit) => dialog(title, h('p', {}, text), { verb, submit, danger: true });
