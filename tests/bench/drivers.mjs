// tapline and its peers, each with the fewest calls that do a job. All launch the same headless Chromium.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { QUIET_FLAGS } from '../support/chromium.mjs';
import { BINARY } from '../support/tapline.mjs';
import { npmPeer } from './measure.mjs';
import { EMAIL, PASSWORD } from './pages.mjs';

export const VERSIONS = { '@playwright/mcp': '0.0.86', 'chrome-devtools-mcp': '1.13.0', 'agent-browser': '0.41.2' };
const peer = (name, path) => join(npmPeer(name, VERSIONS[name]), path);

/** Its native program, without the launcher in Node that would slow it. */
export function agentBrowser(box, executable) {
  const command = peer('agent-browser', `bin/agent-browser-${process.platform}-${process.arch}`);
  chmodSync(command, 0o755);
  const env = { ...box.env, HOME: box.top, XDG_RUNTIME_DIR: box.temporary, AGENT_BROWSER_EXECUTABLE_PATH: executable, AGENT_BROWSER_ARGS: QUIET_FLAGS.join(), AGENT_BROWSER_IDLE_TIMEOUT_MS: '300000' };
  return { command, env };
}

/** `replies` keeps the text of every call. */
export async function started(box, { command, args, env = box.env }) {
  const [client, transport] = [new Client({ name: 'bench', version: '1' }), new StdioClientTransport({ command, args, env, cwd: box.project, stderr: 'ignore' })];
  await client.connect(transport);
  const [{ tools }, replies] = [await client.listTools(), []];
  async function call(name, args = {}) {
    const { isError, content } = await client.callTool({ name, arguments: args });
    const text = content.map((part) => part.text).join('\n');
    assert.ok(!isError, `${name}: ${text}`);
    replies.push(text);
    return text;
  }
  return { tools, replies, call, pid: transport.pid, close: () => client.close() };
}

function asCli(box, { command, env }) {
  const replies = [];
  const call = async (...args) => replies[replies.push((await promisify(execFile)(command, args, { env, cwd: box.project, maxBuffer: 1 << 26 })).stdout) - 1];
  return { replies, call, close: () => call('close') };
}

export const drivers = (box, executable) => ({
  tapline: {
    command: BINARY,
    args: ['mcp'],
    open: (call, url) => call('navigate', { url }),
    snapshot: (call) => call('snapshot'),
    clicker: (call) => () => call('click', { target: 'button "Add"' }),
    async login(call, url) {
      await call('navigate', { url });
      const fields = [{ target: 'textbox "Email"', value: EMAIL }, { target: 'textbox "Password"', value: PASSWORD }];
      await call('run', { steps: [{ fill: { fields } }, { click: 'button "Log in"' }] });
    },
  },
  'Playwright MCP': {
    command: process.execPath,
    args: [peer('@playwright/mcp', 'cli.js'), '--headless', '--isolated', '--executable-path', executable, ...QUIET_FLAGS.filter((flag) => flag === '--no-sandbox')],
    open: (call, url) => call('browser_navigate', { url }),
    snapshot: (call) => call('browser_snapshot'),
    clicker: (call) => () => call('browser_click', { target: 'button' }),
    async login(call, url) {
      await call('browser_navigate', { url });
      const page = await call('browser_snapshot');
      const ref = (name) => page.match(new RegExp(`"${name}" .*?ref=(\\w+)`))[1];
      await call('browser_fill_form', { fields: Object.entries({ Email: EMAIL, Password: PASSWORD }).map(([name, value]) => ({ name, value, type: 'textbox', target: ref(name) })) });
      await call('browser_click', { target: ref('Log in') });
      const index = Number((await call('browser_network_requests', { static: false })).match(/(\d+)\. \[POST/)[1]);
      await call('browser_network_request', { index, part: 'response-body' });
      await call('browser_console_messages', { level: 'error' });
    },
  },
  'chrome-devtools-mcp': {
    command: process.execPath,
    args: [
      peer('chrome-devtools-mcp', 'out/Default/gen/src/bin/chrome-devtools-mcp.js'),
      ...['--headless', '--isolated', '--no-usage-statistics', '--no-performance-crux', `--executablePath=${executable}`, ...QUIET_FLAGS.map((flag) => `--chromeArg=${flag}`)],
    ],
    env: { ...box.env, CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: '1' },
    open: (call, url) => call('navigate_page', { pageId: 1, url }),
    snapshot: (call) => call('take_snapshot', { pageId: 1 }),
    async clicker(call) {
      const [, uid] = (await this.snapshot(call)).match(/uid=(\w+) button/);
      return () => call('click', { pageId: 1, uid });
    },
    async login(call, url) {
      await this.open(call, url);
      const [page, pageId] = [await this.snapshot(call), 1];
      const uid = (element) => page.match(new RegExp(`uid=(\\w+) ${element}`))[1];
      await call('fill_form', { pageId, elements: [{ uid: uid('textbox "Email'), value: EMAIL }, { uid: uid('textbox "Password'), value: PASSWORD }] });
      await call('click', { pageId, uid: uid('button') });
      await call('get_network_request', { pageId, reqid: Number((await call('list_network_requests', { pageId })).match(/reqid=(\d+) POST/)[1]) });
      await call('list_console_messages', { pageId });
    },
  },
  'agent-browser': {
    ...agentBrowser(box, executable),
    args: ['mcp'],
    // Its MCP tools run its CLI and answer in JSON, so the CLI is the faster and the shorter way.
    forJobs: asCli,
    open: (call, url) => call('open', url),
    snapshot: (call) => call('snapshot'),
    clicker: (call) => () => call('click', 'button'),
    async login(call, url) {
      const page = await call('batch', `open ${url}`, 'network requests --clear', 'console --clear', 'snapshot -i');
      const ref = (name) => `@${page.match(new RegExp(`${name} ?\\W+ref=(\\w+)`))[1]}`;
      const steps = [`fill ${ref('Email')} ${EMAIL}`, `fill ${ref('Password')} ${PASSWORD}`, `click ${ref('Log in')}`, 'wait --text Hello'];
      const seen = await call('batch', ...steps, 'network requests --method POST', 'console');
      await call('network', 'request', seen.match(/\[([\d.]+)\] POST/)[1], '--json');
    },
  },
});
