import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import test from 'node:test';
import { buildSync } from 'esbuild';
import { node22, node24 } from '../inside/node/support.mjs';
import { PYTHON } from '../inside/support.mjs';
import { eventually } from '../support/tapline.mjs';
import { FILES, linesOf, quoting, repository } from './project.mjs';

const NODE = `"${process.execPath}" server.mjs`;
const CHECKED = "  // A failure has no total.\n  if (!response.ok) {\n    shown.textContent = 'Try later';\n    return;\n  }\n  shown.textContent";
const BACKENDS = [
  ['Node', NODE, 'price.mjs', '  if (count > 9) {\n    return count * 8;\n  }\n  return count * 11;'],
  ['Python', `"${PYTHON}" server.py`, 'price.py', '  if count > 9:\n        return count * 8\n    # Few cost more.\n    return count * 11'],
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

/** The Node server under `exec`, beside a daemon. */
async function running(t, repo, node = process.execPath) {
  const server = repo.start(['exec', '--', node, 'server.mjs'], { env: { PORT: repo.PORT }, stdio: 'ignore' });
  const ended = once(server, 'exit');
  await eventually(() => fetch(repo.url).catch(() => false));
  return async () => (server.kill(), ended);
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

test('what follows a call that threw, and a function within a line that nothing called, prove nothing', async (t) => {
  const server = FILES['server.mjs'].replace(/return (response.end\(String.*);/, "try {\n    return $1;\n  } catch {\n    return response.writeHead(400).end('none');\n  }");
  const node = await repository(t, { 'server.mjs': server, 'tapline/quote.json': quoting('x', 'Total none') });
  node.edit('price.mjs', '  return count * 10;', '  BigInt(count);\n  return count * 11;');
  const threw = await node.proof(NODE);
  assert.deepEqual([threw.verdict, threw.files[0].ran, threw.files[0].not_run], ['partly', [2], [3]]);

  const python = await repository(t);
  python.write({ 'price.py': 'def unit(): return 10\ndef unused(): return 9\nprice = lambda count: count * unit()\nother = lambda: 1\n' });
  const inline = await python.proof(BACKENDS[1][1]);
  assert.deepEqual([inline.verdict, inline.files[0].ran, inline.files[0].uncalled], ['partly', [1, 3], [2, 4]]);
});

const CUT_SHORT_IN_PYTHON = `def order(text):
    return {
        "id": text.missing,
        "currency": "EUR",
    }
def price(
    count: int,
    unit=10,
):
    try:
        order("")
    except AttributeError:
        rates = [
            1,
            2,
            3,
        ]
    unit = (
        0
        if not rates
        else unit
    )
    return (
        count * unit
        if rates
        else 0
    )
`;

test('in Python, the lines of a statement that were cut off or passed over do not count as run', async (t) => {
  const repo = await repository(t);
  repo.write({ 'price.py': CUT_SHORT_IN_PYTHON });
  const { ran, not_run: notRun } = linesOf(await repo.proof(BACKENDS[1][1]))['price.py'];
  assert.deepEqual([ran, notRun], [[1, 2, 3, 6, 7, 8, 10, 11, 12, 13, 14, 15, 16, 18, 20, 21, 23, 24, 25], [4, 19, 26]]);
});

// Each of its lines runs, though V8 can break at places on some that are passed over. The cycle calls it before it has loaded.
const WHOLE = `import './cycle.mjs';
export function early() {
  return 5;
}
export class Sizes {
  static label = 'Size';
  static all = [String(1)];
  #unit = String(2);
  *each() {
    yield this.#unit;
  }
}
Array.from(new Sizes().each());
export function whole({
  size = 1,
  list,
}, unit = String(size)) {
  let sum;
  for (const item of list) sum = item;
  try {
    JSON.parse('1');
    sum = JSON.parse('{');
  } catch {
    sum = 0;
  }
  [1].forEach((item) => {
    if (item) return item;
  }, undefined);
  return {
    sum,
    unit,
  };
}
for (const isKnown of [true, false]) {
  let order;
  if (isKnown) {
    order = {
      id: 1,
      currency: 'EUR',
    };
  } else {
    order = {
      id: 2,
    };
  }
  send(order).catch(String);
  refuse(order).catch(String);
}
function guarded(count) {
  if (count < 3) return;
  if (count === 3) {
    globalThis.order = {
      count,
      currency: 'EUR',
    };
  }
}
[0, 1, 2, 3, 4].forEach(guarded);
async function send(order) {
  await refuse({
    order,
    currency: 'EUR',
  });
}
async function refuse(order) {
  try {
    globalThis.order = {
      order,
      currency: 'EUR',
    };
  } finally {
    String(order);
  }
  throw new Error('no', {
    cause: order,
    currency: 'EUR',
  });
}
export default {
  name: String(3),
  size: 2,
};
`;
const CUT_SHORT = `export function cutShort(text) {
  JSON.parse(text);
  const sizes = {
    small: 1,
  };
  return \`
Dear \${sizes}
\`;
}
export function halfway(text) {
  return {
    order: JSON.parse(text),
    currency: 'EUR',
  };
}
export function ofNothing(text) {
  return {
    order: text.missing.id,
    currency: 'EUR',
  };
}
export function inBranch(text) {
  let order;
  if (text) {
    order = {
      id: text.missing.id,
      currency: 'EUR',
    };
  }
  return order;
}
export function eitherWay(text) {
  for (const given of ['', text]) {
    let order;
    if (given) {
      order = {
        id: given.missing.id,
        currency: 'EUR',
      };
    }
    String(order);
  }
}
export function refusing(text) {
  throw new Error('no', {
    cause: text.missing.id,
    currency: 'EUR',
  });
}
export function tidying(text) {
  try {
    globalThis.order = {
      id: text.missing.id,
      currency: 'EUR',
    };
  } finally {
    String(text);
  }
}
export function beforeCall(text) {
  return {
    id: text.missing.id,
    currency: String(text),
  };
}
export function inOneArm(text) {
  for (const given of ['', text]) {
    const order = given ? {
      id: given.missing.id,
      currency: 'EUR',
    } : null;
    String(order);
  }
}
`;
const STATIC = `export class Order {
  static id = JSON.parse('{');
  static currency = 'EUR';
}
`;
// Its last statement throws.
const BROKEN = `export default {
  order: JSON.parse('{'),
  currency: 'EUR',
};
`;
const SWALLOWING = `import { whole } from './whole.mjs';
import * as cut from './cut.mjs';
await Promise.allSettled([import('./broken.mjs'), import('./static.mjs')]);
function attempt() {
  whole({ size: 2, list: [] }, 'kg');
  for (const step of Object.values(cut)) Promise.resolve('{').then(step).catch(() => {});
}
`;
const CYCLE = "import { early } from './whole.mjs';\nearly();\n";

const SIDES = [
  ['the page', 'page.js', '  const count', NODE],
  ['Node', 'server.mjs', '  const { pathname', NODE],
  ['Node under --inspect', 'server.mjs', '  const { pathname', NODE.replace(' server', ' --inspect=127.0.0.1:0 server')],
];

for (const [side, file, place, start] of SIDES) {
  test(`in ${side}, lines that a swallowed exception cut off do not count as run`, async (t) => {
    const repo = await repository(t, { 'cycle.mjs': CYCLE, [file]: SWALLOWING + FILES[file].replace(place, `  for (let n = 0; n < 20; n++) attempt();\n${place}`) });
    repo.write({ 'broken.mjs': BROKEN, 'cut.mjs': CUT_SHORT, 'static.mjs': STATIC, 'whole.mjs': WHOLE });
    const { verdict, files: [broken, cut, statics, whole] } = await repo.proof(start);
    assert.deepEqual([verdict, broken.ran, broken.not_run], ['partly', [1, 2], [3]]);
    assert.deepEqual([cut.ran, cut.doubtful, cut.not_run], [
      [1, 2, 10, 11, 12, 16, 17, 18, 22, 23, 24, 25, 26, 32, 33, 34, 35, 36, 37, 41, 44, 45, 50, 51, 52, 56, 57, 60, 61, 62, 66, 67, 68, 69, 71, 72],
      [27, 38, 46, 53, 54, 63, 70],
      [3, 4, 6, 7, 13, 19, 30, 47],
    ]);
    // Versions of V8 differ in whether they can break in a static field.
    assert.ok([...(statics.doubtful ?? []), ...statics.not_run].includes(3), JSON.stringify(statics));
    assert.deepEqual([whole.partly, whole.not_run], [[19], []]);
  });
}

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

  async function proveRunning(...args) {
    const stop = await running(t, repo);
    return (await repo.cli('prove', '--base-url', repo.url, ...args).finally(stop)).stdout;
  }
  assert.match(await proveRunning(), /7 of 9 changed lines ran.*\nprice.mjs: not seen to run 3, 7\n.*restart the server, and prove again/);
  assert.deepEqual(linesOf(JSON.parse(await proveRunning('--json'))), exact);
});

test('code that was taken out of what a server runs as it starts is settled by a restart too', async (t) => {
  const repo = await repository(t, { 'price.mjs': SETTING_UP.replace('String(1);', '$&\n  String(2);') + FILES['price.mjs'] });
  repo.edit('price.mjs', '  String(2);\n', '');
  async function proveRunning() {
    const stop = await running(t, repo);
    return (await repo.cli('prove', '--base-url', repo.url).finally(stop)).stdout;
  }
  assert.match(await proveRunning(), /restart the server, and prove again\n.*taken out before line 7, and what is there was not seen to run/);
  assert.match(await proveRunning(), /^proved/);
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
    async function proveRunning(text) {
      repo.write({ [`rate.${ending}`]: `globalThis.price = (count) => count * 10;\nJSON.parse('${text}');\n${exporting} = Number(2);\n` });
      const stop = await running(t, repo, node());
      return (await repo.cli('prove', '--base-url', repo.url).finally(stop)).stdout;
    }
    assert.match(await proveRunning('{}'), /^proved: 1 flow passed; 3 of 3/);
    assert.match(await proveRunning('{'), /1 of 3 changed lines ran.*\n.*not seen to run 2-3\n/);
  });
}

test('the modules of a bundle that loaded before the proof count as far as each got', async (t) => {
  const entry = "try {\n  require('./broken.cjs');\n} catch {}\nrequire('./rate.cjs');\n";
  const repo = await repository(t, { 'entry.cjs': entry, 'price.mjs': "import './bundle.cjs';\nexport const { price } = globalThis;\n", '.gitignore': 'bundle.cjs\n' });
  const module = (text) => `globalThis.price = (count) => count * 10;\nJSON.parse('${text}');\nexports.rate = Number(2);\n`;
  repo.write({ 'broken.cjs': module('{'), 'rate.cjs': module('{}') });
  buildSync({ absWorkingDir: repo.project, entryPoints: ['entry.cjs'], bundle: true, platform: 'node', sourcemap: 'inline', outfile: 'bundle.cjs' });
  const stop = await running(t, repo);
  const { files: [broken, rate] } = JSON.parse((await repo.cli('prove', '--base-url', repo.url, '--json').finally(stop)).stdout);
  assert.deepEqual([broken.ran, broken.doubtful, rate.ran], [[], [2, 3], [1, 2, 3]]);
});

test('an error that the page swallows on a changed line fails the flow that names it', async (t) => {
  const steps = [{ navigate: '/' }, { click: 'button "Quote"' }, { expect: { no_error: 'Cannot read properties', timeout_ms: 500 } }];
  const page = "document.querySelector('button').onclick = () => {\n  try {\n    save();\n  } catch {}\n};\n";
  const repo = await repository(t, { 'page.js': page, 'tapline/quote.json': JSON.stringify({ steps }) });
  repo.edit('page.js', 'save()', 'globalThis.order.save()');
  assert.equal((await repo.proof(NODE)).verdict, 'failed');
});

test('exploring a change counts its lines, and finds an error that the page swallows on one', async (t) => {
  const page = "document.querySelector('button').onclick = () => {\n  try {\n    save();\n  } catch {}\n};\n";
  const repo = await repository(t, { 'page.js': page });
  repo.edit('page.js', 'save();', "globalThis.order.save();\n    document.title = 'Saved';");
  const stop = await running(t, repo);
  const { stdout } = await repo.cli('explore', repo.url, '--changed', '--budget-seconds', '30').finally(stop);
  assert.match(stdout, /^! found 1 bug[^]*Cannot read properties of undefined \(reading 'save'\)/);
  assert.match(stdout, /page.js: never ran 4/);
});

test('an exception on a changed line of Node comes with its variables', async (t) => {
  const server = FILES['server.mjs'].replace(/return (response.end\(String.*);/, 'try {\n    return $1;\n  } catch {\n    return response.writeHead(500).end();\n  }');
  const repo = await repository(t, { 'server.mjs': server });
  repo.edit('price.mjs', 'count * 10', 'count.unit.price');
  const stop = await running(t, repo);
  assert.match((await repo.cli('prove', '--base-url', repo.url).finally(stop)).stdout, /^! failed/);
  assert.match(await repo.ok('logs'), /TypeError: Cannot read properties of undefined[^]*with count=2/);
});

// Before Node 24, V8 crashes at a breakpoint in a class's own scope, or at a pause in what that calls.
const CLASSES = `function mixed(base) {
  return base;
}
export class Refusal extends mixed(Error) {
  static count = mixed(0);
  report = () => this.message;
  id = mixed(1);
  [Symbol.iterator]() {
    return [this.report()].values();
  }
}
export function price(count) {
  try {
    Array.from(new Refusal());
  } catch (error) {
    String(error);
  }
  class Order {
    static total = Number(count * 10);
  }
  return Order.total;
}
`;

test('the checkpoints in and around a class do not crash the server', async (t) => {
  const repo = await repository(t, { 'price.mjs': '' });
  repo.write({ 'price.mjs': CLASSES });
  for (const node of [process.execPath, node22(), node24()]) {
    const lines = linesOf(await repo.proof(`"${node}" server.mjs`));
    assert.deepEqual(lines, { 'price.mjs': { ran: [1, 2, 4, 5, 6, 7, 8, 9, 12, 13, 14, 18, 19, 21], partly: [], not_run: [15, 16] } });
  }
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
