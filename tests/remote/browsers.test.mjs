// Browsers that tapline does not launch: on this machine, behind a gateway, from a WebDriver server, and several at once.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer as plainServer, request } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { QUIET_FLAGS, runningChromium } from '../support/chromium.mjs';
import { certificate, listening } from '../support/proxy.mjs';
import { json, siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';

/** Passes an upgrade on to the socket at `path`. */
function relay(asked, socket, port, path) {
  const browser = connect(port, '127.0.0.1').on('error', () => socket.destroy());
  const headers = Object.entries(asked.headers).filter(([name]) => /^(upgrade|connection|sec-)/.test(name));
  browser.write(`GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n${headers.map((pair) => `${pair.join(': ')}\r\n`).join('')}\r\n`);
  socket.pipe(browser).pipe(socket).on('close', () => browser.destroy());
}

/** Flows that each pass only if `together` of them are under way at once, and that keep who came. */
function flowsIn(box, serve, count, together) {
  const [waiting, agents] = [[], []];
  serve((asked, response) => {
    agents.push(asked.headers['user-agent']);
    if (waiting.push(response) === together) waiting.splice(0).forEach((one) => one.end());
  }, { path: '/meet' });
  const url = serve(`<script>fetch('/meet?' + location.search).then(() => fetch('/name')).then((it) => it.text()).then((name) => document.write(name))</script>`);
  mkdirSync(join(box.project, 'flows'), { recursive: true });
  for (let n = 1; n <= count; n++) {
    const steps = [{ mock: { url: '/name', body: `Flow ${n}` } }, { navigate: `${url}?${n}` }, { expect: { text: `Flow ${n}`, timeout_ms: 60_000 } }];
    writeFileSync(join(box.project, `flows/f${n}.yaml`), JSON.stringify({ version: 1, steps }));
  }
  return agents;
}

test('a running browser is attached to by URL or port file, and left as it was', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const { browser, file, port, path } = await runningChromium(t, box, serve('<title>Theirs</title><button onclick="fetch(`/seen`)">Go</button>'));
  for (const [flags, env] of [[['--attach', `http://127.0.0.1:${port}`]], [['--attach', `ws://127.0.0.1:${port}${path}`]], [[], { CDP_PORT_FILE: file }]]) {
    const [{ call, client }, other] = [await box.connect(flags, { env }), await box.connect([...flags, '--namespace', 'other'], { env })];
    const offered = (call) => eventually(async () => (await call('tabs')).match(/^(t\d+) "Theirs" .*\(captured once used\)$/)?.[1]);
    const [tab, sameTab] = [await offered(call), await offered(other.call)];
    assert.match(await call('click', { target: 'button "Go"', tab }), /GET \/seen 404/);
    assert.match(await other.refusal('click', { target: 'button "Go"', tab: sameTab }), /^! no_tab/, 'a tab belongs to the first namespace that uses it');
    assert.doesNotMatch(await other.call('tabs'), /Theirs/);
    await Promise.all([client.close(), other.client.close()]);
    await box.ok('stop');
  }
  assert.equal(browser.exitCode, null);
  assert.match((await box.cli('tabs', '--port-file', 'absent')).stdout, /^! no_browser: .*absent/);
});

test('a browser behind TLS and a password is driven, and the password is never shown', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const [{ port, path }, own] = [await runningChromium(t, box), certificate(box.top, 'gateway')];
  const admits = ({ headers }) => ['Bearer a,b', `Basic ${btoa('me:s3cr@t')}`].includes(headers.authorization);
  const gateway = createServer(own, (asked, response) => {
    if (!admits(asked)) return response.writeHead(401).end();
    request({ port, host: '127.0.0.1', path: asked.url.replace('/one', '') }, (answer) => answer.pipe(response)).end();
  }).on('upgrade', (asked, socket) => (admits(asked) && asked.url.startsWith('/one/') ? relay(asked, socket, port, asked.url.slice(4)) : socket.end('HTTP/1.1 401 No\r\n\r\n')));
  const place = `localhost:${await listening(t, gateway)}/one`;
  const [trust, page] = [['--upstream-ca', own.caFile], serve('<title>Far</title>')];

  for (const flags of [['--attach', `https://${place}`, '--attach-header', 'Authorization: Bearer a,b'], ['--attach', `wss://me:s3cr%40t@${place}${path}`]]) {
    assert.doesNotMatch(await box.ok('status', ...flags), /s3cr|a,b/);
    assert.match(await box.ok('navigate', page, ...trust, ...flags), /"Far"/);
    await box.ok('browser', 'close');
  }
  const refusal = async (...flags) => (await box.cli('tabs', ...flags)).stdout;
  for (const url of [`https://me:wrong@${place}`, `wss://${place}${path}?key=wrong`]) {
    const said = await refusal('--attach', url, ...trust);
    assert.match(said, /it answered 401[^]*--attach-header/);
    assert.doesNotMatch(said, /wrong/);
  }
  assert.match(await refusal('--attach', `https://${place}`), /certificate/);
  assert.match(await refusal('--attach', port, '--attach-header', 'Bearer x'), /attach_header is not like `Name: value`/);
});

test('flows run at once on several endpoints, each under its own mocks, and on one timeline', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const browsers = await Promise.all(['One', 'Two'].map((name) => runningChromium(t, box, `--user-agent=${name}`)));
  const [agents, endpoints] = [flowsIn(box, serve, 4, 2), ['--flow-endpoint', browsers.map(({ port }) => port).join()]];
  const { flows } = await box.json('flow', 'verify', 'flows', ...endpoints);
  assert.deepEqual(flows.map(({ name, verdict }) => `${name} ${verdict}`), ['f1 passed', 'f2 passed', 'f3 passed', 'f4 passed']);
  assert.deepEqual(agents.slice(0, 2).toSorted(), ['One', 'Two']);
  assert.match(await box.ok('requests', flows[3].filter), /\?4 200/);
  assert.equal((await box.json('status')).browser.running, false);
  assert.match((await box.cli('flow', 'verify', 'flows', '--flow-endpoint', '1')).stdout, /^! no_browser: cannot attach to http:..127.0.0.1:1/);
});

test('shards divide flows and a sweep, with nothing left out and nothing run twice', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  flowsIn(box, serve, 3, 1);
  const names = async (shard) => (await box.json('flow', 'verify', 'flows', '--shard', shard)).flows.map(({ name }) => name);
  assert.deepEqual([await names('1/2'), await names('2/2')], [['f1', 'f3'], ['f2']]);
  assert.equal(await box.ok('flow', 'verify', 'flows', '--shard', '4/4'), 'shard 4/4 has 0 flows');
  for (const shard of ['0/2', '3/2', '2']) assert.match((await box.cli('flow', 'verify', 'flows', '--shard', shard)).stdout, /is not a shard/);

  const list = serve(json({ items: ['Lamp'] }));
  const page = serve(`<h1>Shop</h1><p id=p></p><script>fetch('${list}').then((it) => it.json()).then(({ items }) => p.append(items[0]))</script>`);
  writeFileSync(join(box.project, 'shop.yaml'), JSON.stringify({ version: 1, steps: [{ navigate: page }, { expect: 'Lamp' }] }));
  const swept = async (shard) => {
    const faults = '["empty_list","null_fields","malformed_body"]';
    const { calls } = JSON.parse((await box.cli('--json', 'flow', 'sweep', 'shop.yaml', '--faults', faults, '--jobs', '2', '--shard', shard)).stdout);
    return calls[0].cells.map(({ fault, outcome }) => `${fault} ${outcome}`);
  };
  assert.deepEqual([await swept('1/2'), await swept('2/2')], [['empty_list garbled_text', 'malformed_body uncaught_error'], ['null_fields uncaught_error']]);

  writeFileSync(join(box.project, 'idle.yaml'), JSON.stringify({ version: 1, steps: [{ mock: { url: '/rates' } }, { navigate: page }] }));
  assert.match(await box.ok('flow', 'verify', 'idle.yaml'), /^passed[^]*no request met its mock \/rates/);

  await box.ok('proxy', 'start');
  assert.match(await box.ok('flow', 'verify', 'flows', '--shard', '1/2', '--jobs', '2'), /one at a time, since a proxy/);
});

test('a WebDriver server starts a browser for each job, and gets them back', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const driver = spawn('chromedriver', ['--port=0'], { env: { ...process.env, TMPDIR: box.temporary } });
  t.after(() => driver.kill());
  let said = '';
  driver.stdout.on('data', (chunk) => (said += chunk));
  await once(driver, 'spawn');
  const url = `http://127.0.0.1:${await eventually(() => said.match(/successfully on port (\d+)/)?.[1])}`;
  const flags = ['--grid', url, '--no-daemon', ...QUIET_FLAGS.flatMap((flag) => ['--browser-flag', flag])];
  flowsIn(box, serve, 2, 2);
  assert.match(await box.ok('flow', 'verify', 'flows', '--jobs', '2', ...flags), /^2 flows: 2 passed/);
  assert.deepEqual((await (await fetch(`${url}/sessions`)).json()).value, []);
});

test("a Grid's socket is reached through the Grid, and its refusal is passed on", async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const [{ port, path }, heard] = [await runningChromium(t, box), []];
  const granted = { sessionId: 's1', capabilities: { 'se:cdp': 'ws://node.invalid:5555/session/s1/se/cdp' } };
  const grid = plainServer((asked, response) => {
    const isFirst = heard.push(`${asked.method} ${asked.url}`) === 1;
    json({ value: isFirst ? granted : { message: 'No nodes support the capabilities' } }, isFirst ? 200 : 500)(asked, response);
  }).on('upgrade', (asked, socket) => heard.push(asked.url) && relay(asked, socket, port, path));
  const flags = ['--grid', `http://127.0.0.1:${await listening(t, grid)}/wd/hub`];
  assert.match(await box.ok('navigate', serve('<title>Far</title>'), ...flags), /"Far"/);
  await box.ok('browser', 'close');
  assert.deepEqual(heard, ['POST /wd/hub/session', '/session/s1/se/cdp', 'DELETE /wd/hub/session/s1']);
  assert.match((await box.cli('tabs', ...flags)).stdout, /no session \(500\): No nodes support/);
});
