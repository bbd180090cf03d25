// `explore` beside random clicking under the same checks, in an app with twelve planted bugs.

import { cpus } from 'node:os';
import { BUGS, library } from '../proof/library.mjs';
import { sandbox } from '../support/tapline.mjs';
import { median, number, spread, table, targets } from './measure.mjs';

const ROUNDS = Number(process.env.BENCH_RUNS ?? 3);
const SECONDS = 60;

async function run(seed, ...flags) {
  const [box, app] = [sandbox(), await library()];
  try {
    const { stdout } = await box.cli('--json', 'explore', app.url, '--writes', '--seed', String(seed), '--budget-seconds', String(SECONDS), ...flags);
    const { bugs, covered } = JSON.parse(stdout);
    const times = Object.values(BUGS).map((told) => bugs.find(({ text }) => told.test(text))?.after_ms / 1000);
    return { times, found: times.filter(Number.isFinite).length, rate: (covered.actions * 1000) / covered.took_ms };
  } finally {
    await box.close();
    app.close();
  }
}

const [exploring, random] = [[], []];
for (let seed = 1; seed <= ROUNDS; seed++) {
  exploring.push(await run(seed));
  random.push(await run(seed, '--random'));
}

const both = (cell) => [exploring, random].map(cell);
function timeTo(runs, index) {
  const times = runs.map(({ times }) => times[index]).filter(Number.isFinite);
  return times.length > 0 ? `${number(median(times))} s, in ${times.length} of ${ROUNDS}` : 'never';
}
console.log(`${cpus().length} cores; ${ROUNDS} seeds, ${SECONDS} s each\n`);
table([
  ['', 'explore', 'Random'],
  ['Bugs found', ...both((runs) => spread(runs.map(({ found }) => found)))],
  ['Actions a second', ...both((runs) => spread(runs.map(({ rate }) => rate)))],
  ...Object.keys(BUGS).map((bug, index) => [bug, ...both((runs) => timeTo(runs, index))]),
]);
const [own, baseline] = both((runs) => runs.reduce((sum, { found }) => sum + found, 0));
targets([['Bugs found, as a ratio to random clicking', own / Math.max(baseline, 1), 2, 'at least']]);
