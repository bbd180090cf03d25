/**
 * Gives the browser cookies, and an origin its storage. An empty `origin` is the base URL's.
 * @param {import('@playwright/test').Page} page
 * @param {{ origin: string, jar: import('@playwright/test').Cookie[], local: Record<string, string>, session: Record<string, string> }} state
 */
export async function restore(page, { origin, jar, local, session }) {
  await page.context().addCookies(jar);
  await page.route('**/empty-page-for-storage', (route) => route.fulfill({ contentType: 'text/html', body: '' }), { times: 1 });
  await page.goto(`${origin}/empty-page-for-storage`);
  await page.evaluate((items) => Object.entries(items).forEach((item) => localStorage.setItem(...item)), local);
  await page.evaluate((items) => Object.entries(items).forEach((item) => sessionStorage.setItem(...item)), session);
}
