// Groups, importing and exporting.

/** @import { Group, Notes } from '../types.js' */
import { call, download } from '../api.js';
import { debounced, fill, h } from '../dom.js';
import { count } from '../format.js';
import { dialog } from '../widgets/dialog.js';
import { icon } from '../widgets/icons.js';
import { choice, field, note, problem } from '../widgets/parts.js';
import { toast } from '../widgets/toast.js';
import { change } from './change.js';

/** @param {Notes} notes */
export function reasons(notes) {
  const lines = notes.reasons.map(({ why, count, about }) => `${about.join(', ')}${count > about.length ? ` and ${count - about.length} more` : ''}: ${why}`);
  const rest = notes.count - notes.reasons.reduce((sum, { count }) => sum + count, 0);
  return rest > 0 ? [...lines, `${rest} more, for other reasons`] : lines;
}

/** @param {Group[]} all @param {Group} [group] Absent for a new one. */
export function groupDialog(all, group) {
  const name = h('input', { value: group?.name, required: true, autocomplete: 'off' });
  const color = h('input', { type: 'color', value: group?.color ?? '#8b5cf6' });
  const position = h('input', { type: 'number', min: 1, value: (group ? all.indexOf(group) : all.length) + 1 });
  const rest = () => ({ color: color.value, position: Number(position.value) || undefined });
  const submit = () =>
    group
      ? change('group_update', { name: group.name, rename: name.value === group.name ? undefined : name.value, ...rest() })
      : change('group_add', { name: name.value, ...rest() });
  const content = h('div', 'form', field('Name', name), h('div', 'fields', field('Place in the order', position), field('Colour', color)));
  dialog(group ? 'Edit group' : 'New group', content, { verb: group ? 'Save' : 'Add group', submit });
}

export function importDialog() {
  const file = h('input', { type: 'file', accept: '.json,.yaml,.yml,.har' });
  const text = h('textarea', { rows: 8, spellcheck: 'false' });
  const mode = choice({ merge: 'Update those that match alike', append: 'Add them all', replace: 'Delete the present rules first' });
  const group = h('input', { placeholder: 'as in the document', autocomplete: 'off' });
  const outlook = h('div');
  const args = async () => ({ text: (await file.files?.[0]?.text()) ?? text.value, mode: mode.value, group: group.value || undefined });
  let previews = 0;

  async function preview() {
    const [turn, given] = [++previews, await args()];
    const said = given.text && (await call('rule_import', { ...given, preview: true }).then(describe, problem));
    if (turn === previews) fill(outlook, said);
  }

  /** @param {{ format: string, added: number, updated: number, deleted: number, left_out: Notes, warnings: Notes, replaced?: Notes }} would */
  const describe = ({ format, added, updated, deleted, left_out, warnings, replaced }) => [
    h('div', 'fine', icon('check'), `Read as ${format}: ${count(added, 'rule')} to add, ${updated} to update, ${deleted} to delete`),
    ...reasons(left_out).map((why) => note(`Left out: ${why}`)),
    ...[warnings, ...(replaced ? [replaced] : [])].flatMap(reasons).map((why) => note(why)),
  ];

  text.addEventListener('input', () => (file.value = ''));
  const fields = [field('A file: HAR, OpenAPI, WireMock, MockPro or tapline', file), field('Or its text', text), h('div', 'fields', field('Mode', mode), field('Group', group))];
  const content = h('div', { class: 'form', oninput: debounced(preview, 250) }, fields, outlook);
  dialog('Import rules', content, { verb: 'Import', submit: async () => change('rule_import', await args()) });
}

/** @param {Group[]} groups */
export function exportDialog(groups) {
  const format = choice({ yaml: 'tapline YAML', json: 'tapline JSON', wiremock: 'WireMock mappings', mockpro: 'MockPro rules' });
  const group = h('select', {}, h('option', {}, 'All rules'), groups.map(({ name }) => h('option', {}, name)));
  async function submit() {
    const { path, rules, lost, left_out } = await call('rule_export', { format: format.value, group: groups[group.selectedIndex - 1]?.name });
    await download(path);
    const done = `Exported ${count(rules, 'rule')}${left_out ? `, and left out ${left_out.join(', ')}` : ''}`;
    if (lost.count) dialog(done, reasons(lost).map((why) => note(why)));
    else toast(done);
  }
  dialog('Export rules', h('div', 'form', h('div', 'fields', field('Format', format), field('Which', group)), note('Secrets are masked.')), { verb: 'Download', submit });
}
