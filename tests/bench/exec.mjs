// A backend under `exec` beside the same backend alone: its rate through Vite's proxy, a request's time, and its start.
// BENCH_SECONDS sets the length of a run, and BENCH_RUNS their number.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { cpus } from 'node:os';
import { createInterface } from 'node:readline';
import { PYTHON, withApps } from '../inside/support.mjs';
import { freePort } from '../support/ports.mjs';
import { inTurns, median, number, spread, table, targets, timed, untilIdle } from './measure.mjs';

const SECONDS = Number(process.env.BENCH_SECONDS ?? 2);
const RUNS = Number(process.env.BENCH_RUNS ?? 5);
/** As many as a browser opens to one host. */
const CONNECTIONS = 6;
const APPS = { Express: [process.execPath, 'shop.mjs'], Django: [PYTHON, 'desk.py'] };

const endings = [];
const box = withApps({ after: (ending) => endings.push(ending) });
await box.ok('proxy', 'start');

async function start(way, command, env) {
  const child = way === 'exec' ? box.start(['exec', '--', ...command], { env }) : box.start(command.slice(1), { binary: command[0], env });
  child.stderr.resume();
  const [line] = await once(createInterface(child.stdout), 'line');
  const port = Number(line.match(/port (\d+)/)[1]);
  return { port, stop: () => (child.kill(), once(child, 'exit')) };
}

async function ask(port, path, agent) {
  const [response] = await once(get({ host: '127.0.0.1', port, path, agent }), 'response');
  assert.equal(response.statusCode, 200);
  await once(response.resume(), 'end');
}

/** Requests a second. The time runs until all that they caused is on the timeline. */
async function rate({ port }, path, keepAlive, connections) {
  await untilIdle();
  const [agent, began] = [new Agent({ keepAlive }), performance.now()];
  let count = 0;
  await Promise.all(Array.from({ length: connections }, async () => {
    for (; performance.now() - began < SECONDS * 1000; count++) await ask(port, path, agent);
  }));
  agent.destroy();
  await box.ok('requests', '--limit', '1');
  return (count * 1000) / (performance.now() - began);
}

/** `measure` gets what `starting` gave for each way, in turns. */
async function beside(starting, measure) {
  const running = { alone: await starting('alone'), exec: await starting('exec') };
  const results = await inTurns(RUNS, { alone: () => measure(running.alone[0]), exec: () => measure(running.exec[0]) });
  await Promise.all(Object.values(running).flat().map((program) => program.stop()));
  return results;
}

const [rows, wanted] = [[], []];
const added = ({ alone, exec }) => median(exec) - median(alone);
try {
  for (const [name, command] of Object.entries(APPS)) {
    const first = async (way) => {
      const { ms, result: program } = await timed(async () => {
        const program = await start(way, command);
        return ask(program.port, '/api/five', false).then(() => program);
      });
      return program.stop().then(() => ms);
    };
    const times = await inTurns(RUNS * 2 + 1, { alone: () => first('alone'), exec: () => first('exec') });
    rows.push([`${name}, from its start to its first answer, ms`, spread(times.alone), spread(times.exec), `+${number(added(times))}`]);
    wanted.push([`${name}, ms added to start-up`, added(times), 150]);
  }
  for (const keepAlive of [true, false]) {
    const how = keepAlive ? 'kept alive' : 'a connection each';
    const behindVite = async (way) => {
      const api = await start(way, APPS.Express);
      const env = { API: `http://127.0.0.1:${api.port}`, PORT: await freePort(), KEEP_ALIVE: keepAlive ? '1' : '' };
      return [await start(way, [process.execPath, 'gateway.mjs'], env), api];
    };
    for (const [work, path] of [['a 1 ms query', '/api/search'], ['a constant', '/api/items']]) {
      const rates = await beside(behindVite, (vite) => rate(vite, path, keepAlive, CONNECTIONS));
      const share = median(rates.exec) / median(rates.alone);
      rows.push([`Through Vite's proxy to ${work}, ${how}, requests a second`, spread(rates.alone), spread(rates.exec), `${number(share)}×`]);
      wanted.push([`Share of the rate through Vite to ${work}, ${how}`, share, 0.7, 'at least']);
    }
    for (const [name, command] of Object.entries(APPS)) {
      const times = await beside(async (way) => [await start(way, command)], async (app) => 1000 / (await rate(app, '/api/five', keepAlive, 1)));
      rows.push([`${name} with five statements, ${how}, ms`, spread(times.alone), spread(times.exec), `+${number(added(times))}`]);
      wanted.push([`${name}, ms added to five statements, ${how}`, added(times), 2]);
    }
  }
} finally {
  for (const ending of endings) await ending();
}

console.log(`${cpus().length} × ${cpus()[0].model}, shared with the load; median (range) of ${RUNS} runs of ${SECONDS} s\n`);
table([['Work', 'Alone', 'Under `exec`', ''], ...rows]);
targets(wanted);
