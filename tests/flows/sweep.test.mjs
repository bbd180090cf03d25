// The fault sweep.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { build } from 'esbuild';
import { WebSocketServer } from 'ws';
import { projectFor } from '../support/formats.mjs';
import { libraryFor } from '../support/library.mjs';
import { json, siteFor } from '../support/site.mjs';

async function sweeping(t, ...steps) {
  const [app, box] = [await libraryFor(t), projectFor(t)];
  box.write('f.json', { base_url: app.url, steps: [{ navigate: '/' }, ...steps] });
  async function sweep(...flags) {
    const { code, stdout } = await box.cli('--json', 'flow', 'sweep', 'f.json', ...flags);
    const cells = JSON.parse(stdout).calls.flatMap(({ cells }) => cells);
    assert.equal(code, cells.every(({ outcome }) => outcome === 'handled') ? 0 : 1, stdout);
    return Object.fromEntries(cells.map(({ fault, outcome }) => [fault, outcome]));
  }
  return { app, box, sweep };
}

test('each fault of a read is named, and handled once the app is repaired', async (t) => {
  const { app, sweep } = await sweeping(t, { click: 'button "Novels"' }, { expect: 'First: Emma' });
  assert.deepEqual(await sweep(), {
    500: 'endless_spinner',
    401: 'endless_spinner',
    no_answer: 'uncaught_error',
    slow: 'handled',
    empty_list: 'uncaught_error',
    missing_fields: 'garbled_text',
    null_fields: 'garbled_text',
    malformed_body: 'uncaught_error',
  });
  app.fixed = true;
  assert.deepEqual(new Set(Object.values(await sweep())), new Set(['handled']));
});

test('a write is sent once, and success that is claimed for a failed one is caught', async (t) => {
  const { app, sweep } = await sweeping(t, { click: 'button "Reserve"' }, { click: 'button "Novels"' });
  assert.deepEqual(await sweep('--request', 'POST', '--faults', '500,slow'), { 500: 'success_claimed_falsely', slow: 'handled' });
  await sweep('--request', 'GET', '--faults', 'null_fields');
  assert.equal(app.writes.length, 2);
  await sweep('--request', 'GET', '--faults', 'null_fields', '--live-writes');
  assert.equal(app.writes.length, 4);
  app.fixed = true;
  assert.deepEqual(await sweep('--request', 'POST', '--faults', '500'), { 500: 'handled' });
});

test('replies out of order leave stale data, unless the page drops them', async (t) => {
  const { app, sweep } = await sweeping(t, { fill: { target: 'textbox', value: 'e' } }, { fill: { target: 'textbox', value: 'em' } });
  assert.deepEqual(await sweep('--faults', 'out_of_order'), { out_of_order: 'stale_data' });
  app.fixed = true;
  assert.deepEqual(await sweep('--faults', 'out_of_order'), { out_of_order: 'handled' });
});

test('a blank page is named with a rule that reproduces it, and a sweep reports its progress', async (t) => {
  const { app, box } = await sweeping(t, { click: 'button "Novels"' });
  app.extra = '<script>onunhandledrejection = () => document.body.replaceChildren()</script>';
  const [agent, progress] = [await box.connect(), []];
  const table = await agent.refusal('flow_sweep', { path: 'f.json', faults: ['empty_list'] }, { onprogress: ({ message }) => progress.push(message) });
  assert.match(table, /^! swept 1 call of "f" .*1 of 1 run went badly\nGET \/api\/shelves, at step 2: click button "Novels"\n! empty list +blank page: c\d+ TypeError/);
  assert.ok(progress.includes('GET /api/shelves: empty list'), String(progress));
  await agent.call('mock', JSON.parse(table.match(/mock (\{.*)/)[1]));
  await agent.call('navigate', { url: app.url });
  assert.match(await agent.call('click', { target: 'button "Novels"' }), /TypeError/);
  app.close();
  assert.match(await agent.refusal('flow_sweep', { path: 'f.json' }), /^! nothing was swept: with no fault/);
});

const scripted = (script, html = '') => `${html}<button onclick="go(this)">Go</button><script>${script}</script>`;

test('a failed write that leaves the page as a successful one does is a false claim', async (t) => {
  const { app, sweep } = await sweeping(t, { click: 'button "Go"' }, { click: 'checkbox' });
  const write = (path) => `fetch('${app.serve(json({}), { path })}', { method: 'PUT' })`;
  app.extra = scripted(`go = (button) => { button.remove(); ${write('/api/row')} }`, `<input type=checkbox aria-label=Alerts onchange="${write('/api/alerts')}">`);
  for (const path of ['/api/row', '/api/alerts']) assert.deepEqual(await sweep('--request', path, '--faults', '500'), { 500: 'success_claimed_falsely' });
});

test('a crash counts when a later step meets it, and when a crash screen catches it', async (t) => {
  const { app, sweep } = await sweeping(t, { click: 'button "Go"' });
  const load = `fetch('${app.serve(json({ name: 'Ada' }), { path: '/api/me' })}').then((r) => r.json())`;
  app.extra = scripted(`${load}.then((me) => (window.me = me)); go = (button) => button.after(me.name.toUpperCase())`);
  assert.deepEqual(await sweep('--faults', 'null_fields'), { null_fields: 'uncaught_error' });
  app.extra = scripted(`go = () => ${load}.then((me) => me.name.trim()).catch((error) => { console.error(error); document.body.innerText = 'Application error'; })`);
  assert.deepEqual(await sweep('--faults', 'null_fields,malformed_body'), { null_fields: 'uncaught_error', malformed_body: 'handled' });
});

test('a message on a socket reaches the server once, and gets its answer in every run', async (t) => {
  const { app, sweep } = await sweeping(t, { click: 'button "Go"' }, { expect: 'Saved: vote' }, { click: 'button "Novels"' });
  const [sockets, heard] = [new WebSocketServer({ host: '127.0.0.1', port: 0 }), []];
  t.after(() => sockets.close());
  sockets.on('connection', (socket) => socket.on('message', (data) => (heard.push(String(data)), socket.send(`Saved: ${data}`))));
  await once(sockets, 'listening');
  app.fixed = true;
  app.extra = scripted(`const socket = new WebSocket('ws://127.0.0.1:${sockets.address().port}/live?at=' + Date.now());
    const opened = new Promise((done) => (socket.onopen = done));
    socket.onmessage = ({ data }) => document.body.append(data);
    go = () => opened.then(() => socket.send('vote'))`);
  assert.deepEqual(await sweep('--faults', '500,401'), { 500: 'handled', 401: 'handled' });
  assert.deepEqual(heard, ['vote']);
  await sweep('--faults', '500', '--live-writes');
  assert.equal(heard.length, 3);
});

test('a sweep that tested nothing does not pass', async (t) => {
  const { box } = await sweeping(t, { click: 'button "Novels"' });
  for (const [flags, why] of [[['--request', '/api/other'], /no matching fetch/], [['--faults', 'out_of_order'], /none of the chosen faults/]]) {
    const { code, stdout } = await box.cli('flow', 'sweep', 'f.json', ...flags);
    assert.equal(code, 1);
    assert.match(stdout, /^! nothing was swept/);
    assert.match(stdout, why);
  }
});

test("TanStack Query's retries are waited for, and data that is shown as JSON may have a null", async (t) => {
  const { app, sweep } = await sweeping(t, { expect: 'Ada' });
  const contents = `import { QueryClient, QueryObserver } from '@tanstack/query-core';
    const queryFn = () => fetch('${app.serve(json({ name: 'Ada' }), { path: '/api/me' })}').then((r) => (r.ok ? r.json() : Promise.reject(r.status)));
    const show = ({ isPending, isError, data }) => (me.textContent = isPending ? 'Loading…' : isError ? 'It could not be loaded' : JSON.stringify(data, null, 2));
    new QueryObserver(new QueryClient(), { queryKey: ['me'], queryFn }).subscribe(show);`;
  const { outputFiles } = await build({ stdin: { contents, resolveDir: process.cwd() }, bundle: true, minify: true, write: false });
  app.extra = `<pre id=me role=status></pre><script src="${app.serve((_, response) => response.end(outputFiles[0].text))}"></script>`;
  assert.deepEqual(await sweep('--faults', '500,null_fields'), { 500: 'handled', null_fields: 'handled' });
});

test('a silent retry is waited for, and a fetch that the page gave up does not stand for the call', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  const sweep = async (script, faults) => {
    const page = serve(`<h1>Shop</h1><p id=p></p><script type=module>${script}</script>`);
    return (await box.cli('flow', 'sweep', box.write('f.json', { steps: [{ navigate: page }] }), '--faults', faults)).stdout;
  };
  const load = `const load = async (signal) => {
    const response = await fetch('${serve(json({ price: 2 }))}', { signal });
    if (!response.ok) throw new Error('no price');
    p.textContent = (await response.json()).price * 2;
  };`;
  assert.match(await sweep(`${load} load().catch(() => setTimeout(load, 3500))`, '500'), /uncaught error.*no price/);

  let asked = 0;
  const halting = serve((request, response) => {
    response.writeHead(200, { 'content-type': 'application/json' }).write('{"price":');
    if (asked++ > 0) response.end('2}');
  });
  const twice = `for (const first of [true, false]) {
    const stop = new AbortController();
    const response = await fetch('${halting}', { signal: stop.signal });
    if (first) stop.abort();
    else p.textContent = (await response.json()).price * 2;
  }`;
  assert.match(await sweep(twice, 'missing_fields'), /garbled text.*NaN/);
});
