// The dashboard says no more than the CLI would, and its counts and times are right.

import assert from 'node:assert/strict';
import { exec } from 'node:child_process';
import { rmSync } from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { dashboards } from '../support/dashboard.mjs';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { proxyIn } from '../support/proxy.mjs';
import { json, siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';

const open = dashboards();
const SECRET = 'sk9f8a7Bc6d5E4f3a2b1';

test('a case that never failed again is not green, and one that did is verified elsewhere, with its password', async (t) => {
  const [box, site, mended] = [projectFor(t), await siteFor(t), await siteFor(t)];
  const form = `<label>Password <input type=password></label><button onclick="fetch('/api/in', { method: 'POST', body: btoa('ada:' + document.querySelector('input').value) })">Sign in</button>`;
  const [sent, works] = [[], ['--expect', '{"text":"Sign in"}']];
  [site, mended].forEach(({ serve }) => serve(form, { path: '/' }));
  mended.serve((request, response) => request.on('data', (body) => sent.push(atob(body))).on('end', () => response.end('{}')), { path: '/api/in' });
  async function fail() {
    site.serve(json({}, 500), { path: '/api/in' });
    await box.ok('navigate', site.origins.own);
    await box.ok('fill', 'textbox "Password"', SECRET);
    return (await box.ok('click', 'button "Sign in"')).match(/! (r\d+)/)[1];
  }
  await box.ok('case', 'open', await fail(), '--title', 'Always', ...works);
  const once = await fail();
  site.serve(json({}), { path: '/api/in' });
  await box.cli('case', 'open', once, '--title', 'Once', ...works);

  const { page, role, press, go, sees, downloaded } = await open(t, box);
  await go('Cases');
  await press('Verify');
  await sees('inconclusive', role('table', 'Attempts'));
  const said = await page.locator('.reply').innerText();
  assert.equal(said.split('\n')[0].replace(/attempt \d+/, ''), (await box.cli('case', 'verify', 'k2')).stdout.split('\n')[0].replace(/attempt \d+/, ''));
  assert.equal(await page.locator('.badge.good').filter({ visible: true }).count(), 0);
  assert.doesNotMatch(await downloaded(() => press('Report')), />fixed</i);

  await role('option', /Always/).click();
  const [download] = await Promise.all([page.waitForEvent('download'), press('Report')]);
  const report = Buffer.concat(await (await download.createReadStream()).toArray()).toString();
  assert.match(download.suggestedFilename(), /^case-k1-/);
  assert.match(report, new RegExp(`${new Date().getUTCFullYear()}-\\d\\d-\\d\\d`));
  for (const unwanted of [SECRET, btoa(`ada:${SECRET}`), '{&quot;']) assert.ok(!report.includes(unwanted), report.split(unwanted)[1]?.slice(0, 200));

  await box.ok('clear');
  await page.reload();
  await press('Verify with…');
  await role('textbox', 'Where the app is').fill(mended.origins.own);
  await role('textbox', 'PASSWORD').fill(SECRET);
  await press('Verify', role('dialog', 'Verify k1'));
  await sees('fixed', role('table', 'Attempts'));
  assert.deepEqual(sent, [`ada:${SECRET}`]);

  const [{ opened }] = (await box.json('cases')).cases;
  for (const [, path] of opened.screenshots) rmSync(path);
  await box.cli('case', 'verify', 'k2');
  await page.reload();
  await sees('This picture is gone');
});

test("a sweep that judged nothing is not green, and a GraphQL cell's rule is added once", async (t) => {
  const [box, { serve }] = [projectFor(t), await siteFor(t)];
  const query = JSON.stringify({ query: 'query Me { me }', operationName: 'Me' });
  serve(json({ data: { me: 'Ada' } }), { path: '/graphql' });
  const url = serve(`<script>fetch('/graphql', { method: 'POST', headers: { 'content-type': 'application/json' }, body: '${query}' }).then((r) => r.json())</script>`);
  await box.cli('flow', 'sweep', box.write('me.json', { steps: [{ navigate: url }] }), '--faults', 'malformed_body');
  let asked = 0;
  const fickle = serve((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(asked++ ? '<p>Nothing' : `<script>fetch('${serve(json([]))}')</script>`));
  assert.notEqual((await box.cli('flow', 'sweep', box.write('fickle.json', { steps: [{ navigate: fickle }] }), '--faults', 'malformed_body')).code, 0);

  const { role, press, go, sees } = await open(t, box);
  await go('Sweeps');
  await sees('inconclusive', role('option', /fickle/));
  await role('option', /^me/).click();
  await press('uncaught error');
  await press('Add this rule');
  await eventually(async () => (await box.rules()).length === 1);
  await press('Add this rule');
  await sees('It is there already, as m1');
  assert.match(JSON.stringify(await box.rules()), /^\[{[^]*"Me"[^]*}]$/);
  assert.equal((await box.rules()).length, 1);
});

test('a mock of an answer with a token keeps the token, and credentials are sent or copied only after a question', async (t) => {
  const [box, { serve }] = [projectFor(t), await siteFor(t)];
  const session = serve(json({ access_token: SECRET, name: 'Ada' }));
  const me = serve((request, response) => response.writeHead(request.headers.authorization === `Bearer ${SECRET}` ? 200 : 401).end('signed in'));
  const proxy = await proxyIn(box);
  await proxy.ask(session);
  await proxy.ask(me, { headers: { authorization: `Bearer ${SECRET}` } });
  const { page, role, press, sees, copied } = await open(t, box);

  await role('row', /r1 /).click();
  await press('Mock');
  await sees('A mask stands for a secret');
  await role('textbox', 'Body').fill((await role('textbox', 'Body').inputValue()).replace('Ada', 'Grace'));
  await press('Add rule');
  await eventually(async () => (await box.rules()).length === 1);
  assert.deepEqual(JSON.parse((await proxy.ask(session)).text), { access_token: SECRET, name: 'Grace' });

  await role('row', /r2 /).click();
  await sees(me, role('complementary', 'Detail'));
  for (const [choice, status] of [['Send without', '401, without authorization'], ['Send with credentials', '200']]) {
    await press('Replay');
    await press(choice);
    await sees(new RegExp(`Replayed as r\\d+: ${status}$`, 'i'));
  }
  await press('Copy as curl');
  await press('Copy masked');
  await eventually(async () => (await copied()).includes('[masked'));
  await press('Copy as curl');
  await press('Copy with secrets');
  await eventually(async () => (await copied()).includes(SECRET));
  assert.equal((await promisify(exec)(`${await copied()} --fail --noproxy '*'`)).stdout, 'signed in');
  assert.ok(!(await page.content()).includes(SECRET));
});

test('an export names the rules that it left out, and a rule of the project file is refused at once', async (t) => {
  const box = projectFor(t);
  box.write('tapline/rules.yaml', 'version: 1\nrules:\n- when: { url: /filed }\n  then: { respond: { status: 200 } }\n');
  await box.ok('mock', '/plain');
  const { id } = await box.json('rule', 'add', JSON.stringify({ when: { url: '/held' }, then: { hold: {} } }));
  const { page, role, press, go, sees, downloaded } = await open(t, box);
  await go('Rules');
  await press('Export');
  await role('combobox', 'Format').selectOption('wiremock');
  const { mappings } = JSON.parse(await downloaded(() => press('Download')));
  await role('dialog', `Exported ${mappings.length} rules, and left out ${id}`).press('Escape');

  await role('listitem', /\/filed/).press('Enter');
  await role('textbox', 'Status').fill('418');
  await page.keyboard.press('Enter');
  await sees('can be changed only in that file', page.getByRole('dialog'));
  assert.equal(await page.locator('dialog .fine').count(), 0);
});

test("an agent's calls are its own, and a job counts as it ended", async (t) => {
  const box = projectFor(t);
  await (await box.connect([], { name: 'Editor' })).call('mock', { url: '/earlier' });
  await box.ok('stop');
  const agents = [];
  for (let number = 1; number <= 11; number++) {
    agents.push(await box.connect(['--reply-seconds', '1'], { name: 'Editor' }));
    await agents.at(-1).call('mock', { url: `/agent-${number}-` });
  }
  await agents[0].raw('navigate', { url: 'about:blank' });
  assert.match(await agents[0].call('wait', { text: 'never', timeout_ms: 2500 }), /job/);

  const { role, go, sees } = await open(t, box);
  await go('Agents');
  const [calls, clients] = [role('table', 'Calls'), role('table', 'By client')];
  await role('row', / wait .* [2-9]\.\d+ s/, calls).waitFor();
  await role('row', /^Editor.* 3 1 |"Editor".* 3 1 /, clients).getByRole('button').click();
  await sees('Calls of');
  await eventually(async () => (await calls.getByRole('row').count()) === 4, 'three calls');
  assert.deepEqual((await calls.innerText()).match(/\/(agent-\d+|earlier)/g), ['/agent-1']);
});

test("a request's timing adds up, and a paused timeline exports what it shows and loses what is cleared", async (t) => {
  const box = projectFor(t);
  const slow = { ...entry('http://a.test/slow'), time: 400, timings: { blocked: 100, dns: 20, connect: 60, ssl: 40, send: 10, wait: 200, receive: 10 } };
  await box.ok('har', 'import', box.write('a.har', harOf(slow)));
  const { page, role, press, sees, downloaded } = await open(t, box);
  await role('row', /\/slow/).click();
  await role('tab', 'Timing').click();
  await sees('In all');
  const parts = (await page.locator('.phases .number').allInnerTexts()).map(parseFloat);
  assert.deepEqual([parts.pop(), parts.reduce((sum, part) => sum + part)], [400, 400]);
  await sees(/Mar.* 2025|2025.*03|1 Mar|Mar 1/);

  await press('Pause');
  await box.ok('har', 'import', box.write('b.har', harOf(entry('http://a.test/later'))));
  assert.deepEqual(JSON.parse(await downloaded(() => press('Export HAR'))).log.entries.map(({ request }) => request.url), ['http://a.test/slow']);
  await box.ok('clear');
  await sees('0 events');
});
