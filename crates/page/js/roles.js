// An element's ARIA role, and the families of roles.

import { setOf, tagOf } from './tree.js';

export const FIELDS = setOf('textbox searchbox combobox spinbutton slider');
export const TOGGLES = setOf('checkbox radio switch menuitemcheckbox menuitemradio');
export const CONTROLS = new Set([...FIELDS, ...TOGGLES, ...setOf('button link menuitem option tab treeitem')]);
export const CELLS = setOf('cell gridcell columnheader rowheader');
export const DIALOGS = setOf('dialog alertdialog');

const KNOWN = new Set([
  ...CONTROLS,
  ...CELLS,
  ...DIALOGS,
  ...setOf(`alert application article banner blockquote caption code complementary contentinfo definition deletion
    document emphasis feed figure form grid group heading img insertion list listbox listitem log main mark marquee
    math menu menubar meter navigation note paragraph progressbar radiogroup region row rowgroup scrollbar search
    separator status strong subscript superscript table tablist tabpanel term time timer toolbar tooltip tree
    treegrid`),
]);

/** @param {string} pairs `key:value` words */
const tableOf = (pairs) => new Map([...setOf(pairs)].map((pair) => /** @type {[string, string]} */ (pair.split(':'))));

const BY_TAG = tableOf(`article:article aside:complementary audio:audio blockquote:blockquote button:button
  canvas:canvas caption:caption code:code dd:definition del:deletion details:group dialog:dialog dt:term em:emphasis
  fieldset:group figure:figure form:form frame:iframe h1:heading h2:heading h3:heading h4:heading h5:heading h6:heading
  hr:separator iframe:iframe ins:insertion li:listitem main:main mark:mark math:math menu:list meter:meter
  nav:navigation ol:list optgroup:group option:option output:status p:paragraph progress:progressbar search:search
  strong:strong sub:subscript summary:button sup:superscript table:table tbody:rowgroup td:cell textarea:textbox
  tfoot:rowgroup thead:rowgroup time:time tr:row ul:list video:video`);

const BY_INPUT_TYPE = tableOf(`button:button checkbox:checkbox file:button image:button number:spinbutton radio:radio
  range:slider reset:button search:searchbox submit:button`);

const SECTIONS =
  'article, aside, main, nav, section, [role=article], [role=main], [role=region], [role=dialog], dialog';
const SPINNER_CLASS = /(?:^|[^a-z])(?:spinner|loader|skeleton|(spin|loading))(?![a-z])/i;

/** Empty for an element that has none. @param {Element} element @param {string} tag */
export function roleOf(element, tag = tagOf(element)) {
  if (!element.hasAttributes()) return implicitRole(element, tag);
  for (const word of element.getAttribute('role')?.toLowerCase().split(/\s+/) ?? []) {
    if (KNOWN.has(word)) return word;
    if (word === 'image') return 'img';
    if (word === 'none' || word === 'presentation') {
      const own = implicitRole(element, tag);
      return CONTROLS.has(own) || own === 'iframe' ? own : '';
    }
  }
  if (element.hasAttribute('contenteditable') && isEditingHost(element)) return 'textbox';
  if (isFomanticSlider(element)) return 'slider';
  return implicitRole(element, tag) || (isSpinner(element) ? 'spinner' : '');
}

/** @param {Element} element @param {string} tag */
function implicitRole(element, tag) {
  switch (tag) {
    case 'a':
    case 'area':
      return element.hasAttribute('href') || element.hasAttribute('xlink:href') ? 'link' : '';
    case 'input': {
      const { type, list } = /** @type {HTMLInputElement} */ (element);
      return list && type !== 'range' ? 'combobox' : (BY_INPUT_TYPE.get(type) ?? 'textbox');
    }
    case 'select': {
      const { multiple, size } = /** @type {HTMLSelectElement} */ (element);
      return multiple || size > 1 ? 'listbox' : 'combobox';
    }
    case 'img':
      return element.getAttribute('alt') === '' && !isLabelled(element) ? '' : 'img';
    case 'svg':
      return isLabelled(element) || element.querySelector(':scope > title') ? 'img' : '';
    case 'section':
      return isLabelled(element) ? 'region' : '';
    case 'header':
    case 'footer':
      return element.parentElement?.closest(SECTIONS) ? '' : tag === 'header' ? 'banner' : 'contentinfo';
    case 'th': {
      const scope = element.getAttribute('scope') ?? '';
      const besideData = !element.closest('thead') && element.parentElement?.querySelector(':scope > td');
      return scope.startsWith('row') || (!scope && besideData) ? 'rowheader' : 'columnheader';
    }
    case 'body':
      return document.designMode === 'on' ? 'textbox' : '';
    default:
      return BY_TAG.get(tag) ?? '';
  }
}

/** @param {Element} element */
const isLabelled = (element) => ['aria-label', 'aria-labelledby', 'title'].some((name) => element.getAttribute(name));

/** @param {Element} element */
export const isEditingHost = (element) =>
  element instanceof HTMLElement && element.isContentEditable && !element.parentElement?.isContentEditable;

/** It has no role, and no value in its markup. @param {Element} element */
export const isFomanticSlider = (element) => /\bui\b.*\bslider\b/.test(element.getAttribute('class') ?? '') && element.querySelector(':scope > .inner > .thumb') !== null;

/** Most spinners have no role, only a class. A vaguer class counts if it also keeps moving. @param {Element} element */
function isSpinner(element) {
  const match = SPINNER_CLASS.exec(element.getAttribute('class') ?? '');
  if (!match || element.textContent?.trim() || element.querySelector('img, input, button, a, canvas, iframe'))
    return false;
  const { width, height } = element.getBoundingClientRect();
  const endless = (/** @type {Animation} */ animation) => animation.effect?.getTiming().iterations === Infinity;
  return (!match[1] && width > 0 && height > 0) || element.getAnimations({ subtree: true }).some(endless);
}
