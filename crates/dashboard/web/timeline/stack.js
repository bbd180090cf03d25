// A stack whose frames lead to the source viewer, where a local file is known for them.

/** @import { Frame } from '../types.js' */
import { Refusal, call } from '../api.js';
import { h } from '../dom.js';
import { splitUrl } from '../format.js';
import { go } from '../route.js';
import { button, later, note } from '../widgets/parts.js';

/** @typedef {{ number: number, kind: string, file: string, path?: string, line: number, note?: string }} Local */

/** @param {Local} local */
async function open({ path, line }) {
  const [{ error }] = (await call('source_open', { path: [`${path}:${line}`] })).files;
  if (error) throw new Refusal(error);
  go('source');
}

/** @param {Frame[]} frames @param {string} id The event that has them. */
export const stack = (frames, id) =>
  later(async () => {
    /** @type {{ frames: Local[], note?: string }} */
    const resolved = await call('source_resolve', { id }).catch((error) => ({ frames: [], note: error.message }));
    const item = (/** @type {Frame} */ frame, /** @type {number} */ index) => {
      const local = resolved.frames.find(({ number }) => number === index + 1);
      const served = frame.original ? `${frame.original.file}:${frame.original.line}` : `${splitUrl(frame.url)[1]}:${frame.line}`;
      const place = local?.path ? button(`${local.file}:${local.line}`, () => open(local), { kind: 'link' }) : h('span', { title: local?.note ?? frame.url }, served);
      const isForeign = local?.kind === 'dependency' || local?.kind === 'internal';
      return h('li', isForeign ? 'dim' : '', h('b', {}, frame.function || '(anonymous)'), place, frame.code && h('code', {}, frame.code.trim()));
    };
    return [h('ol', 'stack', frames.map(item)), resolved.note && note(resolved.note)];
  });
