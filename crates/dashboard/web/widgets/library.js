// A view that lists things, latest first, and shows the chosen one beside the list.

/** @import { Child } from '../dom.js' */
/** @import { View } from '../types.js' */
import { dispatch, h, keyed, redraw } from '../dom.js';
import { kept } from '../kept.js';
import { later, note, searchBox } from './parts.js';
import { split } from './split.js';

const MOST_LISTED = 500;

/**
 * @template Item
 * @param {object} kind
 * @param {string} kind.label
 * @param {() => Promise<Item[]>} kind.list Oldest first.
 * @param {(item: Item) => { key: string, title: string, about: string, mark?: Child }} kind.describe
 * @param {(item: Item, left: AbortSignal) => Promise<Child>} kind.open
 * @param {HTMLElement} kind.none
 * @returns {View}
 */
export function library({ label, list, describe, open, none }) {
  /** @type {Item[]} */
  let items = [];
  /** @type {string[]} */
  let keys = [];
  const state = kept(label, { chosen: '' });
  let { chosen } = state;
  let leaving = new AbortController();
  const search = searchBox(`Filter ${label.toLowerCase()}`, 'Filter', draw);
  const step = (/** @type {number} */ by) => choose(keys[keys.indexOf(chosen) + by] ?? chosen);
  const onkeydown = (/** @type {KeyboardEvent} */ event) => dispatch(event, { ArrowUp: () => step(-1), ArrowDown: () => step(1) });
  const options = h('div', { role: 'listbox', 'aria-label': label, class: 'scroll', onkeydown });
  const [rest, shown] = [h('div'), h('div', 'pane')];
  const panes = split(h('div', 'pane side', h('div', 'toolbar', search.element), options, rest), shown, 22);
  panes.hidden = none.hidden = true;

  function choose(/** @type {string} */ key) {
    state.chosen = chosen = key;
    draw();
    keyed(options, key)?.focus();
  }

  function draw() {
    const wanted = search.input.value.toLowerCase();
    const all = items.map((item) => ({ item, ...describe(item) })).reverse();
    const matching = all.filter(({ title, about }) => `${title} ${about}`.toLowerCase().includes(wanted));
    const listed = matching.slice(0, MOST_LISTED);
    keys = listed.map(({ key }) => key);
    if (!keys.includes(chosen)) chosen = keys[0] ?? '';
    [panes.hidden, none.hidden] = [!items.length, items.length > 0];
    redraw(options, [listed.map(({ item }) => item), chosen], () =>
      listed.map(({ key, title, about, mark }) => {
        const attributes = { role: 'option', 'aria-selected': String(key === chosen), tabindex: key === chosen ? 0 : -1, 'data-key': key };
        return h('div', { ...attributes, onclick: () => choose(key) }, h('b', {}, title), mark, h('small', {}, about));
      }),
    );
    const unlisted = matching.length - listed.length;
    redraw(rest, [unlisted, listed.length], () => (unlisted ? note(`Filter to reach ${unlisted} more.`) : !listed.length && note('Nothing matches.')));
    const item = listed.find(({ key }) => key === chosen)?.item;
    redraw(shown, item ?? null, () => {
      leaving.abort();
      const { signal } = (leaving = new AbortController());
      return item && later(() => open(item, signal));
    });
  }

  return {
    element: h('section', { class: 'view', 'aria-label': label }, panes, none),
    async refresh() {
      items = await list();
      draw();
    },
    show: (key) => void (state.chosen = chosen = key),
  };
}

/** The top of what is shown. @param {Child} title @param {Child[]} more */
export const heading = (title, ...more) => h('div', 'toolbar', h('h2', 'grow', title), ...more);
