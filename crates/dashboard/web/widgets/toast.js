// Short news in a corner: what a button did, or why it could not.

import { Refusal } from '../api.js';
import { h } from '../dom.js';
import { wake } from '../poll.js';
import { icon } from './icons.js';

const MOST = 3;

export const toasts = h('div', { class: 'toasts', 'aria-live': 'polite' });

/** @param {string} text @param {{ label?: string, act?: () => unknown, failed?: boolean }} [more] */
export function toast(text, { label, act, failed } = {}) {
  const element = h(
    'div',
    { class: `toast ${failed ? 'failed' : ''}`, role: failed && 'alert' },
    h('span', {}, text),
    act && h('button', { class: 'button link', onclick: () => (element.remove(), attempt(act)) }, label),
    h('button', { class: 'button bare', 'aria-label': 'Dismiss', onclick: () => element.remove() }, icon('close')),
  );
  const expire = () => (element.matches(':hover, :focus-within') ? setTimeout(expire, 2000) : element.remove());
  setTimeout(expire, failed || act ? 10_000 : 4000);
  toasts.append(element);
  if (toasts.childElementCount > MOST) toasts.firstElementChild?.remove();
  return element;
}

/** Does what the user asked for, tells of a failure, and has the page catch up. @param {() => unknown} act */
export async function attempt(act) {
  try {
    await act();
  } catch (error) {
    toast(error instanceof Refusal ? [error.message, error.hint].filter(Boolean).join('; ') : String(error), { failed: true });
  }
  wake();
}

/** @param {string} text */
export async function copy(text) {
  await navigator.clipboard.writeText(text);
  toast('Copied');
}
