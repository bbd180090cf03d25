// A saved flow has all that was done, and a flow that runs harms nothing that outlasts it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { withPlaywright } from '../support/playwright.mjs';
import { siteFor } from '../support/site.mjs';

test('only a script that is proved to read is left out, and calls that are no actions are kept', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  const agent = await box.connect();
  const show = `o.textContent = [state.list.length, state.n, matchMedia('print').matches, localStorage.mode, document.cookie, confirm('Sure?')].join(' ')`;
  await agent.call('navigate', { url: serve(`<script>var state = { list: [], n: 0 }</script><button onclick="${show}">Show</button><p id=o></p>`) });
  for (const expression of ['state.list.push(1)', 'state.n++', 'document.title + state.n']) await agent.call('evaluate', { expression });
  await agent.refusal('evaluate', { expression: 'state.missing.name' });
  assert.equal((await agent.call('evaluate', { expression: 'console.log("once")' })).match(/c\d+ .*once/g).length, 1);
  await agent.call('cdp', { method: 'Emulation.setEmulatedMedia', params: { media: 'print' } });
  await agent.call('storage_set', { key: 'mode', value: 'dark' });
  await agent.call('cookie_set', { name: 'beta', value: 'on' });
  await agent.call('dialog', { accept: true, standing: true });
  await agent.call('click', { target: 'button' });
  await agent.call('expect', { text: '1 1 true dark beta=on true' });
  const saved = await agent.call('flow_save', { path: 'tapline/f.yaml' });
  assert.deepEqual(saved.match(/a\d+ is left out.*/g), ['a4 is left out: its script only reads', 'a5 is left out: its script only reads']);
  assert.match(await agent.call('flow_verify', { path: 'tapline/f.yaml' }), /^passed/);

  await agent.refusal('expect', { text: 'Thank you', timeout_ms: 1 });
  await agent.refusal('evaluate', { expression: 'state.n++; throw new Error("late")' });
  assert.match(await agent.call('flow_save', { path: 'tapline/g.yaml' }), /! step 11 did not hold.*\n! step 12 failed after it may have changed something/);
  assert.match(await agent.refusal('flow_verify', { path: 'tapline/g.yaml' }), /^! failed "g" at step 11/);
});

test('twins that nothing tells apart are saved by their position', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  const twin = (nth) => `<div style="cursor:pointer" onclick="o.textContent = 'Took ${nth}'">Take</div>`;
  const refs = (await box.ok('navigate', serve(`${twin(1)}${twin(2)}${twin(3)}<p id=o></p>`))).match(/(?<="Take" )e\d+/g);
  await box.ok('click', refs[1]);
  await box.ok('expect', 'Took 2');
  assert.doesNotMatch(await box.ok('flow', 'save', 'f.yaml'), /^!/m);
  await box.ok('flow', 'verify', 'f.yaml');
});

test('a step that would change or destroy what outlasts the flow is refused before anything runs', async (t) => {
  const box = projectFor(t);
  const steps = [
    { case_forget: 'k1' },
    { artifact_delete: { all: true } },
    { wiremock_reset: {} },
    { capture: { off: ['errors'] } },
    { server_stop: {} },
    { har_export: { path: 'kept.har', overwrite: true } },
    { run: { steps: [{ clear: {} }] } },
    { call: { tool: 'rule_delete', args: { all: true } } },
    { call: { tool: 'snapshot', background: true } },
    { flow_verify: { path: 'other.yaml', junit: 'kept.xml' } },
  ];
  for (const step of steps) {
    const { code, stdout } = await box.cli('flow', 'verify', box.write('f.json', { steps: [step] }));
    assert.equal(code, 2, stdout);
    assert.match(stdout, /step 1.*outlasts? the flow/);
  }
});

test('reset runs before each flow, for the user alone, and junit replaces only a report', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  const steps = [{ navigate: serve((_, response) => response.end(box.read('resets'))) }];
  box.write('flows/a.json', { steps: [...steps, { expect: 'x' }] });
  box.write('flows/b.json', { steps: [...steps, { expect: 'xx' }] });
  const reset = `"${process.execPath}" -e "fs.appendFileSync('resets', 'x')"`;
  assert.match(await box.ok('flow', 'verify', 'flows', '--reset', reset, '--jobs', '2', '--junit', 'out.xml'), /^one at a time, since each run resets/);
  const failed = await box.cli('flow', 'verify', 'flows/a.json', '--reset', 'echo no database && exit 3', '--junit', 'out.xml');
  assert.match(failed.stdout, /^! inconclusive "a".*reset[^]*no database/);
  assert.match(box.read('out.xml'), /tests="1" failures="0" errors="1"/);

  assert.match(await (await box.connect()).refusal('flow_verify', { path: 'flows', reset }), /^! denied.*only on the command line/);
  const nested = box.write('nested.json', { steps: [{ flow_verify: { path: 'flows', reset } }] });
  assert.match((await box.cli('flow', 'verify', nested)).stdout, /^! denied/);
  assert.match((await box.cli('flow', 'verify', 'flows', '--reset', reset, '--junit', 'resets')).stdout, /^! exists.*not a JUnit file/);
  assert.equal(box.read('resets'), 'xx');
});

test('an exported test that lacks an action, or has a call open, does not pass', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  withPlaywright(box);
  const navigate = serve(`<button onclick="fetch('${serve(() => {}, { path: '/api/pay' })}')">Pay</button>`);
  async function run(name, ...steps) {
    const { path, hash } = await box.json('flow', 'export', box.write('f.json', { steps: [{ navigate }, ...steps] }), '--output', `${name}.spec.js`);
    return box.cli('test', 'run', path, '--hash', hash, '--allow-test-run-root', box.project);
  }
  const partial = await run('partial', { touch: { gesture: 'tap', target: 'button' } }, { expect: { no_errors: true } });
  assert.equal(partial.code, 1);
  assert.match(partial.stdout, /^! inconclusive.*1 test did not run to the end/);
  assert.match((await run('open', { click: 'button' }, { expect: { request: 'is:failed /api/*', count: 0, timeout_ms: 100 } })).stdout, /^! failed/);
});
