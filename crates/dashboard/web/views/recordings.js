// A recording's video beside its timeline. Playing moves through the rows, and choosing a row seeks.

/** @import { Recording, Row } from '../types.js' */
import { artifactUrl, call, download } from '../api.js';
import { h } from '../dom.js';
import { count, duration, moment } from '../format.js';
import { Grid } from '../timeline/grid.js';
import { heading, library } from '../widgets/library.js';
import { button, empty, note } from '../widgets/parts.js';
import { split } from '../widgets/split.js';

export const recordingsView = () =>
  library({
    label: 'Recordings',
    list: async () => /** @type {Recording[]} */ ((await call('recordings')).recordings),
    describe: ({ name, started, ms, actions }) => ({ key: name, title: name, about: `${moment(started)} · ${duration(ms)} · ${count(actions, 'action')}` }),
    open: show,
    none: empty('video', 'No recordings yet', 'A recording is a video of a tab, with the timeline of the same stretch.', 'tapline record start checkout'),
  });

/** @param {Recording} recording @param {AbortSignal} left */
async function show({ name, url, started, video: file, audio = null, har, notes = [] }, left) {
  /** @type {{ rows: Row[] }} */
  const { rows } = await call('waterfall', { recording: name });
  const seconds = (/** @type {number} */ at) => Math.max(0, at - started) / 1000;
  const video = file ? h('video', { controls: true, src: await artifactUrl(file), 'aria-label': `Video of ${name}` }) : undefined;
  const grid = new Grid({
    when: (at) => `${seconds(at).toFixed(2)} s`,
    choose(line) {
      if (!line || !video) return;
      video.pause();
      video.currentTime = seconds(line.row.at);
    },
  });
  grid.show(rows);
  const screen = h('div', 'pane screen', video ?? empty('video', 'No video', 'This recording has only its timeline.'), notes.map((text) => note(text.replace(/^! /, ''))));
  if (video) {
    const release = () => URL.revokeObjectURL(video.src);
    if (left.aborted) release();
    left.addEventListener('abort', release);
    video.addEventListener('timeupdate', () => grid.reach(video.ended ? Infinity : started + Math.ceil(video.currentTime * 1000), !video.paused || !grid.element.matches(':focus')));
    video.addEventListener('error', () => screen.append(note('This browser cannot play the video. Download it to watch it elsewhere.')));
  }
  const save = (/** @type {string} */ label, /** @type {string | null} */ artifact) => artifact && button(label, () => download(artifact), { icon: 'download', kind: 'quiet' });
  return [heading([name, h('span', 'dim', ` ${url}`)], save('Video', file), save('Audio', audio), save('HAR', har)), split(screen, h('div', 'pane', grid.element), 48)];
}
