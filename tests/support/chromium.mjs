// A browser that tapline did not launch, with a DevTools port open.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually } from './tapline.mjs';

export const QUIET_FLAGS = ['--disable-background-networking', '--disable-component-update', '--no-first-run', ...(process.getuid?.() === 0 ? ['--no-sandbox'] : [])];

/** Until a browser runs, `status` has the path of the one that will. */
export const executable = async (box) => (await box.json('status')).browser.name;

export async function runningChromium(t, box, ...args) {
  const profile = mkdtempSync(join(tmpdir(), 'tl-profile-'));
  const browser = spawn(await executable(box), ['--headless', ...QUIET_FLAGS, '--remote-debugging-port=0', `--user-data-dir=${profile}`, ...args], { stdio: 'ignore' });
  const ended = once(browser, 'exit');
  t.after(async () => {
    browser.kill();
    await ended;
    await eventually(() => {
      try {
        return !rmSync(profile, { recursive: true, force: true });
      } catch {
        // Its other processes are still writing.
        return false;
      }
    });
  });
  const file = join(profile, 'DevToolsActivePort');
  const [port, path] = await eventually(() => existsSync(file) && readFileSync(file, 'utf8').match(/^(\d+)\n(.+)/)?.slice(1));
  return { browser, file, port, path };
}
