import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import test from 'node:test';
import { NODE, PYTHON_SERVER, linesOf, quoting, repository, running } from './project.mjs';

const CHECKED = "  // A failure has no total.\n  if (!response.ok) {\n    shown.textContent = 'Try later';\n    return;\n  }\n  shown.textContent";
const BACKENDS = [
  ['Node', NODE, 'price.mjs', '  if (count > 9) {\n    return count * 8;\n  }\n  return count * 11;'],
  ['Python', PYTHON_SERVER, 'price.py', '  if count > 9:\n        return count * 8\n    # Few cost more.\n    return count * 11'],
];

for (const [name, start, file, tiered] of BACKENDS) {
  test(`a change in the page and in ${name} is failed, then partly, then proved`, async (t) => {
    const repo = await repository(t);
    repo.git('switch', '--create', 'tiers');
    repo.edit('page.js', '  shown.textContent', CHECKED);
    repo.git('commit', '--all', '--message=Check');
    repo.edit(file, / {2}return count \* 10;?/, tiered);
    repo.write({ 'notes.md': 'Tiers\n', 'tests/price.test.js': 'untested();\n' });
    const failed = await repo.proof(start);
    assert.deepEqual([failed.code, failed.verdict], [1, 'failed']);

    repo.edit(file, '* 11', '* (5 + 5)');
    const partly = await repo.proof(start, '--lcov', 'lcov.info', '--junit', 'junit.xml', '--markdown', 'proof.md');
    assert.deepEqual([partly.code, partly.verdict, partly.unmeasured.map(({ path }) => path)], [1, 'partly', ['notes.md']]);
    assert.deepEqual(linesOf(partly), { 'page.js': { ran: [6], partly: [], not_run: [7, 8] }, [file]: { ran: [2, 5], partly: [], not_run: [3] } });
    assert.deepEqual(partly.files[0].mocks, [{ line: 7, tool: 'mock', args: { url: '/api/quote', status: 500, method: 'GET' } }]);
    assert.match(repo.read('lcov.info'), /^SF:page.js\nDA:6,1\nDA:7,0\nDA:8,0\n/m);
    assert.match(repo.read('junit.xml'), /tests="2" failures="1"/);
    assert.match(repo.read('proof.md'), /### tapline: partly[^]*\| page.js \| 1 of 3 \| {2}\| 7-8 \|/);

    const failing = JSON.parse(quoting(2, 'Try later'));
    failing.steps.unshift({ mock: partly.files[0].mocks[0].args });
    repo.write({ 'tapline/many.json': quoting(10, 'Total 80') });
    assert.equal((await repo.prove(start, '--min-coverage', '66')).code, 0);
    repo.write({ 'tapline/failing.json': JSON.stringify(failing) });
    const proved = await repo.prove(start);
    assert.match(proved.stdout, /^proved: 3 flows passed; 6 of 6 changed lines ran, since main \(\w{7}\)/);
    assert.equal(proved.code, 0);
    await assert.rejects(fetch(repo.url), 'the app is stopped');
    assert.equal(await repo.ok('stop'), 'no daemon was running');
  });
}

test('affected leaves out the flows that have nothing to do with a change, and old code proves nothing', async (t) => {
  const repo = await repository(t, { 'tapline/open.json': JSON.stringify({ steps: [{ navigate: '/' }] }) });
  const stop = await running(t, repo);
  const prove = async (...args) => (await repo.cli('prove', '--base-url', repo.url, ...args)).stdout;
  try {
    assert.match(await prove(), /^! partly: 2 flows passed; nothing has changed since main/);
    repo.edit('page.js', '  shown.textContent', CHECKED);
    assert.match(await prove('--affected'), /^! partly: 1 flow passed.*\nleft out as not affected: 1\npage.js: never ran 7-8\n {2}to reach 7: tapline mock/);
    repo.edit('price.mjs', '* 10', '* 5 * 2');
    assert.match(await prove('--affected'), /^! inconclusive[^]*stale-code/);
  } finally {
    await stop();
  }
});

test('a shard runs its own flows, and proves nothing where nothing was measured', async (t) => {
  const repo = await repository(t, { 'tapline/many.json': quoting(10, 'Total 100') });
  const shard = () => repo.proof(NODE, '--shard', '1/2', '--min-coverage', '0');
  repo.write({ 'main.go': 'func main() {}\n' });
  assert.equal((await shard()).verdict, 'partly');
  repo.edit('page.js', '  shown.textContent', CHECKED);
  const { verdict, flows } = await shard();
  assert.deepEqual([verdict, flows.length], ['proved', 1]);
});

test('a sweep reaches the error branch, and fails the change for what it does not handle', async (t) => {
  const repo = await repository(t);
  repo.edit('page.js', '  shown.textContent', CHECKED);
  const proof = await repo.proof(NODE, '--sweep');
  assert.deepEqual([proof.verdict, proof.sweeps.length, proof.files[0].not_run], ['failed', 1, []]);
});

test('the Stop hook is quiet when nothing has changed, and holds the agent back once', async (t) => {
  const repo = await repository(t, { '.claude/settings.json': '{\n  "model": "any"\n}\n' });
  for (let times = 0; times < 2; times++) await repo.ok('setup', 'claude-code', '--project', '--prove-on-stop');
  const { model, hooks } = JSON.parse(repo.read('.claude/settings.json'));
  assert.deepEqual([model, hooks.Stop], ['any', [{ hooks: [{ type: 'command', command: 'tapline prove --affected --stop-hook', timeout: 600 }] }]]);

  async function hook(isActive) {
    const child = repo.start([...hooks.Stop[0].hooks[0].command.split(' ').slice(1), '--base-url', repo.url]);
    child.stdin.end(JSON.stringify({ hook_event_name: 'Stop', stop_hook_active: isActive }));
    const [printed, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
    assert.equal(code, 0);
    return printed;
  }
  const stop = await running(t, repo);
  try {
    assert.equal(await hook(false), '');
    repo.edit('page.js', '  shown.textContent', CHECKED);
    assert.equal(await hook(true), '');
    const { decision, reason } = JSON.parse(await hook(false));
    assert.equal(decision, 'block');
    assert.match(reason, /page.js: never ran 7-8/);
    assert.equal(await hook(false), '');
  } finally {
    await stop();
  }
});

test('what keeps it from a proof is named with the next step', async (t) => {
  const repo = await repository(t);
  repo.edit('page.js', 'Total', 'Sum');
  async function refused(pattern, ...args) {
    const { code, stdout } = await repo.cli('prove', '--base-url', repo.url, ...args);
    assert.notEqual(code, 0);
    assert.match(stdout, pattern);
  }
  await refused(/^! inconclusive: 1 of 1 flow could not be judged[^]*unreachable/);
  await refused(/git knows no base "nowhere"[^]*git fetch/, '--base', 'nowhere');
  await refused(/the start command ended before the proof did[^]*no such app/, '--start', 'echo no such app; exit 3');
  await refused(/page.js exists, and is not an LCOV file/, '--lcov', 'page.js');
  rmSync(join(repo.project, 'tapline'), { recursive: true });
  await refused(/no flows[^]*flow save/);
  rmSync(join(repo.project, '.git'), { recursive: true });
  await refused(/is in no git repository[^]*git init/);
});
