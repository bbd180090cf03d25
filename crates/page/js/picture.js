// Where an element is for a screenshot, and what keeps a part of it out of the picture.

import { boxesOf } from './aim.js';
import { elementOf } from './ids.js';
import { scrollStates } from './scroll.js';
import { current } from './survey.js';
import { lineage, selectorOf } from './tree.js';

/** @param {number} id */
export function area(id) {
  const element = elementOf(id);
  const boxes = element && current().shapeOf(element) ? boxesOf(element) : [];
  if (boxes.length === 0) return null;
  const [x, y] = [Math.min(...boxes.map(({ left }) => left)), Math.min(...boxes.map(({ top }) => top))];
  return {
    x,
    y,
    width: Math.max(...boxes.map(({ right }) => right)) - x,
    height: Math.max(...boxes.map(({ bottom }) => bottom)) - y,
  };
}

/** Why a picture of the element, or of the whole page, shows only a part of it. @param {number | null} id */
export function cutOff(id) {
  const element = id === null ? null : elementOf(id);
  const hides = (/** @type {Element} */ at) =>
    at !== document.scrollingElement && at !== document.body && getComputedStyle(at).overflowY !== 'visible' && at.scrollHeight > at.clientHeight + 2;
  const { height } = element?.getBoundingClientRect() ?? { height: 0 };
  const isLarge = (/** @type {Element} */ at) => at.clientHeight > (element ? height : innerHeight) / 2 && scrollStates(at, false) !== null;
  const around = lineage(element).slice(1).find((at) => hides(at) && at.clientHeight < height - 2);
  const inside = (element ? current().shapeOf(element) : current().root)?.all().find(({ tag, element: at }) => tag && hides(at) && isLarge(at));
  const box = around ?? inside?.element;
  if (!box) return null;
  const { top } = box.getBoundingClientRect();
  return { by: selectorOf(box), shown: box.clientHeight, whole: Math.round(around ? height : box.scrollHeight), top: around ? top + box.clientTop : null };
}
