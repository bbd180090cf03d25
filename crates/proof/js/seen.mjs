import { obstruction } from '../../page/js/sight.js';
/** Whether a person could see any of the elements, or a control's label. @param {import('@playwright/test').Locator} elements */
export function isSeen(elements) {
  const source = `const why = ${obstruction};
    const labels = (element) => (element.matches('[type=checkbox], [type=radio], [type=file]') ? [...element.labels] : []);
    return elements.flatMap((element) => [element, ...labels(element)]).some((element) => !why(element));`;
  return elements.evaluateAll(/** @type {() => boolean} */ (new Function('elements', source))).catch(() => false);
}
