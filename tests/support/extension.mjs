// The user's own Chromium with the real extension in it, and that user's hands: a DevTools pipe that tapline never sees.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from './ports.mjs';
import { eventually } from './tapline.mjs';

/** @typedef {ReturnType<typeof import('./tapline.mjs').sandbox>} Box */
/** @typedef {{ targetId: string, run: (expression: string) => Promise<any> }} Page */

const POPUP_IS_READY = 'Boolean(enabled.onchange)';
const FLAGS = [
  '--headless',
  '--remote-debugging-pipe',
  '--enable-unsafe-extension-debugging',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-component-extensions-with-background-pages',
  '--disable-domain-reliability',
  '--disable-sync',
  '--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying',
  '--disable-dev-shm-usage',
  // The bar that tells of a debugger slides in, and moves the page under a test.
  '--silent-debugger-extension-api',
  '--no-first-run',
  '--password-store=basic',
  '--window-size=1280,860',
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
];

/** What `tapline extension` says, once every client of the sandbox has a free port for it. */
export async function unpack(box) {
  writeFileSync(join(box.home, 'config.toml'), `extension_port = ${await freePort()}\n`);
  return box.json('extension');
}

function devtools(child) {
  const pending = new Map();
  let [last, rest] = [0, ''];
  child.stdio[4].setEncoding('utf8').on('data', (text) => {
    const messages = (rest + text).split('\0');
    rest = messages.pop();
    for (const { id, result, error } of messages.map((message) => JSON.parse(message))) pending.get(id)?.(result, error);
  });
  child.stdio[3].on('error', () => {});
  child.on('exit', () => pending.forEach((answer) => answer(undefined, { message: 'the browser exited' })));
  return (method, params = {}, sessionId = undefined) =>
    new Promise((resolve, reject) => {
      pending.set(++last, (result, error) => (error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result)));
      child.stdio[3].write(`${JSON.stringify({ id: last, method, params, sessionId })}\0`);
    });
}

/** Starts a browser, and loads the extension from the folder `path`. */
export async function chromiumWith(box, path, flags = []) {
  const { name } = (await box.json('status', '--no-daemon')).browser;
  const child = spawn(name, [...FLAGS, ...flags, `--user-data-dir=${mkdtempSync(join(box.top, 'profile'))}`, 'about:blank'], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
    env: { ...process.env, TMPDIR: box.temporary },
  });
  const [send, exited] = [devtools(child), once(child, 'exit')];
  await send('Browser.setDownloadBehavior', { behavior: 'allow', downloadPath: box.temporary });
  const targets = async () => (await send('Target.getTargets')).targetInfos;

  /** A page or a worker. @param {string} targetId */
  async function reach(targetId) {
    const { sessionId } = await send('Target.attachToTarget', { targetId, flatten: true });
    const command = (method, params) => send(method, params, sessionId);
    async function run(expression) {
      const { result, exceptionDetails } = await command('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true });
      assert.equal(exceptionDetails, undefined, result.description);
      return result.value;
    }
    const page = {
      targetId,
      command,
      run,
      // A document that is being replaced fails the question.
      until: (expression) => eventually(() => run(expression).catch(() => false), expression),
      shows: (text) => page.until(`document.body.innerText.includes(${JSON.stringify(text)})`),
      click: (selector) => page.until(`(it => it && !it.disabled && (it.click(), true))(document.querySelector(${JSON.stringify(selector)}))`),
      fill: (id, value) => run(`${id}.value = ${JSON.stringify(value)}; ${id}.dispatchEvent(new Event('change'))`),
      close: () => send('Target.closeTarget', { targetId }),
    };
    return page;
  }

  /** A page, once `ready` holds in it. @param {string} targetId */
  async function attach(targetId, ready = 'true') {
    const page = await reach(targetId);
    await page.until(`location.href !== 'about:blank' && document.readyState === 'complete' && ${ready}`);
    return page;
  }

  const open = async (url, more = {}, ready = undefined) => attach((await send('Target.createTarget', { url, ...more })).targetId, ready);
  const { id } = await send('Extensions.loadUnpacked', { path });
  /** @param {string} file */
  const own = async (file) => (await eventually(async () => (await targets()).find(({ url }) => url === `chrome-extension://${id}/${file}`), file)).targetId;
  // The extension opens its options when it is installed.
  const options = await attach(await own('pages/options.html'), `Boolean(standing.dataset.state)`);

  /** The popup's page, for `page`. It opens behind that tab, which it then takes for the one under the toolbar. @param {Page} page */
  async function popup({ targetId }) {
    await send('Target.activateTarget', { targetId });
    return open(`chrome-extension://${id}/pages/popup.html`, { background: true }, POPUP_IS_READY);
  }

  /** Sets a field of the options, and waits until it is stored. @param {string} field @param {string | number | boolean} value */
  async function choose(field, value) {
    await options.run(`${field}.${typeof value === 'boolean' ? 'checked' : 'value'} = ${JSON.stringify(value)}; ${field}.dispatchEvent(new Event('change'))`);
    await stored(field, value);
  }

  /** The worker hears of a change before it hears a question that is asked after it. @param {string} name @param {unknown} value */
  async function stored(name, value) {
    await options.until(`chrome.storage.local.get('${name}').then(({ ${name} }) => String(${name}) === '${value}')`);
    await options.run(`chrome.runtime.sendMessage({ ask: 'view' })`);
  }

  /** @param {'none' | 'open' | 'any'} agents */
  async function allow(agents) {
    await options.run(`document.querySelector('#agents-${agents}').onchange()`);
    await stored('agents', agents);
  }

  /** @param {Page} page */
  const badge = ({ targetId }) =>
    options.run(`chrome.debugger.getTargets().then((all) => chrome.action.getBadgeText({ tabId: all.find(({ id }) => id === '${targetId}').tabId }))`);

  return {
    id,
    send,
    targets,
    attach,
    open,
    options,
    popup,
    choose,
    allow,
    badge,
    /** @param {Page} page @param {string} text */
    badgeComesTo: (page, text) => eventually(async () => (await badge(page)) === text, `the badge "${text}"`),
    worker: async () => reach(await own('background.js')),
    endWorker: async () => send('Target.closeTarget', { targetId: await own('background.js') }),
    /** @param {string} code */
    async pair(code) {
      await options.fill('code', code);
      await options.click('#pair');
    },
    /** Gives the popup, in which it was enabled. @param {Page} page */
    async enable(page) {
      const opened = await popup(page);
      await opened.click('#enabled');
      await opened.shows('Captured');
      return opened;
    },
    /** The popup as the toolbar opens it, which is what lets the extension have the tab's sound. @param {Page} page */
    async toolbarPopup(page) {
      await send('Target.activateTarget', { targetId: page.targetId });
      const [url, { targetInfos }] = [await page.run('location.href'), await send('Target.getTargets', { filter: [{ type: 'tab' }] })];
      await send('Extensions.triggerAction', { id, targetId: targetInfos.find((tab) => tab.url === url).targetId });
      return attach(await own('pages/popup.html'), POPUP_IS_READY);
    },
    /** Closes every page but the options, and puts those back as they were at first. */
    async reset() {
      await Promise.all([allow('none'), choose('patterns', ''), choose('idleMinutes', 30)]);
      await eventually(async () => {
        const others = (await targets()).filter(({ type, targetId }) => type === 'page' && targetId !== options.targetId);
        await Promise.allSettled(others.map(({ targetId }) => send('Target.closeTarget', { targetId })));
        return others.length === 0;
      });
    },
    async close() {
      send('Browser.close').catch(() => {});
      await exited;
    },
  };
}

/**
 * The same, paired.
 * @param {Box} box @param {{ flags?: string[], agents?: 'none' | 'open' | 'any' }} [choices]
 */
export async function pairedChromium(box, { flags = [], agents = 'open' } = {}) {
  const { path, code } = await unpack(box);
  const chromium = await chromiumWith(box, path, flags);
  await chromium.allow(agents);
  await chromium.pair(code);
  await chromium.options.shows('Connected');
  return chromium;
}

/** The id of the tab with this title, once it is listed. @param {(tool: string) => Promise<string>} call @param {string} title */
export const tabNamed = (call, title) => eventually(async () => (await call('tabs')).match(new RegExp(`^(t\\d+) "${title}"`, 'm'))?.[1], `a tab named ${title}`);
