// Launching a browser, attaching to one, losing it, and never leaving it behind.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { test } from 'node:test';
import { processesWith } from '../support/processes.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';

const noBrowser = (box) => eventually(() => processesWith(box.temporary).length === 0, 'the browser ending');
const scratch = (box) => readdirSync(box.temporary).filter((name) => name.startsWith('tapline-'));

for (const flags of [[], ['--no-daemon']]) {
  test(`the browser ends with its only client, closed or killed ${flags}`, async (t) => {
    const box = sandboxFor(t);
    for (const end of [({ client }) => client.close(), ({ pid }) => process.kill(pid, 'SIGKILL')]) {
      const agent = await box.connect(flags);
      await agent.call('navigate', { url: 'about:blank' });
      assert.notDeepEqual(processesWith(box.temporary), []);
      await end(agent);
      await noBrowser(box);
    }
    await box.ok('rules', ...flags);
    await eventually(() => scratch(box).length === 0, 'the profile being removed');
  });
}

test('the browser ends with a killed daemon, and the next one removes its profile', async (t) => {
  const box = sandboxFor(t);
  await box.ok('navigate', 'about:blank');
  process.kill((await box.json('status')).daemon, 'SIGKILL');
  await noBrowser(box);
  await box.ok('rules');
  assert.deepEqual(readdirSync(box.temporary), []);
});

test('a crashed browser is reported, and navigate starts another', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const { call, refusal } = await box.connect();
  await call('navigate', { url: serve('') });
  const waiting = refusal('wait', { text: 'Never', timeout_ms: 30_000 });
  process.kill((await box.json('status')).browser.process_id, 'SIGKILL');
  assert.match(await waiting, /^! crashed: .*browser.*\n.*navigate/);
  assert.match(await refusal('snapshot'), /^! crashed: /);
  assert.match(await call('navigate', { url: serve('<h1>Back</h1>') }), /heading "Back"/);
});

test('a launch that fails shows what the program said, and the fix', async (t) => {
  const box = sandboxFor(t);
  const failure = async (...args) => (await box.cli('navigate', 'about:blank', ...args)).stdout;
  writeFileSync(join(box.project, 'broken'), '#!/bin/sh\necho "libnss3.so: cannot open" >&2\nexit 127\n', { mode: 0o755 });
  assert.match(await failure('--browser', './broken'), /^! no_browser: .*broken ended at once.*127.*\n {2}libnss3\.so: cannot open\n.*--browser/);
  assert.match(await failure('--browser', './absent'), /^! no_browser: .*absent/);
  assert.match(await box.ok('status', '--browser', './absent'), /^! no_browser: /);
  assert.deepEqual(scratch(box), []);
});

test('with no display it says that it is headless, and why a window cannot open', { skip: process.platform !== 'linux' && 'only Linux runs with no display' }, async (t) => {
  const box = sandboxFor(t);
  const options = () => ({ env: { TAPLINE_HEADLESS: '', DISPLAY: '', WAYLAND_DISPLAY: '' } });
  assert.match(await box.ok('status', options()), /headless because there is no display/);
  assert.match((await box.cli('navigate', 'about:blank', '--headless=false', options())).stdout, /\$DISPLAY[^]*--headless/);
  assert.match(await box.ok('navigate', 'about:blank', options()), /^a\d+ opened/);
});

test('a named profile keeps its storage, and a temporary one does not', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const url = serve('<script>document.title = localStorage.visits = Number(localStorage.visits ?? 0) + 1</script>');
  const visits = [];
  for (const flags of [['--profile', 'work'], [], ['--profile', 'work'], []]) {
    visits.push((await box.json('navigate', url, ...flags)).snapshot.title);
    await box.ok('browser', 'close');
  }
  assert.deepEqual(visits, ['1', '1', '2', '1']);
});

test('extra flags and the proxy reach the browser, and a later conflict is refused', async (t) => {
  const [box, { serve, origins }] = [sandboxFor(t), await siteFor(t)];
  serve((request, response) => response.end(`${request.url} for ${request.headers['user-agent']}`), { path: '/through' });
  const flags = ['--browser-proxy', origins.own, '--browser-flag', '--user-agent=Probe 1'];
  assert.match(await box.ok('navigate', 'http://app.test/through', ...flags), /http:\/\/app\.test\/through for Probe 1/);
  assert.match((await box.cli('navigate', 'about:blank', '--profile', 'work')).stdout, /another `profile` setting\n.*tapline browser close/);
});

test('a bad certificate is refused with the setting that accepts it', async (t) => {
  const box = sandboxFor(t);
  const pem = execFileSync('openssl', 'req -x509 -newkey rsa:2048 -nodes -subj /CN=x -days 1 -keyout - -out -'.split(' '), { stdio: 'pipe' });
  const server = createServer({ key: pem, cert: pem }, (_, response) => response.end('Secure'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const url = `https://127.0.0.1:${server.address().port}/`;
  assert.match((await box.cli('navigate', url)).stdout, /^! unreachable: .*ERR_CERT_.*\n.*--ignore-certificate-errors$/);
  assert.match(await box.ok('navigate', url, '--ignore-certificate-errors', '--namespace', 'lax'), /"Secure"/);
});
