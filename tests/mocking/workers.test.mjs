// Rules in a shared worker, which the browser lets be intercepted only from its start.

import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { box, call, held, json, op, script, serve, show, value } from '../support/traffic.mjs';

const start = (name) => `(window.worker = new SharedWorker('/worker.js', '${name}'))`;
const ASK = `new Promise((done) => (worker.port.onmessage = ({ data }) => done(data), worker.port.postMessage(0)))`;

serve(json('real'), { path: '/api/plan' });
script('/worker.js', `onconnect = ({ ports: [port] }) => (port.onmessage = async () => port.postMessage(await (await fetch('/api/plan')).json()))`);

beforeEach(async () => {
  await call('mock', { url: '/api/plan', body: '"first"' });
  await show('Page');
});

test('a shared worker that starts while the daemon is held up is mocked', async () => {
  const [{ daemon }, signal, started] = [await box.json('status'), held('/signal'), held('/started')];
  // The round trips give its script time to arrive, if nothing holds that back.
  const steps = `await fetch('/signal'); ${start('early')}; for (let n = 0; n < 20; n++) await fetch('/tick'); await fetch('/started')`;
  await call('evaluate', { expression: `void (async () => { ${steps} })()`, settle_ms: 0 });
  const waiting = await signal;
  process.kill(daemon, 'SIGSTOP');
  try {
    waiting.end();
    (await started).end();
  } finally {
    process.kill(daemon, 'SIGCONT');
  }
  assert.equal(await value(ASK), 'first');
});

test('a shared worker follows the rules after a time with none', async () => {
  assert.equal(await value(`(${start('lasting')}, ${ASK})`), 'first');
  await op('rule_delete', { all: true });
  assert.equal(await value(ASK), 'real');
  await call('mock', { url: '/api/plan', body: '"second"' });
  assert.equal(await value(ASK), 'second');
});
