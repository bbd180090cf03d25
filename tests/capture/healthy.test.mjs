// Ordinary, working pages: the reply raises no alarm and holds no needless line.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildSync } from 'esbuild';
import { call, cause, click, json, script, serve, show, typed } from '../support/traffic.mjs';

/** The lines under the heading, without ids. */
function effects(reply) {
  const [heading, ...lines] = reply.split('\n');
  assert.match(heading, /, settled in/, reply);
  return lines.map((line) => line.replace(/^r\d+ | e\d+/g, ''));
}

serve(json(['Tea']), { path: '/api/todos' });
serve((_, response) => response.writeHead(204).end(), { path: '/nothing' });

test('a React app with an optimistic update and a debounced search', async () => {
  const contents = `import { StrictMode, useEffect, useState } from 'react';
    import { createRoot } from 'react-dom/client';
    function App() {
      const [todos, setTodos] = useState([]), [query, setQuery] = useState('');
      useEffect(() => {
        const abort = new AbortController();
        const load = () => fetch('/api/todos?q=' + query, abort).then((r) => r.json()).then(setTodos, () => {});
        const timer = setTimeout(load, query ? 400 : 0);
        return () => (clearTimeout(timer), abort.abort());
      }, [query]);
      const add = () => (setTodos([...todos, 'Jam']), fetch('/nothing', { method: 'POST' }));
      return <main><input aria-label="Search" value={query} onChange={(e) => setQuery(e.target.value)} />
        <button onClick={add}>Go</button><ul>{todos.map((todo) => <li key={todo}>{todo}</li>)}</ul></main>;
    }
    createRoot(document.getElementById('root')).render(<StrictMode><App /></StrictMode>);`;
  const built = buildSync({ stdin: { contents, loader: 'jsx', resolveDir: import.meta.dirname }, bundle: true, jsx: 'automatic', write: false });
  script('/app.js', built.outputFiles[0].text);
  const opened = await show('<div id=root></div><script src=/app.js></script>');
  assert.doesNotMatch(opened, /^(!|c\d)/m);
  assert.match(opened, /"Tea"/);
  assert.deepEqual(effects(await click()), ['POST /nothing 204', '+ listitem "Jam"']);
  const searched = await call('fill', { target: 'textbox "Search"', value: 'te', per_key: true });
  assert.deepEqual(effects(searched), ['GET /api/todos?q=te 200 ["Tea"]', '- listitem "Jam"']);
});

test('a landmark is not new because something in it is', async () => {
  await show(`<main><h1>Desk</h1><div><button onclick="note.textContent = 'Added'">Go</button></div><p id=note role=status></p></main>`);
  assert.deepEqual(effects(await click()), ['+ status "Added"']);
});

serve(typed('text/csv', 'a,b', { 'content-disposition': 'attachment; filename=report.csv' }), { path: '/report' });
for (const [kind, link, expected] of [
  ['a link to a 204', 'href=/nothing', /^GET \/nothing 204$/],
  ['a link to an attachment', 'href=/report', /download.*report\.csv/],
  ['a download link', 'href=/api/todos download=todos.json', /download.*todos\.json/],
  ['a link that downloads a blob', `href=# download=made.txt onclick="this.href = window.URL.createObjectURL(new Blob(['a']))"`, /download.*made\.txt/],
]) {
  test(kind, async () => {
    await show(`<a ${link}>Get</a>`);
    const lines = effects(await call('click', { target: 'link "Get"' })).join('\n');
    assert.match(lines, expected);
    assert.doesNotMatch(lines, /^!/m);
  });
}

test('the icon that a site lacks is no error', async () => {
  await show('Plain', { site: 'other' });
  await call('wait', { request: '/favicon.ico' });
  assert.doesNotMatch(await call('logs'), /favicon/);
});

test('a request that the page gives up is no failure', async () => {
  serve(() => {}, { path: '/api/never' });
  const reply = await cause(`await fetch('/api/never', { signal: AbortSignal.timeout(50) }).catch(() => {})`);
  assert.deepEqual(effects(reply), ['GET /api/never cancelled']);
});

test('a page with a longer timer running is neither stuck nor without effect', async () => {
  assert.doesNotMatch(await cause(`say('Saving…'); setTimeout(() => say('Saved'), 1500)`), /^!/m);
  assert.doesNotMatch(await cause(`say('Processing…'); setInterval(() => fetch('/api/todos'), 2000)`), /^!/m);
  assert.doesNotMatch(await cause(`setTimeout(() => say('Late'), 800)`), /^!/m);
});

test('a worker from a blob does not hold the action', async () => {
  assert.deepEqual(effects(await cause(`new Worker(URL.createObjectURL(new Blob(['1']))); say('Started')`)), ['+ text "Started"']);
});

test('a 401 that a fresh token gets over is no alarm', async () => {
  serve((request, response) => json({}, request.headers.authorization === 'Bearer new' ? 200 : 401)(request, response), { path: '/api/me' });
  const asking = (...tokens) => cause(tokens.map((token) => `await fetch('/api/me', { headers: { authorization: 'Bearer ${token}' } });`).join(''));
  assert.match(await asking('old', 'new'), /^r\d+ GET \/api\/me 401.* \(retried as r\d+\)$/m);
  assert.match(await asking('old', 'old'), /^! r\d+ GET \/api\/me 401/m);
});

test('storing a value, opening a file picker and choosing the chosen tab are not without effect', async () => {
  assert.deepEqual(effects(await cause(`localStorage.draft = 'kept'`)), []);
  assert.deepEqual(effects(await cause(`file.click()`, '<input id=file type=file hidden>')), []);
  await show('<button role=tab aria-selected=true>One</button>');
  assert.deepEqual(effects(await call('click', { target: 'tab "One"' })), []);
});

test('the end of an endless list is not stuck', async () => {
  assert.deepEqual(effects(await cause(`say('Loading more…')`)), ['+ text "Loading more…"']);
});
