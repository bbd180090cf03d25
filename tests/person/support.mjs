// A person's hands: Playwright, as a second DevTools client of a browser that an agent is attached to.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { LAUNCH } from '../support/dashboard.mjs';
import { YES, eventually, sandbox } from '../support/tapline.mjs';

/** `t` is a test, or `{ after }`. */
export async function ownBrowser(t, { user = () => YES, box: given, cwd } = {}) {
  const box = given ?? sandbox();
  const profile = mkdtempSync(join(tmpdir(), 'tl-profile-'));
  const browser = await chromium.launchPersistentContext(profile, { ...LAUNCH, viewport: null, args: [...LAUNCH.args, '--window-size=1100,800', '--remote-debugging-port=0'] });
  t.after(async () => {
    await browser.close();
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
    if (!given) await box.close();
  });
  browser.setDefaultTimeout(15_000);
  const agent = await box.connect(['--port-file', profile, '--reply-seconds', '120'], { user, cwd });
  const use = (tool, args = {}) => agent.call('call', { tool, args });
  const misuse = (tool, args = {}) => agent.refusal('call', { tool, args });

  /** A new tab of the person's, which the agent then uses. */
  async function open(url) {
    const page = await browser.newPage();
    const name = `tab${Math.random().toString(36).slice(2)}`;
    await page.goto(url);
    await page.evaluate((title) => void (document.title = title), name);
    const tab = await eventually(async () => (await agent.call('tabs')).match(new RegExp(`(t\\d+) "${name}"`))?.[1], 'the tab');
    await agent.call('snapshot', { tab });
    return Object.assign(page, { tab });
  }
  return { ...agent, box, browser, use, misuse, open };
}

/** The banner is in a closed shadow root, which only the accessibility tree shows. `send` is a DevTools command to its page. */
export function bannerOf(send) {
  const nodes = async () => (await send('Accessibility.getFullAXTree')).nodes.filter(({ ignored }) => !ignored);
  const find = (role, name) =>
    eventually(async () => (await nodes().catch(() => [])).find((node) => node.role?.value === role && node.name?.value.includes(name)), `${role} ${name} in the banner`);

  async function clickAt(x, y) {
    for (const type of ['mouseMoved', 'mousePressed', 'mouseReleased']) {
      await send('Input.dispatchMouseEvent', { type, x, y, button: type === 'mouseMoved' ? 'none' : 'left', clickCount: 1 });
    }
  }

  async function click(role, name) {
    const { quads: [quad] } = await send('DOM.getContentQuads', { backendNodeId: (await find(role, name)).backendDOMNodeId });
    await clickAt((quad[0] + quad[4]) / 2, (quad[1] + quad[5]) / 2);
  }

  return {
    clickAt,
    click,
    says: (text) => find('StaticText', text),
    press: (name) => click('button', name),
    write: (text) => click('textbox', 'Note').then(() => send('Input.insertText', { text })),
    hasGone: () => eventually(async () => !(await nodes()).some(({ name }) => name?.value === 'Move this banner'), 'the banner going'),
  };
}

export async function bannerIn(page) {
  const session = await page.context().newCDPSession(page);
  return bannerOf((method, params) => session.send(method, params));
}

/** The steps' own lines, without their ids and refs. */
export const steps = (reply) => reply.match(/^a\d+ .*/gm).map((line) => line.replace(/^a\d+ | e\d+\b| \(\d+ ms\)/g, ''));

/** A hand takes time to reach a frame that has just appeared, or the browser's Back. What comes sooner is the page's own doing. */
export const reachFor = () => pause(700);
