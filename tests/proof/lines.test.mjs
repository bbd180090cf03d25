// The lines that a proof counts as run, beside those that truly ran. `SEEDS=1-50` tries more programs.

import assert from 'node:assert/strict';
import test from 'node:test';
import { buildSync } from 'esbuild';
import { node22, node24 } from '../inside/node/support.mjs';
import { randomModule } from './programs.mjs';
import { FILES, repository } from './project.mjs';

const [FIRST, LAST] = (process.env.SEEDS ?? '1-1').split('-').map(Number);

const inPage = (file) => ({ 'page.js': `import { run } from './${file}';\nawait run();\n${FILES['page.js']}` });
const inServer = () => ({
  'server.mjs': `import { run } from './random.mjs';\n${FILES['server.mjs']}`
    .replace('(request, response) =>', 'async $&')
    .replace("  if (pathname === '/api/quote')", "  if (pathname === '/api/quote') await run();\n$&"),
});

const SIDES = [
  { side: 'the page', node: () => process.execPath, app: inPage('random.mjs') },
  { side: 'a bundle of one line', node: () => process.execPath, app: inPage('bundle.js'), isBundled: true },
  { side: 'Node', node: () => process.execPath, app: inServer() },
  { side: 'Node 22', node: node22, app: inServer() },
  { side: 'Node 24', node: node24, app: inServer() },
];

/** By what the proof says of them, the lines with their text and whether they truly ran. */
async function proveRandom(t, { node, app, isBundled }, seed, options) {
  const { files, lines } = await randomModule(seed, options);
  const repo = await repository(t, { ...app, 'prelude.mjs': files['prelude.mjs'], '.gitignore': 'bundle.js\n' });
  repo.write(files);
  if (isBundled) {
    buildSync({ absWorkingDir: repo.project, entryPoints: ['random.mjs'], format: 'esm', minifyWhitespace: true, sourcemap: 'inline', outfile: 'bundle.js', logLevel: 'silent' });
  }
  const proof = await repo.proof(`"${node()}" server.mjs`);
  assert.deepEqual(proof.flows?.map(({ verdict }) => verdict), ['passed'], JSON.stringify(proof));
  const [{ ran, partly, not_run: notRun, uncalled = [], doubtful = [] }] = proof.files;
  const texts = files['random.mjs'].split('\n');
  const described = (numbers) => numbers.filter((line) => lines.has(line)).map((line) => ({ line, text: texts[line - 1], hasRun: lines.get(line) }));
  const counted = [...ran, ...partly].filter((line) => !uncalled.includes(line) && !doubtful.includes(line));
  return { counted: described(counted), notRun: described(notRun), doubtful: described(doubtful) };
}

for (const [index, setting] of SIDES.entries()) {
  for (let number = FIRST; number <= LAST; number++) {
    const seed = number * SIDES.length + index;

    test(`in ${setting.side}, no line of random program ${seed} is wrongly said to have run, or never to have`, async (t) => {
      const { counted, notRun, doubtful } = await proveRandom(t, setting, seed, { functions: 25, throws: true });
      t.diagnostic(`${counted.length} counted, ${notRun.length} not run, ${doubtful.length} doubtful`);
      assert.deepEqual(counted.filter(({ hasRun }) => !hasRun), []);
      assert.deepEqual(notRun.filter(({ hasRun }) => hasRun), []);
      assert.ok(counted.length > 100 && notRun.length > 100);
    });

    test(`in ${setting.side}, few lines of random program ${seed} are in doubt where nothing throws`, async (t) => {
      const { counted, notRun, doubtful } = await proveRandom(t, setting, seed, { functions: 8, throws: false });
      t.diagnostic(`${counted.length} counted, ${notRun.length} not run, ${doubtful.length} doubtful`);
      assert.deepEqual([...counted.filter(({ hasRun }) => !hasRun), ...notRun.filter(({ hasRun }) => hasRun)], []);
      assert.ok(doubtful.length < counted.length / 10, JSON.stringify(doubtful));
    });
  }
}
