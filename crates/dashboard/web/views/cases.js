// Cases: a failure, the steps that reach it, and each attempt at a fix.

/** @import { Attempt, Case, Evidence } from '../types.js' */
import { call, callForWhole, download } from '../api.js';
import { h } from '../dom.js';
import { count, moment, words } from '../format.js';
import { wake } from '../poll.js';
import { href } from '../route.js';
import { confirm, dialog } from '../widgets/dialog.js';
import { heading, library } from '../widgets/library.js';
import { badge, button, empty, facts, field, fold, note, picture, reply, stepList, table } from '../widgets/parts.js';

/** @typedef {Case & { isRunning: boolean, said?: string }} Shown */

/** @type {Record<string, 'good' | 'bad' | 'warn'>} */
const TONES = { open: 'warn', fixed: 'good', ready: 'good', regressed: 'bad', still_failing: 'bad', changed: 'warn', inconclusive: 'warn' };

/** An earlier release could call a case fixed that had never failed in a replay. @param {string} state @param {boolean} reproduced */
const mark = (state, reproduced) => (TONES[state] === 'good' && !reproduced ? badge(`${state}, but never reproduced`, 'warn') : badge(words(state), TONES[state]));

/** By case: the reply to the latest attempt that was made here, with that attempt's number. @type {Map<string, [number, string]>} */
const replies = new Map();

/** @returns {Promise<Shown[]>} */
async function list() {
  /** @type {[{ running: { args: { id?: string } }[] }, { cases: Case[] }]} */
  const [{ running }, { cases }] = [await call('calls', { tool: 'case_verify', limit: 1 }), await call('cases')];
  return cases.map((item) => {
    const [number, said] = replies.get(item.id) ?? [];
    return { ...item, isRunning: running.some(({ args }) => args.id === item.id), said: number === item.attempts.length ? said : undefined };
  });
}

export const casesView = () =>
  library({
    label: 'Cases',
    list,
    describe: ({ id, title, failure, state, reproduced, attempts }) => ({
      key: id,
      title: title ?? failure.text,
      about: `${id} · ${count(attempts.length, 'attempt')}`,
      mark: mark(state, reproduced),
    }),
    open: async (item) => show(item),
    none: empty('check', 'No cases yet', 'A case keeps a failure with the steps that reach it, and proves when it is fixed.', 'tapline case open --help'),
  });

/** @param {string} id @param {object} [args] */
async function verify(id, args) {
  const { output, words } = await callForWhole('case_verify', { id, ...args });
  replies.set(id, [output.number, words]);
  wake();
}

/** @param {Case} item */
function verifyDialog({ id, base_url, steps, expect }) {
  const names = [...new Set([...JSON.stringify([steps, expect]).matchAll(/(?<!\$)\$\{(\w+)\}/g)].map(([, name]) => name))];
  const secrets = names.map((name) => h('input', { type: 'password', name, autocomplete: 'off', placeholder: 'from the timeline, while that has it' }));
  const [address, patch] = [h('input', { placeholder: base_url, spellcheck: 'false' }), h('input', { placeholder: 'optional' })];
  const variables = () => Object.fromEntries(secrets.filter(({ value }) => value).map(({ name, value }) => [name, value]));
  const submit = () => verify(id, { base_url: address.value.trim() || undefined, patch: patch.value || undefined, variables: variables() });
  const fields = [field('Where the app is', address), secrets.map((input) => field(input.name, input)), field('The change that this follows', patch)];
  dialog(`Verify ${id}`, h('div', 'form', fields), { verb: 'Verify', submit });
}

/** @param {Shown} item */
function show(item) {
  const { id, title, state, reproduced, failure, base_url, steps, expect, opened, attempts, isRunning, said } = item;
  const verifiers = [
    button(isRunning ? 'Verifying…' : 'Verify', () => verify(id), { icon: 'play', kind: 'primary' }),
    button('Verify with…', () => verifyDialog(item), { kind: 'quiet' }),
  ];
  verifiers.forEach((verifier) => (verifier.disabled = isRunning));
  const forget = () => confirm(`Forget ${id}?`, 'Its attempts and screenshots are deleted too.', 'Forget', () => call('case_forget', { id }));
  const events = (/** @type {Evidence} */ { filter }) => filter && h('a', { href: href('timeline', filter) }, 'Timeline');
  const attempt = (/** @type {Attempt} */ one, /** @type {number} */ index) =>
    h(
      'tr',
      {},
      [index + 1, moment(one.at), mark(one.verdict, reproduced)].map((cell) => h('td', {}, cell)),
      h('td', 'wraps', one.why, h('small', {}, [one.patch && `after ${one.patch}`, one.base_url && `on ${one.base_url}`, one.revision && `at ${one.revision}`, one.mocks && `mocked by ${one.mocks.join(', ')}`].filter(Boolean).join(' · '))),
      h('td', {}, events(one)),
    );
  const figures = (/** @type {string} */ run, /** @type {Evidence | undefined} */ evidence) =>
    (evidence?.screenshots ?? []).map(([caption, path]) => h('figure', {}, picture(path, caption), h('figcaption', {}, `${run}: ${caption}`)));
  const pictures = [...figures('When opened', opened), ...figures('Latest attempt', attempts.at(-1))];
  return [
    heading(
      [h('span', 'dim', `${id} `), title ?? failure.text, ' ', mark(state, reproduced)],
      verifiers,
      button('Report', async () => download((await call('case_report', { id })).path), { icon: 'download', kind: 'quiet' }),
      button('Forget', forget, { icon: 'trash', kind: 'quiet' }),
    ),
    h(
      'div',
      'scroll',
      said && fold('Latest attempt', reply(said)),
      fold('Failure', facts([['What', h('span', 'bad', failure.text)], ['App', base_url], ['Opened', [`${moment(opened.at)} `, events(opened)]], ['Revision', opened.revision]])),
      fold('Steps', stepList([...steps, ...expect])),
      fold('Attempts', attempts.length ? table('Attempts', ['No.', 'When', 'Verdict', 'Why', 'Events'], attempts.map(attempt)) : note('None yet. Verify replays the steps in a fresh context.')),
      pictures.length > 0 && fold('Screenshots', h('div', 'figures', pictures)),
    ),
  ];
}
