// Changing elements and style rules as a developer would by hand, and finding the input that takes an upload.

import { elementOf, idOf } from './ids.js';
import { descendants, is } from './tree.js';

/** @param {number} id */
export function existing(id) {
  const element = elementOf(id);
  if (!element) throw new DOMException('the element left the page', 'NotFoundError');
  return element;
}

/** @param {{ id: number }} query */
export function fileInput({ id }) {
  const element = existing(id);
  const input = element instanceof HTMLLabelElement ? element.control : element;
  if (!(input instanceof HTMLInputElement) || input.type !== 'file') return null;
  if (is(input, ':disabled')) throw new DOMException('the file input is disabled', 'InvalidStateError');
  if (input.webkitdirectory) throw new DOMException('the input takes a folder, not files', 'NotSupportedError');
  return { id: idOf(input), multiple: input.multiple };
}

/**
 * @param {{ id: number, text?: string, html?: string, attributes?: Record<string, string>,
 *   remove_attributes?: string[], remove?: boolean }} edit
 */
export function editElement({ id, text, html, attributes = {}, remove_attributes: removed = [], remove }) {
  const element = existing(id);
  // A bad name throws here, before anything has changed.
  for (const name of Object.keys(attributes)) document.createAttribute(name);
  try {
    if (html !== undefined) element.innerHTML = html;
    if (text !== undefined) element.textContent = text;
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  } catch (error) {
    // A page that requires Trusted Types.
    throw error instanceof TypeError ? new DOMException(error.message, 'SecurityError') : error;
  }
  for (const name of removed) element.removeAttribute(name);
  if (remove) element.remove();
}

/** The style rules that apply at this size, in order. @param {CSSStyleSheet | CSSGroupingRule} holder @returns {CSSStyleRule[]} */
function rulesIn(holder) {
  try {
    if ('media' in holder && !matchMedia(holder.media.mediaText).matches) return [];
    return [...holder.cssRules].flatMap((rule) => {
      if (rule instanceof CSSStyleRule) return rule;
      if (rule instanceof CSSImportRule) return rule.styleSheet ? rulesIn(rule.styleSheet) : [];
      return rule instanceof CSSGroupingRule ? rulesIn(rule) : [];
    });
  } catch {
    // A sheet from another origin cannot be read.
    return [];
  }
}

/** @param {{ id: number | null, selector: string, properties: Record<string, string> }} edit */
export function editRule({ id, selector, properties }) {
  const root = /** @type {Document | ShadowRoot} */ (id === null ? document : existing(id).getRootNode());
  const declarations = Object.entries(properties).map(([name, given]) => {
    const value = given.replace(/\s*!important\s*$/, '');
    if (!CSS.supports(name, value || 'initial'))
      throw new DOMException(`the browser does not take ${name}: ${value}`, 'SyntaxError');
    return { name, value, priority: value === given ? '' : 'important' };
  });
  document.createDocumentFragment().querySelector(selector);
  const sheet = new CSSStyleSheet();
  const fresh = /** @type {CSSStyleRule} */ (sheet.cssRules[sheet.insertRule(`${selector} {}`)]);
  const rules = [...root.styleSheets, ...root.adoptedStyleSheets].filter(({ disabled }) => !disabled).flatMap(rulesIn);
  const rule = rules.findLast(({ selectorText }) => selectorText === fresh.selectorText) ?? fresh;
  if (rule === fresh && declarations.every(({ value }) => !value)) {
    throw new DOMException(`no rule that can be read has the selector ${selector}`, 'NotFoundError');
  }
  for (const { name, value, priority } of declarations) rule.style.setProperty(name, value, priority);
  if (rule === fresh) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  const own = descendants(root).filter((element) => element.getRootNode() === root);
  return { added: rule === fresh, matches: own.filter((element) => is(element, selector)).length };
}
