// One agent, one browser and one site, shared by the tests of a file.

import { after } from 'node:test';
import { site } from './site.mjs';
import { sandbox } from './tapline.mjs';

export { json } from './site.mjs';
export { eventually, refIn, repeat } from './tapline.mjs';

export const box = sandbox();
export const { server, origins, serve, close } = await site();
// The flag lets a script read the browser's own roles and names.
export const { raw, call, refusal, value } = await box.connect(['--browser-flag=--enable-blink-features=ComputedAccessibilityInfo']);

after(async () => {
  close();
  await box.close();
});

/** Opens a page with this HTML, and gives the reply. */
export const show = (html, options) => call('navigate', { url: serve(html, options) });

/** The image, with the reply's text. */
export async function screenshot(args) {
  const [{ text }, image] = (await raw('screenshot', args)).content;
  return { ...image, text };
}

/** An operation that is not in the default list: its reply, and its refusal. */
export const use = (tool, args = {}) => call('call', { tool, args });
export const misuse = (tool, args = {}) => refusal('call', { tool, args });
