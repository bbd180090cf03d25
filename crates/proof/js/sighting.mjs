import { findPhrase } from '../../page/js/phrase.js';
import { obstruction } from '../../page/js/sight.js';
/**
 * Whether a person can read the words in the scope or its frames. `hidden` is for words that are drawn but covered or of no
 * colour, and `unread` for a frame that did not answer.
 * @param {import('@playwright/test').Page | import('@playwright/test').Locator} scope @param {string} words
 * @returns {Promise<string>}
 */
export async function sighting(scope, words, { ignoreCase = false } = {}) {
  /** It runs in the page. @param {Element[]} roots @param {[string, boolean]} query @param {typeof findPhrase} find @param {typeof obstruction} why */
  const look = (roots, query, find, why) => {
    /** @type {(node: Node) => Node[]} */
    const drawn = (node) => {
      if (!(node instanceof Element)) return node instanceof Text ? [node] : [];
      if (getComputedStyle(node).display === 'none') return [];
      if (node.matches('select, textarea')) return [node];
      const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
      const kids = assigned.length > 0 ? assigned : [...(node.shadowRoot ?? node).childNodes];
      const shown = node.matches('details:not([open])') ? kids.filter((kid) => kid.nodeName === 'SUMMARY') : kids;
      return [node, ...shown.flatMap(drawn)];
    };
    const reasons = Array.from(find(roots.flatMap(drawn), ...query), ({ parts }) => parts.map(why).find(Boolean) ?? '');
    if (reasons.includes('')) return 'shown';
    return reasons.some((reason) => /covers it|colour/.test(reason)) ? 'hidden' : 'absent';
  };
  const inPage = /** @type {() => string} */ (new Function('roots', 'query', `return (${look})(roots, query, ${findPhrase}, ${obstruction})`));
  const root = 'goto' in scope ? scope.locator(':root') : scope;
  try {
    const found = [await root.evaluateAll(inPage, [words, ignoreCase])];
    for (const frame of await root.locator('iframe, frame').filter({ visible: true }).all()) {
      found.push(await sighting(frame.contentFrame().locator(':root'), words, { ignoreCase }));
    }
    return ['shown', 'hidden', 'unread'].find((kind) => found.includes(kind)) ?? 'absent';
  } catch {
    return 'unread';
  }
}
