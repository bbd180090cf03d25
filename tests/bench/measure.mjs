// What the benchmarks share: installing a peer, timing, and printing a table.

import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';

export const PEERS = process.env.PEERS;

/** The folder of an npm package, which is installed on first use. */
export function npmPeer(name, version) {
  const prefix = join(PEERS, `${name.replace('/', '-')}-${version}`);
  const folder = join(prefix, 'node_modules', name);
  if (!existsSync(folder)) {
    console.error(`installing ${name} ${version}`);
    mkdirSync(prefix, { recursive: true });
    execFileSync('npm', ['install', '--no-save', '--prefix', prefix, `${name}@${version}`], { stdio: ['ignore', 2, 2] });
  }
  return folder;
}

/** A program of a Python package, which is installed on first use. PYTHON names an interpreter that is new enough for it. */
export function pythonPeer(name, version, program) {
  const prefix = join(PEERS, `${name}-${version}`);
  const path = join(prefix, 'bin', program);
  if (!existsSync(path)) {
    console.error(`installing ${name} ${version}`);
    execFileSync(process.env.PYTHON ?? 'python3', ['-m', 'venv', '--clear', prefix]);
    execFileSync(join(prefix, 'bin/pip'), ['install', '--quiet', `${name}==${version}`], { stdio: ['ignore', 2, 2] });
  }
  return path;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work) {
  const start = performance.now();
  const result = await work();
  return { ms: performance.now() - start, result };
}

/** The milliseconds that each of `runs` gives, taking turns so that a slow spell hits all alike. One more round warms up. */
export async function inTurns(rounds, runs) {
  const times = Object.fromEntries(Object.keys(runs).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, run] of Object.entries(runs)) times[name].push(await run());
  }
  Object.values(times).forEach((all) => all.shift());
  return times;
}

/** Returns once the machine is idle, or after a minute. tapline indexes text after a load, which must not slow the next peer. */
export async function untilIdle() {
  const busy = () => cpus().reduce((sum, { times }) => sum + times.user + times.sys, 0);
  for (let tries = 0; tries < 120; tries++) {
    const before = busy();
    await pause(500);
    if (busy() - before < 100) return;
  }
}

/** Resident memory. */
export const mebibytes = (pid) => Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024;

export const number = (value) => value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 2 : 0 });

/** `12 (10–15)`. */
export const spread = (values) => `${number(median(values))} (${number(Math.min(...values))}–${number(Math.max(...values))})`;

/** As Markdown, with the first row for a heading. */
export function table([heading, ...rows]) {
  console.log([heading, heading.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n') + '\n');
}

/** Each row is what was measured, its value, and the most that is wanted; or with `'at least'` after it, the least. */
export function targets(rows) {
  const judged = ([what, got, bound, side = 'at most']) => [what, number(got), `${side} ${number(bound)}`, (side === 'at most' ? got <= bound : got >= bound) ? 'yes' : 'NO'];
  table([['Target', 'Measured', 'Wanted', 'Met'], ...rows.map(judged)]);
}
