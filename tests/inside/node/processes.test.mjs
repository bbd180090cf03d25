import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, readdirSync, statSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually } from '../../support/tapline.mjs';
import { standInProxy } from './proxy.mjs';
import { app, appFrame, runtimes, serve, start, variables } from './support.mjs';

for (const [runtime, node] of runtimes()) {
  test(`${runtime}: output, stack traces and the exit code are as they are alone`, async (t) => {
    // The native driver is built for one Node.
    const args = [app('unchanged.cjs'), ...(node === process.execPath ? ['better-sqlite3'] : [])];
    const { env } = await standInProxy(t);
    const watched = start(t, args, { node, env });
    assert.deepEqual(await watched.ended, await start(t, args, { node, alone: true }).ended);
    assert.equal(watched.records('exception').at(-1).message, 'in a callback');
  });

  test(`${runtime}: workers and children tell their exceptions, and each exit is told`, async (t) => {
    const program = start(t, [app('family.cjs')], { node });
    assert.equal((await program.ended).code, 3);
    const { pid } = program.child;
    const failures = program.records('exception').map((record) => [variables(appFrame(record)).job.who, record.pid === pid, record.thread > 0]);
    assert.deepEqual(failures.sort(), [['child', false, false], ['worker', true, true]]);
    assert.deepEqual(program.records('exit').map(({ code, signal }) => signal ?? code).sort(), [1, 1, 3, 4, 'SIGKILL']);
    const hello = program.records('hello').find((record) => record.pid === pid && record.thread === 0);
    assert.deepEqual([hello.runtime, hello.parent, hello.command], ['node', process.pid, [node, app('family.cjs')]]);
  });
}

test('a program runs on when the spool is gone', async (t) => {
  const { code, stdout, stderr } = await start(t, ['-e', 'console.error(new Error("logged").message)'], { env: { TAPLINE_SPOOL: app('missing') } }).ended;
  assert.deepEqual([code, stdout, stderr], [0, '', 'logged\n']);
});

test('a debugger that the person attaches is never stopped by an exception', async (t) => {
  const { WebSocket } = await import('ws');
  const server = await serve(t, ['--inspect=127.0.0.1:0', app('express.mjs')]);
  const socket = new WebSocket(server.printed.stderr.match(/ws:\S+/)[0]).on('error', () => {});
  await once(socket, 'open');
  socket.send(JSON.stringify({ id: 1, method: 'Debugger.enable' }));
  await once(socket, 'message');
  assert.equal((await server.get('/throws?n=1')).status, 500);
  assert.equal(server.the('exception').name, 'TypeError');
});

test('a full file is followed by the next only once exec has taken it, and what was lost is counted', async (t) => {
  const server = await serve(t, [app('plain.cjs'), 'http']);
  const [name] = readdirSync(server.spool);
  const first = join(server.spool, name);
  while (statSync(first).size < 4 * 1024 * 1024) await server.get('/floods');
  await server.get('/floods');
  assert.deepEqual(readdirSync(server.spool), [name]);
  assert.ok(statSync(first).size < 4 * 1024 * 1024 + 1000);

  unlinkSync(first);
  await server.get('/throws?n=1');
  const next = await eventually(() => readdirSync(server.spool)[0]);
  assert.equal(next, name.replace('-0.jsonl', '-1.jsonl'));
  const gap = JSON.parse(readFileSync(join(server.spool, next), 'utf8').split('\n')[0]);
  assert.ok(gap.what === 'records' && gap.count > 1000, JSON.stringify(gap));
});
