// The floor: one page over the DevTools pipe, with nothing on top.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { QUIET_FLAGS } from '../support/chromium.mjs';

export async function rawPage(executable, profile) {
  const flags = ['--headless', ...QUIET_FLAGS, '--remote-debugging-pipe', `--user-data-dir=${profile}`];
  const browser = spawn(executable, flags, { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
  const waiting = new Map();
  let [last, unread] = [0, ''];
  browser.stdio[4].setEncoding('utf8').on('data', (chunk) => {
    const messages = (unread + chunk).split('\0');
    unread = messages.pop();
    for (const { id, method, result, error } of messages.map((text) => JSON.parse(text))) {
      waiting.get(id ?? method)?.(error ? Promise.reject(new Error(error.message)) : result);
      waiting.delete(id ?? method);
    }
  });
  const awaited = (key) => new Promise((resolve) => waiting.set(key, resolve));
  const command = (method, params, sessionId) => {
    browser.stdio[3].write(`${JSON.stringify({ id: ++last, method, params, sessionId })}\0`);
    return awaited(last);
  };
  const { targetId } = await command('Target.createTarget', { url: 'about:blank' });
  const { sessionId } = await command('Target.attachToTarget', { targetId, flatten: true });
  const send = (method, params) => command(method, params, sessionId);
  const value = async (expression) => (await send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true })).result.value;
  return {
    send,
    value,
    async open(url) {
      await send('Page.enable');
      await Promise.all([awaited('Page.loadEventFired'), send('Page.navigate', { url })]);
      await send('Page.disable');
    },
    async click(selector) {
      const { x, y } = await value(`document.querySelector('${selector}').getBoundingClientRect().toJSON()`);
      for (const type of ['mousePressed', 'mouseReleased']) await send('Input.dispatchMouseEvent', { type, x: x + 5, y: y + 5, button: 'left', clickCount: 1 });
    },
    close: () => Promise.all([once(browser, 'exit'), void command('Browser.close')]),
  };
}
