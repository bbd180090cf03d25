// What a document shows, as Markdown. It reads the scan, so it sees into shadow roots and leaves out what is hidden.

import { aboutPdf, isPdf, pdfText } from './pdf.js';
import { existing } from './alter.js';
import { current } from './survey.js';
import { BLOCK, SPACED, flowOf } from './text.js';
import { setOf } from './tree.js';

/** @typedef {import('./scan.js').Shape} Shape */

const SURROUNDINGS = setOf('navigation banner contentinfo complementary search');
const SILENT = setOf('input select textarea svg canvas iframe video audio');
const MARKS = new Map([
  ['b', '**'],
  ['strong', '**'],
  ['i', '*'],
  ['em', '*'],
  ['del', '~~'],
  ['s', '~~'],
]);

/** @param {string} text */
const escaped = (text) => text.replace(/[\\`*[\]]|<(?=[a-z/!])|\b_|_\b/gi, '\\$&');
/** @param {string} text */
const oneLine = (text) => text.replace(/\s+/g, ' ').trim();
/** @param {string} text */
const block = (text) => (text.trim() ? `\n\n${text.trim()}\n\n` : '');
/** Keeps the spaces at its ends outside. @param {string} text @param {string} before @param {string} after */
const wrapped = (text, before, after) =>
  text.trim() ? `${/^\s/.test(text) ? ' ' : ''}${before}${oneLine(text)}${after}${/\s$/.test(text) ? ' ' : ''}` : text;
/** More backticks than the code has in a row. @param {string} code @param {number} least */
const fenceFor = (code, least) =>
  '`'.repeat((code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
/** @param {string} url */
function address(url) {
  const plain = url.replaceAll('(', '%28').replaceAll(')', '%29');
  // The brackets tell masking where a secret in the query ends.
  return plain.includes('=') ? `<${plain}>` : plain;
}

/** Joins parts, with at most one empty line between two. @param {string[]} parts */
function joined(parts) {
  const kept = [''];
  for (const part of parts) {
    const last = kept[kept.length - 1];
    if (part.startsWith('\n\n')) kept[kept.length - 1] = last.trimEnd();
    const next = last.endsWith('\n') && !part.startsWith('\n\n') ? part.trimStart() : part;
    if (next) kept.push(next);
  }
  return kept.join('');
}

/** @param {Shape} shape @param {boolean} all */
const inside = (shape, all) => joined(shape.kids.map((kid) => write(kid, all)));

/** @param {Shape} shape @param {boolean} all */
function list(shape, all) {
  let number = shape.element instanceof HTMLOListElement ? shape.element.start : null;
  const items = shape.kids.map((kid) => write(kid, all).trim()).filter(Boolean);
  const item = (/** @type {string} */ text) => {
    const marker = number === null ? '- ' : `${number++}. `;
    return marker + text.replace(/\n\n(?=- |\d+\. )/g, '\n').replace(/\n(?=.)/g, `\n${' '.repeat(marker.length)}`);
  };
  return block(items.map(item).join('\n'));
}

/** @param {Shape} shape @param {boolean} all */
function table(shape, all) {
  const parts = shape.all().slice(1);
  // One that holds another is there for the layout.
  if (parts.some(({ tag }) => tag === 'table')) return block(inside(shape, all));
  const cells = (/** @type {Shape} */ row) =>
    row.kids.filter(({ tag }) => tag).map((cell) => oneLine(inside(cell, all)).replaceAll('|', '\\|'));
  const rows = parts.filter(({ tag }) => tag === 'tr').map(cells);
  const width = rows.reduce((most, row) => Math.max(most, row.length), 0);
  const line = (/** @type {string[]} */ row) =>
    `| ${Array.from({ length: width }, (_, at) => row[at] ?? '').join(' | ')} |`;
  const caption = parts.filter(({ tag }) => tag === 'caption').map((caption) => block(inside(caption, all)));
  return joined([
    ...caption,
    width ? block([rows[0], Array(width).fill('---'), ...rows.slice(1)].map(line).join('\n')) : '',
  ]);
}

/** @param {Shape} shape @param {boolean} all @returns {string} */
function write(shape, all) {
  const { tag, role, element } = shape;
  if (!tag) return escaped(shape.text.replace(/\s+/g, ' '));
  if (SILENT.has(tag) || (!all && SURROUNDINGS.has(role))) return ' ';
  if (tag === 'br') return '\n';
  if (tag === 'hr') return block('---');
  if (tag === 'ul' || tag === 'ol') return list(shape, all);
  if (tag === 'table') return table(shape, all);
  if (tag === 'pre' || tag === 'code') {
    const code = /** @type {HTMLElement} */ (element).innerText.trimEnd();
    const fence = fenceFor(code, tag === 'pre' ? 3 : 1);
    const language =
      /language-([\w+-]+)/.exec(`${element.className} ${element.firstElementChild?.className}`)?.[1] ?? '';
    return tag === 'pre' ? block(`${fence}${language}\n${code}\n${fence}`) : wrapped(code, fence, fence);
  }
  if (element instanceof HTMLImageElement) {
    return element.alt
      ? `![${escaped(element.alt)}](${element.src.startsWith('data:') ? '' : address(element.src)})`
      : '';
  }
  const [text, mark] = [inside(shape, all), MARKS.get(tag)];
  if (role === 'heading')
    return block(wrapped(text, `${'#'.repeat(Math.min(6, Number(element.ariaLevel ?? tag[1]) || 2))} `, ''));
  if (tag === 'blockquote') return block(text.trim().replace(/^/gm, '> '));
  const links = element instanceof HTMLAnchorElement && /^(?:https?|mailto|tel|file):/.test(element.href);
  const marked = links ? wrapped(text, '[', `](${address(element.href)})`) : mark ? wrapped(text, mark, mark) : text;
  const flow = flowOf(shape);
  return flow === BLOCK ? block(marked) : flow === SPACED ? ` ${marked} ` : marked;
}

/** @param {{ id: number | null, all: boolean }} query */
export function markdown({ id, all }) {
  if (isPdf()) return pdfText().then((text) => `${aboutPdf(text)}\n\n${text ?? ''}`);
  const scan = current();
  const main = all ? null : scan.shapes.find(({ role }) => role === 'main');
  const top = id === null ? (main ?? scan.root) : scan.shapeOf(existing(id));
  if (!top) throw new DOMException('the element is hidden', 'InvalidStateError');
  return write(top, all || SURROUNDINGS.has(top.role)).trim();
}
