// Cases: from a failure to the proof that it has gone.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { projectFor } from '../support/formats.mjs';
import { PASSWORD, libraryFor } from '../support/library.mjs';

async function agentAt(t, path = '/') {
  const [app, box] = [await libraryFor(t), projectFor(t)];
  const agent = await box.connect();
  await agent.call('navigate', { url: app.url + path });
  const click = async (name) => (await agent.raw('click', { target: `button "${name}"` })).content[0].text;
  const verify = async (args) => (await agent.raw('case_verify', { id: 'k1', ...args })).content[0].text;
  const open = async (name, text) => agent.call('case_open', { id: (await click(name)).match(/! ([cr]\d+)/)[1], expect: { text, timeout_ms: 500 } });
  return { app, box, ...agent, click, verify, open };
}

for (const [failure, button, text, which] of [
  ['an error', 'Poems', 'No books', (reply) => ({ id: reply.match(/! (c\d+)/)[1] })],
  ['a failed request', 'Renew', 'Renewed', (reply) => ({ id: reply.match(/! (r\d+)/)[1] })],
  ['a refused action', 'Donate', 'Donated', (reply) => ({ id: reply.match(/covered: (a\d+)/)[1] })],
  ['a finding', 'Reserve', 'Reserved', () => ({ finding: 'failure-in-2xx' })],
]) {
  test(`a case on ${failure} still fails on the broken app, and is fixed on the repaired one`, async (t) => {
    const [{ call, click, verify }, repaired] = [await agentAt(t), await libraryFor(t, { fixed: true })];
    assert.match(await call('case_open', { ...which(await click(button)), expect: { text } }), /^k1 open: [^]*1\. navigate \/\n {2}2\. click .*\n {2}3\. expect .*\nreproduced in a fresh context/);
    assert.match(await verify({ base_url: repaired.url }), /^k1 fixed: .*\nno mock answered\nattempt 2 .*one more in a row makes it ready$/);
  });
}

test('an error that comes late is watched for as long as it took', async (t) => {
  const { app, call, click, verify } = await agentAt(t);
  await click('Remind');
  const id = (await call('wait', { error: '*' })).match(/! (c\d+)/)[1];
  await call('case_open', { id, expect: { target: 'button "Remind"' }, replay: false });
  assert.match(await verify(), /still failing: c\d+ ReferenceError/);
  app.fixed = true;
  assert.match(await verify(), /^k1 fixed/);
});

test('a case keeps each attempt and transition with its revision, across restarts, and a key runs once', async (t) => {
  const { app, box, call, refusal, open, verify } = await agentAt(t);
  const git = (...args) => execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t.test', ...args], { cwd: box.project, encoding: 'utf8' }).trim();
  git('init', '-q');
  git('commit', '-q', '--allow-empty', '-m', 'first');
  await open('Renew', 'Renewed');
  app.fixed = true;
  const both = await Promise.all([1, 2].map(() => verify({ idempotency_key: 'once', patch: 'p1' })));
  assert.deepEqual([app.writes.length, both.filter((reply) => /not run again/.test(reply)).length], [3, 1]);
  assert.match(await verify({ idempotency_key: 'once', base_url: 'localhost:1' }), /^! conflict/);
  assert.match(await refusal('case_verify', { id: 'k1', verdict: 'fixed' }), /no argument "verdict"/);
  assert.match(await verify(), /now ready$/);
  app.fixed = false;
  assert.match(await verify(), /now regressed$/);
  assert.match(await call('cases'), /^k1 regressed: POST \/api\/loans\/\d+ 422 \(4 attempts, the last still failing\)$/);
  await box.ok('stop');
  const shown = await box.ok('case', 'show', 'k1');
  assert.match(shown, new RegExp(`attempt 2, fixed: .*at ${git('rev-parse', '--short', 'HEAD')}; after "p1"; open → fixed.*\n.*fixed → ready.*\n.*ready → regressed`));
  await box.ok('case', 'forget', 'k1');
  assert.match(await box.ok('cases'), /^no case/);
  assert.match(await box.ok('case', 'open', 'a2', '--expect', '{"text":"Renewed"}', '--replay=false'), /^k2 open: POST/);
});

test('fixed is not said of a new mock, a new error, an unmet expectation, a gap, or an app that is down', async (t) => {
  const { app, call, open, verify } = await agentAt(t);
  await open('Poems', 'No books');
  await call('mock', { url: '/api/shelves', body: '[{"title":"No books"}]' });
  assert.match(await verify(), /^! k1 inconclusive: .*m1 now mocks GET \/api\/shelves/);
  await call('rule_delete', { all: true });
  app.extra = '<script>fetch = async () => Response.json([{ title: "Odes" }])</script>';
  assert.match(await verify(), /^! k1 changed: .*step 3, expect failed[^]*First: Odes/);
  Object.assign(app, { fixed: true, extra: '<script>fetch("/api/flags")</script>' });
  for (const url of ['/api/flags', '/api/unused']) await call('mock', { url, body: '{}' });
  assert.match(await verify(), /^k1 fixed.*\nmocks that answered: m2; 1 rule on and unused/);
  app.extra = '<script>console.error("another thing")</script>';
  assert.match(await verify(), /^! k1 changed: .*this is new: c\d+ another thing/);
  app.extra = '';
  await call('capture', { off: ['errors'] });
  assert.match(await verify(), /^! k1 inconclusive: .*capture is off for errors/);
  app.close();
  assert.match(await verify(), /^! k1 inconclusive: step 1, navigate could not be judged/);
});

test('the mock that provoked a failure goes with its case', async (t) => {
  const { app, call, click, verify } = await agentAt(t);
  await call('mock', { url: '/api/shelves', status: 500 });
  await click('Novels');
  assert.match(await call('case_open', { finding: 'still-loading', expect: { text: 'unavailable' } }), /2\. mock .*500/);
  await call('rule_delete', { all: true });
  assert.match(await verify(), /still failing: a\d+ still-loading/);
  app.fixed = true;
  assert.match(await verify(), /^k1 fixed.*\nmocks that answered: its own.*\nstill there, as before: r\d+ GET \/api\/shelves 500/);
});

test('a case signs in again without holding the password, and its report is inert and masked', async (t) => {
  const { app, box, call, value, click, open, verify } = await agentAt(t, '/login');
  await call('fill', { target: 'textbox "Password"', value: PASSWORD });
  await click('Sign in');
  app.extra = '<script>console.error("</pre><img src=x onerror=alert(1)><script>1<\\/script>")</script>';
  await call('navigate', { url: '/' });
  await call('navigate', { url: '/members' });
  assert.match(await open('Poems', 'No books'), /1\. navigate \/login\n.*\$\{PASSWORD\}.*\n.*Sign in.*\n {2}4\. navigate \/members\n/);
  assert.match(await verify(), /still failing/);
  assert.match(await verify({ base_url: app.origins.other }), /no value for PASSWORD/);
  for (const file of ['state.db', 'state.db-wal']) assert.ok(!readFileSync(join(box.home, 'store', file)).includes(PASSWORD));

  await call('case_report', { id: 'k1', path: 'tapline/k1.html' });
  await call('navigate', { url: pathToFileURL(join(box.project, 'tapline/k1.html')).href });
  const { widths, text, har, scripts } = await value(`({ widths: [...document.images].map((image) => image.naturalWidth), scripts: document.scripts.length,
    text: document.body.innerText.includes('</pre><img') && document.body.innerText.includes('TypeError'), har: document.links.length })`);
  assert.deepEqual([widths.length, widths.every(Boolean), text, har, scripts], [6, true, true, 2, 0]);
  const archive = Buffer.from(box.read('tapline/k1.html').match(/application\/json;base64,([^"]+)/)[1], 'base64').toString();
  assert.ok(JSON.parse(archive).log.entries.some(({ request }) => request.method === 'POST'));
  assert.ok(!(archive + box.read('tapline/k1.html')).includes(PASSWORD));
});

test('a failure is not fixed by another call to its endpoint that works, nor by a response that has yet to come', async (t) => {
  const { app, call, open, verify } = await agentAt(t);
  let hangs = false;
  const url = app.serve(async (request, response) => ((await text(request)).includes('List') ? response.end('{}') : hangs || response.writeHead(500).end()));
  const page = (then) => `<button onclick="this.after('Renamed'); const ask = (body) => fetch('${url}', { method: 'POST', body }); ask('Rename')${then}">Rename</button>`;
  app.extra = page('');
  await call('navigate', { url: app.url });
  await open('Rename', 'Renamed');
  app.extra = page(".then(() => ask('List'))");
  assert.match(await verify(), /^! k1 still failing/);
  hangs = true;
  assert.match(await verify(), /^! k1 inconclusive: r\d+ has had no response/);
});
