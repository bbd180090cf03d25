// A stack whose frames lead to the source viewer, where a local file is known for them.

/** @import { Frame } from '../types.js' */
import { call } from '../api.js';
import { h } from '../dom.js';
import { splitUrl } from '../format.js';
import { button, later, note } from '../widgets/parts.js';
import { openSource } from '../widgets/place.js';

/** @typedef {{ number: number, kind: string, file: string, path?: string, line: number, note?: string }} Local */

/** A value as a preload wrote it, where `$` holds what JSON cannot say. @param {any} value @returns {string} */
function shown(value) {
  if (Array.isArray(value)) return `[${value.map(shown).join(', ')}]`;
  if (value?.constructor !== Object) return JSON.stringify(value);
  const { $: words, $class: name, $more: more, ...fields } = value;
  if (words !== undefined) return String(words);
  const parts = [...Object.entries(fields).map(([key, field]) => `${key}: ${shown(field)}`), ...(more ? [`… ${more} more`] : [])];
  return `${name ? `${name} ` : ''}{${parts.join(', ')}}`;
}

/** @param {Frame[]} frames @param {string} [id] The event that has them. */
export const stack = (frames, id) =>
  later(async () => {
    const given = id ? { id } : { frames: frames.map(({ url, line, column }) => `${url}:${line}:${column}`) };
    /** @type {{ frames: Local[], note?: string }} */
    const resolved = await call('source_resolve', given).catch(() => ({ frames: [] }));
    const item = (/** @type {Frame} */ frame, /** @type {number} */ index) => {
      const local = resolved.frames.find(({ number }) => number === index + 1);
      const served = frame.original ? `${frame.original.file}:${frame.original.line}` : `${splitUrl(frame.url)[1]}:${frame.line}`;
      const open = () => openSource(`${local?.path}:${local?.line}`);
      const place = local?.path ? button(`${local.file}:${local.line}`, open, { kind: 'link' }) : h('span', { title: local?.note ?? frame.url }, served);
      const isForeign = local?.kind === 'dependency' || local?.kind === 'internal';
      const variables = frame.variables && h('dl', 'variables', frame.variables.map(({ name, value }) => [h('dt', {}, name), h('dd', {}, shown(value))]));
      return h('li', isForeign ? 'dim' : '', h('b', {}, frame.function || '(anonymous)'), place, frame.code && h('code', {}, frame.code.trim()), variables);
    };
    return [h('ol', 'stack', frames.map(item)), resolved.note && note(resolved.note)];
  });
