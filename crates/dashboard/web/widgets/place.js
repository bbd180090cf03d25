// A place in the code, as a link into the source view.

import { Refusal, call } from '../api.js';
import { h } from '../dom.js';
import { go } from '../route.js';
import { attempt } from './toast.js';

/** @param {string} place As `path:line`. */
export async function openSource(place) {
  const [{ error }] = (await call('source_open', { path: [place] })).files;
  if (error) throw new Refusal(error);
  go('source');
}

/** With `id`, the event's stack is followed through the user's source roots, if the project has no such file. @param {string} place @param {string} [id] */
async function follow(place, id) {
  try {
    await openSource(place);
  } catch (error) {
    const [frame] = id ? (await call('source_resolve', { id })).frames : [];
    if (!frame?.path) throw error;
    await openSource(`${frame.path}:${frame.line}`);
  }
}

/** @param {string} place @param {string} [id] @param {string} [label] */
export function placeLink(place, id, label = place) {
  // A script within a page has the page's address, which names no file.
  if (/^\/[^.]*:\d+$/.test(place)) return h('span', 'dim at', label);
  // A live row may be another element by the time of the release, and a click from a key has no press.
  const open = (/** @type {MouseEvent} */ event) => {
    event.stopPropagation();
    if (event.type === 'mousedown' ? event.button === 0 : event.detail === 0) attempt(() => follow(place, id));
  };
  return h('button', { type: 'button', class: 'button link at', title: place, onmousedown: open, onclick: open }, label);
}
