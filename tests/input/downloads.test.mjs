// A download is told with its name, path, size and state, however it starts.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { call, serve, show, use } from '../support/page.mjs';

const attachment = (name) => ({ 'content-disposition': `attachment; filename="${name}"`, 'content-type': 'text/csv' });
const file = (name, body) => serve((_, response) => response.writeHead(200, attachment(name)).end(body()));
const pathIn = (reply) => [...reply.matchAll(/complete, .*?: (\S+)/g)].at(-1)?.[1] ?? assert.fail(reply);
const contentIn = (reply) => readFileSync(pathIn(reply), 'utf8');

test('the same name twice gives two files, each named after it', async () => {
  let served = 0;
  await show(`<a href="${file('report.csv', () => `version ${++served}`)}">Get</a>`);
  const [first, second] = [await call('click', { target: 'link "Get"' }), await call('click', { target: 'link "Get"' })];
  assert.deepEqual([contentIn(first), contentIn(second)], ['version 1', 'version 2']);
  assert.match(first, /"report\.csv".* 9 B.*report\.csv/);
  assert.match(pathIn(second), /report\.csv$/);
});

test('a blob, a link to a new tab and a direct navigation are all saved', async () => {
  await show(`<a download=made.txt href=# onclick="this.href = window.URL.createObjectURL(new Blob(['made here']))">Blob</a>
    <a target=_blank href="${file('away.csv', () => 'from a popup')}">Away</a>`);
  assert.equal(contentIn(await call('click', { target: 'link "Blob"' })), 'made here');
  await call('click', { target: 'link "Away"', settle_ms: 1000 });
  assert.equal(contentIn(await use('downloads', { timeout_ms: 5000 })), 'from a popup');
  assert.equal(contentIn(await call('navigate', { url: file('direct.csv', () => 'direct') })), 'direct');
  assert.match(await call('snapshot'), /link "Blob"/);
});

test('a slow one can be waited for', async () => {
  let finish;
  const slow = serve((_, response) => {
    response.writeHead(200, attachment('slow.csv')).write('a'.repeat(5000));
    finish = () => response.end('z');
  });
  await show(`<a href="${slow}">Get</a>`);
  assert.match(await call('click', { target: 'link "Get"' }), /slow\.csv.* began/);
  finish();
  assert.equal(contentIn(await use('downloads', { timeout_ms: 10_000 })).length, 5001);
});

test('a denied one leaves no file, until they are allowed again', async () => {
  await show(`<a href="${file('barred.csv', () => 'let in')}">Get</a>`);
  await use('downloads', { allow: false });
  assert.match(await call('click', { target: 'link "Get"' }), /barred\.csv.* denied/);
  assert.doesNotMatch(await use('artifacts'), /barred/);
  await use('downloads', { allow: true });
  assert.equal(contentIn(await call('click', { target: 'link "Get"' })), 'let in');
});

test('one that breaks off is a problem', async () => {
  const cut = serve((_, response) =>
    response.writeHead(200, { ...attachment('cut.csv'), 'content-length': 90_000 }).write('a'.repeat(5000), () => response.destroy()),
  );
  await show(`<a href="${cut}">Get</a>`);
  await call('click', { target: 'link "Get"' });
  assert.match(await use('downloads', { timeout_ms: 20_000 }), /^! .*cut\.csv.*broke off/m);
});
