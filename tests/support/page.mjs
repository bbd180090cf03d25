// One agent, one browser and one site, shared by the tests of a file. With THROUGH_EXTENSION set, the browser is the
// user's own, and the agent reaches it through the extension.

import { after } from 'node:test';
import { pairedChromium } from './extension.mjs';
import { site } from './site.mjs';
import { YES, sandbox } from './tapline.mjs';

export { json } from './site.mjs';
export { eventually, refIn, repeat } from './tapline.mjs';

export const box = sandbox();
export const { server, origins, serve, close } = await site();
// The flag lets a script read the browser's own roles and names.
const flag = '--enable-blink-features=ComputedAccessibilityInfo';
export const chromium = process.env.THROUGH_EXTENSION ? await pairedChromium(box, { flags: [flag] }) : undefined;
export const { client, raw, call, refusal, value } = await box.connect([chromium ? '--extension' : `--browser-flag=${flag}`], { user: () => YES });

after(async () => {
  close();
  await chromium?.close();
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
