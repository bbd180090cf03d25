// The proxy beside mitmdump and mockttp, each with capture on, and nginx as a floor: requests a second, and a large download.
// BENCH_SECONDS sets the length of a run, BENCH_RUNS their number, and BENCH_PEERS which others run.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, truncateSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { freePort } from '../support/ports.mjs';
import { certificate } from '../support/proxy.mjs';
import { sandbox } from '../support/tapline.mjs';
import { load, loadWithoutKeepAlive } from './load.mjs';
import { inTurns, mebibytes, median, npmPeer, number, pythonPeer, spread, table, targets, untilIdle } from './measure.mjs';
import { nginx, serving } from './servers.mjs';

const LOAD = { seconds: Number(process.env.BENCH_SECONDS ?? 5), connections: 32 };
const RUNS = Number(process.env.BENCH_RUNS ?? 3);
const PEERS = (process.env.BENCH_PEERS ?? 'mitmdump,mockttp,nginx').split(',').filter(Boolean);
const DOWNLOAD = 500e6;

const files = sandbox();
const own = certificate(files.top, 'upstream');
// nginx's workers run as nobody.
chmodSync(files.top, 0o755);
writeFileSync(join(files.top, 'item.json'), JSON.stringify({ text: 'x'.repeat(1013) }));
writeFileSync(join(files.top, 'large.bin'), '');
truncateSync(join(files.top, 'large.bin'), DOWNLOAD);

const upstream = await nginx(join(files.top, 'upstream'), own, 'access_log off; default_type application/json; open_file_cache max=8;', () => `root ${files.top};`);
const PORTS = { http: upstream.port, https: upstream.securePort };

const PROXIES = {
  async tapline() {
    const box = sandbox();
    const { url } = await box.json('proxy', 'start', '--upstream-ca', own.caFile);
    let total = 0;
    /** A listing waits for the disk, so the time that recording takes counts. */
    async function recorded(count) {
      total += count;
      // Requests that begin together may be listed out of the order of their ids.
      const { requests } = await box.json('requests', '--limit', '200');
      assert.equal(Math.max(...requests.map(({ id }) => Number(id.slice(1)))), total);
    }
    async function close() {
      assert.doesNotMatch(await box.ok('timeline', 'type:gap'), /! gap/);
      await box.close();
    }
    return { port: Number(new URL(url).port), pid: (await box.json('status')).daemon, recorded, close };
  },
  async mitmdump() {
    const port = await freePort();
    const settings = [`confdir=${files.top}/mitm`, `ssl_verify_upstream_trusted_ca=${own.caFile}`].flatMap((one) => ['--set', one]);
    const flags = ['-q', '--listen-host', '127.0.0.1', '-p', port, '-w', join(files.top, 'flows'), ...settings];
    return serving(port, pythonPeer('mitmproxy', '12.3.2', 'mitmdump'), flags);
  },
  async mockttp() {
    const port = await freePort();
    const script = `const [, from, port, certPath] = process.argv, { getLocal, generateCACertificate } = require(from);
      generateCACertificate().then(async (https) => {
        const server = getLocal({ https, recordTraffic: true });
        await server.forAnyRequest().thenPassThrough({ additionalTrustedCAs: [{ certPath }] });
        await server.start(Number(port));
      });`;
    return serving(port, process.execPath, ['-e', script, npmPeer('mockttp', '4.7.0'), port, own.caFile]);
  },
  nginx() {
    const pools = Object.entries(PORTS).map(([name, port]) => `upstream ${name} { server 127.0.0.1:${port}; keepalive 64; keepalive_requests 100000000; }`);
    const pass = (scheme) => `location / { proxy_pass ${scheme}://${scheme}; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }`;
    return nginx(join(files.top, 'floor'), own, `access_log log; ${pools.join('')}`, pass);
  },
};

const KINDS = { http: ['http', load], https: ['https', load], closing: ['http', loadWithoutKeepAlive] };

async function rate(proxy, [scheme, send]) {
  const way = scheme === 'https' ? { ...proxy, port: proxy.securePort ?? proxy.port } : proxy;
  await untilIdle();
  const { began, answered } = await send(way, `${scheme}://localhost:${PORTS[scheme]}/item.json`, LOAD);
  await proxy.recorded?.(answered);
  return (answered * 1000) / (performance.now() - began);
}

async function download(proxy) {
  const memory = () => mebibytes(proxy.pid);
  const [began, host] = [performance.now(), `localhost:${PORTS.http}`];
  let [peak, bytes, firstByte] = [memory(), 0, undefined];
  const watch = setInterval(() => (peak = Math.max(peak, memory())), 50);
  const [response] = await once(get({ host: '127.0.0.1', port: proxy.port, path: `http://${host}/large.bin`, headers: { host }, agent: false }), 'response');
  for await (const chunk of response) [bytes, firstByte] = [bytes + chunk.length, firstByte ?? performance.now() - began];
  assert.equal(bytes, DOWNLOAD);
  await proxy.recorded?.(1);
  clearInterval(watch);
  return { firstByte, peak: Math.max(peak, memory()) };
}

async function using(names, work) {
  const running = {};
  try {
    for (const name of names) running[name] = await PROXIES[name]();
    return await work(running);
  } finally {
    for (const proxy of Object.values(running)) await proxy.close();
  }
}

const [names, results] = [['tapline', ...PEERS], {}];
try {
  for (const name of names) results[name] = await using([name], (running) => download(running[name]));
  for (const kind of Object.keys(KINDS)) {
    const runs = (running) => Object.fromEntries(names.map((name) => [name, () => rate(running[name], KINDS[kind])]));
    const rates = await using(names, (running) => inTurns(RUNS, runs(running)));
    for (const name of names) results[name][kind] = rates[name];
  }
} finally {
  await upstream.close();
  await files.close();
}

console.log(`${cpus().length} × ${cpus()[0].model}, shared with the load and the upstream; median (range) of ${RUNS} runs of ${LOAD.seconds} s\n`);
const ratios = (name) => Object.keys(PORTS).map((scheme) => `${number(median(results.tapline[scheme]) / median(results[name][scheme]))}×`).join(', ');
table([
  ['Proxy', 'HTTP, requests a second', 'HTTPS', 'HTTP without keep-alive', "tapline's rate by it", '500 MB: first byte, ms', 'Peak memory, MiB'],
  ...Object.entries(results).map(([name, { http, https, closing, firstByte, peak }]) => [name, spread(http), spread(https), spread(closing), ratios(name), number(firstByte), number(peak)]),
]);
if (results.nginx) targets(Object.keys(PORTS).map((scheme) => [`Proxy, ${scheme}, of nginx's rate`, median(results.tapline[scheme]) / median(results.nginx[scheme]), 0.5, 'at least']));
