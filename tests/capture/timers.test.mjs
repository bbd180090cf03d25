// Results that a timer brings: slow debounces, delayed work and polled jobs.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, cause, click, json, serve, stage } from '../support/traffic.mjs';

serve(json({ error: 'full' }, 507), { path: '/api/draft' });

test('a slow debounce is part of the fill', async () => {
  await stage('', `<input id=note aria-label=Note oninput="say('Edited'); clearTimeout(window.t); t = setTimeout(() => fetch('/api/draft'), 900)">`);
  assert.match(await call('fill', { target: 'textbox "Note"', value: 'a' }), /settled in[^]*^! r\d+ GET \/api\/draft 507/m);
});

test('a click that has shown nothing yet waits for its timer, and one that has does not', async () => {
  assert.match(await cause(`setTimeout(() => say('Late'), 800)`), /\+ text "Late"/);
  assert.match(await cause(`say('Saved'); setTimeout(() => say(''), 1400)`), /\+ text "Saved"/);
});

for (const [kind, poll] of [
  ['an interval', `const timer = setInterval(async () => { if (await isOver()) clearInterval(timer); }, 150)`],
  ['a loop', `while (!(await isOver())) await new Promise((resolve) => setTimeout(resolve, 100))`],
]) {
  test(`a job that ${kind} polls is followed to its end`, async () => {
    let rounds = 0;
    serve((...exchange) => json({ over: ++rounds > 6 })(...exchange), { path: '/api/job' });
    const isOver = `async () => (await (await fetch('/api/job')).json()).over && !say('Exported')`;
    const reply = await cause(`const isOver = ${isOver}; say('Exporting…'); ${poll}`);
    assert.match(reply, /settled in[^]*\+ text "Exported"/);
    assert.doesNotMatch(reply, /^!/m);
  });
}

test('a job that outlasts the watch is pending, not stuck', async () => {
  const reply = await cause(`say('Exporting…'); setInterval(() => {}, 700)`);
  assert.match(reply, /not settled[^]*^pending: a timer/m);
  assert.doesNotMatch(reply, /^!/m);
});

test('a slow poller from before neither holds a dead click nor excuses it', async () => {
  await stage('', `<script>window.rounds = 0; (function poll() { rounds++; setTimeout(poll, 600); })()</script>`);
  await call('evaluate', { expression: `new Promise((resolve) => { const look = setInterval(() => rounds > 1 && resolve(clearInterval(look)), 20); })` });
  assert.match(await click({ settle_ms: 700 }), /settled in[^]*^! no-effect/m);
});

test('a navigation waits for a short timer that its page set while loading', async () => {
  const url = serve(`<p id=said>Loading</p><script>onload = () => setTimeout(() => (said.textContent = 'Arrived'), 450)</script>`);
  assert.match(await call('navigate', { url }), /Arrived/);
});
