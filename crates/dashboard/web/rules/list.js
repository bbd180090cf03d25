// The rules by group, in the order that they are tried. A row moves by dragging, or with Alt and an arrow.

/** @import { Group, RuleRow } from '../types.js' */
import { dispatch, h, keyed, redraw } from '../dom.js';
import { count } from '../format.js';
import { icon } from '../widgets/icons.js';
import { badge, button } from '../widgets/parts.js';
import { attempt } from '../widgets/toast.js';
import { change } from './change.js';
import { groupDialog } from './dialogs.js';
import { editRule, editor } from './editor.js';

/** @param {string} label @param {boolean} checked @param {(enabled: boolean) => Promise<unknown>} set @param {string} key */
export function toggle(label, checked, set, key) {
  const attributes = { type: 'checkbox', role: 'switch', 'aria-label': label, checked, 'data-key': key };
  const input = h('input', attributes);
  const refused = (/** @type {unknown} */ error) => ((input.checked = checked), Promise.reject(error));
  input.addEventListener('change', () => attempt(() => set(input.checked).catch(refused)));
  return input;
}

/** @param {(index: number) => Promise<RuleRow[]>} readAround The rules as they are now, well past this one. */
export function ruleList(readAround) {
  const element = h('div', 'scroll rules');
  /** @type {RuleRow[]} */
  let rules = [];
  /** @type {Group[]} */
  let groups = [];
  /** While it is set nothing is drawn, since a new element would end the drag. */
  let dragged = '';

  const groupOf = (/** @type {RuleRow | undefined} */ row) => row && (row.rule.group ?? '');
  const unmark = () => element.querySelector('[data-drop]')?.removeAttribute('data-drop');

  /** Where a rule goes to stand right after this one. @param {RuleRow} row @param {RuleRow[]} among */
  function after(row, among = rules) {
    const next = among[among.indexOf(row) + 1];
    return groupOf(next) === groupOf(row) ? { before: next.id } : { group: groupOf(row), last: true };
  }

  /** The moves that have been asked for, each of which starts from where the one before it ended. @type {Promise<unknown>} */
  let moves = Promise.resolve();

  /** @param {string} id @param {1 | -1} by */
  async function step(id, by) {
    const all = await readAround(rules.findIndex((row) => row.id === id));
    const row = all.find((row) => row.id === id);
    if (!row) return;
    const neighbour = all[all.indexOf(row) + by];
    if (groupOf(neighbour) === groupOf(row)) return change('rule_move', { id, ...(by < 0 ? { before: neighbour.id } : after(neighbour, all)) });
    const names = [...groups.map(({ name }) => name), ''];
    const group = names[names.indexOf(row.rule.group ?? '') + by];
    return group !== undefined && change('rule_move', { id, group, last: by < 0 });
  }

  /** @param {HTMLElement} target @param {(isLow: boolean) => { before?: string, group?: string }} place @param {string} [own] */
  function droppable(target, place, own) {
    const isLow = (/** @type {DragEvent} */ { clientY }) => clientY > target.getBoundingClientRect().top + target.offsetHeight / 2;
    target.addEventListener('dragover', (event) => {
      if (!dragged) return;
      event.preventDefault();
      event.stopPropagation();
      unmark();
      target.dataset.drop = own ? (isLow(event) ? 'after' : 'before') : 'into';
    });
    target.addEventListener('drop', (event) => {
      event.preventDefault();
      event.stopPropagation();
      const [id, to] = [dragged, place(isLow(event))];
      if (id && id !== own && id !== to.before) attempt(() => change('rule_move', { id, ...to }));
    });
    return target;
  }

  /** @param {RuleRow} row */
  function drawRule(row) {
    const { id, rule, summary, hits, used_up, from_file } = row;
    const enabled = rule.enabled !== false;
    const neighbour = (/** @type {number} */ by) => keyed(element, rules[rules.indexOf(row) + by]?.id ?? '');
    const remove = async () => {
      await change('rule_delete', { id: [id] });
      (neighbour(1) ?? neighbour(-1))?.focus();
    };
    const keys = {
      ArrowUp: () => neighbour(-1)?.focus(),
      ArrowDown: () => neighbour(1)?.focus(),
      'Alt+ArrowUp': () => (moves = moves.then(() => attempt(() => step(id, -1)))),
      'Alt+ArrowDown': () => (moves = moves.then(() => attempt(() => step(id, 1)))),
      Enter: () => attempt(() => editRule(id)),
      ' ': () => attempt(() => change('rule_toggle', { id: [id] })),
      Delete: () => attempt(remove),
    };
    /** @type {HTMLElement} */
    const item = h(
      'li',
      {
        class: `rule ${enabled ? '' : 'off'}`,
        tabindex: 0,
        draggable: String(!from_file),
        'data-key': id,
        'aria-label': `${id} ${rule.name ?? summary}`,
        onkeydown: (event) => event.target === item && dispatch(event, keys),
        ondblclick: (event) => event.target.closest('button, input') || keys.Enter(),
        ondragstart: (event) => ((dragged = id), event.dataTransfer.setData('text/plain', id)),
        ondragend: () => ((dragged = ''), unmark()),
      },
      icon('grip'),
      toggle(`${id} is on`, enabled, (enabled) => change('rule_toggle', { id: [id], enabled }), `${id} switch`),
      h('span', 'dim id', id),
      h('span', { class: 'what', title: summary }, rule.name && h('b', {}, rule.name), h('code', {}, summary)),
      [rule.tags ?? []].flat().map((tag) => badge(tag)),
      from_file && badge('rules.yaml', 'info'),
      used_up && badge('used up', 'warn'),
      h('span', `hits ${hits ? '' : 'dim'}`, count(hits, 'hit')),
      button(`Edit ${id}`, () => editRule(id), { icon: 'edit', bare: true, key: `${id} edit` }),
      button(`Delete ${id}`, remove, { icon: 'trash', bare: true, key: `${id} delete` }),
    );
    return droppable(item, (isLow) => (isLow ? after(row) : { before: id }), id);
  }

  /** @param {Group | undefined} group @param {number} total More than show, under a filter or in a long list. */
  function drawGroup(group, total) {
    const name = group?.name ?? '';
    const members = rules.filter((row) => groupOf(row) === name);
    const anyOn = members.some(({ rule }) => rule.enabled !== false);
    const head = h(
      'header',
      {},
      h('i', { class: 'swatch', style: group?.color ? { 'background-color': group.color } : undefined }),
      h('h2', {}, group?.name ?? 'Ungrouped'),
      h('span', 'dim grow', members.length < total && `${members.length} of `, count(total, 'rule')),
      total > 0 && members.length === total && toggle(`${name || 'Ungrouped'} is on`, anyOn, (enabled) => change('rule_toggle', { group: name, enabled }), `group ${name}`),
      group && [
        button(`Add a rule to ${name}`, () => editor({ group: name, when: {}, then: { respond: { status: 200 } } }), { icon: 'plus', bare: true }),
        button(`Edit ${name}`, () => groupDialog(groups, groups.find((other) => other.name === name)), { icon: 'edit', bare: true }),
        button(`Delete ${name}`, () => change('group_delete', { name }), { icon: 'trash', bare: true }),
      ],
    );
    const body = members.length ? h('ul', {}, members.map(drawRule)) : !total && h('p', 'note', 'Drag a rule here.');
    return droppable(h('section', { class: 'group', 'aria-label': name || 'Ungrouped' }, head, body), () => ({ group: name }));
  }

  return {
    element,
    /** @param {RuleRow[]} listed @param {Group[]} all @param {number} ungrouped */
    show(listed, all, ungrouped) {
      if (dragged) return;
      redraw(element, [listed, all, ungrouped], () => {
        [rules, groups] = [listed, all];
        return [...groups.map((group) => drawGroup(group, group.rules)), drawGroup(undefined, ungrouped)];
      });
    },
  };
}
