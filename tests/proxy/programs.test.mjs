// Getting real programs' traffic in: exec, the shell's variables, trust, and the machine's own settings.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecure } from 'node:https';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { certificate, listening, proxyIn } from '../support/proxy.mjs';
import { BINARY, eventually, sandbox, sandboxFor } from '../support/tapline.mjs';

const box = sandbox();
after(box.close);
const own = certificate(box.top, 'own');
const proxy = await proxyIn(box, '--upstream-ca', own.caFile);
const hello = (request, response) => response.end(`hello ${request.url}`);
const [plain, secure] = await Promise.all([listening({ after }, createServer(hello)), listening({ after }, createSecure(own, hello))]);

writeFileSync(join(box.project, 'Get.java'), `public class Get { public static void main(String[] urls) throws Exception {
  for (String url : urls) System.out.println(new String(new java.net.URL(url).openStream().readAllBytes())); } }`);
const PYTHON = `import ssl, sys, urllib.request
strict = ssl.create_default_context(); strict.verify_flags |= ssl.VERIFY_X509_STRICT
for url in sys.argv[1:]: print(urllib.request.urlopen(url, context=strict).read().decode())`;
const NODE_GET = `for (const url of process.argv.slice(1)) { const [r] = await events.once((url[4] === 's' ? https : http).get(url), 'response'); console.log(String((await r.toArray())[0])); }`;
const PROGRAMS = {
  curl: ['curl', ['curl', '-sS', '-w', '\\n']],
  fetch: ['node', [process.execPath, '--input-type=module', '-e', 'for (const url of process.argv.slice(1)) console.log(await (await fetch(url)).text())']],
  agents: ['node', [process.execPath, '--input-type=module', '-e', NODE_GET]],
  python: ['python', ['python3', '-c', PYTHON]],
  java: ['java', ['java', '-XX:TieredStopAtLevel=1', 'Get.java']],
};

for (const [name, [app, command]] of Object.entries(PROGRAMS)) {
  test(`exec puts ${name} behind the proxy: plain, by name, by address, and to a host that does not exist`, async () => {
    await box.ok('mock', `https://api.invalid/${name}`, '--body', `hello /${name}`);
    const urls = [`http://127.0.0.1:${plain}`, `https://localhost:${secure}`, `https://127.0.0.1:${secure}`, 'https://api.invalid'].map((origin) => `${origin}/${name}`);
    assert.equal(await box.ok('exec', '--', ...command, ...urls), Array(4).fill(`hello /${name}`).join('\n'));
    const { requests } = await box.json('requests', `/${name} app:${app} source:proxy`);
    assert.deepEqual(requests.map(({ url, status }) => [url, status]), urls.map((url) => [url, 200]));
  });
}

test('a connection that says nothing of its program is named once that has been looked up', async () => {
  const tunnel = await proxy.tunnel(`127.0.0.1:${plain}`);
  await eventually(async () => {
    tunnel.write('GET /unnamed HTTP/1.1\r\nHost: a\r\n\r\n');
    await once(tunnel, 'data');
    return /node: GET/.test(await box.ok('requests', '/unnamed'));
  });
  tunnel.destroy();
});

test('git trusts the proxy', async () => {
  await box.ok('mock', 'https://git.invalid/repo/info/refs', '--body', `${'1'.repeat(40)}\trefs/heads/main\n`);
  await box.ok('mock', 'https://git.invalid/repo/HEAD', '--body', 'ref: refs/heads/main\n');
  assert.match(await box.ok('exec', '--', 'git', 'ls-remote', 'https://git.invalid/repo'), /1{40}\trefs\/heads\/main/);
});

for (const flags of [[], ['--no-daemon']]) {
  test(`exec ${flags} passes on the exit code and signals`, async () => {
    assert.equal((await box.cli(...flags, 'exec', '--', 'sh', '-c', 'exit 7')).code, 7);
    assert.deepEqual(await box.cli(...flags, 'exec', 'no-such-program').then(({ code, stdout }) => [code, stdout]), [127, '']);
    const child = box.start([...flags, 'exec', '--', process.execPath, '-e', `process.on('SIGTERM', () => process.exit(42)); console.log(); setInterval(() => {}, 1e3)`]);
    await once(child.stdout, 'data');
    child.kill('SIGTERM');
    assert.deepEqual(await once(child, 'exit'), [42, null]);
  });
}

test('proxy env does the same for a shell, and keeps the options that it had', async () => {
  const script = `eval "$("$0" proxy env)"; curl -sS https://localhost:${secure}/shell; echo " $NODE_OPTIONS"`;
  const shell = box.start(['-c', script, BINARY], { binary: 'sh', env: { NODE_OPTIONS: '--no-warnings' } });
  assert.match((await shell.stdout.toArray()).join(''), /^hello \/shell --no-warnings --require "/);
  await proxy.row(/curl: GET localhost:\d+\/shell 200/);
});

test('an excluded host is relayed untouched, and the trust bundle still serves it', async (t) => {
  const other = certificate(box.top, 'other');
  const port = await listening(t, createSecure(other, hello));
  await box.ok('proxy', 'exclude', `localhost:${port}`);
  const urls = [`https://localhost:${port}/private`, `https://localhost:${secure}/seen`];
  assert.equal(await box.ok('exec', '--', 'curl', '-sS', ...urls, { env: { SSL_CERT_FILE: other.caFile } }), 'hello /privatehello /seen');
  await proxy.row(new RegExp(`curl: CONNECT tcp://localhost:${port} relayed unread \\(the host is excluded\\), [\\d.]+ K?B sent, [\\d.]+ K?B received \\d+ ms`));
  assert.equal(await box.ok('requests', '/private'), 'nothing matches');
  assert.equal(await box.ok('proxy', 'exclude', '--remove', `localhost:${port}`), 'no host is excluded');
  assert.match(await proxy.curl('--cacert', proxy.authority, urls[0]), /could not forward.*certificate/);
  await proxy.row(/^! .*\/private failed at upstream TLS: .*\n.*--upstream-ca/);
});

test('a client that refuses the certificate gets a row that says how to mend it, and status says so too', async () => {
  assert.match(await proxy.curl('https://pinned.invalid/'), /certificate/);
  assert.match(await proxy.row(/pinned\.invalid/), /^! r\d+ curl: CONNECT tcp:\/\/pinned\.invalid:443 failed at client TLS: .*\n.*tapline exec.*proxy exclude/);
  await box.cli('exec', '--', 'env', '-u', 'NODE_EXTRA_CA_CERTS', '-u', 'SSL_CERT_FILE', process.execPath, '-e', `fetch('https://node.invalid/')`);
  await proxy.row(/node: CONNECT tcp:\/\/node\.invalid:443 failed at client TLS/);
  assert.match(await box.ok('status'), /! 2 connections did not trust its certificate/);
  assert.equal(statSync(join(box.home, 'ca/key.pem')).mode & 0o077, 0);
});

test('status says why nothing arrives, and a busy port is refused with a free one', async (t) => {
  const fresh = sandboxFor(t);
  assert.match((await fresh.cli('proxy', 'start', '--port', String(plain))).stdout, /^! port_busy: .*\nport \d+ is free/);
  const { url } = await proxyIn(fresh);
  assert.equal((await fresh.json('proxy', 'start')).url, url);
  assert.match(await fresh.ok('status'), /0 requests\n {2}nothing has connected: restart the program under `tapline exec/);
  assert.match(await (await fresh.connect()).refusal('proxy_start', { bind_address: '0.0.0.0' }), /loopback only/);
});

test('stopping a proxy or its daemon warns of the programs that used it, if any did', async (t) => {
  const fresh = sandboxFor(t);
  const stop = (command) => fresh.cli(...command).then(({ stdout, stderr }) => `${stdout}\n${stderr}`);
  for (const command of [['proxy', 'stop'], ['stop']]) {
    await proxyIn(fresh);
    assert.match(await stop(command), /^stopped the .*\n$/);
    const { url, ask } = await proxyIn(fresh);
    await ask(`http://127.0.0.1:${plain}/`);
    assert.match(await stop(command), new RegExp(`^stopped the .*\n. a program that still uses ${url} reaches nothing`));
  }
});

test("the system's proxy is set and restored, and the authority installed and removed, for the user alone", async (t) => {
  const fresh = sandboxFor(t);
  const env = { HOME: fresh.top, XDG_CONFIG_HOME: fresh.top, GSETTINGS_BACKEND: 'keyfile' };
  const tool = (...words) => execFileSync(words[0], words.slice(1), { env: { ...process.env, ...env }, encoding: 'utf8' }).trim();
  const setting = () => [['', 'mode'], ['.https', 'host'], ['.https', 'port']].map(([part, key]) => tool('gsettings', 'get', `org.gnome.system.proxy${part}`, key)).join(' ');
  tool('gsettings', 'set', 'org.gnome.system.proxy.https', 'host', 'office.test');
  for (let n = 0; n < 2; n++) await fresh.ok('system-proxy', 'on', { env });
  assert.equal(setting(), `'manual' '127.0.0.1' ${(await proxyIn(fresh)).port}`);
  assert.match((await fresh.cli('proxy', 'stop')).stderr, /still points at tapline/);
  await fresh.ok('system-proxy', 'off', { env });
  assert.equal(setting(), "'none' 'office.test' 0");

  const trusted = () => tool('certutil', '-d', `sql:${fresh.top}/.pki/nssdb`, '-L');
  await fresh.ok('ca', 'install', '--only-browsers', { env });
  assert.match(trusted(), /tapline \w{8} +C,,/);
  await fresh.ok('ca', 'remove', '--only-browsers', { env });
  assert.doesNotMatch(trusted(), /tapline/);
  assert.match(await (await fresh.connect()).refusal('call', { tool: 'ca' }), /no operation is named/);
});
