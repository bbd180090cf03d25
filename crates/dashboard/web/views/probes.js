// Probes in the source view: setting one at a line, and what each has reported.

/** @import { Probe, Row } from '../types.js' */
import { call } from '../api.js';
import { h } from '../dom.js';
import { moment } from '../format.js';
import { dialog } from '../widgets/dialog.js';
import { icon } from '../widgets/icons.js';
import { badge, button, field, note } from '../widgets/parts.js';

/** @param {Probe} probe */
export const probeState = ({ state }) => (state === 'set' ? badge('set', 'good') : state === 'no_code' ? badge('no code there', 'bad') : badge('not loaded yet', 'warn'));

/** @param {string} path @param {string} label @param {number} line @param {string} text The line's. */
export function probeDialog(path, label, line, text) {
  const values = h('input', { placeholder: 'total, order.items[0].price', spellcheck: 'false', autocomplete: 'off', autofocus: true });
  const about = note('They are reported whenever the line is about to run, in a page or a process. With none, it only says that the line ran.');
  const submit = () => call('probe_add', { at: `${path}:${line}`, values: values.value.split(/[\s,]+/).filter(Boolean) });
  dialog(`Probe at ${label}:${line}`, h('div', 'form', h('code', {}, text.trim()), field('Values', values), about), { verb: 'Set probe', submit });
}

/** Puts each of a file's probes under its line, with its latest report. @param {Element} text @param {string} file */
export async function showProbes(text, file) {
  /** @type {{ probes: Probe[] }} */
  const { probes } = await call('probes');
  const own = probes.filter(({ at }) => at.replace(/:\d+$/, '') === file);
  /** @type {Row[]} */
  const hits = own.length ? (await call('waterfall', { filter: 'type:probe', limit: 200 })).rows : [];
  const latest = own.map(({ id }) => hits.findLast((hit) => hit.text.startsWith(`${id} `)));
  const state = JSON.stringify([own, latest]);
  if (text.getAttribute('data-probes') === state) return;
  text.setAttribute('data-probes', state);
  text.querySelectorAll('.probe').forEach((old) => old.remove());
  own.forEach((probe, index) => {
    const hit = latest[index];
    const report = hit ? [hit.text, h('span', 'dim', moment(hit.at))] : [`${probe.id} ${probe.values.join(', ')}`, probeState(probe)];
    const remove = button(`Delete ${probe.id}`, () => call('probe_delete', { id: probe.id }), { icon: 'trash', bare: true });
    text.querySelector(`[data-line="${probe.at.split(':').at(-1)}"]`)?.after(h('div', 'probe', icon('probe'), report, remove));
  });
}
