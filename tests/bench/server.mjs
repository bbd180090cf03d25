// `tapline serve` beside the real WireMock, both with their journals on, and nginx with its log: requests a second, start time and memory.
// BENCH_SECONDS sets the length of a run, and BENCH_RUNS their number.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import { certificate } from '../support/proxy.mjs';
import { realWireMock, send, taplineServe } from '../support/wiremock.mjs';
import { inTurns, mebibytes, median, number, spread, table, targets, timed } from './measure.mjs';
import { nginx } from './servers.mjs';

const SECONDS = Number(process.env.BENCH_SECONDS ?? 5);
const RUNS = Number(process.env.BENCH_RUNS ?? 7);
/** Java needs this long under load to reach its full speed. */
const WARM_UP_RUNS = 6;
const CONNECTIONS = 32;
/** The oldest mapping is the last that WireMock tries. */
const WORST_PLACED = '/api/items/0';

const run = async (program, ...args) => (await promisify(execFile)(program, args)).stdout;
const SERVERS = {
  tapline: taplineServe,
  WireMock: (flags) => realWireMock(flags, { java: [] }),
  async nginx([, root]) {
    const answer = () => `location / { default_type application/json; return 200 '{"id":0,"name":"Item 0","tags":["a","b"]}'; }`;
    const server = await nginx(join(root, 'nginx'), certificate(root, 'nginx'), 'access_log log;', answer);
    return { ...server, url: `http://127.0.0.1:${server.port}` };
  },
};

function rootWith(count) {
  const root = mkdtempSync(join(tmpdir(), 'tl-bench-'));
  const mappings = Array.from({ length: count }, (_, id) => ({
    request: { method: 'GET', urlPath: `/api/items/${id}` },
    response: { headers: { 'Content-Type': 'application/json' }, jsonBody: { id, name: `Item ${id}`, tags: ['a', 'b'] } },
  }));
  mkdirSync(join(root, 'mappings'));
  writeFileSync(join(root, 'mappings/all.json'), JSON.stringify({ mappings }));
  return root;
}

async function answering(start, root) {
  const server = await start(['--root-dir', root]);
  assert.equal((await send(server.url, 'GET', WORST_PLACED)).status, 200);
  return server;
}

/** WireMock's journal has no bound, so each run begins with an empty one, or Java would run out of memory. */
async function rate({ url }, flags = [], failure = /Non-2xx|Socket errors/) {
  await send(url, 'DELETE', '/__admin/requests');
  // For the server before it to finish collecting its garbage.
  await pause(1000);
  const report = await run('wrk', '-t1', `-c${CONNECTIONS}`, `-d${SECONDS}s`, '--timeout', '30s', ...flags, url + WORST_PLACED);
  assert.doesNotMatch(report, failure);
  return Number(report.match(/Requests\/sec:\s+([\d.]+)/)[1]);
}

/** WireMock then ends each body by closing the connection, which wrk counts as a read error. */
const rateWithoutKeepAlive = (server, key) =>
  rate(server, ['-H', 'Connection: close'], key.endsWith('WireMock') ? /Non-2xx|(connect|write|timeout) [1-9]/ : undefined);

async function firstAnswer(start, root) {
  const { ms, result } = await timed(() => answering(start, root));
  await result.close();
  return ms;
}

const each = (servers, make) => Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, make(server, name)]));

const roots = { 1: rootWith(1), 10_000: rootWith(10_000) };
const all = Object.fromEntries(Object.entries(roots).flatMap(([count, root]) => Object.entries(SERVERS).map(([name, start]) => [`${count} ${name}`, [start, root]])));
const running = {};
let results;
try {
  const starts = await inTurns(RUNS, each(all, (server) => () => firstAnswer(...server)));
  for (const [key, server] of Object.entries(all)) {
    running[key] = await answering(...server);
    for (let done = 0; key.endsWith('WireMock') && done < WARM_UP_RUNS; done++) await rate(running[key]);
  }
  const rates = await inTurns(RUNS, each(running, (server) => () => rate(server)));
  const closing = await inTurns(RUNS, each(running, (server, key) => () => rateWithoutKeepAlive(server, key)));
  const result = (key) => ({ starts: starts[key], rates: rates[key], closing: closing[key], mebibytes: mebibytes(running[key].pid) });
  results = each(roots, (_, count) => each(SERVERS, (_, name) => result(`${count} ${name}`)));
} finally {
  for (const server of Object.values(running)) await server.close();
  for (const root of Object.values(roots)) rmSync(root, { recursive: true });
}

console.log(`${cpus().length} × ${cpus()[0].model}, shared with wrk; ${CONNECTIONS} connections; median (range) of ${RUNS} runs of ${SECONDS} s\n`);
const rows = Object.entries(results).flatMap(([count, servers]) =>
  Object.entries(servers).map(([name, { rates, closing, starts, mebibytes }]) => [number(Number(count)), name, spread(rates), spread(closing), spread(starts), number(mebibytes)]),
);
table([['Mappings', 'Server', 'Requests a second', 'Without keep-alive', 'First answer, ms', 'Memory after the load, MiB'], ...rows]);

const [one, many] = Object.values(results);
const ratio = (field, a, b) => median(a[field]) / median(b[field]);
targets([
  ["Rate at 10,000 mappings, of nginx's", ratio('rates', many.tapline, many.nginx), 0.4, 'at least'],
  ["Rate at 1, of WireMock's", ratio('rates', one.tapline, one.WireMock), 3, 'at least'],
  ["Rate at 10,000, of WireMock's", ratio('rates', many.tapline, many.WireMock), 100, 'at least'],
  ['Rate at 10,000, of its own at 1', ratio('rates', many.tapline, one.tapline), 0.7, 'at least'],
  ["First answer at 1, of WireMock's time", ratio('starts', one.tapline, one.WireMock), 0.05],
  ["First answer at 10,000, of WireMock's time", ratio('starts', many.tapline, many.WireMock), 0.05],
  ['Memory, MiB', Math.max(one.tapline.mebibytes, many.tapline.mebibytes), 100],
]);
