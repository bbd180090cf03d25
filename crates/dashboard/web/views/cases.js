// Cases: a failure, the steps that reach it, and each attempt at a fix.

/** @import { Attempt, Case, Evidence } from '../types.js' */
import { call, download } from '../api.js';
import { h } from '../dom.js';
import { brief, count, moment, words } from '../format.js';
import { href } from '../route.js';
import { confirm } from '../widgets/dialog.js';
import { heading, library } from '../widgets/library.js';
import { badge, button, empty, facts, fold, note, picture, table } from '../widgets/parts.js';
import { toast } from '../widgets/toast.js';

/** @type {Record<string, 'good' | 'bad' | 'warn'>} */
const TONES = { open: 'warn', fixed: 'good', ready: 'good', regressed: 'bad', still_failing: 'bad', changed: 'warn' };
const mark = (/** @type {string} */ state) => badge(words(state), TONES[state]);

export const casesView = () =>
  library({
    label: 'Cases',
    list: async () => /** @type {Case[]} */ ((await call('cases')).cases),
    describe: ({ id, title, failure, state, attempts }) => ({ key: id, title: title ?? failure.text, about: `${id} · ${count(attempts.length, 'attempt')}`, mark: mark(state) }),
    open: async (item) => show(item),
    none: empty('check', 'No cases yet', 'A case keeps a failure with the steps that reach it, and proves when it is fixed.', 'tapline case open --help'),
  });

/** @param {Case} item */
function show({ id, title, state, failure, base_url, steps, expect, opened, attempts }) {
  async function verify() {
    const { verdict, why } = await call('case_verify', { id });
    toast(`${id} ${words(verdict)}: ${why}`);
  }
  const forget = () => confirm(`Forget ${id}?`, 'Its attempts and screenshots are deleted too.', 'Forget', () => call('case_forget', { id }));
  const events = (/** @type {Evidence} */ { filter }) => filter && h('a', { href: href('timeline', filter) }, 'Timeline');
  const step = (/** @type {object} */ one) => h('li', {}, Object.entries(one).map(([tool, args]) => [h('b', {}, `${tool} `), h('code', {}, brief(args))]));
  const attempt = (/** @type {Attempt} */ one, /** @type {number} */ index) =>
    h(
      'tr',
      {},
      [index + 1, moment(one.at), mark(one.verdict)].map((cell) => h('td', {}, cell)),
      h('td', 'wraps', one.why, h('small', {}, [one.patch && `after ${one.patch}`, one.revision && `at ${one.revision}`, one.mocks && `mocked by ${one.mocks.join(', ')}`].filter(Boolean).join(' · '))),
      h('td', {}, events(one)),
    );
  const figures = (/** @type {string} */ run, /** @type {Evidence | undefined} */ evidence) =>
    (evidence?.screenshots ?? []).map(([caption, path]) => h('figure', {}, picture(path, caption), h('figcaption', {}, `${run}: ${caption}`)));
  const pictures = [...figures('When opened', opened), ...figures('Latest attempt', attempts.at(-1))];
  return [
    heading(
      [h('span', 'dim', `${id} `), title ?? failure.text, ' ', mark(state)],
      button('Verify', verify, { icon: 'play', kind: 'primary' }),
      button('Report', async () => download((await call('case_report', { id })).path), { icon: 'download', kind: 'quiet' }),
      button('Forget', forget, { icon: 'trash', kind: 'quiet' }),
    ),
    h(
      'div',
      'scroll',
      fold('Failure', facts([['What', h('span', 'bad', failure.text)], ['App', base_url], ['Opened', [`${moment(opened.at)} `, events(opened)]], ['Revision', opened.revision]])),
      fold('Steps', h('ol', 'steps', [...steps, ...expect].map(step))),
      fold('Attempts', attempts.length ? table('Attempts', ['No.', 'When', 'Verdict', 'Why', 'Events'], attempts.map(attempt)) : note('None yet. Verify replays the steps in a fresh context.')),
      pictures.length > 0 && fold('Screenshots', h('div', 'figures', pictures)),
    ),
  ];
}
