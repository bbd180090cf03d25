// Host lists, against every way that a page or an agent has of reaching a second server.

import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { listening, proxyIn } from '../support/proxy.mjs';
import { siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

/** A server at localhost, with a UDP port beside it, that counts whatever reaches it. */
async function outside(t) {
  const reached = [];
  const server = createServer((_, response) => response.end('Outside')).on('connection', () => reached.push('tcp'));
  const udp = createSocket('udp4').on('message', () => reached.push('udp'));
  await once(udp.bind(0, '127.0.0.1'), 'listening');
  t.after(() => udp.close());
  return { reached, host: `localhost:${await listening(t, server)}`, udp: `127.0.0.1:${udp.address().port}` };
}

for (const [flag, listed] of [['--allow-host', (inside) => inside], ['--block-host', () => 'LocalHost']]) {
  test(`${flag} holds for redirects, popups, workers, sockets and WebRTC`, async (t) => {
    const [box, { serve, origins }, { reached, host, udp }] = [sandboxFor(t), await siteFor(t), await outside(t)];
    const { call, refusal, raw, value } = await box.connect([flag, listed(new URL(origins.own).host)]);
    const away = `http://${host}/`;
    const script = (source) => serve((_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(source));
    const redirect = serve((_, response) => response.writeHead(302, { location: away }).end());
    const tries = `fetch('${away}', { mode: 'no-cors' }).then(() => 'reached', () => 'refused')`;
    await call('navigate', { url: serve(`<link rel=preconnect href=${away}><iframe src=${away}></iframe><a href=${away} target=_blank>Popup</a><a href=${away}>Leave</a>`) });

    const outcomes = await value(`Promise.all([
      ${tries},
      fetch('${redirect}', { mode: 'no-cors' }).then(() => 'reached', () => 'refused'),
      new Promise((done) => Object.assign(new WebSocket('ws://${host}'), { onerror: () => done('refused') })),
      new Promise((done) => new Worker('${script(`${tries}.then(postMessage)`)}').onmessage = ({ data }) => done(data)),
      new Promise((done) => new SharedWorker('${script(`onconnect = ({ ports }) => ${tries}.then((end) => ports[0].postMessage(end))`)}').port.onmessage = ({ data }) => done(data)),
      new Promise((done) => {
        new BroadcastChannel('c').onmessage = ({ data }) => done(data);
        navigator.serviceWorker.register('${script(`${tries}.then((end) => new BroadcastChannel('c').postMessage(end))`)}');
      }),
      new Promise((done) => {
        const peer = new RTCPeerConnection({ iceServers: [{ urls: ['stun:${udp}', 'turn:${host}?transport=tcp'], username: 'a', credential: 'b' }] });
        peer.onicegatheringstatechange = () => peer.iceGatheringState === 'complete' && done('refused');
        peer.createDataChannel('d');
        peer.setLocalDescription();
      }),
    ])`);
    assert.deepEqual(outcomes, Array(7).fill('refused'));
    await call('click', { target: 'link "Popup"' });
    assert.match((await raw('click', { target: 'link "Leave"' })).content[0].text, /the host list refuses localhost/);
    assert.match(await refusal('navigate', { url: away }), /^! denied: the host list refuses localhost/);
    assert.match(await refusal('navigate', { url: redirect }), /the host list refuses where it led/);
    assert.match(await call('requests', { filter: 'is:failed', limit: 1 }), /the host list refuses localhost/);

    await call('rule_add', { rule: { when: { url: '/sent-on' }, then: { forward: { to: away } } } });
    assert.doesNotMatch((await raw('navigate', { url: `${origins.own}/sent-on` })).content[0].text, /Outside/);
    await call('mock', { url: `${away}mocked`, body: 'A mock needs no network' });
    await call('navigate', { url: serve('') });
    assert.equal(await value(`fetch('${away}mocked').then((response) => response.text())`), 'A mock needs no network');
    assert.deepEqual(reached, []);
  });
}

test('a list holds for a proxy and for a replay', async (t) => {
  const [box, { reached, host }] = [sandboxFor(t), await outside(t)];
  const proxy = await proxyIn(box, '--block-host', 'localhost');
  assert.equal((await proxy.ask(`http://${host}/`)).status, 502);
  await proxy.row(/r1 .*the host list refuses localhost/);
  assert.match(await (await box.connect(['--allow-host', 'app.test'])).refusal('replay', { id: 'r1' }), /the host list refuses localhost/);
  assert.deepEqual(reached, []);
});

test('an empty allow list is an error, and so is a list that cannot be enforced', async (t) => {
  const box = sandboxFor(t);
  for (const { code, stdout } of [await box.cli('status', '--allow-host', ''), await box.cli('status', { env: { TAPLINE_ALLOW_HOST: ' , ' } })]) {
    assert.deepEqual([code, /allow.host/i.test(stdout)], [2, true], stdout);
  }
  for (const browser of [['--attach', 'auto'], ['--extension']]) {
    assert.match((await box.cli('tabs', '--allow-host', 'app.test', ...browser)).stdout, /^! denied: a host list cannot be enforced/);
  }
});

test("a client with a list gets no use of another's browser, and no other agent inherits the list", async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const [free, held, apart] = await Promise.all([[], ['--block-host', 'localhost'], ['--block-host', 'localhost', '--namespace', 'held']].map((flags) => box.connect(flags)));
  await free.call('navigate', { url: serve('', { site: 'other' }) });
  for (const attempt of [['evaluate', { expression: '1', tab: 't1' }], ['navigate', { url: serve('') }], ['tab_open']]) {
    assert.match(await held.refusal(...attempt), /^! denied: .*another client's host list/);
  }
  assert.match(await held.refusal('status', { check: true }), /another client's host list/);
  await apart.call('navigate', { url: serve('') });
  await free.call('navigate', { url: 'reload' });
});
