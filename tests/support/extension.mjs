// The user's own Chromium with the real extension in it, and that user's hands: a DevTools pipe that tapline never sees.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { eventually } from './tapline.mjs';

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
  '--no-first-run',
  '--password-store=basic',
  '--window-size=1280,860',
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
];

/** From below the range that the system hands out, so that nothing takes it before the daemon does, or between two. */
async function freePort() {
  for (;;) {
    const [server, port] = [createServer(), randomInt(20_000, 32_000)];
    if (await once(server.listen(port, '127.0.0.1'), 'listening').catch(() => false)) return once(server.close(), 'close').then(() => port);
  }
}

/** What `tapline extension` says, once every client of the sandbox has a free port for it. */
export async function unpack(box) {
  writeFileSync(join(box.home, 'config.toml'), `extension_port = ${await freePort()}\n`);
  const unpacked = await box.json('extension');
  (await import('node:fs')).cpSync('/tmp/ext/extension', unpacked.path, { recursive: true }); // DEV
  return unpacked;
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
  const child = spawn(name, [...FLAGS, ...flags, `--user-data-dir=${join(box.top, 'profile')}`, 'about:blank'], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
    env: { ...process.env, TMPDIR: box.temporary },
  });
  const [send, exited] = [devtools(child), once(child, 'exit')];
  const targets = async () => (await send('Target.getTargets')).targetInfos;

  /** A page, once `ready` holds in it. */
  async function attach(targetId, ready = 'true') {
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
    await page.until(`location.href !== 'about:blank' && document.readyState === 'complete' && ${ready}`);
    return page;
  }

  const open = async (url, more = {}, ready = undefined) => attach((await send('Target.createTarget', { url, ...more })).targetId, ready);
  const { id } = await send('Extensions.loadUnpacked', { path });
  // The extension opens its options when it is installed.
  const opened = await eventually(async () => (await targets()).find(({ url }) => url === `chrome-extension://${id}/pages/options.html`));
  const options = await attach(opened.targetId, `Boolean(standing.dataset.state)`);

  return {
    id,
    send,
    targets,
    open,
    options,
    async pair(code) {
      await options.fill('code', code);
      await options.click('#pair');
    },
    /** The popup's page, for `tab`. It opens behind that tab, which it then takes for the one under the toolbar. */
    async popup(tab) {
      await send('Target.activateTarget', { targetId: tab.targetId });
      return open(`chrome-extension://${id}/pages/popup.html`, { background: true }, `Boolean(enabled.onchange)`);
    },
    async close() {
      send('Browser.close').catch(() => {});
      await exited;
    },
  };
}

/** The same, paired, and with agents allowed to open tabs. */
export async function pairedChromium(box, flags = []) {
  const { path, code } = await unpack(box);
  const chromium = await chromiumWith(box, path, flags);
  await chromium.options.click('#agents-open');
  await chromium.pair(code);
  await eventually(async () => (await box.json('status', '--extension')).extension?.opens_tabs);
  return chromium;
}
