// Writing a rule: a form and its JSON side by side, checked by tapline itself while the user types.

/** @import { Child } from '../dom.js' */
/** @import { Group, Row, Rule, RuleRow } from '../types.js' */
import { Refusal, call } from '../api.js';
import { debounced, fill, h } from '../dom.js';
import { parseExactly } from '../format.js';
import { dialog } from '../widgets/dialog.js';
import { icon } from '../widgets/icons.js';
import { button, field, note, problem } from '../widgets/parts.js';
import { toast } from '../widgets/toast.js';
import { change } from './change.js';
import { reasons } from './dialogs.js';
import { ruleForm } from './form.js';

const FROM_FILE = 'This rule comes from tapline/rules.yaml, and can be changed only in that file.';
const CHANGED = 'This rule has been changed since you opened it, and yours is not saved.';

/** The preview names a field from the top of a file that the user never sees. @param {Error} error */
const refused = (error) => problem(Object.assign(error, { message: error.message.replace(/^\/rules\/0(\/|: )/, '') }));

/** @param {string} text @returns {Rule} */
function parse(text) {
  let parsed;
  try {
    parsed = parseExactly(text);
  } catch (cause) {
    throw new Error(`This is not JSON: ${/** @type {Error} */ (cause).message}`, { cause });
  }
  if (parsed?.constructor !== Object) throw new Error('A rule is an object, with when and then.');
  return parsed;
}

/**
 * Nothing is stored before it is saved.
 * @param {Rule} rule
 * @param {object} [about]
 * @param {RuleRow} [about.stored] Absent for a new one.
 * @param {string} [about.draftOf] The request whose secrets its masks stand for.
 * @param {Child} [about.remarks]
 */
export async function editor(rule, { stored, draftOf, remarks } = {}) {
  /** @type {{ groups: Group[] }} */
  const { groups } = await call('groups');
  const source = h('textarea', { spellcheck: 'false', wrap: 'off' });
  const write = () => (source.value = JSON.stringify(rule, null, 2));
  const checkSoon = debounced(check, 250);
  /** What was typed into the form while the JSON could not be read. @type {((rule: Rule) => unknown)[] | undefined} */
  let waiting;
  const form = ruleForm(() => rule, (edit) => (waiting ? waiting.push(edit) : write(), checkSoon()), groups.map(({ name }) => name));
  /** A refusal to save stays until the rule is edited. */
  let submitted = '';

  function read() {
    if (stored?.from_file) throw new Error(FROM_FILE);
    const parsed = parse(source.value);
    const namesNoRequests = Object.keys(parsed.when ?? {}).every((name) => name === 'method');
    if (namesNoRequests && !(stored && !stored.rule.when?.url)) throw new Error('It needs a URL. For every request, write **.');
    return parsed;
  }

  /** An import's preview holds a rule to every check, and changes nothing. */
  async function check() {
    const asked = source.value;
    const preview = async () => call('rule_import', { text: JSON.stringify({ version: 1, rules: [read()] }), format: 'tapline', mode: 'append', preview: true });
    const said = await preview().then(({ rules }) => h('div', 'fine', icon('check'), h('span', {}, rules[0]?.summary ?? 'Valid, and switched off')), refused);
    if (asked === source.value && asked !== submitted) fill(verdict, said);
  }

  source.addEventListener('input', () => {
    checkSoon();
    try {
      rule = parse(source.value);
    } catch {
      // The form keeps the last that could be read, and the check says what is wrong.
      waiting ??= [];
      return;
    }
    if (waiting?.length) waiting.forEach((edit) => edit(rule)), write();
    waiting = undefined;
    form.load();
  });
  write();

  /** @param {string} [revision] */
  async function save(revision) {
    submitted = source.value;
    const saving = stored ? change('rule_update', { id: stored.id, rule: read(), if_revision: revision }) : change('rule_add', { rule: read(), draft_of: draftOf });
    const { behind, remarks = [] } = await saving.catch((error) => {
      if (!(revision && error instanceof Refusal && error.code === 'conflict')) throw error;
      throw Object.assign(new Error(CHANGED), { remedy: button('Replace that change', () => finish(() => save()), { kind: 'link' }) });
    });
    for (const remark of [behind && `${behind} comes first, and would get the latest such request`, ...remarks]) if (remark) toast(remark);
  }
  const content = [remarks, h('div', 'editor', form.element, field('The whole rule, as JSON', source))].flat();
  const submit = () => save(stored?.revision);
  const { verdict, finish } = dialog(stored ? `Edit ${stored.id}` : 'New rule', content, { verb: stored ? 'Save' : 'Add rule', submit, wide: true });
  if (rule.when?.url || stored) check();
}

/** @param {string} id */
export async function editRule(id) {
  const stored = await call('rule_get', { id }, parseExactly);
  await editor(parseExactly(JSON.stringify(stored.rule)), { stored });
}

/** @param {Row} row */
const matching = ({ method, text }) => ({ method, url: text.split(/[?#]/)[0] });

/** tapline drafts the rule, since it has the answer unmasked. @param {Row} row */
export async function mockRequest(row) {
  if (!row.status || row.open) return editor({ when: matching(row), then: { respond: { status: 200 } } });
  const { rule, warnings } = await call('rule_draft', { request: row.id }, parseExactly);
  const hasSecrets = JSON.stringify(rule.then).includes('[masked');
  const remarks = [...(hasSecrets ? ['A mask stands for a secret of the answer. Left in, the app gets the real value, which is then kept in the rule.'] : []), ...reasons(warnings)];
  await editor(rule, { draftOf: row.id, remarks: remarks.map((text) => note(text)) });
}

/** @param {Row} row */
export const holdRequest = (row) => editor({ when: matching(row), then: { hold: { at: 'request' } }, times: 1 });
