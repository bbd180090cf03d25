// What the views of proofs and explorations share: the kept results of one operation, and its calls that are running.

/** @import { Child } from '../dom.js' */
/** @import { Call, FileDiff, Kept, View } from '../types.js' */
import { call } from '../api.js';
import { h } from '../dom.js';
import { brief, moment } from '../format.js';
import { heading, library } from '../widgets/library.js';
import { badge, facts, verdictBadge } from '../widgets/parts.js';

/** @param {Call} running */
function progressOf({ client, at, args, progress }) {
  const meter = h('progress', { 'aria-label': 'Progress', max: progress?.total, value: progress?.done });
  return [heading('Running'), facts([['Progress', [meter, progress?.message]], ['Started', `${moment(at)}, by ${client}`], ['With', brief(args) || undefined]])];
}

/**
 * @param {object} kind
 * @param {string} kind.tool
 * @param {string} kind.label
 * @param {(result: { output: any, text: string, diff?: FileDiff[] }) => Child} kind.show
 * @param {HTMLElement} kind.none
 * @returns {View}
 */
export const resultsView = ({ tool, label, show, none }) =>
  library({
    label,
    none,
    async list() {
      /** @type {[{ running: Call[] }, { results: Kept[] }]} */
      const [{ running }, { results }] = [await call('calls', { tool, limit: 1 }), await call('results')];
      return [...results.filter((kept) => kept.tool === tool), ...running];
    },
    describe(item) {
      if ('client' in item) return { key: `running ${item.at}`, title: item.progress?.message ?? 'Running', about: moment(item.at), mark: badge('running', 'info') };
      return { key: String(item.number), title: item.summary, about: moment(item.at), mark: verdictBadge(item.verdict) };
    },
    async open(item) {
      if ('client' in item) return progressOf(item);
      const { result } = await call('results', { number: item.number });
      return [heading([moment(item.at), ' ', verdictBadge(item.verdict)]), h('div', { class: 'scroll', tabindex: 0 }, show(result))];
    },
  });
