// Two panes, with a divider to drag or to move by the arrow keys.

import { dispatch, h } from '../dom.js';

/** @param {HTMLElement} first @param {HTMLElement} second Hiding it hides the divider. @param {number} share The first's, in percent. */
export function split(first, second, share) {
  function place(/** @type {number} */ wanted) {
    share = Math.min(85, Math.max(15, wanted));
    element.style.setProperty('--share', `${share}%`);
    divider.ariaValueNow = String(Math.round(share));
  }
  /** @type {HTMLElement} */
  const divider = h('div', {
    class: 'divider',
    role: 'separator',
    tabindex: 0,
    'aria-orientation': 'vertical',
    'aria-label': 'Resize the panes',
    onkeydown: (event) => dispatch(event, { ArrowLeft: () => place(share - 3), ArrowRight: () => place(share + 3) }),
    onpointerdown: (event) => (event.preventDefault(), divider.setPointerCapture(event.pointerId)),
    onpointermove(event) {
      const { left, width } = element.getBoundingClientRect();
      if (divider.hasPointerCapture(event.pointerId)) place(((event.clientX - left) / width) * 100);
    },
  });
  const element = h('div', 'split', first, divider, second);
  place(share);
  return element;
}
