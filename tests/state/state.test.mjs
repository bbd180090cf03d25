// Cookies, storage, and a signed-in state that goes to Playwright and comes back.

import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import { box, call, misuse, origins, serve, server, show, use, value } from '../support/page.mjs';
import { BROWSER } from '../support/playwright.mjs';
import { sandboxFor } from '../support/tapline.mjs';

const TOKEN = 'k3J9x0Qm7Zp2Lw8Vb5Nc1Rt6';
let sent;
const echo = (request, response) => {
  sent = request.headers.cookie;
  response.writeHead(200, { 'content-type': 'text/html' }).end('<p>hello');
};

test('a cookie is sent, listed without its value, kept to its context, and cleared', async () => {
  await show(echo, { site: 'other' });
  await use('cookie_set', { name: 'elsewhere', value: 'stays' });
  await show(echo);
  await use('cookie_set', { name: 'plan', value: 'enterprise', http_only: true, max_age: 3600 });
  await use('cookie_set', { name: 'beta', value: 'on' });
  await call('navigate', { url: 'reload' });
  assert.deepEqual([sent, await value('document.cookie.length')], ['plan=enterprise; beta=on', 'beta=on'.length]);
  const listed = await use('cookies');
  assert.match(listed, /"plan"=\[masked:.*HttpOnly/);
  assert.doesNotMatch(listed + (await box.ok('--json', 'cookies')), /enterprise|elsewhere/);
  assert.match(await misuse('cookie_set', { name: '__Host-a', value: 'b' }), /refused.*secure/s);

  await use('tab_open', { url: serve(echo), isolated: 'stranger' });
  assert.match(await use('cookies', { domain: '*' }), /^0 cookies/);
  await use('tab_close');
  await use('cookie_clear', { name: 'plan' });
  await call('navigate', { url: 'reload' });
  assert.equal(sent, 'beta=on');
  await use('cookie_clear');
  await call('navigate', { url: 'reload' });
  assert.equal(sent, undefined);
  assert.match(await use('cookies', { domain: '*' }), /^1 cookie.*elsewhere/s);
});

test('web storage is written, read with its secrets masked, and cleared, in a frame too', async () => {
  await show(`<iframe src="${serve('<p id=inner>in', { site: 'other' })}"></iframe>`);
  await use('storage_set', { key: 'theme', value: 'dark' });
  await use('storage_set', { key: 'step', value: '2', area: 'session' });
  await use('storage_set', { key: 'framed', value: 'yes', target: 'css=#inner' });
  assert.deepEqual(await value('[localStorage.theme, sessionStorage.step, localStorage.length]'), ['dark', '2', 1]);
  assert.equal(await value('localStorage.framed', 'css=#inner'), 'yes');
  await value(`localStorage.u = '${TOKEN}'; localStorage.password = 'open sesame'; 0`);
  const listed = await use('storage_get');
  assert.match(listed, /"theme" = dark/);
  assert.doesNotMatch(listed, new RegExp(`${TOKEN}|sesame`));
  await use('storage_clear', { area: 'local', key: 'theme' });
  assert.deepEqual(await value('Object.keys(localStorage).sort()'), ['password', 'u']);
  await use('storage_clear');
  assert.equal(await value('localStorage.length + sessionStorage.length'), 0);
  await call('navigate', { url: 'about:blank' });
  assert.match(await misuse('storage_get'), /denied/);
});

test('IndexedDB, caches and service workers are read and cleared', async () => {
  serve((_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(''), { path: '/worker.js' });
  await show('');
  await value(`const opening = indexedDB.open('shop');
    opening.onupgradeneeded = () => ['tea', 'jam'].reduce((store, item, at) => (store.put({ item }, at), store), opening.result.createObjectStore('orders'));
    await new Promise((done) => (opening.onsuccess = done));
    window.database = opening.result;
    await (await caches.open('v1')).put('/menu', new Response('soup of the day'));
    await navigator.serviceWorker.register('/worker.js');
    void (await navigator.serviceWorker.ready)`);
  assert.match(await use('storage_get', { area: 'indexeddb' }), /shop\/orders.*2 records/);
  assert.match(await use('storage_get', { area: 'indexeddb', store: 'shop/orders', limit: 1 }), /"item":"tea".*1 more/s);
  assert.match(await use('storage_get', { area: 'indexeddb', store: 'shop/orders', key: '1' }), /jam/);
  assert.match(await misuse('storage_get', { area: 'indexeddb', store: 'orders' }), /shop\/orders/);
  assert.match(await use('storage_get', { area: 'cache', store: 'v1', key: '/menu' }), /soup of the day/);
  assert.match(await use('storage_get', { area: 'workers' }), /worker\.js activ/);
  assert.match(await misuse('storage_clear'), /holds the database open/);
  await value('database.close()');
  await use('storage_clear');
  const left = '(await Promise.all([indexedDB.databases(), caches.keys(), navigator.serviceWorker.getRegistrations()])).flat().length';
  assert.equal(await value(left), 0);
});

test('Playwright loads a saved state, and its own file loads here without a request', async (t) => {
  await show('<script>localStorage.left = "behind"</script>', { site: 'other' });
  await show('<script>localStorage.user = "ada"</script>', { headers: { 'set-cookie': `sid=${TOKEN}; HttpOnly; Max-Age=600` } });
  assert.doesNotMatch(await use('state_save', { path: 'tapline/state.json' }), new RegExp(`${TOKEN}|meanwhile`));
  const saved = join(box.project, 'tapline/state.json');
  assert.equal(statSync(saved).mode & 0o777, 0o600);
  assert.match(await misuse('state_save', { path: 'tapline/state.json' }), /exists/);
  assert.doesNotMatch(await call('tabs'), /backstage/);

  const browser = await chromium.launch({ executablePath: BROWSER, args: ['--disable-background-networking'] });
  t.after(() => browser.close());
  const context = await browser.newContext({ storageState: saved });
  const page = await context.newPage();
  await page.goto(serve(echo));
  assert.deepEqual([sent, await page.evaluate('localStorage.user')], [`sid=${TOKEN}`, 'ada']);
  await context.storageState({ path: join(box.project, 'theirs.json') });

  await use('tab_open', { isolated: 'fresh' });
  const requests = [];
  server.on('request', ({ url }) => requests.push(url));
  await use('state_load', { path: 'theirs.json' });
  assert.deepEqual(
    requests.filter((url) => url !== '/favicon.ico'),
    [],
  );
  sent = undefined;
  await show(echo);
  assert.deepEqual([sent, await value('localStorage.user')], [`sid=${TOKEN}`, 'ada']);
  await show(echo, { site: 'other' });
  assert.equal(await value('localStorage.left'), 'behind');
  assert.deepEqual(
    JSON.parse(readFileSync(saved))
      .origins.map(({ origin }) => origin)
      .sort(),
    [origins.own, origins.other],
  );
});

test('a state file obeys the file roots, and a bad one is named as such', async () => {
  const load = (content) => (writeFileSync(join(box.project, 'bad.json'), JSON.stringify(content)), { path: 'bad.json' });
  assert.match(await misuse('state_save', { path: 'state.json' }), /denied/);
  assert.match(await misuse('state_load', { path: join(box.top, 'state.json') }), /denied/);
  assert.match(await misuse('state_load', load({ cookies: [{ name: 'a' }] })), /no storageState.*cookies\[0\]/);
  assert.match(await misuse('state_load', load({ cookies: [], origins: [{ origin: 'file:///' }] })), /no http/);
  const expired = { name: 'old', value: '1', domain: 'localhost', path: '/', expires: 1000 };
  assert.match(await use('state_load', load({ cookies: [expired] })), /! left out the cookie "old"/);
});

test('a partitioned cookie keeps its partition through a file, and can be deleted', async () => {
  await use('tab_open', { isolated: 'chips' });
  await show('', { site: 'other', headers: { 'set-cookie': 'chip=1; Secure; SameSite=None; Partitioned' } });
  await use('state_save', { path: 'tapline/chips.json' });
  await use('cookie_clear');
  assert.match(await use('cookies'), /^0 cookies/);
  await use('state_load', { path: 'tapline/chips.json' });
  assert.match(await use('cookies'), /"chip".*partitioned for http:\/\/localhost/);
});

test('from a profile, only visited hosts are saved, and downloads are taken once allowed', async (t) => {
  const own = sandboxFor(t);
  const ok = (...args) => own.ok('--profile', 'work', ...args);
  await ok('cookie', 'set', 'private', 'mail', '--domain', 'localhost');
  await ok('navigate', serve('<script>localStorage.user = "ada"</script>', { headers: { 'set-cookie': 'app=1' } }));
  await ok('state', 'save', 'state.json');
  const { cookies, origins: saved } = JSON.parse(readFileSync(join(own.project, 'state.json')));
  assert.deepEqual([cookies.map(({ name }) => name), saved[0].localStorage], [['app'], [{ name: 'user', value: 'ada' }]]);
  await ok('downloads', '--allow');
  const file = serve((_, response) => response.writeHead(200, { 'content-disposition': 'attachment; filename=a.csv' }).end('abc'));
  assert.match(await ok('navigate', file), /3 B: .*download-a\.csv/);
});
