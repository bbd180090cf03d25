// The rules, with their tools and their history.

/** @import { Change, Group, View } from '../types.js' */
import { Refusal, call } from '../api.js';
import { h, keyed, redraw } from '../dom.js';
import { digits, moment } from '../format.js';
import { wake } from '../poll.js';
import { button, empty, note, problem, searchBox } from '../widgets/parts.js';
import { split } from '../widgets/split.js';
import { attempt, toast } from '../widgets/toast.js';
import { change, undo } from './change.js';
import { exportDialog, groupDialog, importDialog } from './dialogs.js';
import { editor } from './editor.js';
import { ruleList, toggle } from './list.js';

const PAGE = 200;

/** @returns {View} */
export function rulesView() {
  /** @type {Group[]} */
  let groups = [];
  let [limit, sought] = [PAGE, ''];
  const read = () => call('rules', { text: search.input.value.trim() || undefined, limit });
  const list = ruleList(async (index) => {
    if (index > limit - PAGE / 4) limit += PAGE;
    return (await read()).rules;
  });
  const search = searchBox('Filter rules', 'Filter by id, name, URL, group or tag', wake);
  const [master, notices, nothing, rest] = [h('label', 'inline'), h('div'), h('div', 'over'), h('div')];
  const history = h('ol', 'scroll history');
  const add = () => editor({ when: {}, then: { respond: { status: 200 } } });
  const toolbar = h(
    'div',
    'toolbar',
    button('New rule', add, { icon: 'plus', kind: 'primary' }),
    button('New group', () => groupDialog(groups), { icon: 'folder', kind: 'quiet' }),
    search.element,
    master,
    button('Reset hits', () => call('rule_reset'), { icon: 'clear', kind: 'quiet' }),
    button('Import', importDialog, { icon: 'upload', kind: 'quiet' }),
    button('Export', () => exportDialog(groups), { icon: 'download', kind: 'quiet' }),
  );
  const side = h(
    'aside',
    { class: 'pane side', 'aria-label': 'History' },
    h('div', 'toolbar', h('h2', 'grow', 'History'), button('Undo the latest', () => undo(), { icon: 'undo', kind: 'quiet' })),
    history,
  );

  const entry = (/** @type {Change} */ { id, at, by, what, undone, undoes }) =>
    h(
      'li',
      undone ? 'undone' : '',
      h('span', {}, undoes ? `undid a change, and so ${what}` : what),
      h('small', {}, `${moment(at)} · ${by}`),
      !undone && !undoes && button(`Undo: ${what}`, () => undo(id), { icon: 'undo', bare: true, key: `undo ${id}` }),
    );

  return {
    element: h('section', { class: 'view', 'aria-label': 'Rules' }, toolbar, notices, split(h('div', 'pane', list.element, rest, nothing), side, 76)),
    async refresh() {
      const text = search.input.value.trim();
      const [listed, grouped, { changes }] = await Promise.all([read(), call('groups'), call('rule_history', { limit: 50 })]);
      groups = grouped.groups;
      list.show(listed.rules, groups, grouped.ungrouped);
      const isBare = !listed.rules.length && (text !== '' || !groups.length);
      list.element.hidden = isBare;
      redraw(nothing, [isBare, text], () => {
        if (isBare && text) return empty('search', 'Nothing matches', `No rule has ${text} in its id, name, URL, group or tags.`);
        return isBare && empty('rule', 'No rules yet', 'Add one here, press Mock on a request in the timeline, or import a HAR or OpenAPI file.', 'tapline mock /api/user --status 500');
      });
      redraw(master, Boolean(listed.off), () => [toggle('Rules apply', !listed.off, (enabled) => change('rule_toggle', { all: true, enabled }), 'all'), 'Rules apply']);
      redraw(notices, [listed.off, listed.problem], () => [
        listed.off && h('p', 'banner', 'All rules are switched off, so every request reaches its server.'),
        listed.problem && problem(new Refusal(listed.problem)),
      ]);
      const more = listed.more?.[0];
      redraw(rest, more ?? 0, () => more && note(button(`Show more of ${digits(more)}`, () => (limit += PAGE))));
      redraw(history, changes, () => (changes.length ? changes.map(entry) : h('li', 'dim', 'Changes show here, with who made each.')));
      if (!sought) return;
      const row = keyed(list.element, sought);
      if (row) row.focus();
      else if (more && !text) return search.set(sought), true;
      else toast(`${sought} has been deleted`);
      sought = '';
    },
    show(id) {
      sought = id;
      search.set('');
    },
    keys: { n: () => attempt(add), 'Ctrl+z': () => attempt(undo) },
  };
}
