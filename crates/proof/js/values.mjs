/** Each way to say what a control holds. @param {import('@playwright/test').Locator} control */
export function values(control) {
  return control.evaluate((element) => {
    if (element instanceof HTMLSelectElement) return [element.value, Array.from(element.selectedOptions, ({ label }) => label).join(', ')];
    if (element instanceof HTMLInputElement && element.type === 'checkbox') return [String(element.checked)];
    return 'value' in element ? [String(element.value)] : [element.ariaValueText, element.ariaValueNow, element.textContent?.trim()];
  });
}
