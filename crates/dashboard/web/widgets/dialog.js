// Modal dialogs. The browser's own element keeps the focus inside, and gives it back.

/** @import { Child } from '../dom.js' */
import { dispatch, fill, h } from '../dom.js';
import { wake } from '../poll.js';
import { button, problem } from './parts.js';

/**
 * With `submit` it is a form, which stays open and shows the cause if that fails.
 * @param {string} title @param {Child} content
 * @param {{ verb?: string, submit?: () => Promise<unknown>, danger?: boolean, wide?: boolean }} [form]
 */
export function dialog(title, content, { verb, submit, danger, wide } = {}) {
  const verdict = h('div', { class: 'verdict', 'aria-live': 'polite' });
  const send = submit && h('button', { class: `button ${danger ? 'danger' : 'primary'}` }, verb);
  const cancel = button(submit ? 'Cancel' : 'Close', () => element.close());
  async function onsubmit(/** @type {Event} */ event) {
    event.preventDefault();
    if (!send || send.ariaBusy) return;
    send.ariaBusy = 'true';
    await submit().then(() => element.close(), (error) => fill(verdict, problem(error)));
    send.ariaBusy = null;
    wake();
  }
  const form = h('form', { onsubmit }, h('h2', {}, title), h('div', 'content', content), h('footer', {}, verdict, cancel, send));
  const onkeydown = (/** @type {KeyboardEvent} */ event) => dispatch(event, { 'Ctrl+Enter': () => form.requestSubmit() });
  const element = h('dialog', { 'aria-label': title, class: wide && 'wide', onkeydown, onclose: () => element.remove() }, form);
  document.body.append(element);
  element.showModal();
  return { verdict, close: () => element.close() };
}

/** Asks before what cannot be undone. @param {string} title @param {string} text @param {string} verb @param {() => Promise<unknown>} submit */
export const confirm = (title, text, verb, submit) => dialog(title, h('p', {}, text), { verb, submit, danger: true });
