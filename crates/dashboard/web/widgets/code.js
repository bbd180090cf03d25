// Text with line numbers and colours. One rough tokenizer serves JSON and the languages of the C family.

import { h } from '../dom.js';

/** Lines to a block. The browser lays out only the blocks in sight, and its own Find still sees them all. */
const BLOCK = 200;
const MOST_COLOURED = 500_000;
const KEYWORDS =
  'async await break case catch class const continue def default else enum export extends false finally fn for from func function ' +
  'if impl import in interface let match new null of pub return self static struct switch this throw true try type typeof undefined use var while yield';
const TOKENS = new RegExp(
  [
    /(?<comment>(?<![:\w])\/\/.*|\/\*[^]*?(?:\*\/|$))/.source,
    /(?<name>"(?:[^"\\\n]|\\.){0,200}"(?=:))/.source,
    /(?<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*"|(?<!\w)'[^'\\\n]*(?:\\.[^'\\\n]*)*'|`[^`]*`)/.source,
    /(?<digits>-?\b\d[\w.]*)/.source,
    `(?<keyword>(?<![.\\w-])(?:${KEYWORDS.replaceAll(' ', '|')})\\b)`,
  ].join('|'),
  'g',
);

/** @param {string} text @returns {Generator<[kind: string, text: string]>} */
function* tokens(text) {
  let end = 0;
  for (const { 0: found, index, groups = {} } of text.matchAll(TOKENS)) {
    yield ['', text.slice(end, index)];
    yield [Object.keys(groups).find((kind) => groups[kind]) ?? '', found];
    end = index + found.length;
  }
  yield ['', text.slice(end)];
}

/** @param {string} text @param {{ coloured?: boolean, numbered?: boolean }} [look] */
export function code(text, { coloured = true, numbered = true } = {}) {
  const element = h('div', `code ${numbered ? 'numbered' : ''}`);
  let lines = 0;
  function nextLine() {
    if (lines % BLOCK === 0) element.append(h('div', 'block'));
    const line = h('div', { 'data-line': ++lines });
    element.lastElementChild?.append(line);
    return line;
  }
  let line = nextLine();
  for (const [kind, token] of coloured && text.length <= MOST_COLOURED ? tokens(text) : [['', text]]) {
    token.split('\n').forEach((part, index) => {
      if (index) line = nextLine();
      if (part) line.append(kind ? h('span', kind, part) : part);
    });
  }
  element.classList.toggle('long', lines > 5 * BLOCK);
  element.style.setProperty('--gutter', `${Math.max(3, String(lines).length) + 2}ch`);
  return element;
}

/** @param {unknown} value */
export const json = (value) => code(JSON.stringify(value, null, 2), { numbered: false });
