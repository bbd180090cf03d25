// Things going wrong under tapline: processes killed, a full disk, and databases that are damaged or too new.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { isRunning, processesWith } from '../support/processes.mjs';
import { proxyIn } from '../support/proxy.mjs';
import { json, siteFor } from '../support/site.mjs';
import { BINARY, eventually, sandboxFor } from '../support/tapline.mjs';

const store = (box, name = '') => join(box.home, 'store', name);

/** A page whose button starts a request that is never answered, and that says when it has come. */
async function hanging(t) {
  const { serve } = await siteFor(t);
  const seen = { requests: 0 };
  return { seen, url: serve(`<button onclick="fetch('${serve(() => seen.requests++)}')">Hang</button>`) };
}

test('every rule, flow and case that was acknowledged outlives a daemon killed while it writes', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const { call, raw } = await box.connect();
  const done = { rules: [], flows: [], cases: [] };
  for (const round of [1, 2, 3]) {
    const id = (await call('navigate', { url: serve(`<script>missing${round}()</script>`) })).match(/! (c\d+)/)[1];
    const { daemon } = await box.json('status');
    let isKilled = false;
    const keep = async (list, tool, args) => {
      for (let n = 0; !isKilled; n++) {
        const name = `${round}-${n}`;
        const { isError, content } = await raw('call', { tool, args: args(name) });
        assert.ok(!isError || isKilled, content[0].text);
        if (!isError) list.push({ name, round, reply: content[0].text });
      }
    };
    const writers = [
      keep(done.rules, 'mock', (name) => ({ url: `/rule/${name}`, body: name.repeat(5000) })),
      keep(done.flows, 'flow_save', (name) => ({ path: `tapline/${name}.yaml` })),
      keep(done.cases, 'case_open', (name) => ({ id, expect: { text: name } })),
    ];
    const isUnderWay = () => Object.values(done).every((list) => list.filter((one) => one.round === round).length > round);
    await Promise.all([...writers, eventually(isUnderWay).finally(() => (isKilled = process.kill(daemon, 'SIGKILL')))]);
  }
  assert.deepEqual((await box.json('status')).problems, []);
  const rules = await box.ok('--json', 'rules', '--limit', '10000');
  for (const { name } of done.rules) assert.ok(rules.includes(`"/rule/${name}"`), name);
  for (const { name } of done.flows) assert.match(readFileSync(join(box.project, `tapline/${name}.yaml`), 'utf8'), /^version: 1[^]*navigate: .*\n$/);
  for (const { reply } of done.cases) await call('call', { tool: 'case_show', args: { id: reply.match(/k\d+/)[0] } });
});

test('a call ends with its cause when its browser is killed or its tab goes, and the next one works', async (t) => {
  const [box, { seen, url }] = [sandboxFor(t), await hanging(t)];
  const { call, raw } = await box.connect();
  const endings = [
    [/closed/, () => call('call', { tool: 'tab_close' })],
    [/crashed/, () => processesWith('--type=renderer').filter((id) => processesWith(box.temporary).includes(id)).forEach((id) => process.kill(id, 'SIGKILL'))],
    [/browser/, async () => process.kill((await box.json('status')).browser.process_id, 'SIGKILL')],
  ];
  for (const [cause, end] of endings) {
    await call('navigate', { url });
    const before = seen.requests;
    const click = raw('click', { target: 'button', settle_ms: 30_000 });
    await eventually(() => seen.requests > before);
    await end();
    assert.match((await click).content[0].text, cause);
  }
  assert.match(await call('navigate', { url }), /button "Hang"/);
});

test("a client killed in the middle of a call leaves no browser, and the daemon goes on", async (t) => {
  const [box, { seen, url }] = [sandboxFor(t), await hanging(t)];
  const { call, raw, pid } = await box.connect();
  await call('navigate', { url });
  const { daemon, browser } = await box.json('status');
  const click = assert.rejects(raw('click', { target: 'button', settle_ms: 30_000 }), /closed/);
  await eventually(() => seen.requests > 0);
  process.kill(pid, 'SIGKILL');
  await click;
  await eventually(() => !isRunning(browser.process_id));
  assert.equal((await box.json('status')).daemon, daemon);
  assert.doesNotMatch(await box.ok('requests', 'is:open'), /GET/);
});

// A limit on the size of the daemon's files makes each write fail as a full disk does, and takes no privilege.
test('with no room on the disk, writes are refused, traffic flows, and room mends it', { skip: process.platform !== 'linux' && 'it takes prlimit' }, async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  await box.ok('-c', `trap '' XFSZ; exec "$0" mock /before`, BINARY, { binary: 'sh' });
  const [proxy, { daemon }, url] = [await proxyIn(box), await box.json('status'), serve(json({ ok: true }))];
  const room = (bytes) => execFileSync('prlimit', [`--pid=${daemon}`, `--fsize=${bytes}:`]);
  room(0);
  assert.match((await box.cli('mock', '/during')).stdout, /^! storage: cannot store the rules[^]*make room on the disk/);
  assert.equal((await proxy.ask(url)).text, '{"ok":true}');
  assert.doesNotMatch(await box.ok('rules'), /during/);
  assert.match(await box.ok('requests'), /GET/);

  room('unlimited');
  await box.ok('mock', '/after');
  await box.ok('stop');
  assert.match(await box.ok('requests'), /GET/);
  assert.deepEqual((await box.ok('rules')).match(/\/\w+/g).toSorted(), ['/after', '/before']);
});

test('a damaged database is set aside as it is, with a message, and the others are kept', async (t) => {
  const box = sandboxFor(t);
  const damages = [(bytes) => bytes.fill('no database', 0, 100), (bytes) => bytes.fill(0xff, 4096), (bytes) => bytes.subarray(0, 5000)];
  for (const [at, name] of ['traffic.db', 'audit.db', 'state.db'].entries()) {
    await box.ok('mock', `/kept${at}`);
    await box.ok('stop');
    execFileSync('python3', ['-c', 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute("PRAGMA wal_checkpoint(TRUNCATE)")', store(box, name)]);
    const bytes = damages[at](readFileSync(store(box, name)));
    writeFileSync(store(box, name), bytes);

    const { stdout, stderr } = await box.cli('rules');
    const [, kept] = (stdout + stderr).match(new RegExp(`! storage: ${name} was damaged[^]*it is kept as (\\S+);`));
    assert.ok(readFileSync(kept).equals(bytes));
    assert.equal(stdout.includes('/kept0'), name !== 'state.db');
    assert.equal((await box.cli('status', '--check')).code, 1);
  }
});

test('a database of a later tapline is refused, and left untouched', async (t) => {
  const box = sandboxFor(t);
  await box.ok('mock', '/kept');
  await box.ok('stop');
  execFileSync('python3', ['-c', 'import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute("PRAGMA user_version = 99"); db.close()', store(box, 'state.db')]);
  const before = readFileSync(store(box, 'state.db'));
  assert.match((await box.cli('rules')).stdout, /state.db has schema version 99[^]*upgrade tapline/);
  await box.ok('stop');
  assert.ok(readFileSync(store(box, 'state.db')).equals(before));
  assert.deepEqual(readdirSync(store(box)).filter((name) => name.includes('damaged')), []);
});

test('a daemon started with few descriptors holds more connections than that', async (t) => {
  const [box, { serve }, held] = [sandboxFor(t), await siteFor(t), []];
  await box.ok('-c', 'ulimit -Sn 128; exec "$0" rules', BINARY, { binary: 'sh' });
  const proxy = await proxyIn(box);
  const url = serve((_, response) => held.push(response) === 150 && held.forEach((waiting) => waiting.end('ok')));
  const answers = Array.from({ length: 150 }, async () => assert.equal((await proxy.ask(url)).text, 'ok'));
  await Promise.all(answers);
});
