// Videos with their timelines, and PDFs.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { colours, probe } from '../support/ffmpeg.mjs';
import { box, call, eventually, json, misuse, serve, show, use } from '../support/page.mjs';

const TOKEN = 'tk9Xq7Lm2Zt41vBn';
const page = () =>
  show(`<body style="background:red"><button onclick="document.body.style.background = 'blue'; fetch('${serve(json({ token: TOKEN }), { path: '/api/pay' })}')">Pay</button>`);
const file = (reply, what) => reply.match(new RegExp(`${what}: (.*)`))[1];

for (const [video, codec] of [['mp4', 'av1'], ['webm', 'vp8']]) {
  test(`${video} shows what the page did, beside the timeline of that stretch`, async () => {
    await page();
    await use('record_start', { name: video, video });
    await call('press', { key: 'Shift', settle_ms: 1500 });
    await call('click', { target: 'button', settle_ms: 1500 });
    const reply = await use('record_stop');
    const [path, seconds] = [file(reply, 'video'), Number(reply.match(/([\d.]+) s from .*, 2 actions, [12] requests?/)[1])];
    const read = probe(path);
    assert.deepEqual([read.codec, read.width], [codec, 1280]);
    assert.ok(read.seconds > seconds / 2 && read.seconds < seconds * 2, `${read.seconds} for ${seconds}`);
    assert.deepEqual(colours(path, 600, 400).slice(-2), ['red', 'blue']);
    const har = readFileSync(file(reply, 'HAR'), 'utf8');
    assert.ok(JSON.parse(har).log.entries.some(({ request }) => request.url.endsWith('/api/pay')) && !har.includes(TOKEN));
    assert.match(await use('recordings', { name: video }), /\n[\d.]+ s a\d+ clicked button "Pay".*\n[^]*GET \/api\/pay 200/);
  });
}

test('a recording may have no video, outlasts the timeline, and keeps its events when its tab closes', async () => {
  await page();
  assert.match(await misuse('record_stop'), /no recording was started/);
  assert.match(await misuse('record_start', { name: '../up' }), /letters, digits/);
  await use('record_start', { name: 'quiet', video: 'none' });
  assert.match(await misuse('record_start'), /has a recording running already/);
  await call('click', { target: 'button' });
  assert.doesNotMatch(await use('record_stop'), /video:/);
  assert.match(await misuse('record_start', { name: 'quiet' }), /^! exists/);
  await use('clear');
  assert.match(await use('recordings'), /recording quiet: .*1 action, .*no video/);
  assert.match(await use('recordings', { name: 'quiet' }), /clicked button "Pay"/);
  assert.match((await box.cli('record', 'start', '--video', 'webm', '--ffmpeg', 'absent')).stdout, /WebM needs ffmpeg[^]*install/);

  await use('tab_open', { url: serve('Other') });
  const [job] = (await use('record_start', { name: 'cut', video: 'webm' })).match(/^j\d+/);
  await use('tab_close');
  await eventually(async () => (await use('jobs')).includes(`${job} record_start done`));
  const reply = await use('record_stop');
  assert.match(reply, /! it ended early: tab t\d+ has closed/);
  assert.equal(probe(file(reply, 'video')).codec, 'vp8');
});

test('an MP4 is whole when tapline closes its tab, and keeps what was encoded when the page closes itself', async () => {
  const ticking = serve('<body><script>setInterval(() => (document.body.textContent = Date.now()), 50)</script>');
  const cutShort = async (name, close) => {
    await use('tab_open', { url: serve(`<button onclick="window.open('${ticking}')">Open</button>`) });
    await call('snapshot', { tab: (await call('click', { target: 'button' })).match(/\bt\d+/)[0] });
    const [job] = (await use('record_start', { name })).match(/^j\d+/);
    await close();
    await eventually(async () => (await use('jobs')).includes(`${job} record_start done`));
    const reply = await use('record_stop');
    assert.equal(probe(file(reply, 'video')).codec, 'av1');
    return reply;
  };
  const closed = await cutShort('closed', () => call('press', { key: 'Shift', settle_ms: 500 }).then(() => use('tab_close')));
  assert.doesNotMatch(closed, /lacks/);
  const gone = await cutShort('gone', async () => {
    await call('press', { key: 'Shift', settle_ms: 8000 });
    await use('evaluate', { expression: 'close()' }).catch(() => {});
  });
  assert.match(gone, /the video lacks its last few seconds/);
});

test('a PDF has the paper and pages asked for, stays in the roots, and replaces nothing unasked', async () => {
  await show('<p style="break-after:page">One<p style="break-after:page">Two<p>Three');
  const pages = (path) => [...readFileSync(path, 'latin1').matchAll(/MediaBox \[0 0 (\d+)\S* (\d+)/g)].map(([, width, height]) => `${width}×${height}`);
  assert.deepEqual(pages((await use('pdf')).match(/ to (.*)/)[1]), Array(3).fill('612×792'));
  const args = { path: 'tapline/a.pdf', paper: 'a4', landscape: true, pages: '2' };
  await use('pdf', args);
  assert.match(pages(join(box.project, args.path)).join(), /^84\d×59\d$/);
  assert.match(await misuse('pdf', args), /^! exists/);
  assert.match(await misuse('pdf', { path: 'a.pdf' }), /may not be written/);
  assert.match(await misuse('pdf', { pages: '9' }), /range/i);
  assert.equal((await use('artifacts')).match(/\.pdf/g).length, 1);
});
