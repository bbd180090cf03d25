// Vitals, traces, profiles, heap snapshots and coverage, each on a page with something planted in it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { transformSync } from 'esbuild';
import { call, eventually, misuse, serve, show, use, value } from '../support/page.mjs';

const typed = (type, body) => (_, response) => response.writeHead(200, { 'content-type': type }).end(body);
const artifact = (reply) => JSON.parse(readFileSync(reply.match(/all of it, .*?: (.*)/)[1]));

const SOURCE = `const kept: unknown[] = [];
function crunchNumbers(ms: number) {
  for (const end = performance.now() + ms; performance.now() < end; );
}
class Leaked { a = 1; b = 2; c = 3; d = 4 }
function hoard() {
  for (let index = 0; index < 50_000; index++) kept.push(new Leaked());
}
Object.assign(window, { work: () => (crunchNumbers(400), crunchNumbers(1)), leak: () => (hoard(), hoard.length) });`;
const bundle = (options) => serve(typed('text/javascript', transformSync(SOURCE, { loader: 'ts', format: 'iife', sourcemap: 'inline', sourcefile: '/src/app.ts', ...options }).code));
const slow = serve((_, response) => setTimeout(() => response.end('late'), 3000));
const app = (options = { minify: true }) =>
  show(`<button onclick="work()">Work</button><button onclick="leak()">Leak</button>
    <button onclick="fetch('${slow}').then(() => this.after('Came'))">Fetch</button><script src="${bundle(options)}"></script>`);
const click = (name) => call('click', { target: `button "${name}"` });

test('vitals name the largest paint, the element that shifted and the slow interaction', async () => {
  await show(`<body style="padding:1px"><div id=top></div><main class=story><h1 style="font-size:90px">Headline</h1><p style="height:500px;background:#eee">Body</p></main>
    <button style="position:fixed;top:0;right:0" onclick="for (const end = Date.now() + 600; Date.now() < end; );">Slow</button>`);
  assert.match(await use('vitals'), /^(! )?LCP \d+ ms, .*heading "Headline".*\nCLS 0\.000, good\nINP none.*\n(! )?FCP \d+ ms.*\n(! )?TTFB \d+ ms.*\n\d+ elements; .* of JS heap$/);
  await value(`void (document.querySelector('#top').style.height = '500px')`);
  assert.match(await use('vitals'), /\n! CLS 0\.[1-9]\d+, .*\(main\.story\) moved\n/);
  await click('Slow');
  assert.match(await use('vitals'), /\n! INP \d+ ms, poor: button "Slow" e\d+/);
});

test('a CPU profile names the hot function by its original name and line', async () => {
  await app();
  assert.match(await misuse('profile_stop'), /no profile was started/);
  await use('profile_start', { kind: 'cpu' });
  assert.match(await misuse('profile_start', { kind: 'cpu' }), /^! conflict: t\d+ has a CPU profile running/);
  await click('Work');
  const reply = await use('profile_stop');
  assert.match(reply, /own time:\n {2}\d+ ms crunchNumbers at \/?src\/app\.ts:2\n/);
  assert.doesNotMatch(reply, /tapline:/);
  assert.ok(artifact(reply).samples.length > 10);
  assert.match(await misuse('profile_stop', { kind: 'cpu' }), /no CPU profile was started/);
});

test('a trace tells the main thread from the network, with the long task and the slow request', async () => {
  await app();
  await use('profile_start');
  await click('Work');
  const busy = await use('profile_stop');
  assert.match(busy, /^the wait was the main thread[^]*\n {2}\d+ ms at \+\d+ ms, for "click", in crunchNumbers at \/?src\/app\.ts:2\n/);
  assert.ok(artifact(busy).traceEvents.some(({ name }) => name === 'TracingStartedInBrowser'));
  await use('profile_start');
  await click('Fetch');
  await call('wait', { text: 'Came' });
  assert.match(await use('profile_stop'), new RegExp(`^the wait was the network[^]*slowest requests:\\n {2}\\d+ ms ${new URL(slow).pathname}`));
  assert.match(await use('profile_start', { reload: true, duration_ms: 100 }), /all of it, .*trace-\d+\.json/);
});

test('a leak is named by the allocation profile, and by two heap snapshots with what holds it', async () => {
  await app({});
  const [first] = (await use('heap_snapshot')).match(/heap-\d+\.heapsnapshot/);
  await use('profile_start', { kind: 'allocations' });
  await click('Leak');
  assert.match(await use('profile_stop'), /allocated by:\n {2}[\d.]+ [kKM]B (hoard|Leaked) at \/?src\/app\.ts:[56]\n/);
  await value(`void (window.orphans = Array.from({ length: 300 }, () => document.createElement('div')))`);
  const grown = await use('heap_snapshot', { against: first });
  assert.match(grown, /more than in heap-.*, 3\d\d detached DOM nodes\n {2}\+[\d.]+ MB Leaked \(\+5000\d\), held by Window\.leak → .*variable kept → Array\n/);
  assert.match(grown, /detached <div> \(\+300\), held by Window\.orphans/);
  assert.ok(artifact(grown).snapshot.node_count > 50_000);
  assert.match(await misuse('heap_snapshot', { against: 'heap-0.heapsnapshot' }), /no artifact is named/);
});

test('coverage counts the bytes of JS and CSS that were never used', async () => {
  const [unused, rule] = [`function never() { return '${'é'.repeat(200)}'; }`, `.absent { content: '${'x'.repeat(300)}' }`];
  const [script, sheet] = [serve(typed('text/javascript; charset=utf-8', `${unused};function later() { return 1 };window.x = 1`)), serve(typed('text/css', `p{color:red}${rule}`))];
  await show(`<link rel=stylesheet href="${sheet}"><script src="${script}"></script><p>Text</p>`);
  await use('profile_start', { kind: 'coverage', reload: true });
  await value('later()');
  const reply = await use('profile_stop');
  assert.match(reply, new RegExp(`\\n {2}${Buffer.byteLength(unused)} B of .* JS ${new URL(script).pathname}\\n {2}${rule.length} B of .* CSS ${new URL(sheet).pathname}\\nall of it`));
  assert.deepEqual(artifact(reply).find(({ url }) => url === sheet).ranges, [{ start: 0, end: 12 }]);
  assert.match(await use('profile_start', { kind: 'coverage', duration_ms: 0 }), /what ran before the start counts as unused/);
});

test('a tab that closes fails its profile and no other, and a cancelled one can be begun again', async () => {
  await app();
  const [, own] = (await use('profile_start', { kind: 'cpu' })).match(/ of (t\d+)/);
  await use('tab_open', { url: serve('Other') });
  const [, job, other] = (await use('profile_start')).match(/^(j\d+) .* of (t\d+)/);
  await use('tab_close');
  await eventually(async () => (await use('jobs')).includes(`${job} profile_start failed`));
  assert.match(await misuse('profile_stop', { kind: 'trace' }), new RegExp(`the trace is lost: tab ${other} has closed`));
  await use('job_cancel', { id: (await use('profile_start', { tab: own })).match(/^j\d+/)[0] });
  assert.match(await use('profile_stop', { kind: 'cpu' }), /the page's scripts took/);
  assert.match(await use('profile_start', { duration_ms: 0 }), /all of it/);
});

test('a request that is still open when the trace ends was waited for', async () => {
  const never = serve(() => {});
  await show('');
  await use('profile_start');
  await call('evaluate', { expression: `(fetch('${never}'), new Promise((done) => setTimeout(done, 500)))`, settle_ms: 0 });
  assert.match(await use('profile_stop'), new RegExp(`slowest requests:\\n {2}\\d+ ms ${new URL(never).pathname}`));
});
