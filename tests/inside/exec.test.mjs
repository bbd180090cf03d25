// `exec` as a parent: the program's terminal, output, end and network are what they would be alone.

import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createHttp2 } from 'node:http2';
import { createServer as createSecure } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { freePort } from '../support/ports.mjs';
import { certificate, listening } from '../support/proxy.mjs';
import { BINARY, eventually } from '../support/tapline.mjs';
import { PYTHON, browsing, withApps } from './support.mjs';

const box = withApps({ after });
const node = (code, ...args) => [process.execPath, '--input-type=module', '-e', code, ...args];
const runAlone = async ([program, ...args]) => (await promisify(execFile)(program, args, { env: box.env })).stdout.trim();
const hello = (request, response) => request.resume().on('end', () => response.end('real'));
const real = `http://127.0.0.1:${await listening({ after }, createServer(hello))}`;

/** Runs a command in a real terminal, and types each answer once its prompt has shown. */
const TERMINAL = `
import fcntl, json, os, pty, struct, sys, termios
command, answers = json.loads(sys.argv[1])
pid, terminal = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 30, 100, 0, 0))
    os.execvp(command[0], command)
shown = b""
while True:
    try: shown += os.read(terminal, 4096)
    except OSError: break
    if answers and answers[0][0].encode() in shown:
        keys = answers.pop(0)[1]
        if keys == "resize": fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 30, 77, 0, 0))
        else: os.write(terminal, keys.encode())
print(json.dumps([shown.decode(), os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])]))`;
const inTerminal = (command, answers) =>
  JSON.parse(execFileSync('python3', ['-c', TERMINAL, JSON.stringify([command, answers])], { cwd: box.project, env: box.env, timeout: 60_000 }));

test('in a terminal, the program has its colours, its size, its keys and one Ctrl-C', () => {
  const program = node(`
    const out = process.stdout;
    process.stdin.setRawMode(true);
    console.log(['\\x1b[31mred\\x1b[0m', out.isTTY, process.stderr.isTTY, out.columns].join(' '));
    out.write('key? ');
    console.log(String(await new Promise((typed) => process.stdin.once('data', typed))));
    process.stdin.setRawMode(false);
    out.write('size? ');
    while (out.columns !== 77) await new Promise((resized) => out.once('resize', resized));
    let count = 0;
    process.on('SIGINT', () => ++count === 1 && setTimeout(() => process.exit(40 + count), 300));
    out.write('stop? ');`);
  const answers = [['key? ', 'r'], ['size? ', 'resize'], ['stop? ', '\x03']];
  const alone = inTerminal(program, answers);
  assert.deepEqual(inTerminal([BINARY, 'exec', '--', ...program], answers), alone);
  assert.equal(alone[1], 41);
  assert.ok(alone[0].startsWith('\x1b[31mred\x1b[0m true true 100'), alone[0]);
});

test('piped, its bytes, its input and its end by a signal are unchanged, and its lines are on the timeline', async () => {
  const child = box.start(['--namespace', 'piped', 'exec', '--', 'sh', '-c', String.raw`cat; printf '\377\033[1mbold\033[0m\r\n'; echo 'WARN low' >&2; kill -TERM $$`]);
  child.stdin.end('typed\n');
  const [stdout, stderr, ended] = await Promise.all([buffer(child.stdout), buffer(child.stderr), once(child, 'exit')]);
  assert.deepEqual([stdout.toString('latin1'), String(stderr), ended], ['typed\n\xff\x1b[1mbold\x1b[0m\r\n', 'WARN low\n', [null, 'SIGTERM']]);
  assert.deepEqual((await box.json('--namespace', 'piped', 'logs')).entries.map(({ level, text }) => `${level} ${text}`).sort(), ['log typed', 'log \ufffdbold', 'warn WARN low']);
  assert.match(await box.ok('--namespace', 'piped', 'processes'), /^\d+ sh -c .*: exited on SIGTERM$/);
  assert.deepEqual(readdirSync(join(box.home, 'run')).filter((name) => name.startsWith('spool')), []);
});

test('a reader that has had enough ends the program, and a slow one loses nothing', async () => {
  const shell = async (script) => String(await buffer(box.start(['-c', script, BINARY], { binary: 'sh' }).stdout)).trim();
  assert.equal(await shell('"$0" --namespace yes exec -- yes | head -n 1'), 'y');
  assert.equal(await shell('"$0" --namespace slow exec -- head -c 120000 /dev/zero | (sleep 1; wc -c)'), '120000');
});

test('the program keeps its limit on open files', async () => {
  const child = box.start(['-c', 'ulimit -Sn 300; "$0" exec -- sh -c "ulimit -Sn"', BINARY], { binary: 'sh' });
  assert.equal(String(await buffer(child.stdout)), '300\n');
});

test('under nohup, the program still ignores a hang-up', async () => {
  const child = box.start([BINARY, 'exec', '--', 'sh', '-c', 'kill -HUP $$ $PPID; echo alive'], { binary: 'nohup' });
  assert.equal(String(await buffer(child.stdout)), 'alive\n');
});

test('a flood of output is cut and counted, and the error after it is kept', async () => {
  const own = ['--namespace', 'flood'];
  const { stdout } = await box.cli(...own, 'exec', '--', 'sh', '-c', 'seq 300000; echo "ERROR at last"');
  assert.equal(stdout.split('\n').length, 300_001);
  assert.match(await box.ok(...own, 'logs', 'level:error'), /ERROR at last/);
  const { entries } = await box.json(...own, 'logs', '--limit', '100000');
  const counted = entries.filter(({ origin }) => origin === 'limit').reduce((sum, { text }) => sum + Number(text.match(/\d+/)), 0);
  assert.ok(counted > 250_000);
  assert.equal(entries.filter(({ origin }) => origin === 'output').length + counted, 300_001);
});

test('with no preload, an error shows under the request during which it was printed', async (t) => {
  const own = withApps(t);
  const server = `import http from 'node:http'; import fs from 'node:fs';
    http.createServer((request, response) => {
      if (request.url === '/quiet') return console.error('saving: no room'), response.writeHead(500).end();
      if (request.method === 'POST') console.log('charging'), console.error('ERROR no card');
      response.setHeader('content-type', 'text/html').end(request.method === 'POST' ? '' : fs.readFileSync('page.html'));
    }).listen(0, '127.0.0.1', function () { console.log('port ' + this.address().port); })`;
  const { url, port } = await own.serve(node(server), { flags: ['--no-preload'] });
  const { post } = await browsing(own, url);
  assert.match(await post('/quiet'), /500\n.*\n {4}during it: c\d+ "saving: no room"/);
  assert.match(await post('/pay'), /POST \/pay 200\n {2}! during it: c\d+ error "ERROR no card"\n {4}1 log line\n/);
  assert.match(await own.ok('processes'), new RegExp(`: running, on port ${port}$`));
});

test('the program keeps its network while the daemon is away, and is seen again when it is back', async (t) => {
  const own = withApps(t);
  const server = `import http from 'node:http';
    http.createServer(async (request, response) => response.end(await (await fetch('${real}/rates')).text()) && console.log('asked', request.url))
      .listen(0, '127.0.0.1', function () { console.log('port ' + this.address().port); })`;
  const { url } = await own.serve(node(server));
  const ask = async (path) => (await fetch(url + path)).text();
  await own.ok('mock', '/rates', '--body', 'mocked');
  assert.equal(await ask('/before'), 'mocked');
  assert.equal((await own.cli('stop')).stderr, '');
  assert.equal(await ask('/away'), 'real');
  await eventually(async () => /running/.test(await own.ok('processes')));
  assert.equal(await ask('/back'), 'mocked');
  assert.match(await own.ok('logs'), /asked \/before[^]*asked \/away[^]*asked \/back/);
});

test('what the program leaves running keeps its output and its network', async () => {
  const [go, log] = [join(box.project, 'go'), join(box.project, 'left.log')];
  await box.ok('mock', '/left', '--body', 'mocked');
  const left = `(while [ ! -e go ]; do sleep 0.05; done; curl -s ${real}/left) &`;
  await once(box.start(['-c', '"$0" exec -- sh -c "$1" > left.log 2>&1', BINARY, left], { binary: 'sh' }), 'exit');
  writeFileSync(go, '');
  assert.equal(await eventually(() => readFileSync(log, 'utf8')), 'mocked');
});

test('a refused or reset connection is the error that it is alone, in Node, Python and curl', async () => {
  const reset = await listening({ after }, createServer((request) => request.socket.resetAndDestroy()));
  const urls = [`http://127.0.0.1:${await freePort()}/`, `http://127.0.0.1:${reset}/`];
  const PYTHON_GET = `import requests, sys\nfor url in sys.argv[1:]:\n    try: requests.get(url)\n    except Exception as error: print(type(error).__name__)`;
  for (const command of [
    node('for (const url of process.argv.slice(1)) await fetch(url).catch((error) => console.log(error.message, error.cause.code))', ...urls),
    [PYTHON, '-c', PYTHON_GET, ...urls],
    ['sh', '-c', 'for url; do curl -s "$url" || echo failed; done', 'sh', ...urls],
  ]) {
    const alone = await runAlone(command);
    assert.equal(alone.split('\n').length, 2);
    assert.equal(await box.ok('exec', '--', ...command), alone);
  }
});

test("a client's own authority is trusted for it alone, and curl reaches a server that knows only HTTP/2", async () => {
  const own = certificate(box.top, 'depot');
  const url = `https://localhost:${await listening({ after }, createSecure(own, hello))}/own`;
  const get = (options) => node(`import https from 'node:https'; import fs from 'node:fs';
    https.get('${url}', ${options}, (response) => response.pipe(process.stdout)).on('error', (error) => console.log(error.code))`);
  assert.equal(await box.ok('exec', '--', ...get(`{ ca: fs.readFileSync('${own.caFile}') }`)), 'real');
  assert.equal(await box.ok('exec', '--', ...get('{}')), await runAlone(get('{}')));
  assert.equal(await box.ok('exec', '--', PYTHON, '-c', `import requests; print(requests.get('${url}', verify='${own.caFile}').text)`), 'real');
  const port = await listening({ after }, createHttp2(hello));
  assert.equal(await box.ok('exec', '--', 'curl', '-s', '--http2-prior-knowledge', '-d', 'sent', `http://127.0.0.1:${port}/`), 'real');
});

test('every common client meets the mock, and one that cannot be routed is named', async () => {
  await box.ok('mock', '/charge', '--body', 'mocked');
  const url = `${real}/charge`;
  const python = `import asyncio, aiohttp, httpx, urllib3
async def main():
    async with aiohttp.ClientSession() as session: print(await (await session.get('${url}')).text())
asyncio.run(main()); print(urllib3.request('GET', '${url}').data.decode()); print(httpx.get('${url}').text)`;
  assert.equal(await box.ok('exec', '--', PYTHON, '-c', python), 'mocked\nmocked\nmocked');
  const clients = `import http2 from 'node:http2'; import { text } from 'node:stream/consumers'; import { Agent, request } from 'undici';
    console.log(await (await request('${url}', { dispatcher: new Agent() })).body.text());
    const session = http2.connect('${real}');
    console.log(await text(session.request({ ':path': '/charge' })));
    session.close();`;
  assert.equal(await box.ok('exec', '--', ...node(clients)), 'mocked\nmocked');
  const direct = node(`import http from 'node:http'; http.get('${url}', { localAddress: '127.0.0.1' }, (response) => response.pipe(process.stdout))`);
  const { stdout, stderr } = await box.cli('exec', '--', ...direct);
  assert.equal(stdout, 'real');
  assert.match(stderr, /^tapline: a call to 127\.0\.0\.1:\d+ does not go through the proxy/);
  assert.match(await box.ok('timeline', 'type:process'), /! a call to 127\.0\.0\.1:\d+ .*did not go through the proxy/);
});
