// One action as one story: its requests, and under each what the backend did for it, on one scale of time.

/** @import { Line } from './nest.js' */
import { h } from '../dom.js';
import { count, duration } from '../format.js';
import { href } from '../route.js';
import { badge, note } from '../widgets/parts.js';
import { placeLink } from '../widgets/place.js';
import { bar, iconOf, nameOf, statusOf, toneOf } from './row.js';

const MOST_LINES = 200;
const ASSETS = ['script', 'stylesheet', 'image', 'font'];

/** @param {Line} line @param {number} top The depth of the story's own lines. */
function entry(line, top) {
  const { row, depth, home } = line;
  const about = [row.kind === 'request' && statusOf(row), row.ms !== undefined && duration(row.ms)].filter(Boolean).join(' · ');
  return h(
    'li',
    { class: toneOf(row), style: { '--depth': String(depth - top) }, 'aria-level': depth - top + 1 },
    iconOf(row),
    h(
      'div',
      {},
      row.id && h('a', { href: href('timeline', row.id) }, row.id),
      row.during && badge('during it'),
      nameOf({ row, home }),
      about && h('span', 'dim', about),
      row.rule && badge(`mocked by ${row.rule}`, 'mock'),
      row.place && placeLink(row.place, row.id),
      (row.with ?? []).map((variable) => h('code', {}, variable)),
    ),
    h('span', 'track', bar(line)),
  );
}

/** By time, since a backend's output and its statements reach the timeline by different ways. @param {Line[]} lines @returns {Line[]} */
const inOrder = (lines) => lines.toSorted((a, b) => a.row.at - b.row.at).flatMap((line) => [line, ...inOrder(line.below ?? [])]);

/** What is under an action or a request. @param {Line} line */
export function story({ below = [], depth }) {
  const all = inOrder(below);
  const telling = all.filter(({ row, below }) => row.failed || below || !ASSETS.includes(row.type ?? ''));
  const [assets, more] = [all.length - telling.length, telling.length - MOST_LINES];
  return [
    all.length ? h('ol', { class: 'story', 'aria-label': 'Story' }, telling.slice(0, MOST_LINES).map((line) => entry(line, depth + 1))) : note('Nothing shows here.'),
    assets > 0 && note(`${count(assets, 'asset')} loaded.`),
    more > 0 && note(`The grid has ${count(more, 'more event')}.`),
  ];
}
