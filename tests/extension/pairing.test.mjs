// Who is let in at the extension's port, whom the extension obeys, and how each tells why not.

import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { WebSocket, WebSocketServer } from 'ws';
import { chromiumWith, tabNamed, unpack } from '../support/extension.mjs';
import { site } from '../support/site.mjs';
import { eventually, sandbox, sandboxFor } from '../support/tapline.mjs';

const box = sandbox();
const { serve, close } = await site();
const { path, code, id, port, version } = await unpack(box);
const token = code.slice(code.indexOf('-') + 1);
/** @type {Awaited<ReturnType<typeof chromiumWith>>} */
let chromium;

after(async () => {
  close();
  await chromium?.close();
  await box.close();
});

/** @param {string[]} flags */
const status = async (...flags) => (await box.cli('status', '--extension', ...flags)).stdout;
/** @param {RegExp} pattern */
const statusComesTo = (pattern) => eventually(async () => pattern.test(await status()), String(pattern));

/** The status that refused the socket, or the socket with the daemon's greeting. @param {Record<string, string>} headers */
function knock(headers) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/`, { headers });
  return new Promise((resolve, reject) => {
    socket.once('message', (greeting) => resolve({ socket, greeting: JSON.parse(greeting) })).on('error', reject);
    socket.on('unexpected-response', (request, response) => (resolve({ refused: response.statusCode }), request.destroy()));
  });
}

/** @param {string} key @param {string} side @param {string} nonce */
const proof = (key, side, nonce) => createHmac('sha256', key).update(`${side} ${port} ${nonce} mine`).digest('hex');

/** Plays the extension's part in the handshake. @param {(nonce: string) => object} hello */
async function meet(hello, origin = `chrome-extension://${id}`) {
  const { socket, greeting } = await knock({ origin });
  socket.send(JSON.stringify({ protocol: 1, nonce: 'mine', status: { version: '0.0.7' }, ...hello(greeting.nonce) }));
  return { socket, nonce: greeting.nonce, answer: JSON.parse((await once(socket, 'message'))[0]) };
}

/** @param {string} nonce */
const proven = (nonce) => ({ proof: proof(token, 'extension', nonce) });

test('the command explains loading and pairing, and status says that nothing is loaded', async () => {
  const told = await box.ok('extension');
  for (const part of ['Load unpacked', path, code, `waiting for it on port ${port}`]) assert.ok(told.includes(part), told);
  assert.equal(JSON.parse(readFileSync(join(path, 'manifest.json'))).version, version);
  const checked = await box.cli('status', '--extension', '--check');
  assert.equal(checked.code, 1);
  assert.match(checked.stdout, /not loaded, or was never paired[^]*tapline extension/);
});

test('the unpacked copy and the store package have every file, and the package replaces nothing', async () => {
  /** @param {string | URL} folder */
  const files = (folder) => readdirSync(folder, { recursive: true }).filter((name) => name.includes('.') && !/^(port|tsconfig)\.json$/.test(name)).sort();
  assert.deepEqual(files(path), files(new URL('../../extension', import.meta.url)));
  await box.ok('extension', '--zip', 'store.zip');
  const archive = readFileSync(join(box.project, 'store.zip'), 'latin1');
  assert.deepEqual(files(path).filter((name) => !archive.includes(name)), []);
  assert.match((await box.cli('extension', '--zip', 'store.zip')).stdout, /^! exists/);
});

test('a port that is taken is named', async (t) => {
  const other = sandboxFor(t);
  assert.match((await other.cli('extension', '--extension-port', String(port))).stdout, /cannot listen for the extension[^]*--extension-port/);
});

test('a foreign Origin, no Origin and a foreign Host get no socket', async () => {
  const own = `chrome-extension://${id}`;
  const origins = ['https://elsewhere.test', `http://127.0.0.1:${port}`, 'null', `${own}.elsewhere.test`, `chrome-extension://${'a'.repeat(32)}`];
  for (const headers of [{}, ...origins.map((origin) => ({ origin })), { origin: own, host: `elsewhere.test:${port}` }]) {
    assert.deepEqual(await knock(headers), { refused: 403 }, JSON.stringify(headers));
  }
  assert.match(await status(), /unknown id a{32} was refused[^]*--extension-id/);
});

test('a missing token, a wrong one and a proof from another meeting are refused', async () => {
  const { nonce: earlier } = await meet(() => ({}));
  const cases = [
    [() => ({}), /not paired/],
    [(nonce) => ({ proof: proof('another token', 'extension', nonce) }), /wrong pairing code/],
    [() => proven(earlier), /wrong pairing code/],
  ];
  for (const [hello, why] of cases) {
    const { answer } = await meet(hello);
    assert.deepEqual(Object.keys(answer), ['refused']);
    assert.match(answer.refused.message, why);
  }
});

test('a version mismatch is named, with the side to update', async () => {
  for (const [protocol, hint] of [[0, 'reload the extension'], [2, 'update tapline']]) {
    const { answer } = await meet((nonce) => ({ ...proven(nonce), protocol }));
    assert.equal(answer.refused.message, `version mismatch: the extension is 0.0.7 (protocol ${protocol}), and tapline is ${version} (protocol 1)`);
    assert.match(await status(), new RegExp(`version mismatch[^]*${hint}`));
  }
});

test('another build is let in by its id, alone, and may run nothing but the popup\'s operations', async () => {
  const other = 'b'.repeat(32);
  assert.match(await status('--extension-id', 'short'), /"short" is no id/);
  await status('--extension-id', other);
  const { socket, nonce, answer } = await meet(proven, `chrome-extension://${other}`);
  assert.deepEqual(answer, { proof: proof(token, 'daemon', nonce) });
  assert.match((await meet(proven)).answer.refused.message, /another browser or profile is connected/);
  socket.send(`0 ${JSON.stringify({ type: 'call', id: 1, channel: 1, tool: 'evaluate', args: {} })}`);
  assert.match(String((await once(socket, 'message'))[0]), /may only list and switch rules/);
  socket.close();
  await once(socket, 'close');
});

test('the real extension says what is missing until it has the right code', async () => {
  chromium = await chromiumWith(box, path);
  const { options } = chromium;
  assert.equal(chromium.id, id);
  await options.shows('Not paired');
  await statusComesTo(/is loaded, but not paired/);
  await chromium.pair('nonsense');
  await options.shows('That is no pairing code');
  await chromium.pair(`${port}-${'0'.repeat(32)}`);
  await options.shows('wrong pairing code');
  await options.until(`chrome.action.getBadgeText({}).then((text) => text === '!')`);
  await chromium.pair(code);
  await options.shows(`Connected to tapline ${version}`);
  await options.until(`chrome.action.getBadgeText({}).then((text) => text === '')`);
  assert.match(await status(), /no tab is enabled[^]*connected, 0 tabs enabled; agents may not open tabs/);
});

test('it obeys no other program on the port, and comes back to a new daemon with its tab still enabled', async () => {
  const page = await chromium.open(serve('<title>Kept</title><h1>Kept</h1>'));
  await chromium.enable(page);
  await box.ok('stop');
  await chromium.options.shows('Waiting for tapline');
  await eventually(() => fetch(`http://127.0.0.1:${port}/`).then(() => false, () => true), 'the port being free');

  const heard = [];
  const stranger = new WebSocketServer({ host: '127.0.0.1', port }).on('connection', (peer) => {
    peer.send(JSON.stringify({ nonce: 'theirs', version }));
    peer.on('message', (message) => heard.push(String(message)));
    peer.once('message', () => {
      for (const message of ['{"proof":"00"}', '0 {"type":"open","channel":1,"name":"x"}', '1 {"id":1,"method":"Browser.getVersion"}']) peer.send(message);
    });
  });
  try {
    await chromium.options.shows('did not prove to be your tapline');
  } finally {
    stranger.clients.forEach((peer) => peer.terminate());
    await new Promise((resolve) => stranger.close(resolve));
  }
  assert.ok(heard.length > 0 && heard.every((message) => message.startsWith('{"protocol"') && !message.includes(token)), heard.join('\n'));

  await statusComesTo(/connected, 1 tab enabled/);
  const { call } = await box.connect(['--extension']);
  assert.match(await call('snapshot', { tab: await tabNamed(call, 'Kept') }), /heading "Kept"/);
});

test('a service worker that Chrome has ended comes back with the tab', async () => {
  const { call, raw } = await box.connect(['--extension']);
  const before = await tabNamed(call, 'Kept');
  await chromium.endWorker();
  const tab = await eventually(async () => {
    // A message wakes it sooner than its alarm would.
    await chromium.options.run(`void chrome.runtime.sendMessage({ ask: 'view' }).catch(() => {})`);
    const now = (await raw('tabs')).content[0].text.match(/^(t\d+) "Kept"/m)?.[1];
    return now !== before && now;
  });
  assert.match(await call('snapshot', { tab }), /heading "Kept"/);
});

test('the real extension shows a version mismatch', async () => {
  const file = join(path, 'link.js');
  await chromium.close();
  writeFileSync(file, readFileSync(file, 'utf8').replace('PROTOCOL = 1', 'PROTOCOL = 2'));
  chromium = await chromiumWith(box, path);
  await chromium.pair(code);
  await chromium.options.shows('Version mismatch');
});
