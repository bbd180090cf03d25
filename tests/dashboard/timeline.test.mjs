// The dashboard's timeline, and the views that an app's run fills, in a real browser.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { WebSocketServer } from 'ws';
import { dashboards } from '../support/dashboard.mjs';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { json, siteFor } from '../support/site.mjs';
import { eventually } from '../support/tapline.mjs';

const open = dashboards();
const MARKUP = '<img src=x onerror=alert(1)><i id=planted>';
const SECRET = 'sk9f8a7Bc6d5E4f3a2b1';
const SCRIPT = `const socket = new WebSocket('ws://' + location.host);
document.querySelector('button').onclick = async function renew() {
  await fetch('/api/renew', { method: 'POST', headers: { authorization: 'Bearer ${SECRET}' }, body: '{"months":12}' });
  throw new Error('${MARKUP}');
};`;

test('an action shows live with its effects, down to bodies, messages and source; then its recording and case', async (t) => {
  const [box, { serve, server }] = [projectFor(t), await siteFor(t)];
  const sockets = new WebSocketServer({ server });
  box.write('src/app.js', SCRIPT);
  serve((_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(SCRIPT), { path: '/src/app.js' });
  serve(json({ error: MARKUP }, 500, { 'x-note': MARKUP }), { path: '/api/renew' });
  const { page, role, press, go, sees, downloaded } = await open(t, box);
  await sees('Nothing has been captured yet');

  await box.ok('navigate', serve('<button>Renew</button><script src=/src/app.js></script>'));
  await box.ok('record', 'start', 'renewal', '--video', 'webm');
  const reply = await box.ok('click', 'button "Renew"');
  await box.ok('record', 'stop');
  const [action, post] = [role('row', /clicked button "Renew"/), role('row', /POST \/api\/renew/)];
  await post.click();
  assert.deepEqual([await action.getAttribute('aria-level'), await post.getAttribute('aria-level')], ['1', '2']);

  const detail = role('complementary', 'Detail');
  await sees(MARKUP, detail);
  await sees(/^Bearer \[masked:\w+\]$/, detail);
  for (const [tab, text] of [['Payload', '"months": 12'], ['Response', `"error": "${MARKUP}"`], ['Timing', 'In all'], ['Initiator', 'src/app.js:3']]) {
    await role('tab', tab).click();
    await sees(text, detail);
  }
  await role('row', /websocket|GET \/ .*101/).click();
  await role('tab', 'Messages').click();
  await sees('0 messages', detail);
  sockets.clients.forEach((socket) => socket.send(MARKUP));
  await sees(MARKUP, detail);

  await post.click();
  await page.keyboard.press('ArrowLeft');
  await page.keyboard.press('ArrowLeft');
  await post.waitFor({ state: 'detached' });
  await page.keyboard.press('ArrowRight');
  await role('row', /Error: <img/).click();
  await press('src/app.js:4', detail);
  await sees('throw new Error', page.locator('[aria-current=location]'));
  await sees('[masked:', role('region', 'src/app.js'));
  assert.ok(!(await page.content()).includes(SECRET));
  await box.ok('source', 'open', box.write('docs/page.html', MARKUP));
  await sees(MARKUP, role('region', 'docs/page.html'));
  assert.deepEqual(await role('navigation', 'Open files').locator('summary, button').allInnerTexts(), ['docs', 'page.html', 'src', 'app.js']);

  await go('Recordings');
  await page.waitForFunction(() => document.querySelector('video')?.readyState >= 1);
  await post.click();
  await page.waitForFunction(() => document.querySelector('video').currentTime > 0);

  await box.ok('case', 'open', reply.match(/! (r\d+)/)[1], '--title', MARKUP, '--expect', '{"text":"Renew"}');
  await go('Cases');
  await press('Verify');
  await sees('still failing', role('table', 'Attempts'));
  await page.waitForFunction(() => document.querySelector('figure img')?.naturalWidth > 0);
  assert.match(await downloaded(() => press('Report')), /^<!DOCTYPE html>/i);
  await go('Artifacts');
  await role('option', /\.html/).click();
  await sees(/^<!DOCTYPE html>/i);

  box.write('f.json', { steps: [{ navigate: serve(`<p></p><script>fetch('${serve(json([1]))}').then((r) => r.json()).then((all) => all.map(String))</script>`) }] });
  assert.equal((await box.cli('flow', 'sweep', 'f.json', '--faults', 'malformed_body')).code, 1);
  await go('Sweeps');
  await press('uncaught error');
  await press('Add this rule');
  await eventually(async () => (await box.rules()).length === 1);
  assert.equal(await page.locator('#planted, img[src=x], iframe').count(), 0);
});

test('a long timeline loads whole and draws few rows; a filter narrows it, and a wrong one says why', async (t) => {
  const box = projectFor(t);
  await box.ok('har', 'import', box.write('a.har', harOf(...Array.from({ length: 700 }, (_, n) => entry(`http://a.test/item/${n + 1}`)))));
  const { page, url, role, press, sees, downloaded } = await open(t, box);
  await sees('700 events');
  await role('row', /r700 /).waitFor();
  assert.ok((await page.getByRole('row').count()) < 100);
  await role('treegrid', 'Events').press('Home');
  await sees('http://a.test/item/1', role('complementary', 'Detail'));
  await page.keyboard.press('Escape');

  await page.keyboard.press('/');
  await page.keyboard.insertText('/item/69*');
  await sees('11 events');
  assert.equal(JSON.parse(await downloaded(() => press('Export HAR'))).log.entries.length, 11);
  await role('searchbox', 'Filter').fill('status:nope');
  await sees('nope', page.getByRole('alert'));
  await sees('11 events');
  await role('searchbox', 'Filter').fill('');
  await press('Errors');
  await sees('Nothing matches');

  assert.ok(!page.url().includes('token'));
  assert.match(await page.title(), /tapline$/);
  await page.reload();
  await sees('Nothing matches');
  await press('All');
  await sees('700 events');
  await press('Clear the timeline');
  await press('Clear');
  await sees('Earlier events were cleared');

  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await sees('This page has no valid token');
  await page.evaluate((url) => void (location.href = url), url);
  await sees('0 events');
  await box.ok('stop');
  await sees('The daemon has stopped');
});
