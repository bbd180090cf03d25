// The small parts that every view is made of.

/** @import { Child } from '../dom.js' */
/** @import { Icon } from './icons.js' */
import { Refusal, artifactUrl } from '../api.js';
import { fill, h } from '../dom.js';
import { brief } from '../format.js';
import { kept } from '../kept.js';
import { icon } from './icons.js';
import { attempt } from './toast.js';

/**
 * It takes no second press while `act` runs, and tells of its failure. A `bare` one shows only its icon.
 * With `once` it takes no double click's second press, which was aimed at whatever stood there before.
 * @param {string} label @param {() => unknown} act
 * @param {{ icon?: Icon, bare?: boolean, kind?: 'primary' | 'danger' | 'quiet' | 'link', key?: string, once?: boolean }} [look]
 */
export function button(label, act, { icon: name, bare, kind, key, once } = {}) {
  const attributes = { type: 'button', class: `button ${bare ? 'bare' : (kind ?? '')}`, 'data-key': key, title: bare && label, 'aria-label': bare && label };
  const element = h('button', attributes, name && icon(name), !bare && label);
  element.addEventListener('click', async ({ detail }) => {
    if (element.ariaBusy || (once && detail > 1)) return;
    element.ariaBusy = 'true';
    await attempt(act);
    element.ariaBusy = null;
  });
  return element;
}

/** @param {string} text @param {'good' | 'bad' | 'warn' | 'mock' | 'info' | ''} [tone] */
export const badge = (text, tone = '') => h('span', `badge ${tone}`, text);

/** Says why nothing shows, and what would fill the place. @param {Icon} name @param {string} heading @param {string} text @param {string} [command] */
export const empty = (name, heading, text, command) =>
  h('div', 'empty', icon(name), h('h2', {}, heading), h('p', {}, text), command && h('code', {}, command));

/** @param {Child[]} children */
export const note = (...children) => h('p', 'note', ...children);

/** An error's `remedy` is a button that offers a way on. @param {unknown} error */
export function problem(error) {
  const hint = error instanceof Refusal ? error.hint : /** @type {{ remedy?: Node }} */ (error)?.remedy;
  return h('div', { class: 'problem', role: 'alert' }, icon('error'), h('span', {}, error instanceof Error ? error.message : String(error), hint && h('small', {}, hint)));
}

/** Names with their values. One with no value is left out. @param {[string, Child][]} pairs */
export const facts = (pairs) => h('dl', 'facts', pairs.filter(([, value]) => value || value === 0 || value === '').map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));

/** @param {string} heading @param {Child[]} children */
export const fold = (heading, ...children) => h('details', { class: 'fold', open: true }, h('summary', {}, icon('chevron'), heading), ...children);

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h('label', 'field', h('span', {}, label), control);

/** @param {Record<string, string>} options Labels by value. */
export const choice = (options) => h('select', {}, Object.entries(options).map(([value, label]) => h('option', { value }, label)));

/** Its text outlasts a reload. @param {string} label Its own. @param {string} placeholder @param {() => void} changed */
export function searchBox(label, placeholder, changed) {
  const state = kept(`search ${label}`, { text: '' });
  const oninput = () => ((state.text = input.value), changed());
  const input = h('input', { type: 'search', 'aria-label': label, placeholder, value: state.text, spellcheck: 'false', autocomplete: 'off', oninput });
  return { input, element: h('div', 'search', icon('search'), input), set: (/** @type {string} */ text) => void (state.text = input.value = text) };
}

/** An operation's reply, as the CLI prints it. @param {string} text */
export const reply = (text) => h('div', 'reply', text.split('\n').map((line) => h('div', /^\s*! /.test(line) ? 'bad' : '', line)));

/** @type {Record<string, 'good' | 'bad' | undefined>} */
const VERDICTS = { passed: 'good', proved: 'good', failed: 'bad' };

/** Only a pass is green. @param {string} verdict @param {string} [text] */
export const verdictBadge = (verdict, text = verdict) => badge(text, VERDICTS[verdict] ?? 'warn');

/** It is kept up to date by {@link countDown}. @param {string} what @param {number} until */
export const countdown = (what, until) => h('span', 'dim grow', what, h('time', { datetime: new Date(until).toISOString() }, secondsUntil(until)));

/** @param {number} until */
const secondsUntil = (until) => `${Math.max(0, Math.round((until - Date.now()) / 1000))} s`;

export function countDown() {
  for (const timer of document.querySelectorAll('time')) timer.textContent = secondsUntil(Date.parse(timer.dateTime));
}

/** A column whose heading starts with `#` holds numbers. @param {string} label @param {string[]} headings @param {HTMLElement[]} rows */
export function table(label, headings, rows) {
  const heading = (/** @type {string} */ text) => h('th', { scope: 'col', class: text[0] === '#' && 'number' }, text.replace('#', ''));
  return h('table', { 'aria-label': label }, h('thead', {}, h('tr', {}, headings.map(heading))), h('tbody', {}, rows));
}

/** An element that fills itself when its content has come. @param {() => Promise<Child>} load */
export function later(load) {
  const element = h('div', { class: 'later', 'aria-busy': 'true' });
  load()
    .catch(problem)
    .then((content) => {
      fill(element, content);
      element.ariaBusy = null;
    });
  return element;
}

/** An artifact as an image. @param {string} path @param {string} alt @param {string} [type] */
export const picture = (path, alt, type) =>
  later(async () => {
    const src = await artifactUrl(path, type).catch((error) => (error instanceof Refusal && error.code === 'not_found' ? '' : Promise.reject(error)));
    if (!src) return note('This picture is gone.');
    const release = () => URL.revokeObjectURL(src);
    return h('img', { src, alt, class: 'picture', onload: release, onerror: release });
  });

/** @param {object[]} steps As a flow has them. */
export const stepList = (steps) =>
  h('ol', 'steps', steps.map((step) => h('li', {}, Object.entries(step).map(([tool, args]) => [h('b', {}, `${tool} `), h('code', {}, brief(args))]))));
