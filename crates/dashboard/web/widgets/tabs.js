// Tabs whose panels are drawn when they are chosen.

/** @import { Child } from '../dom.js' */
import { dispatch, fill, h } from '../dom.js';

/** @param {Record<string, (() => Child) | false | undefined>} panels @param {{ name: string }} chosen Outlives them, so that the next set opens on the same tab. */
export function tabs(panels, chosen) {
  const names = Object.keys(panels).filter((name) => panels[name]);
  const panel = h('div', { role: 'tabpanel', class: 'scroll', tabindex: 0 });
  let at = 0;
  function show(/** @type {number} */ index) {
    at = (index + names.length) % names.length;
    heads.forEach((head, place) => Object.assign(head, { ariaSelected: String(place === at), tabIndex: place === at ? 0 : -1 }));
    panel.ariaLabel = names[at];
    fill(panel, (panels[names[at]] || undefined)?.());
  }
  function choose(/** @type {number} */ index) {
    show(index);
    chosen.name = names[at];
    heads[at].focus();
  }
  const heads = names.map((name, index) => h('button', { role: 'tab', 'data-key': name, onclick: () => choose(index) }, name));
  const onkeydown = (/** @type {KeyboardEvent} */ event) => dispatch(event, { ArrowLeft: () => choose(at - 1), ArrowRight: () => choose(at + 1) });
  show(Math.max(0, names.indexOf(chosen.name)));
  return [h('div', { role: 'tablist', onkeydown }, heads), panel];
}
