// Long work: progress, cancellation, and calls that go on as jobs.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';

async function open(t, flags) {
  const [{ serve }, box] = [await siteFor(t), sandboxFor(t)];
  const agent = await box.connect(flags);
  await agent.call('run', { steps: [{ navigate: serve('<p id=p>Busy</p>') }] }).then(async (reply) => {
    while (/is running/.test(reply)) reply = await agent.call('job_result', { id: reply.match(/^j\d+/)[0] });
  });
  return { box, serve, ...agent };
}

test('a call that outlasts its reply goes on as a job, whose result is the reply it would have been', async (t) => {
  const { call, raw } = await open(t, ['--reply-seconds', '2']);
  const started = await call('run', { steps: [{ wait: { text: 'Done', timeout_ms: 60_000 } }, { screenshot: {} }] });
  const [, id, next] = started.match(/^(j\d+) run is running.*step 1 of 2: wait\nwait for it: read (.*)$/);
  assert.match(await call('status'), new RegExp(`${id} is running`));
  assert.match(await call('read', JSON.parse(next)), /is running/);
  await call('evaluate', { expression: 'p.textContent = "Done"' });
  const { content } = await eventually(async () => {
    const result = await raw('read', JSON.parse(next));
    return !/is running/.test(result.content[0].text) && result;
  });
  assert.match(content[0].text, /run done after \d+ s\nsaw text "Done"[^]*\nscreenshot/);
  assert.equal(content[1].type, 'image');
});

test('a background job can be listed and cancelled, and a failed one gives its error', async (t) => {
  const { call, refusal, box } = await open(t);
  await call('call', { tool: 'wait', args: { text: 'Never', timeout_ms: 60_000 }, background: true });
  await call('call', { tool: 'wait', args: { text: 'Never', timeout_ms: 10 }, background: true });
  assert.match(await refusal('job_result', { id: 'j2' }), /^j2 wait failed.*\n! timeout: waited 10 ms/);
  assert.match(await box.ok('job', 'cancel', 'j1'), /^j1 wait cancelled/);
  assert.deepEqual((await box.json('jobs')).jobs.map(({ state }) => state), ['cancelled', 'failed']);
});

test('a client hears rising progress, and cancelling its call frees the tab', async (t) => {
  const { raw, call, value, serve } = await open(t);
  const [heard, cancel] = [[], new AbortController()];
  const onprogress = ({ progress, total }) => heard.push([progress, total]);
  // A step's progress is told before it begins, so the step itself says when there is something to cancel.
  const begun = serve(() => eventually(() => heard.length === 2).then(() => cancel.abort()));
  const steps = [{ evaluate: 'new Promise((done) => setTimeout(done, 400))' }, { evaluate: `fetch('${begun}')` }, { evaluate: 'p.remove()' }];
  await assert.rejects(raw('run', { steps }, { onprogress, signal: cancel.signal }), /abort/i);
  assert.deepEqual(heard, [[0, 3], [1, 3]]);
  assert.equal(await value('p.textContent'), 'Busy');
  assert.match(await call('timeline', { filter: 'type:action' }), /failed, cancelled/);
});
