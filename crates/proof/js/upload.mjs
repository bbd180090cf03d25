/**
 * Gives files to a file input, or to the chooser that a click on the element opens.
 * @param {import("@playwright/test").Locator} element @param {string[]} paths
 */
export async function upload(element, paths) {
  if (await element.evaluate((node) => node.matches("input[type=file]"))) return element.setInputFiles(paths);
  const [chooser] = await Promise.all([element.page().waitForEvent("filechooser"), element.click()]);
  return chooser.setFiles(paths);
}
