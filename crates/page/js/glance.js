// What a user sees at one moment, in few words, to be held against another run.

import { flatten, isLoading } from './diff.js';
import { Outliner } from './outline.js';
import { current } from './survey.js';
import { shorten } from './text.js';

/** @import { Line } from './lines.js' */

const MOST_LINES = 3000;

/** @param {Line} line @returns {string} */
function wordsOf({ name, states, inline }) {
  const marks = states.filter((state) => state === 'checked' || state === 'pressed').map((state) => `(${state})`);
  return [name, ...marks, ...inline.map(wordsOf)].filter(Boolean).join(' ');
}

export function glance() {
  const outliner = new Outliner();
  outliner.detailed = false;
  return flatten(outliner.outline([current().root]))
    .map((line) => ({ role: line.role, text: shorten(wordsOf(line), 600), loading: isLoading(line) }))
    .filter(({ text, loading }) => text || loading)
    .slice(0, MOST_LINES);
}
