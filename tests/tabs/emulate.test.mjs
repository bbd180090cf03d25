// Emulation, judged by what the page and the server see.

import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { call, json, misuse, refusal, serve, show, use, value } from '../support/page.mjs';

const VIEWPORT = '<meta name=viewport content="width=device-width">';
const SEEN = `({ size: [innerWidth, innerHeight, devicePixelRatio], touch: navigator.maxTouchPoints, agent: navigator.userAgent,
  zone: Intl.DateTimeFormat().resolvedOptions().timeZone, language: navigator.language, number: (1234.5).toLocaleString(),
  dark: matchMedia('(prefers-color-scheme: dark)').matches, still: matchMedia('(prefers-reduced-motion)').matches })`;

afterEach(() => use('emulate', { reset: true }));

test('a device given before any tab holds for the first request, and shows in status', async () => {
  await use('emulate', { device: 'iphone-14', locale: 'pt-BR' });
  let headers;
  await show((request, response) => {
    headers = request.headers;
    response.writeHead(200, { 'content-type': 'text/html' }).end(`<!doctype html>${VIEWPORT}`);
  });
  assert.match(headers['user-agent'], /iPhone/);
  assert.match(headers['accept-language'], /^pt-BR/);
  const { size, touch } = await value(SEEN);
  assert.deepEqual([size, touch], [[390, 844, 3], 5]);
  assert.match(await call('status'), /iphone-14.*pt-BR/);
  assert.match(await call('read', { tool: 'emulate' }), /iphone-14/);
  assert.match(await refusal('read', { tool: 'emulate', args: { cpu: 2 } }), /denied/);
});

test("a popup has its opener's emulation from its first script on", async () => {
  await use('emulate', { device: 'iphone-14', timezone: 'Asia/Tokyo', color_scheme: 'dark' });
  for (const site of ['own', 'other']) {
    const popup = serve(`${VIEWPORT}<script>opener.postMessage(${SEEN}, '*')</script>`, { site });
    await show(`<button onclick="window.seen = new Promise((done) => (onmessage = ({ data, source }) => (done(data), source.close()))); window.open('${popup}')">Open</button>`);
    await call('click', { target: 'button' });
    const { agent, zone, dark, size } = await value('seen');
    assert.deepEqual([/iPhone/.test(agent), zone, dark, size[2]], [true, 'Asia/Tokyo', true, 3]);
  }
});

test('offline holds for what a service worker fetches', async () => {
  const worker = `oninstall = () => skipWaiting(); onactivate = (event) => event.waitUntil(clients.claim());
    onfetch = (event) => event.request.url.endsWith('/live') && event.respondWith(fetch(event.request).catch(() => new Response('"kept"')))`;
  serve((_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(worker), { path: '/offline/worker.js' });
  serve(json('live'), { path: '/offline/live' });
  await show('Page', { path: '/offline/' });
  await value(`navigator.serviceWorker.register('worker.js').then(() => navigator.serviceWorker.controller || new Promise((done) => (navigator.serviceWorker.oncontrollerchange = done))).then(() => 1)`);
  const asked = () => value(`fetch('live').then((response) => response.json())`);
  await use('emulate', { network: 'offline' });
  assert.equal(await asked(), 'kept');
  await use('emulate', { reset: true });
  assert.equal(await asked(), 'live');
});

test('calls add up, reach a frame of another site, and reset undoes all of them', async () => {
  const html = `${VIEWPORT}<iframe src="${serve('<p id=inner>in', { site: 'other' })}"></iframe>`;
  await show(html);
  const before = await value(SEEN);
  await use('emulate', { width: 700, height: 500, pixel_ratio: 2, user_agent: 'Probe/1', timezone: 'Asia/Tokyo' });
  await use('emulate', { locale: 'de-DE', color_scheme: 'dark', reduced_motion: true });
  assert.equal((await value(SEEN, 'css=#inner')).zone, 'Asia/Tokyo');
  await show(html);
  const wanted = {
    size: [700, 500, 2],
    touch: 0,
    agent: 'Probe/1',
    zone: 'Asia/Tokyo',
    language: 'de-DE',
    number: '1.234,5',
    dark: true,
    still: true,
  };
  assert.deepEqual(await value(SEEN), wanted);
  assert.deepEqual({ ...(await value(SEEN, 'css=#inner')), size: wanted.size }, wanted);
  await use('emulate', { reset: true });
  await show(html);
  assert.deepEqual(await value(SEEN), before);
  assert.doesNotMatch(await call('status'), /emulates/);
});

test('the page reads the location without asking', async () => {
  await show('');
  await use('emulate', { location: '-23.55,-46.63' });
  const place =
    'new Promise((ok, no) => navigator.geolocation.getCurrentPosition(({ coords }) => ok([coords.latitude, coords.longitude]), no))';
  assert.deepEqual(await value(place), [-23.55, -46.63]);
});

test('the network can be off, late or narrow', async () => {
  await show('');
  const timed = (url) => value(`const start = performance.now(); await (await fetch('${url}')).text(); performance.now() - start`);
  const [small, large] = [serve(json({})), serve(json('x'.repeat(50_000)))];
  await use('emulate', { network: 'offline' });
  assert.deepEqual(await value(`[navigator.onLine, await fetch('${small}').then(() => 'sent', () => 'failed')]`), [false, 'failed']);
  await use('emulate', { network: '3g' });
  assert.ok((await timed(small)) > 500);
  await use('emulate', { network: 'none', download_kbps: 800 });
  assert.ok((await timed(large)) > 400);
});

test('a slower CPU does less in the same time', async () => {
  await show('');
  const laps = () => value('let laps = 0; for (const end = performance.now() + 400; performance.now() < end; ) laps++; laps');
  const fast = await laps();
  await use('emulate', { cpu: 20 });
  const slow = await laps();
  assert.ok(slow < fast / 2, `${slow} against ${fast}`);
});

test('bad input names its cause and changes nothing', async () => {
  assert.match(await misuse('emulate', { device: 'nokia' }), /iphone-14, .*desktop-4k/);
  assert.match(await misuse('emulate', { location: '91,0' }), /latitude/);
  assert.match(await misuse('emulate', { locale: 'not a locale' }), /no locale/);
  assert.match(await misuse('emulate', { width: 300 }), /height/);
  assert.match(await misuse('emulate', { timezone: 'Mars/Olympus', device: 'pixel-7' }), /timezone/i);
  assert.equal(await value('devicePixelRatio'), 1);
  assert.doesNotMatch(await use('emulate'), /pixel-7/);
});
