// A body or a file, which may be too long for one call.

/** @import { Excerpt } from '../types.js' */
import { fill, h } from '../dom.js';
import { count, pretty } from '../format.js';
import { code } from './code.js';
import { button } from './parts.js';
import { copy } from './toast.js';

/** Characters to a page. */
export const PAGE = 300_000;

/** @param {Excerpt} first @param {(offset: number) => Promise<Excerpt>} read @param {string} about Its type or name, and size. */
export function pagedText(first, read, about) {
  const element = h('div', 'text');
  let { text, next } = first;
  let raw = false;
  async function more() {
    const page = await read(next ?? 0);
    [text, next] = [text + page.text, page.next];
    draw();
  }
  function draw() {
    const indented = pretty(text);
    const flip = indented !== text && button(raw ? 'Indent' : 'Raw', () => ((raw = !raw), draw()), { kind: 'quiet' });
    fill(
      element,
      h('div', 'strip', h('span', 'dim grow', about), flip, button('Copy', () => copy(text), { kind: 'quiet', icon: 'copy' })),
      code(raw ? text : indented, { coloured: indented !== text || /json|script|css/.test(about) }),
      next !== undefined && h('div', 'strip', button(`Show more of ${count(first.length - next, 'character')}`, more)),
    );
  }
  draw();
  return element;
}
