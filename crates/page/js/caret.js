// Selecting a part of a field's text, for what is typed next to replace.

import { existing } from './alter.js';

/** @param {string} message */
const misfit = (message) => new DOMException(message, 'IndexSizeError');

/** @param {string} text @param {number} start @param {number} end */
function checkRange(text, start, end) {
  if (end > text.length) throw misfit(`offset ${end} is past the text, whose length is ${text.length}`);
  const splits = (/** @type {number} */ at) => (text.codePointAt(at - 1) ?? 0) > 0xffff;
  if (splits(start) || splits(end)) throw misfit('the offset is in the middle of a character');
}

/** @param {Element} host @param {number} offset @returns {[Node, number]} */
function placeIn(host, offset) {
  const walker = document.createTreeWalker(host, NodeFilter.SHOW_TEXT);
  for (let left = offset; walker.nextNode();) {
    const { length } = /** @type {Text} */ (walker.currentNode);
    if (left <= length) return [walker.currentNode, left];
    left -= length;
  }
  return [host, 0];
}

/**
 * Says whether anything is selected, and what a plain field should hold once `value` is typed.
 * @param {{ id: number, value: string, start?: number, end?: number, at_caret?: boolean }} query
 */
export function selectPart({ id, value, start, end = start, at_caret: atCaret }) {
  const element = /** @type {HTMLElement} */ (existing(id));
  const field = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement ? element : null;
  const [text, selection] = [field?.value ?? element.textContent ?? '', /** @type {Selection} */ (getSelection())];
  const ranged = start !== undefined && end !== undefined;
  if (ranged) checkRange(text, start, end);
  if (field?.selectionStart === null && (ranged || atCaret))
    throw misfit(`a field of type ${field.type} can only be appended to`);
  element.focus();
  if (!ranged && !atCaret) selection.modify('move', 'forward', 'documentboundary');
  else if (ranged && field) field.setSelectionRange(start, end);
  else if (ranged) selection.setBaseAndExtent(...placeIn(element, start), ...placeIn(element, end));
  if (!field) return { selected: selection.type === 'Range', expected: null };
  const [from, to] = [field.selectionStart ?? text.length, field.selectionEnd ?? text.length];
  return { selected: from < to, expected: text.slice(0, from) + value + text.slice(to) };
}
