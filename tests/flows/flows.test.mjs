// Saving flows, running them, and what they expect.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { PASSWORD, libraryFor } from '../support/library.mjs';
import { siteFor } from '../support/site.mjs';
import { eventually, refIn } from '../support/tapline.mjs';

const flow = (...steps) => `version: 1\nsteps:\n${steps.map((step) => `  - ${step}\n`).join('')}`;

test('a saved flow has no ref and no secret, and passes on another host in a fresh context', async (t) => {
  const [app, other, box] = [await libraryFor(t, { fixed: true }), await libraryFor(t, { fixed: true }), projectFor(t)];
  const agent = await box.connect();
  const page = await agent.call('navigate', { url: `${app.url}/login?token=tk9Xq7Lm2Zt41vBn` });
  await agent.call('fill', { fields: [{ target: refIn(page, 'textbox "User"'), value: '${ada}${ADA}' }, { target: 'textbox "Pass"', value: PASSWORD }] });
  await agent.call('click', { target: refIn(page, 'button "Sign in"') });
  await agent.refusal('click', { target: 'button "Missing"' });
  await agent.call('evaluate', { expression: 'document.title' });
  await agent.call('expect', { text: 'Welcome', url: '/members' });
  const saved = await agent.call('flow_save', { path: 'tapline/in.yaml' });
  const [token] = saved.match(/SECRET_\w+/);
  assert.match(saved, /^saved 4 steps[^]*needs values for PASSWORD, SECRET_\w+\na4 is left out: it failed\na5 is left out: its script only reads$/);
  assert.doesNotMatch(box.read('tapline/in.yaml'), /open-sesame|tk9X|\be\d+\b/);
  assert.match(box.read('tapline/in.yaml'), /textbox "Password"[^]*- click: button "Sign in"\n/);
  assert.match(await agent.refusal('flow_save', { path: 'tapline/in.yaml' }), /exists/);

  assert.match(await agent.refusal('flow_verify', { path: 'tapline/in.yaml' }), /in\.yaml: step 2 \(line \d+\): no value for PASSWORD, SECRET_[^]*--allow-env/);
  const verify = (password) => ({ path: 'tapline/in.yaml', base_url: other.url, variables: { PASSWORD: password, [token]: 'x' } });
  assert.match(await agent.call('flow_verify', verify(PASSWORD)), /^passed "in": 4 steps in \d+ ms \(since:a\d+ until:a\d+\)$/);
  assert.match(await agent.refusal('flow_verify', verify('not-the-password')), /^! failed "in" at step 4 [^]*Members only/);
  assert.match(await agent.call('tabs'), /^[^\n]*t1[^\n]*$/);
});

test('twins, frames, nameless controls and popups get targets that find them again', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  const log = (text) => `onclick="top.postMessage('${text}', '*')"`;
  const framed = serve(`<button ${log('framed')}>Edit</button>`, { site: 'other' });
  const popup = serve(`<button onclick="this.textContent = 'Agreed'">Agree</button>`);
  const rows = ['Ada', 'Grace'].map((name) => `<tr><td>${name}<td><button ${log(name)}>Edit</button>`).join('');
  const url = serve(`<table>${rows}</table><button data-testid=close ${log('close')}></button><button ${log('one')}>Go</button><button ${log('two')}>Go</button>
    <iframe title=Card src="${framed}"></iframe><a href="${popup}" target=_blank>Terms</a><p id=out></p><script>onmessage = ({ data }) => (out.textContent += data + ' ')</script>`);
  const refs = (await box.ok('navigate', url)).match(/(?<=(?:button|link)[^|\n]* )e\d+/g);
  for (const nth of [1, 2, 4, 5]) await box.ok('click', refs[nth]);
  await box.ok('expect', 'Grace close two framed');
  await box.ok('click', refs[6]);
  await box.ok('click', 'button "Agree"', '--tab', 't2');
  await box.ok('expect', '--target', 'button "Agreed"');
  const { steps } = await box.json('flow', 'save', 'twins.yaml');
  assert.deepEqual(steps.slice(1, 5), ['row "Grace" >> button "Edit"', 'css=[data-testid="close"]', 'button "Go" >> nth=2', 'iframe "Card" >> button "Edit"'].map((target) => `click ${target}`));
  assert.match(await box.ok('flow', 'verify', 'twins.yaml'), /^passed "twins": 9 steps/);
});

test('expect judges text, state, URL, requests and errors, and says what it saw', async (t) => {
  const [app, box] = [await libraryFor(t, { fixed: true }), projectFor(t)];
  const { call, refusal } = await box.connect();
  const fails = (args) => refusal('expect', { ...args, timeout_ms: 0 });
  await call('navigate', { url: app.url });
  await call('click', { target: 'button "Novels"' });
  await call('click', { target: 'button "Renew"' });
  const renew = { request: 'POST /api/loans/*' };
  await call('expect', { ...renew, status: 200, json_at: { '/due': 7.0, '': { due: 7, fine: 0 } }, count: 1, max_ms: 60_000, text: 'Renewed', no_errors: true });
  await call('expect', { target: 'button "Renew"', state: 'enabled', request: 'is:failed /api/*', count: 0 });
  assert.match(await fails({ ...renew, status: 201 }), /^! failed: expected a request POST \S+ with status 201\n {2}its status is 200\n {2}r\d+ POST/);
  assert.match(await fails({ ...renew, json_at: { '/due': '7' } }), /\/due is 7\n/);
  assert.match(await fails({ ...renew, json_at: { '/date': 7 } }), /nothing is at \/date; the body's shape is .*due/);
  assert.match(await fails({ ...renew, count: 2 }), /1 matched/);
  assert.match(await fails({ request: '/api/shelves' }), /r\d+ did before it, which `whole` takes in/);
  await call('expect', { request: '/api/shelves', whole: true });
  assert.match(await fails({ text: 'Returned' }), /^! failed/);
  assert.match(await fails({ url: '/other' }), /the URL is http/);
  assert.match(await fails({ status: 200 }), /need request/);

  await call('mock', { url: '/api/loans/*', delay_ms: 100 });
  await call('click', { target: 'button "Renew"' });
  assert.match(await fails({ ...renew, max_ms: 50 }), /it took \d+ ms/);
  await call('capture', { off: ['bodies', 'errors'] });
  await call('click', { target: 'button "Renew"' });
  assert.match(await fails({ ...renew, json_at: { '/due': 7 } }), /^! inconclusive[^]*capture of bodies is off/);
  assert.match(await fails({ no_errors: true }), /^! inconclusive[^]*capture is off for errors/);
  await call('evaluate', { expression: 'console.error("boom")' });
  assert.match(await fails({ no_errors: true }), /^! failed[^]*boom/);
});

test('a folder runs with no daemon, writes JUnit, and tells failed from inconclusive', async (t) => {
  const [app, box] = [await libraryFor(t), projectFor(t)];
  app.extra = '<button>Lend &lt;/failure&gt;&amp;\x01</button>';
  box.write('flows/a.yaml', `\ufeff${flow('mock: { url: /api/shelves, body: [{ title: Dune }] }', 'navigate: /', 'click: button "Poems"', 'expect: "First: Dune"').replaceAll('\n', '\r\n')}`);
  box.write('flows/deep/b.YML', flow('navigate: /', 'click: button "Lend out"'));
  box.write('flows/c.json', { steps: [{ navigate: 'http://127.0.0.1:1/' }] });
  box.write('flows/d.yaml', flow('navigate: /', 'click: button "Poems"'));
  box.write('flows/rules.yaml', 'rules: []');
  const { code, stdout } = await box.cli('flow', 'verify', 'flows', '--base-url', app.url, '--junit', 'out/junit.xml', '--no-daemon');
  assert.equal(code, 1);
  assert.match(stdout, /^! 4 flows: 1 failed, 1 inconclusive, 2 passed\n! failed "b" at step 2 \(line 4\), click[^]*nearest:\n +button "Lend <[^]*screenshot: /);
  assert.match(stdout, /passed "a".*\n {2}mocks that answered: its own \(1 request\)\npassed "d".*\n {2}no step checks for c\d+ TypeError[^]*skipped .*rules\.yaml/);
  const read = `const xml = new DOMParser().parseFromString(${JSON.stringify(box.read('out/junit.xml'))}, 'text/xml');
    [...xml.querySelectorAll('parsererror, testcase')].map((one) => [one.getAttribute('name'), one.firstElementChild?.tagName].join())`;
  await box.ok('navigate', 'about:blank');
  assert.deepEqual((await box.json('evaluate', read)).result, ['a,system-out', 'c,error', 'd,system-out', 'b,failure']);
});

test('a broken flow names its line and step before anything runs', async (t) => {
  const [app, box] = [await libraryFor(t), projectFor(t)];
  const refusal = async (text, base = ['--base-url', app.url]) => {
    const { code, stdout } = await box.cli('flow', 'verify', box.write('f.yaml', text), ...base);
    assert.equal(code, 2, stdout);
    return stdout;
  };
  const after = (step) => refusal(flow('navigate: /', 'click: button "Reserve"', step));
  assert.match(await after('clik: button'), /f\.yaml: step 3 \(line 5\): no operation is named "clik"; did you mean click/);
  assert.match(await after('expect: { txt: a }'), /step 3 \(line 5\): expect has no argument "txt"/);
  assert.match(await after('click: e7'), /step 3 \(line 5\): a ref does not outlive/);
  assert.match(await after('fill: { value: "${PIN}" }'), /step 3 \(line 5\): no value for PIN/);
  assert.match(await after('rule_delete: { all: true }'), /step 3 \(line 5\): rule_delete would outlast the flow/);
  assert.match(await after('click: [button'), /not valid YAML.*line \d/);
  assert.match(await refusal(flow('navigate: /'), []), /step 1 \(line 3\): \/ is a path, and there is no base URL/);
  assert.deepEqual(app.writes, []);
});

test('a flow that carries its traffic runs with the backend down, and with the app down only if it is asked to', async (t) => {
  const [app, box] = [await libraryFor(t, { fixed: true }), projectFor(t)];
  await box.ok('run', '--steps', JSON.stringify([{ navigate: app.url }, { click: 'button "Novels"' }, { expect: 'First: Emma' }, { click: 'button "Reserve"' }, { expect: 'Reserved' }]));
  assert.match(await box.ok('flow', 'save', 'f.yaml', '--traffic'), /^saved 5 steps and 4 recorded rules/);
  assert.doesNotMatch(await box.ok('flow', 'verify', 'f.yaml'), /recorded pages/);
  assert.equal(app.writes.length, 1);
  await box.ok('flow', 'verify', 'f.yaml', '--live');
  assert.equal(app.writes.length, 2);
  app.close();
  const down = await box.cli('flow', 'verify', 'f.yaml', '--junit', 'down.xml');
  assert.equal(down.code, 1);
  assert.match(down.stdout, /^! inconclusive[^]*give offline/);
  assert.match(box.read('down.xml'), /errors="1"/);
  assert.match(await box.ok('flow', 'verify', 'f.yaml', '--offline'), /^passed[^]*its recorded pages ran/);
  assert.match((await box.cli('flow', 'verify', 'f.yaml', '--live')).stdout, /^! inconclusive/);
});

test("a flow's mocks reach no other tab, and a cancelled run leaves nothing", async (t) => {
  const [app, box] = [await libraryFor(t), projectFor(t)];
  const { call } = await box.connect();
  box.write('f.yaml', flow('mock: { url: /api/shelves, status: 503 }', 'navigate: /', 'wait: { text: Never, timeout_ms: 60000 }'));
  await call('navigate', { url: app.url });
  await call('call', { tool: 'flow_verify', args: { path: 'f.yaml', base_url: app.url }, background: true });
  await eventually(async () => /step 3/.test(await call('jobs')));
  assert.match(await call('click', { target: 'button "Novels"' }), /First: Emma/);
  await call('job_cancel', { id: 'j1' });
  await eventually(async () => !/t2/.test(await call('tabs')));
  assert.match(await call('rules'), /^no rules/);
});
