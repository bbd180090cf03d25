// `prove` and `explore` across a real Selenium Grid 4, from the jar in an npm package.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import test from 'node:test';
import { fileURLToPath } from 'node:url';
import { linesOf, quoting, repository } from '../proof/project.mjs';
import { QUIET_FLAGS } from '../support/chromium.mjs';
import { freePort } from '../support/ports.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';

const JAR = fileURLToPath(new URL('../../node_modules/@nightwatch/selenium-server/lib/selenium-server-4.20.0.jar', import.meta.url));

test("a proof and an exploration run in a Grid's browsers, and give them back", async (t) => {
  const [repo, { serve, origins }, port] = [await repository(t, { 'tapline/three.json': quoting(3, 'Total 30') }), await siteFor(t), await freePort()];
  const node = ['--detect-drivers', 'false', '--max-sessions', '2', '--override-max-sessions', 'true', '--selenium-manager', 'false'];
  const driver = ['--driver-configuration', 'display-name=chrome', 'max-sessions=2', 'stereotype={"browserName":"chrome"}'];
  const args = ['-XX:TieredStopAtLevel=1', '-jar', JAR, 'standalone', '--host', '127.0.0.1', '--port', port, '--tracing', 'false', ...node, ...driver];
  const grid = spawn('java', args, { env: { ...process.env, TMPDIR: repo.temporary, SE_AVOID_STATS: 'true', SE_OFFLINE: 'true' } });
  const ended = once(grid, 'close');
  let said = '';
  for (const stream of [grid.stdout, grid.stderr]) stream.on('data', (chunk) => (said += chunk));
  try {
    await eventually(() => /Started Selenium Standalone/.test(said) || grid.exitCode !== null, 'the Grid to start');
    assert.equal(grid.exitCode, null, said);
    const url = `http://127.0.0.1:${port}`;
    const flags = ['--json', '--no-daemon', '--grid', url, '--jobs', '2', ...QUIET_FLAGS.flatMap((flag) => ['--browser-flag', flag])];

    serve(repo.read('index.html'), { path: '/' });
    serve((_, response) => response.setHeader('content-type', 'text/javascript').end(repo.read('page.js')), { path: '/page.js' });
    serve((request, response) => response.writeHead(request.url.includes('%') ? 500 : 200).end(`${request.url.at(-1)}0`), { path: '/api/quote' });
    repo.edit('page.js', 'const count =', 'let count =');
    const proof = JSON.parse(await repo.ok('prove', '--base-url', origins.own, ...flags));
    assert.deepEqual([proof.verdict, linesOf(proof)], ['proved', { 'page.js': { ran: [3], partly: [], not_run: [] } }]);

    const { bugs } = JSON.parse((await repo.cli('explore', origins.own, '--budget-seconds', '600', ...flags)).stdout);
    assert.deepEqual(bugs.map(({ text }) => text), ['GET /api/quote 500']);
    assert.equal(said.match(/Session created by the Node/g).length, 4);
    const { nodes } = (await (await fetch(`${url}/status`)).json()).value;
    assert.deepEqual(nodes[0].slots.map(({ session }) => session), [null, null]);
  } finally {
    grid.kill();
    await ended;
  }
});
