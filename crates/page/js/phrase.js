// Finding words on a page as a person reads them: across elements, as written or as styled, and in fields too.
//
// Exported Playwright tests carry this function, so it uses nothing from outside itself.

/**
 * Each place that has the words. They start at the start of a word, and do not split a number: "saved" is not in
 * "Unsaved", nor "1" in "10", "1.5" or "-1".
 * @param {Node[]} nodes The elements and texts to search, in the order in which they are drawn.
 * @param {string} words
 * @param {boolean} ignoreCase
 * @returns {Generator<{ parts: (Element | Range)[], line: string, field: Element | null }>} `line` is the text around them.
 */
export function* findPhrase(nodes, words, ignoreCase) {
  const BREAK = '\u2029';
  /** With the private characters that icon fonts draw. */
  const BLANKS = /[\s\ue000-\uf8ff]+/g;
  const INVISIBLES = /[\u200b\u00ad\ufeff]/g;
  const LETTER = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}]/u;
  /** @type {(text: string) => string} */
  const tidy = (text) => text.toWellFormed().replace(INVISIBLES, '').replace(BLANKS, ' ').trim();

  /** @type {(node: Node) => string} */
  function textOf(node) {
    if (node instanceof Text) return node.data;
    if (node instanceof HTMLSelectElement) {
      return Array.from(node.multiple || node.size > 1 ? node.options : node.selectedOptions, ({ label }) => label).join(BREAK);
    }
    if (!(node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement)) return '';
    if (node instanceof HTMLInputElement && node.files) return Array.from(node.files, ({ name }) => name).join(BREAK);
    if (/^(?:checkbox|radio|range|color|image|hidden)$/.test(node.type)) return '';
    const isDotted = node.type === 'password' || /disc|circle|square/.test(getComputedStyle(node).getPropertyValue('-webkit-text-security'));
    return node.value ? (isDotted ? '' : node.value) : node.placeholder;
  }

  /** @type {(text: string) => string} */
  const bare = (text) => text.replace(INVISIBLES, '').replace(BLANKS, '').toLowerCase().toUpperCase();
  const wanted = tidy(words);
  const texts = nodes.map(textOf);
  if (!wanted) return;

  /** @type {(word: string) => string} */
  const source = (word) => Array.from(word, (letter) => letter.replace(/[\\^$.*+?()[\]{}|/]/, '\\$&')).join(`${INVISIBLES.source}*`);
  const pattern = new RegExp(wanted.split(' ').map(source).join('[\\s\\ue000-\\uf8ff\\u200b]+'), ignoreCase ? 'giu' : 'gu');

  /** What a style sheet writes before or after an element. Each is read by itself, since most are marks and icons. */
  function* generated() {
    for (const element of nodes.filter((node) => node instanceof Element)) {
      for (const part of ['::before', '::after']) {
        const { content, display } = getComputedStyle(element, part);
        const line = tidy(/^"(.*)"$/s.exec(content)?.[1] ?? '');
        if (display !== 'none' && line.search(pattern) >= 0) yield { parts: [element], line, field: null };
      }
    }
  }
  if (!bare(texts.join('')).includes(bare(wanted))) return yield* generated();

  /** @type {(node: Node) => Element | null} */
  const parentOf = (node) => {
    const parent = /** @type {Element} */ (node).assignedSlot ?? node.parentNode;
    return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
  };
  /** @type {Map<Element, Element | null>} */
  const boxes = new Map();
  /** The nearest element that sets its content apart from the text beside it. @type {(element: Element | null) => Element | null} */
  function boxOf(element) {
    if (!element) return null;
    if (!boxes.has(element)) {
      const isInline = element.localName !== 'br' && /^(?:inline|contents)$/.test(getComputedStyle(element).display);
      boxes.set(element, isInline ? boxOf(parentOf(element)) : element);
    }
    return boxes.get(element) ?? null;
  }
  /** @type {(text: string, element: Element | null, before: string) => string} */
  function styled(text, element, before) {
    const transform = element && getComputedStyle(element).textTransform;
    if (transform === 'uppercase') return text.toUpperCase();
    if (transform === 'lowercase') return text.toLowerCase();
    if (transform !== 'capitalize') return text;
    return (before + text).replace(/(?<![\p{L}\p{N}'’])\p{L}/gu, (first) => first.toUpperCase()).slice(before.length);
  }

  /** @type {{ node: Node, gap: string, written: string, displayed: string }[]} */
  const pieces = [];
  /** @type {Element | null} */
  let lastBox = null;
  let gap = '';
  for (const [index, node] of nodes.entries()) {
    const element = node instanceof Element ? node : parentOf(node);
    const box = boxOf(element);
    if (box !== lastBox) gap = BREAK;
    lastBox = box;
    const written = texts[index];
    if (!written) continue;
    const before = gap || (pieces.at(-1)?.written.slice(-1) ?? '');
    pieces.push({ node, gap, written, displayed: styled(written, element, before) });
    gap = '';
  }

  const isStyled = pieces.some(({ written, displayed }) => written !== displayed);
  for (const spelling of /** @type {('displayed' | 'written')[]} */ (isStyled ? ['displayed', 'written'] : ['written'])) {
    let page = '';
    const starts = pieces.map((piece) => (page += piece.gap + piece[spelling]).length - piece[spelling].length);
    const edges = new Set(starts);
    let first = 0;
    for (const { 0: found, index: start } of page.matchAll(pattern)) {
      const end = start + found.length;
      /** @type {(at: number) => boolean} */
      const splitsNumber = (at) => !edges.has(at) && at > 0 && /^\d\d$/.test(page.slice(at - 1, at + 1));
      const isHump = /^\p{Ll}\p{Lu}/u.test(page.slice(start - 1, start + 1));
      const splitsWord = !edges.has(start) && !isHump && LETTER.test(page[start - 1] ?? '') && LETTER.test(page[start]);
      if (splitsWord || splitsNumber(start) || splitsNumber(end)) continue;
      const [before, after] = [page.slice(Math.max(start - 3, 0), start), page.slice(end, end + 2)];
      const lacksSign = /^\p{Sc}?\d/u.test(found) && /(?:^|[\s(:])[-−]\p{Sc}?$/u.test(before);
      if (lacksSign || (/^\d/.test(found) && /\d[.,]$/.test(before)) || (/\d$/.test(found) && /^[.,]\d/.test(after))) continue;

      while (starts[first + 1] <= start) first++;
      const parts = [];
      for (let at = first; at < pieces.length && starts[at] < end; at++) {
        const { node } = pieces[at];
        const [from, to] = [Math.max(start - starts[at], 0), end - starts[at]];
        if (!tidy(pieces[at][spelling].slice(from, to))) continue;
        if (node instanceof Text) {
          const range = document.createRange();
          range.setStart(node, Math.min(from, node.length));
          range.setEnd(node, Math.min(to, node.length));
          parts.push(range);
        } else {
          parts.push(/** @type {Element} */ (node));
        }
      }
      const next = page.indexOf(BREAK, end);
      const line = tidy(page.slice(page.lastIndexOf(BREAK, start) + 1, next < 0 ? page.length : next));
      const field = parts.find((part) => part instanceof Element && !/^(?:button|submit|reset)$/.test(part.getAttribute('type') ?? ''));
      // A line is quoted whole or not at all, since half a secret could not be masked.
      yield { parts, line: line.length <= 200 ? line : tidy(found), field: /** @type {Element | undefined} */ (field) ?? null };
    }
  }
  yield* generated();
}
