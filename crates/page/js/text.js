// The text that shapes show, and searching it.

import { setOf } from './tree.js';

/** @import { Shape } from './scan.js' */

export const INLINE = 0;
/** On the same line, but a word of its own. */
export const SPACED = 1;
export const BLOCK = 2;

const INLINE_TAGS = setOf(
  'a abbr b bdi cite code del em font i ins kbd label mark q s slot small span strong sub sup time u',
);
const TABLE_TAGS = setOf('td th tr');
/** Whitespace, and the private characters that icon fonts draw. */
const BLANK = /[\s\0\ue000-\uf8ff]+/g;
const TIDY = /^[!-~]+(?: [!-~]+)*$/;
const INVISIBLE = /[\u200b\u00ad\ufeff]/g;

/** Half a surrogate pair is mended as it is on the way out, so that the name shown works as a target. @param {string} text */
const evened = (text) => text.toWellFormed().replace(INVISIBLE, '').replace(BLANK, ' ');

/** @param {string} text */
export const tidy = (text) => (text.length < 200 && TIDY.test(text) ? text : evened(text).trim());

/** @param {string} text @param {number} most */
export const shorten = (text, most) =>
  text.length > most
    ? `${text
        .slice(0, most - 1)
        .replace(/[\ud800-\udbff]$/, '')
        .trimEnd()}…`
    : text;

/** How a shape sits among the text around it. @param {Shape} shape */
export function flowOf({ tag, element }) {
  if (!tag) return INLINE;
  if (tag === 'br') return SPACED;
  if (TABLE_TAGS.has(tag)) return BLOCK;
  const { display } = getComputedStyle(element);
  // An element of an earlier scan may since have been hidden or removed.
  if (!display || display === 'none') return INLINE_TAGS.has(tag) ? INLINE : BLOCK;
  if (display === 'inline' || display === 'contents') return INLINE;
  return display.startsWith('inline') || display.startsWith('ruby') ? SPACED : BLOCK;
}

/** @param {Shape} shape @returns {string} */
function spell(shape) {
  let text = shape.text;
  for (const kid of shape.kids)
    text += shape.kids.length > 1 && flowOf(kid) !== INLINE ? ` ${spell(kid)} ` : spell(kid);
  return text;
}

/** @param {Shape} shape */
export const textOf = (shape) => tidy(spell(shape));

/** The element that sets a shape's text apart from its neighbours'. @param {Shape} shape */
export const blockOf = (shape) => shape.closest((at) => flowOf(at) === BLOCK) ?? shape;

/** @param {string | undefined} character */
const isWordy = (character) => /[\p{L}\p{N}]/u.test(character ?? '');

/** Whether the `length` characters at `at` are whole words. @param {string} text @param {number} at @param {number} length */
export const isWhole = (text, at, length) =>
  !(isWordy(text[at - 1]) && isWordy(text[at])) && !(isWordy(text[at + length]) && isWordy(text[at + length - 1]));

/**
 * Each place where `wanted` shows, in any case, even across elements.
 * @param {Shape} scope @param {string} wanted
 * @returns {Generator<{ shape: Shape, sameCase: boolean, wholeWords: boolean, wholeNodes: boolean }>}
 * `shape` is the smallest element around it.
 */
export function* occurrences(scope, wanted) {
  const texts = scope.all().filter(({ text }) => text);
  const pieces = texts.map(({ text }) => evened(text));
  const page = pieces.join('\0');
  const source = (/** @type {string} */ word) =>
    [...word].map((c) => c.replace(/[\\^$.*+?()[\]{}|/]/, '\\$&')).join('\\0?');
  const pattern = wanted.split(' ').map(source).join('[ \\0]+');
  const lower = wanted.toLowerCase();
  let [first, start] = [0, 0];
  for (const { 0: found, index } of page.matchAll(new RegExp(pattern, 'giu'))) {
    while (start + pieces[first].length < index) start += pieces[first++].length + 1;
    const parts = found.split('\0');
    const last = first + parts.length - 1;
    const shape = texts[first].closest((at) => at.tag && at.holds(texts[last])) ?? scope;
    // Only the styles tell whether two nodes run together into one word.
    if (last > first && !textOf(shape).toLowerCase().includes(lower)) continue;
    const [before, after] = [
      page.slice(start, index),
      pieces[last].slice((last > first ? 0 : index - start) + parts[last - first].length),
    ];
    yield {
      shape,
      sameCase: parts.join('').replaceAll(' ', '') === wanted.replaceAll(' ', ''),
      wholeWords: isWhole(page, index, found.length),
      wholeNodes: !before.trim() && !after.trim(),
    };
  }
}
