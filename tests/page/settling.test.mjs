// "Settled" means that the effect has come, and the changes that a reply tells are true.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocketServer } from 'ws';
import { call, client, eventually, origins, server, serve, show, use } from '../support/page.mjs';

const go = () => call('click', { target: 'button "Go"' });
const page = (handler, setup = '') =>
  show(`<button id=button>Go</button><p id=out></p><script>
    const done = () => (out.textContent = 'Done');
    const spin = (ms) => { for (const end = performance.now() + ms; performance.now() < end; ); };
    ${setup};
    button.onclick = async () => { ${handler} };
  </script>`);
const workerOf = (code) => `const worker = new Worker(URL.createObjectURL(new Blob([${JSON.stringify(code)}])))`;

new WebSocketServer({ server }).on('connection', (socket) =>
  socket.on('message', (data) => {
    if (String(data) === 'ping') socket.send('pong');
    if (String(data) === 'ask') setTimeout(() => socket.send(Buffer.from('\x0a\x0bOrder 7 paid\x10\x01')), 800);
  }),
);
const SOCKET = `const socket = new WebSocket('${origins.own.replace('http', 'ws')}'); socket.onmessage = ({ data }) => data === 'pong' || done()`;

const WORK = {
  'slices that yield by timeouts': ['for (let n = 0; n < 60; n++) { spin(6); await new Promise((resolve) => setTimeout(resolve)); } done()'],
  'slices that yield to the scheduler': ['for (let n = 0; n < 60; n++) { spin(6); await scheduler.yield(); } done()'],
  'reading and decoding': [
    `const canvas = Object.assign(document.createElement('canvas'), { width: 900, height: 900 });
    canvas.getContext('2d');
    const blob = await new Promise((resolve) => canvas.toBlob(resolve));
    for (let n = 0; n < 20; n++) await createImageBitmap(blob);
    Object.assign(new FileReader(), { onload: ({ target }) => Object.assign(new Image(), { onload: done, src: target.result }) }).readAsDataURL(blob)`,
  ],
  "a worker's reply": ['worker.postMessage(1)', `${workerOf('onmessage = () => setTimeout(() => postMessage(1), 700)')}; worker.onmessage = done`],
  'a reply on a socket': ['socket.send("ask")', SOCKET],
  'a busy indicator': ['out.ariaBusy = true; window.due = Date.now() + 900', 'setInterval(() => Date.now() > window.due && ((out.ariaBusy = false), done()), 50)'],
};

for (const [name, [handler, setup]] of Object.entries(WORK)) {
  test(`a reply waits for ${name}, with the CPU six times slower too`, async () => {
    for (const cpu of [6, 1]) {
      await page(handler, setup);
      await use('emulate', { cpu });
      assert.match(await go(), /, settled in [^]*text "Done"/);
    }
  });
}

test('a worker that never answers leaves an action settled', async () => {
  await page('worker.postMessage(1); done()', workerOf(''));
  assert.match(await go(), /, settled in \d+ ms\n\+ text "Done"$/);
});

test('a poller whose requests overlap keeps no action from settling, and the action its own request', async () => {
  const slow = (ms) => serve(async (_, response) => response.end(await sleep(ms, '{}')));
  assert.match(await page(`await fetch('${slow(300)}', { method: 'POST' }); done()`, `setInterval(() => fetch('${slow(700)}'), 200)`), /, settled in/);
  await sleep(1200);
  assert.match(await go(), /, settled in [^]*text "Done"/);
});

test('heartbeats are nothing and binary messages a count, whose text can be asked for', async () => {
  await page('socket.send("ping"); socket.send("ask")', SOCKET);
  const reply = await go();
  assert.match(reply, /WS \/ 101 2 new messages, open\n {2}→ ask\n\+ text "Done"$/);
  assert.match(await call('request', { id: reply.match(/r\d+/)[0], view: 'events' }), /← binary 16 B, with the text "Order 7 paid"/);
});

test('text that stays has not come and gone, and the row that went is the one that is told', async () => {
  await page('const toast = document.body.appendChild(document.createElement("div")); toast.innerHTML = "<p>Deployed</p>"; toast.onclick = () => {}');
  assert.match(await go(), /ms\n\+ clickable "Deployed" e\d+$/);
  await page(
    'draw(["Bell", "Cord"])',
    `const table = document.body.appendChild(document.createElement('table'));
    function draw(names) {
      while (table.rows.length > names.length) table.deleteRow(-1);
      names.forEach((name, n) => {
        const row = table.rows[n] ?? Object.assign(table.insertRow(), { innerHTML: '<td><td>' });
        [row.cells[0].textContent, row.cells[1].textContent] = [n + 1, name];
      });
    }
    draw(['Axle', 'Bell', 'Cord'])`,
  );
  assert.deepEqual((await go()).match(/^- .*/gm), ['- row: "1" | "Axle"']);
});

test('a frame that was once too busy to answer can be read again', async () => {
  const frame = serve('<button>Zoom</button><script>const spin = (ms) => { for (const end = Date.now() + ms; Date.now() < end; ); }; onmessage = () => { spin(3000); setInterval(() => spin(120)); }</script>');
  await show(`<iframe src="${frame.replace(origins.own, origins.other)}"></iframe>`);
  await call('evaluate', { expression: 'frames[0].postMessage(1, "*")', settle_ms: 0 });
  await eventually(async () => /unreadable frame/.test(await call('snapshot')));
  await eventually(async () => /Zoom/.test(await call('snapshot')));
  await show('');
});

test("a popup's dialog is told in its opener's reply, which goes on once it is answered", async () => {
  await page('out.textContent = window.open("").confirm("Leave?")');
  const [, tab] = (await go()).match(/in (t\d+), confirm dialog "Leave\?" is open, and blocks this page too/);
  const opener = (await use('tabs')).match(/t\d+/)[0];
  await call('dialog', { accept: true, tab });
  assert.match(await call('snapshot', { tab: opener }), /text "true"/);
});

test('a script whose call is cancelled still ends at its time-out', async () => {
  const cancel = new AbortController();
  await show('<h1>Alive</h1>');
  const expression = `const begun = new XMLHttpRequest(); begun.open('GET', '${serve((_, response) => response.end(() => cancel.abort()))}', false); begun.send(); for (;;);`;
  await assert.rejects(client.callTool({ name: 'evaluate', arguments: { expression, timeout_ms: 1500 } }, undefined, { signal: cancel.signal }));
  assert.match(await call('snapshot'), /Alive/);
});
