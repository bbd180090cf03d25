/** Whether any frame shows the text. @param {import('@playwright/test').Page} page @param {string | RegExp} text */
export async function shows(page, text) {
  const counts = page.frames().map((frame) => frame.getByText(text).filter({ visible: true }).count().catch(() => 0));
  return (await Promise.all(counts)).some(Boolean);
}
