// What the user is asked, by which way, and what their answer lets through.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { proxyIn } from '../support/proxy.mjs';
import { bare, standingAlone } from '../support/rpc.mjs';
import { json, siteFor } from '../support/site.mjs';
import { NO, YES, answering, eventually, refIn, sandboxFor } from '../support/tapline.mjs';

const TOKEN = 'tk9Qw7Lm2Zt41vBnX';
const waiting = (box) => eventually(async () => (await box.json('approvals')).approvals[0]);

/** A sandbox whose r1 and r2 carried a token, to 127.0.0.1 and to localhost. */
async function withSecrets(t) {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const proxy = await proxyIn(box);
  for (const site of ['own', 'other']) await proxy.ask(serve(json({}), { site }), { headers: { authorization: `Bearer ${TOKEN}` } });
  await proxy.row(/r2 .* 200/);
  return box;
}

test('--approve asks before what acts, names the element, and does nothing on a no', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const user = answering(YES, NO, YES, { action: 'cancel' });
  const { call, refusal } = await box.connect(['--approve'], { user, name: 'Editor' });
  const page = await call('navigate', { url: serve('<button onclick="this.append(1)">Pay</button>') });
  assert.match(await refusal('click', { target: refIn(page, 'button "Pay"') }), /^! denied: the user said no, so click did nothing/);
  assert.match(user.asked[1], /^agent "Editor".* wants to call click on button "Pay" in t1, which is at http/);
  assert.match(await call('snapshot'), /button "Pay" /);

  const steps = [{ click: 'button' }, { call: { tool: 'click', args: { target: 'button' } } }, { snapshot: {} }];
  assert.match(await call('run', { steps }), /button "Pay11"/);
  assert.match(await refusal('call', { tool: 'mock', args: { url: '/a' } }), /the user said no/);
  assert.match(await call('rules'), /no rules/);
  assert.equal(user.asked.length, 4, 'once for a run, and never to read');
});

test('silence is a no, and the prompt is then taken back', async (t) => {
  let withdrawn;
  const user = (_, signal) => (withdrawn = once(signal, 'abort')).then(() => YES);
  const box = sandboxFor(t);
  const { call, refusal } = await box.connect(['--approve', '--approval-seconds', '1'], { user });
  await (await box.connect()).call('mock', { url: '/unasked' });
  // The SDK ignores the cancellation of a request numbered 0.
  assert.match(await refusal('mock', { url: '/first' }), /none came in 1 s/);
  assert.match(await refusal('mock', { url: '/a' }), /^! denied: mock needs the user's approval, and none came in 1 s/);
  await withdrawn;
  assert.doesNotMatch(await call('rules'), /\/a |first/);
});

test('the user answers from a terminal for a client that cannot ask, and no agent can', async (t) => {
  const box = sandboxFor(t);
  const [asker, other] = [await box.connect(['--approve']), await box.connect()];
  const mocking = asker.call('mock', { url: '/a', headers: { 'x-api-key': TOKEN } });
  const { id, args } = await waiting(box);
  assert.match(args.headers['x-api-key'], /^\[masked:/);
  assert.match(await other.call('approvals'), /nothing waits/);
  for (const agent of [asker, other]) assert.match(await agent.refusal('approval_answer', { id, answer: 'once' }), /only the user can answer/);
  assert.match((await box.cli('approval', 'answer', id, 'for_15_minutes')).stdout, /can be allowed only once/);
  assert.match(await box.ok('approval', 'answer', id, 'once'), /allowed once/);
  assert.match(await mocking, /^m1 \/a/);
  assert.match((await box.cli('approval', 'answer', id, 'once')).stdout, /is not waiting/);
});

test('on 2026-07-28 the question is a result, which the client answers by calling again', async (t) => {
  const box = sandboxFor(t);
  const { ask } = bare(t, box, ['--approve']);
  const _meta = standingAlone({ elicitation: { form: {} } });
  for (const [url, answer, reply] of [['/no', NO, /the user said no/], ['/yes', YES, /^m1 \/yes/]]) {
    const call = { name: 'mock', arguments: { url }, _meta };
    const { resultType, requestState, inputRequests } = (await ask('tools/call', call)).result;
    assert.deepEqual([resultType, inputRequests.approval.method], ['input_required', 'elicitation/create']);
    const again = { ...call, requestState, inputResponses: { approval: answer } };
    assert.match((await ask('tools/call', again)).result.content[0].text, reply);
    assert.match((await ask('tools/call', again)).error.message, /has been used/);
  }
});

test('unmasking is allowed for one request or for a while, and to that client alone', async (t) => {
  const box = await withSecrets(t);
  const user = answering(NO, YES, { action: 'accept', content: { for_15_minutes: true } });
  const { call, refusal } = await box.connect([], { user });
  const unmasked = (id) => ['request', { id, view: 'headers', unmasked: true }];
  assert.match(await refusal(...unmasked('r1')), /the user said no/);
  assert.match(user.asked[0], /wants to see the secrets in r1, GET http/);
  for (const id of ['r1', 'r1', 'r2']) assert.ok((await call(...unmasked(id))).includes(TOKEN));
  assert.equal(user.asked.length, 3);
  assert.ok((await call('run', { steps: [{ request: unmasked('r2')[1] }] })).includes(TOKEN));

  const rest = [await call('request', { id: 'r1', view: 'headers' }), await call('calls'), await (await box.connect([], { user })).refusal(...unmasked('r1'))];
  assert.ok(!rest.join().includes(TOKEN));
  assert.ok((await box.ok('request', 'r1', '--view', 'headers', '--unmasked')).includes(TOKEN));
});

test('a host that the user listed needs no approval, and a project cannot list one', async (t) => {
  const box = await withSecrets(t);
  const { call, refusal } = await box.connect(['--unmask-host', 'localhost'], { user: answering() });
  assert.ok((await call('request', { id: 'r2', view: 'headers', unmasked: true })).includes(TOKEN));
  assert.match(await refusal('request', { id: 'r1', view: 'headers', unmasked: true }), /the user said no/);
  writeFileSync(join(box.project, 'tapline.toml'), 'unmask_host = ["localhost"]');
  assert.match((await box.cli('rules')).stdout, /unmask_host/);
});

test('replaying with credentials and excluding a host ask every time, with no --approve', async (t) => {
  const box = await withSecrets(t);
  const user = answering(YES, NO, YES, NO);
  const { call, refusal } = await box.connect([], { user });
  await call('replay', { id: 'r1' });
  await call('replay', { id: 'r1', credentials: true, preview: true });
  await call('replay', { id: 'r1', credentials: true });
  assert.match(await refusal('run', { steps: [{ replay: { id: 'r1', credentials: true } }] }), /the user said no/);
  await call('proxy_exclude', { add: ['a.test'] });
  await refusal('proxy_exclude', { add: ['b.test'] });
  assert.doesNotMatch(await call('proxy_exclude'), /b\.test/);
  assert.deepEqual(user.asked.map((question) => /credentials|a\.test|b\.test/.exec(question)[0]), ['credentials', 'credentials', 'a.test', 'b.test']);
});

test('each call asks once, however quickly the no comes', async (t) => {
  const user = answering();
  const { call, refusal } = await sandboxFor(t).connect(['--approve'], { user });
  for (let n = 0; n < 40; n++) await refusal('mock', { url: `/${n}` });
  await call('rules');
  assert.equal(user.asked.length, 40);
});
