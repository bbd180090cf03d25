// Tokens and time for everyday browser work, beside Playwright MCP, over MCP and in the same Chromium.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { json, site } from '../support/site.mjs';
import { repeat, sandbox } from '../support/tapline.mjs';
import { median, npmPeer, number, spread, table, timed } from './measure.mjs';

const ROUNDS = 7;
const { serve, close } = await site();
serve(json({ user: { id: 7, name: 'Mia' } }), { path: '/api/session' });
const login = serve(`<title>Sign in</title><h1>Sign in</h1>
  <form id=form><label>Email <input name=email></label><label>Password <input name=password type=password></label>
  <button>Log in</button></form><p id=said role=status></p><script>
  form.onsubmit = async (event) => {
    event.preventDefault();
    const body = JSON.stringify(Object.fromEntries(new FormData(form)));
    const { user } = await (await fetch('/api/session', { method: 'POST', body })).json();
    said.textContent = 'Hello, ' + user.name;
    console.error('No picture for user ' + user.id);
  };</script>`);
const row = (n) => `<tr><td><a href=/parcels/${n}>Parcel ${n}</a><td>Depot ${n % 9}<td>${(n * 13) % 70} kg<td><button>Track ${n}</button>`;
const parcels = serve(`<title>Parcels</title><h1>Parcels</h1><table><tr><th>Parcel<th>Depot<th>Weight<th>Action${repeat(2000, row)}</table>`);

const box = sandbox();
// Until a browser runs, this is the path of the one that will.
const executable = (await box.json('status')).browser.name;
const ours = await box.connect();
const steps = [
  { fill: { fields: [{ target: 'textbox "Email"', value: 'mia@example.test' }, { target: 'textbox "Password"', value: 'open-sesame' }] } },
  { click: 'button "Log in"' },
];
const session = (await ours.call('navigate', { url: login })) + (await ours.call('run', { steps }));
assert.match(session, /POST \/api\/session 200 \{"user"[^]*No picture for user 7/);

const flags = ['--headless', '--isolated', '--executable-path', executable, ...(process.getuid?.() === 0 ? ['--no-sandbox'] : [])];
const peer = new Client({ name: 'bench', version: '1' });
const args = [join(npmPeer('@playwright/mcp', '0.0.86'), 'cli.js'), ...flags];
await peer.connect(new StdioClientTransport({ command: process.execPath, args, cwd: box.project }));
const theirs = async (name, args = {}) => {
  const reply = await peer.callTool({ name, arguments: args });
  assert.ok(!reply.isError, reply.content[0].text);
  return reply.content[0].text;
};

await ours.call('navigate', { url: parcels });
await theirs('browser_navigate', { url: parcels });
const snapshots = [[], []];
for (let round = 0; round < ROUNDS; round++) {
  snapshots[0].push(await timed(() => ours.call('snapshot')));
  snapshots[1].push(await timed(() => theirs('browser_snapshot')));
}
const times = snapshots.map((runs) => runs.map(({ ms }) => ms));
const tokens = (label, texts) => {
  const counts = texts.map((text) => countTokens(text));
  return [label, ...counts.map(number), number(counts[0] / counts[1])];
};
table([
  ['', 'tapline', 'Playwright MCP', 'Ratio'],
  tokens('Tool list, tokens', await Promise.all([ours.client, peer].map(async (client) => JSON.stringify((await client.listTools()).tools)))),
  tokens('Snapshot of a 2,000-row table, tokens', snapshots.map((runs) => runs[0].result)),
  ['The same, ms', ...times.map(spread), number(median(times[0]) / median(times[1]))],
  ['Log in and see status, body and console error, tokens', `${countTokens(session)}, in 2 calls`, '', ''],
]);
await peer.close();
await box.close();
close();
