/** Sets a control of any kind. @param {import('@playwright/test').Locator} control @param {string} value */
export async function set(control, value) {
  const kind = await control.evaluate((element) => ('type' in element ? String(element.type) : ''));
  if (kind.startsWith('select')) await control.selectOption(value);
  else if (kind === 'checkbox' || kind === 'radio') await control.setChecked(value === 'true');
  else await control.fill(value);
}
