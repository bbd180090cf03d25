// The common fields of a rule as a form. Each control reads and writes only its own part, so the rest is kept.

/** @import { Rule } from '../types.js' */
import { h } from '../dom.js';
import { headerLines, parseExactly } from '../format.js';
import { choice, field } from '../widgets/parts.js';

const OUTCOMES = { respond: 'Respond', fail: 'Fail', hold: 'Hold until I answer', forward: 'Pass it on', other: 'Another: see the JSON' };
/** @type {Record<string, unknown>} */
const FRESH = { respond: { status: 200 }, fail: 'reset', hold: { at: 'request' }, forward: {} };
const FAULTS = ['reset', 'refused', 'timeout', 'blocked', 'empty', 'malformed', 'garbage'];

/** What is no number stays text, for the check to name. @param {string} text */
const number = (text) => (text.trim() === '' ? undefined : Number.isFinite(Number(text)) ? Number(text) : text);

/** @param {unknown} value */
const list = (value) => [value ?? []].flat();

/** @param {Rule} rule */
const outcomeOf = (rule) => Object.keys(FRESH).find((name) => rule.then?.[name] !== undefined) ?? 'other';

/** @param {Rule} respond @param {string} text */
function setBody(respond, text) {
  const wasJson = 'json' in respond;
  for (const kind of ['json', 'body', 'base64', 'body_file']) delete respond[kind];
  try {
    if (wasJson) return void (respond.json = parseExactly(text));
  } catch {
    // Text that is not JSON, or not yet, is a plain body.
  }
  respond.body = text || undefined;
}

/** @param {string} text */
function headerMap(text) {
  /** @type {Map<string, string | string[]>} */
  const map = new Map();
  for (const [name, value] of headerLines(text)) map.set(name, map.has(name) ? [map.get(name) ?? [], value].flat() : value);
  return map.size ? Object.fromEntries(map) : undefined;
}

/** @param {() => Rule} current @param {(edit: (rule: Rule) => unknown) => void} changed @param {string[]} groups */
export function ruleForm(current, changed, groups) {
  /** @type {((rule: Rule) => void)[]} */
  const loaders = [];
  const load = (/** @type {Element} */ except = element) => loaders.forEach((loader, index) => controls[index] !== except && loader(current()));
  /** @type {Element[]} */
  const controls = [];

  /**
   * @param {string} label @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control
   * @param {(rule: Rule) => unknown} read @param {(rule: Rule, text: string) => unknown} write @param {string} [outcome] The only one that has it.
   */
  function bound(label, control, read, write, outcome) {
    const element = field(label, control);
    controls.push(control);
    loaders.push((rule) => {
      element.hidden = outcome !== undefined && outcome !== outcomeOf(rule);
      if (!element.hidden) control.value = String(read(rule) ?? '');
    });
    control.addEventListener('input', () => {
      const { value } = control;
      const edit = (/** @type {Rule} */ rule) => (outcome === undefined || outcome === outcomeOf(rule)) && write(rule, value);
      edit(current());
      load(control);
      changed(edit);
    });
    return element;
  }
  const input = (/** @type {string} */ placeholder, more = {}) => h('input', { placeholder, spellcheck: 'false', autocomplete: 'off', ...more });
  const area = (/** @type {number} */ rows, /** @type {string} */ placeholder) => h('textarea', { rows, placeholder, spellcheck: 'false' });
  const line = (/** @type {string} */ shape, /** @type {HTMLElement[]} */ ...fields) => h('div', `fields ${shape}`, fields);
  const outcomes = choice(OUTCOMES);
  const otherOutcome = outcomes.options[outcomes.length - 1];
  otherOutcome.disabled = true;
  /** What the rule did under each outcome that it has had, in case the user goes back to it. @type {Record<string, Rule>} */
  const earlier = {};
  /** @param {Rule} rule @param {string} name */
  function setOutcome(rule, name) {
    earlier[outcomeOf(rule)] = rule.then;
    otherOutcome.disabled = !earlier.other;
    rule.then = earlier[name] ?? { [name]: structuredClone(FRESH[name]) };
  }
  const headerText = (/** @type {Rule} */ rule) =>
    Object.entries(rule.then.respond?.headers ?? {}).flatMap(([name, values]) => list(values).map((value) => `${name}: ${value}`)).join('\n');

  const element = h(
    'div',
    'form',
    line(
      'short-first',
      bound('Method', input('any'), (rule) => list(rule.when?.method).join(', '), (rule, text) => {
        const methods = text.toUpperCase().match(/[^\s,]+/g) ?? [];
        (rule.when ??= {}).method = methods.length > 1 ? methods : methods[0];
      }),
      bound('URL', input('/api/users/*', { autofocus: true }), (rule) => rule.when?.url, (rule, text) => ((rule.when ??= {}).url = text || undefined)),
    ),
    line(
      '',
      bound('Outcome', outcomes, outcomeOf, setOutcome),
      bound('Status', input('200'), (rule) => rule.then.respond?.status, (rule, text) => (rule.then.respond.status = number(text)), 'respond'),
      bound('How', choice(Object.fromEntries(FAULTS.map((name) => [name, name]))), (rule) => rule.then.fail, (rule, text) => (rule.then.fail = text), 'fail'),
      bound('At its', choice({ request: 'request', response: 'response' }), (rule) => rule.then.hold?.at ?? 'request', (rule, text) => (rule.then.hold.at = text), 'hold'),
      bound('To', input('its own server'), (rule) => rule.then.forward?.to, (rule, text) => (rule.then.forward.to = text || undefined), 'forward'),
    ),
    bound('Headers', area(2, 'Name: value'), headerText, (rule, text) => (rule.then.respond.headers = headerMap(text)), 'respond'),
    bound(
      'Body',
      area(7, 'Text, or JSON'),
      ({ then: { respond } }) => (respond?.json === undefined ? respond?.body : JSON.stringify(respond.json, null, 2)),
      (rule, text) => setBody(rule.then.respond, text),
      'respond',
    ),
    line(
      '',
      bound('Delay in ms', input('0'), (rule) => rule.delay_ms, (rule, text) => (rule.delay_ms = number(text))),
      bound('Times', input('always'), (rule) => rule.times, (rule, text) => (rule.times = number(text))),
    ),
    line(
      '',
      bound('Name', input(''), (rule) => rule.name, (rule, text) => (rule.name = text || undefined)),
      bound('Group', input('none', { list: 'groups' }), (rule) => rule.group, (rule, text) => (rule.group = text || undefined)),
    ),
    h('datalist', { id: 'groups' }, groups.map((value) => h('option', { value }))),
  );
  load();
  return { element, load };
}
