// Writing a rule: a form and its JSON side by side, checked by tapline itself while the user types.

/** @import { Group, Row, Rule } from '../types.js' */
import { call } from '../api.js';
import { debounced, fill, h } from '../dom.js';
import { parseExactly } from '../format.js';
import { dialog } from '../widgets/dialog.js';
import { icon } from '../widgets/icons.js';
import { field, problem } from '../widgets/parts.js';
import { toast } from '../widgets/toast.js';
import { change } from './change.js';
import { ruleForm } from './form.js';

/** The preview names a field from the top of a file that the user never sees. @param {Error} error */
const refused = (error) => problem(Object.assign(error, { message: error.message.replace(/^\/rules\/0(\/|: )/, '') }));

/** @param {Rule} rule @param {string} [id] Absent for a new one. */
export async function editor(rule, id) {
  /** @type {{ groups: Group[] }} */
  const { groups } = await call('groups');
  const source = h('textarea', { spellcheck: 'false', wrap: 'off' });
  const write = () => (source.value = JSON.stringify(rule, null, 2));
  const checkSoon = debounced(check, 250);
  const form = ruleForm(() => rule, () => (write(), checkSoon()), groups.map(({ name }) => name));

  function read() {
    let parsed;
    try {
      parsed = parseExactly(source.value);
    } catch (cause) {
      throw new Error(`This is not JSON: ${/** @type {Error} */ (cause).message}`, { cause });
    }
    if (parsed?.constructor !== Object) throw new Error('A rule is an object, with when and then.');
    return parsed;
  }

  /** An import's preview holds a rule to every check, and changes nothing. */
  async function check() {
    const asked = source.value;
    const preview = async () => call('rule_import', { text: JSON.stringify({ version: 1, rules: [read()] }), format: 'tapline', mode: 'append', preview: true });
    const said = await preview().then(({ rules }) => h('div', 'fine', icon('check'), h('span', {}, rules[0]?.summary ?? 'Valid, and switched off')), refused);
    if (asked === source.value) fill(verdict, said);
  }

  source.addEventListener('input', () => {
    checkSoon();
    try {
      rule = read();
      form.load();
    } catch {
      // The form keeps the last that could be read, and the check says what is wrong.
    }
  });
  write();
  async function submit() {
    const { behind, remarks = [] } = await change(id ? 'rule_update' : 'rule_add', { id, rule: read() });
    for (const remark of [behind && `${behind} comes first, and would get the latest such request`, ...remarks]) if (remark) toast(remark);
  }
  const content = h('div', 'editor', form.element, field('The whole rule, as JSON', source));
  const { verdict } = dialog(id ? `Edit ${id}` : 'New rule', content, { verb: id ? 'Save' : 'Add rule', submit, wide: true });
  if (rule.when?.url) check();
}

/** @param {string} id */
export const editRule = async (id) => editor((await call('rule_get', { id }, parseExactly)).rule, id);

/** @param {Row} row */
const matching = ({ method, text }) => ({ method, url: text.split(/[?#]/)[0] });

/** tapline makes the rule, since it has the answer unmasked. @param {Row} row */
export async function mockRequest(row) {
  const made = row.status && !row.open ? (await change('rule_import', { request: row.id, mode: 'append' })).rules[0] : undefined;
  await (made ? editRule(made.id) : editor({ when: matching(row), then: { respond: { status: 200 } } }));
}

/** @param {Row} row */
export const holdRequest = (row) => editor({ when: matching(row), then: { hold: { at: 'request' } }, times: 1 });
