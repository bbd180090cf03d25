// Selecting a part of a field's text, for what is typed next to replace.

import { existing } from './alter.js';
import { expectTyping } from './delivery.js';
import { elementOf } from './ids.js';

/** @param {string} message */
const misfit = (message) => new DOMException(message, 'IndexSizeError');

/** @param {string} text @param {number} start @param {number} end */
function checkRange(text, start, end) {
  if (end > text.length) throw misfit(`offset ${end} is past the text, whose length is ${text.length}`);
  const splits = (/** @type {number} */ at) => (text.codePointAt(at - 1) ?? 0) > 0xffff;
  if (splits(start) || splits(end)) throw misfit('the offset is in the middle of a character');
}

/** Those that can be edited, which a placeholder cannot. @param {Element} host */
function textsIn(host) {
  const walker = document.createTreeWalker(host, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) if (walker.currentNode.parentElement?.isContentEditable) texts.push(/** @type {Text} */ (walker.currentNode));
  return texts;
}

/** @param {Element} host @param {number} offset @returns {[Node, number]} */
function placeIn(host, offset) {
  let left = offset;
  for (const text of textsIn(host)) {
    if (left <= text.length) return [text, left];
    left -= text.length;
  }
  return [host, 0];
}

/** How much of the editable text comes before a place. @param {Element} host @param {Node} node @param {number} offset */
function offsetIn(host, node, offset) {
  const before = document.createRange();
  before.setStart(host, 0);
  before.setEnd(node, offset);
  return textsIn(host).reduce((sum, text) => sum + (text === node ? offset : before.comparePoint(text, text.length) <= 0 ? text.length : 0), 0);
}

/** The text that offsets in editable content count in. @param {{ id: number }} query */
export function ownText({ id }) {
  const host = elementOf(id);
  return host && textsIn(host).map(({ data }) => data).join('');
}

/**
 * Says whether anything is selected, and what the field should hold once `value` is typed.
 * @param {{ id: number, value: string, start?: number, end?: number, at_caret?: boolean }} query
 */
export function selectPart({ id, value, start, end = start, at_caret: atCaret }) {
  const element = /** @type {HTMLElement} */ (existing(id));
  const field = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement ? element : null;
  const [text, selection] = [field?.value ?? ownText({ id }) ?? '', /** @type {Selection} */ (getSelection())];
  const ranged = start !== undefined && end !== undefined;
  if (ranged) checkRange(text, start, end);
  if (field?.selectionStart === null && (ranged || atCaret))
    throw misfit(`a field of type ${field.type} can only be appended to`);
  element.focus();
  if (!ranged && !atCaret) selection.modify('move', 'forward', 'documentboundary');
  else if (ranged && field) field.setSelectionRange(start, end);
  else if (ranged) selection.setBaseAndExtent(...placeIn(element, start), ...placeIn(element, end));
  expectTyping(element);
  const range = !field && atCaret && selection.rangeCount > 0 ? selection.getRangeAt(0) : null;
  const [from, to] = range
    ? [offsetIn(element, range.startContainer, range.startOffset), offsetIn(element, range.endContainer, range.endOffset)]
    : [field?.selectionStart ?? start ?? text.length, field?.selectionEnd ?? end ?? text.length];
  return { selected: from < to, isRich: !field, expected: text.slice(0, from) + value + text.slice(to) };
}
