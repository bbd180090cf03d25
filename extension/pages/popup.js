// The popup: this tab's switches, and the rules of the namespace that has it.

import { element, follow, request } from './page.js';

/** @import { View } from './page.js' */
/** @typedef {{ id: string, summary: string, hits: number, rule: { name?: string, enabled?: boolean } }} Row */

const MOST_RULES = 200;

const [{ id: tab }] = await chrome.tabs.query({ active: true, currentWindow: true });
const namespace = element('namespace');
const channel = () => Number(namespace.value);
const count = (/** @type {number} */ number, /** @type {string} */ noun) => `${number} ${noun}${number === 1 ? '' : 's'}`;

/** @param {unknown} [error] */
function complain(error) {
  element('problem').textContent = error instanceof Error ? error.message : '';
}

/** An operation, run by the daemon as the user. @param {string} tool @param {object} args @param {number} [tab] The one that it is about. */
async function call(tool, args, tab) {
  const output = await request('call', { channel: channel(), tool, args, tab });
  if (output.error) throw new Error([output.error.message, output.error.hint].filter(Boolean).join('; '));
  return output;
}

/** @param {View} view */
function show({ tab: own, namespaces }) {
  const chosen = own?.owner ?? channel();
  namespace.replaceChildren(...namespaces.map(({ number, name }) => new Option(name, String(number), false, number === chosen)));
  namespace.disabled = own?.owner !== undefined;
  element('choice').hidden = namespaces.length < 2;

  const isOn = Boolean(own?.enabled);
  Object.assign(element('enabled'), { checked: isOn, disabled: !own || (!isOn && Boolean(own.obstacle)) });
  Object.assign(element('armed'), { checked: Boolean(own?.armed), disabled: !isOn || Boolean(own?.obstacle) });
  const owner = namespaces.find(({ number }) => number === own?.owner);
  const state = owner ? `Captured by ${owner.name}` : isOn ? 'Captured once an agent uses it' : 'Nothing is captured';
  element('tab-state').textContent = own?.obstacle ? `Not here: ${own.obstacle}` : state;
  element('pick').disabled = !owner;

  element('mocking').hidden = namespaces.length === 0;
  if (namespaces.length > 0) showRules().catch(complain);
}

async function showRules() {
  const { rules, total, off } = await call('rules', { limit: MOST_RULES });
  const focused = document.activeElement?.id;
  element('all-rules').checked = !off;
  element('rule-count').textContent = total > rules.length ? `The first ${rules.length} of ${total}` : total ? count(total, 'rule') : 'None yet';
  element('rules').classList.toggle('off', Boolean(off));
  element('rules').replaceChildren(...rules.map(rowOf));
  if (focused) element(focused)?.focus();
}

/** @param {Row} row */
function rowOf({ id, summary, hits, rule }) {
  const row = document.importNode(/** @type {HTMLTemplateElement} */ (document.querySelector('template')).content, true);
  const [text, note, input] = /** @type {HTMLInputElement[]} */ ([...row.querySelectorAll('.summary, small, input')]);
  Object.assign(text, { textContent: summary, title: summary });
  note.textContent = [id, rule.name, count(hits, 'hit')].filter(Boolean).join(' · ');
  Object.assign(input, { id, checked: rule.enabled !== false });
  onSwitch(input, (enabled) => call('rule_toggle', { id, enabled }));
  return row;
}

/** Whether or not the change is made, what is then shown is how things stand. @param {HTMLInputElement} input @param {(on: boolean) => Promise<unknown>} change */
function onSwitch(input, change) {
  input.onchange = () => change(input.checked).then(() => complain(), complain).then(update);
}

const update = await follow(tab, show);
onSwitch(element('enabled'), (on) => request(on ? 'enable' : 'disable', { tab, channel: channel() }));
onSwitch(element('armed'), (on) => request(on ? 'arm' : 'disarm', { tab }));
onSwitch(element('all-rules'), (enabled) => call('rule_toggle', { all: true, enabled }));
// The popup closes at the first click in the page, and the pick goes on without it.
element('pick').onclick = () => call('pick', {}, tab).then(() => complain(), complain);
namespace.onchange = () => showRules().catch(complain);
element('options').onclick = () => chrome.runtime.openOptionsPage();
