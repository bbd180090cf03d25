// Tokens, time and memory for everyday browser work, beside three peers and raw CDP.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { executable } from '../support/chromium.mjs';
import { BINARY, sandbox } from '../support/tapline.mjs';
import { rawPage } from './cdp.mjs';
import { agentBrowser, drivers, started } from './drivers.mjs';
import { inTurns, mebibytes, median, number, spread, table, targets, timed } from './measure.mjs';
import { pages } from './pages.mjs';

const ROUNDS = 9;
/** MiB, with the pages of the binary that two processes share counted once. Only Linux tells that. */
const share = (pid, kind) =>
  process.platform === 'linux' ? readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8').match(new RegExp(`${kind}: +(\\d+)`))[1] / 1024 : mebibytes(pid);
const [box, site] = [sandbox(), await pages()];
const chromium = await executable(box);
const all = drivers(box, chromium);
const names = Object.keys(all);
const each = (make) => Object.fromEntries(names.map((name) => [name, make(all[name], name)]));
const [lists, logins, snapshots, servers] = [{}, {}, {}, {}];

await box.ok('stop');
const start = await inTurns(ROUNDS, each((driver, name) => async () => {
  const { ms, result } = await timed(() => started(box, driver));
  lists[name] = countTokens(JSON.stringify(result.tools));
  await result.close();
  return ms;
}));

const idle = await started(box, all.tapline);
await idle.call('status');
const pair = [idle.pid, (await box.json('status')).daemon];
const [memory, heap] = ['Pss', 'Pss_Anon'].map((kind) => pair.reduce((sum, pid) => sum + share(pid, kind), 0));
await idle.close();

for (const name of names) servers[name] = await (all[name].forJobs ?? started)(box, all[name]);
const job = (work) => each((driver, name) => async () => (await timed(() => work(driver, servers[name].call, name))).ms);
const openAll = async (url) => {
  for (const name of names) await all[name].open(servers[name].call, url);
};

const login = await inTurns(ROUNDS, job(async (driver, call, name) => {
  servers[name].replies.length = 0;
  await driver.login(call, site.login);
  logins[name] = [...servers[name].replies];
  for (const fact of [/200/, /name\W+Mia/, /No picture for user 7/]) assert.match(logins[name].join(), fact, name);
}));

const [raw, clickers] = [await rawPage(chromium, join(box.top, 'raw')), {}];
await Promise.all([raw.open(site.counter), openAll(site.counter)]);
for (const name of names) clickers[name] = await all[name].clicker(servers[name].call);
const click = await inTurns(ROUNDS, { ...job((_, __, name) => clickers[name]()), raw: async () => (await timed(() => raw.click('button'))).ms });
assert.equal(await raw.value('count.textContent'), String(ROUNDS + 1));
await raw.close();

// Each daemon is asked for its tabs.
const { command, env } = agentBrowser(box, chromium);
const cli = (program, args, env) => async () => (await timed(() => execFileSync(program, args, { env, cwd: box.project }))).ms;
const warm = await inTurns(ROUNDS * 5, { tapline: cli(BINARY, ['tabs'], box.env), 'agent-browser': cli(command, ['tab', 'list'], env) });

await openAll(site.parcels);
const snapshot = await inTurns(ROUNDS, job(async (driver, call, name) => (snapshots[name] = await driver.snapshot(call))));

for (const name of names) await servers[name].close();
await box.close();
site.close();

const row = (label, cell) => [label, ...names.map((name) => cell(name) ?? '')];
const times = (label, runs) => row(`${label}, ms`, (name) => runs[name] && spread(runs[name]));
const tokens = (name) => countTokens(logins[name].join('\n'));
table([
  ['', ...names],
  row('Tool list, tokens', (name) => number(lists[name])),
  times('Start to tool list', start),
  times('One CLI call to a warm daemon', warm),
  row('Log in and learn status, body and console error: calls', (name) => logins[name].length),
  row('The same, tokens', (name) => number(tokens(name))),
  times('The same', login),
  times(`Click (raw CDP: ${spread(click.raw)})`, click),
  row('Snapshot of a 2,000-row table, tokens', (name) => number(countTokens(snapshots[name]))),
  times('The same', snapshot),
]);
const against = (runs, peers) => median(runs.tapline) / Math.min(...peers.map((name) => median(runs[name])));
targets([
  ["Start to tool list, of agent-browser's time", against(start, ['agent-browser']), 1],
  ["CLI call, of agent-browser's time", against(warm, ['agent-browser']), 1],
  [`Idle client and daemon, MiB (${number(heap)} of them not the binary's pages)`, memory, 25],
  ['Log in, calls', logins.tapline.length, 2],
  ['Log in, tokens', tokens('tapline'), 300],
  ["Log in, of the fastest peer's time", against(login, names.slice(1)), 1],
  ['Click, ms over raw CDP', median(click.tapline) - median(click.raw), 50],
  ["Click, of Playwright MCP's time", against(click, ['Playwright MCP']), 0.1],
  ["Snapshot, of the fastest peer's time", against(snapshot, names.slice(1)), 0.1],
]);
