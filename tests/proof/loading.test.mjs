// Which lines a proof counts of what runs as a process starts or a module loads.

import assert from 'node:assert/strict';
import test from 'node:test';
import { buildSync } from 'esbuild';
import { node24 } from '../inside/node/support.mjs';
import { FILES, NODE, linesOf, proveRunning, repository } from './project.mjs';

const SETTING_UP = `function setUp() {
  JSON.parse('{');
  process.title = 'shop';
}
function warmUp() {
  String(1);
  process.title = 'warm';
}
Promise.resolve().then(setUp).catch(warmUp);
const rate = Number('10');
`;

test('what a server runs as it starts is checked line by line, at once with start, and otherwise after a restart', async (t) => {
  const repo = await repository(t);
  repo.write({ 'price.mjs': SETTING_UP + FILES['price.mjs'].replace('10', 'rate') });
  const exact = { 'price.mjs': { ran: [1, 2, 5, 6, 7, 9, 10, 12], partly: [], not_run: [3] } };
  assert.deepEqual(linesOf(await repo.proof(NODE)), exact);

  assert.match(await proveRunning(t, repo), /7 of 9 changed lines ran.*\nprice.mjs: not seen to run 3, 7\n.*restart the server, and prove again/);
  assert.deepEqual(linesOf(JSON.parse(await proveRunning(t, repo, { args: ['--json'] }))), exact);
});

test('code that was taken out of what a server runs as it starts is settled by a restart too', async (t) => {
  const repo = await repository(t, { 'price.mjs': SETTING_UP.replace('String(1);', '$&\n  String(2);') + FILES['price.mjs'] });
  repo.edit('price.mjs', '  String(2);\n', '');
  assert.match(await proveRunning(t, repo), /restart the server, and prove again\n.*taken out before line 7, and what is there was not seen to run/);
  assert.match(await proveRunning(t, repo), /^proved/);
});

const LOADS = [
  ['a CommonJS module', 'cjs', 'createRequire(import.meta.url)', 'exports.rate', node24],
  ['an ES module in Node 24', 'mjs', 'await import', 'export const rate', node24],
  ['an ES module', 'mjs', 'await import', 'export const rate', () => process.execPath],
];

for (const [name, ending, load, exporting, node] of LOADS) {
  test(`${name} that loaded before the proof counts as far as it got, though the flows call into it`, async (t) => {
    const price = `import { createRequire } from 'node:module';\ntry {\n  ${load}('./rate.${ending}');\n} catch {}\nexport const { price } = globalThis;\n`;
    const repo = await repository(t, { 'price.mjs': price });
    function proveParsing(text) {
      repo.write({ [`rate.${ending}`]: `globalThis.price = (count) => count * 10;\nJSON.parse('${text}');\n${exporting} = Number(2);\n` });
      return proveRunning(t, repo, { node: node() });
    }
    assert.match(await proveParsing('{}'), /^proved: 1 flow passed; 3 of 3/);
    assert.match(await proveParsing('{'), /1 of 3 changed lines ran.*\n.*not seen to run 2-3\n/);
  });
}

test('the modules of a bundle that loaded before the proof count as far as each got', async (t) => {
  const entry = "try {\n  require('./broken.cjs');\n} catch {}\nrequire('./rate.cjs');\n";
  const repo = await repository(t, { 'entry.cjs': entry, 'price.mjs': "import './bundle.cjs';\nexport const { price } = globalThis;\n", '.gitignore': 'bundle.cjs\n' });
  const module = (text) => `globalThis.price = (count) => count * 10;\nJSON.parse('${text}');\nexports.rate = Number(2);\n`;
  repo.write({ 'broken.cjs': module('{'), 'rate.cjs': module('{}') });
  buildSync({ absWorkingDir: repo.project, entryPoints: ['entry.cjs'], bundle: true, platform: 'node', sourcemap: 'inline', outfile: 'bundle.cjs' });
  const { files: [broken, rate] } = JSON.parse(await proveRunning(t, repo, { args: ['--json'] }));
  assert.deepEqual([broken.ran, broken.doubtful, rate.ran], [[], [2, 3], [1, 2, 3]]);
});

test('in the page, a module that a bundler evaluates has its checkpoints too', async (t) => {
  const evaluating = "const text = await (await fetch('/late.js')).text();\n(0, eval)(`${text}\\n//# sourceURL=${location.origin}/late.js`);\n";
  const repo = await repository(t, { 'page.js': FILES['page.js'] + evaluating });
  repo.write({ 'late.js': SETTING_UP });
  assert.deepEqual(linesOf(await repo.proof(NODE)), { 'late.js': { ran: [1, 2, 5, 6, 7, 9, 10], partly: [], not_run: [3] } });
});

test('a process that starts during a proof has its checkpoints from its start', async (t) => {
  const job = "function work() {\n  JSON.parse('{');\n  return 1;\n}\ntry {\n  work();\n} catch {}\nprocess.send('done');\nsetInterval(() => {}, 1000);\n";
  const server = FILES['server.mjs'].replace(/return (response.end\(String.*);/, "return fork('job.mjs').on('message', () => $1);");
  const repo = await repository(t, { 'job.mjs': job, 'server.mjs': `import { fork } from 'node:child_process';\n${server}` });
  repo.edit('job.mjs', 'return 1', 'return 2');
  const { verdict, files } = await repo.proof(NODE);
  assert.deepEqual([verdict, files[0].not_run], ['partly', [3]]);
});
