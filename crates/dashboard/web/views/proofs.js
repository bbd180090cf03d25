// A proof as its diff, coloured by what ran.

/** @import { FileDiff, FileLines } from '../types.js' */
import { h } from '../dom.js';
import { badge, empty, fold, note, reply } from '../widgets/parts.js';
import { placeLink } from '../widgets/place.js';
import { resultsView } from './results.js';

/** Each with its mark, which says it without colour. */
const STATES = {
  ran: ['✓', 'ran'],
  partly: ['½', 'ran in part'],
  unproven: ['?', 'not shown to have run'],
  unrun: ['✗', 'never ran'],
  uncounted: ['+', 'changed, and not counted'],
};

/** @param {number} line @param {FileLines | undefined} measured @returns {keyof typeof STATES} */
function stateOf(line, measured) {
  if (measured?.uncalled?.includes(line) || measured?.doubtful?.includes(line)) return 'unproven';
  if (measured?.partly.includes(line)) return 'partly';
  if (measured?.not_run.includes(line)) return 'unrun';
  return measured?.ran.includes(line) ? 'ran' : 'uncounted';
}

/** @param {FileDiff} diff @param {FileLines | undefined} measured @param {string | undefined} why It was not measured. */
function file({ path, lines, changed, removed_before, is_cut }, measured, why) {
  const rows = lines.flatMap(([number, text], index) => {
    const state = changed.includes(number) ? stateOf(number, measured) : undefined;
    const mark = h('span', state ? { role: 'img', 'aria-label': STATES[state][1], title: STATES[state][1] } : {}, state && STATES[state][0]);
    return [
      index > 0 && lines[index - 1][0] + 1 < number && h('div', 'skipped', '⋯'),
      removed_before.includes(number) && h('div', 'skipped', 'code was taken out here'),
      h('div', state ?? '', placeLink(`${path}:${number}`, undefined, String(number)), mark, h('code', {}, text)),
    ];
  });
  return fold(path, why && note(badge('not measured', 'warn'), ` ${why}`), h('div', { class: 'diff', role: 'group', 'aria-label': path }, rows), is_cut && note('The rest of its change is not kept.'));
}

export const proofsView = () =>
  resultsView({
    tool: 'prove',
    label: 'Proofs',
    none: empty('check', 'No proofs yet', 'A proof runs your flows and cases against your git change, and shows which of its lines ran.', 'tapline prove'),
    show({ output, text, diff = [] }) {
      /** @type {{ verdict: string, files: FileLines[], unmeasured: { path: string, why: string }[] }} */
      const { verdict, files, unmeasured } = output;
      const legend = Object.entries(STATES).map(([state, [mark, words]]) => h('span', state, `${mark} ${words}`));
      return [
        reply(text),
        diff.length > 0 && h('p', 'legend', legend),
        diff.length > 0 && !['proved', 'partly'].includes(verdict) && note('It did not pass, so a line that ran is not thereby right, and one may be unrun because a flow stopped.'),
        diff.map((one) => file(one, files.find(({ path }) => path === one.path), unmeasured.find(({ path }) => path === one.path)?.why)),
      ];
    },
  });
