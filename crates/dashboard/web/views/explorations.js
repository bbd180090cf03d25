// An exploration: the flows that fail, and a map of the states that it found.

/** @import { Bug, MapState } from '../types.js' */
import { baseName } from '../api.js';
import { h } from '../dom.js';
import { count } from '../format.js';
import { badge, button, empty, fold, note, reply, stepList } from '../widgets/parts.js';
import { placeLink } from '../widgets/place.js';
import { copy } from '../widgets/toast.js';
import { resultsView } from './results.js';

/** @param {Bug} bug */
function failingFlow({ text, also = [], steps, path }) {
  const command = `tapline flow verify '${path.replaceAll("'", "'\\''")}'`;
  const tools = [placeLink(path, undefined, baseName(path)), button('Copy the command that runs it', () => copy(command), { icon: 'copy', bare: true })];
  return h('article', 'flow', h('header', {}, h('h3', 'bad grow', text), tools), also.map((other) => note(`with ${other}`)), stepList(steps));
}

/** Each state stands under the one that it was first reached from. @param {MapState[]} map @param {Bug[]} bugs @param {number | null} from @returns {HTMLElement | false} */
function branch(map, bugs, from) {
  const node = (/** @type {MapState} */ { route, by, controls }, /** @type {number} */ index) => {
    const found = bugs.filter(({ state }) => state === index).length;
    const label = [h('b', {}, route), from !== null && h('code', {}, by), h('span', 'dim', count(controls, 'control')), found > 0 && badge(count(found, 'bug'), 'bad')];
    return h('li', {}, h('div', {}, label), branch(map, bugs, index));
  };
  const nodes = map.flatMap((state, index) => (state.from === from ? [node(state, index)] : []));
  return nodes.length > 0 && h('ul', from === null ? { class: 'map', 'aria-label': 'Map of states' } : {}, nodes);
}

export const explorationsView = () =>
  resultsView({
    tool: 'explore',
    label: 'Explorations',
    none: empty('map', 'No explorations yet', 'An exploration uses your app with no script, and leaves a failing flow for each bug.', 'tapline explore localhost:3000'),
    show: ({ output: { bugs, map }, text }) => [
      reply(text.split('\n')[0]),
      bugs.length > 0 && fold('Failing flows', bugs.map(failingFlow)),
      fold('Map of states', branch(map, bugs, null)),
      fold('Reply', reply(text)),
    ],
  });
