// The timeline to HAR and back, and a request as a command for real curl.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { siteFor } from '../support/site.mjs';

const base64 = (text) => Buffer.from(text, 'latin1').toString('base64');
const header = (name, value) => ({ name, value });

/** The fields that HAR 1.2 requires, with their types. Any other must be optional in it, or start with `_`. */
const SIDE = { httpVersion: 'string', cookies: 'object', headers: 'object', headersSize: 'number', bodySize: 'number' };
const ENTRY = {
  startedDateTime: 'string',
  time: 'number',
  request: { ...SIDE, method: 'string', url: 'string', queryString: 'object' },
  response: { ...SIDE, status: 'number', statusText: 'string', redirectURL: 'string', content: { size: 'number', mimeType: 'string' } },
  cache: {},
  timings: { send: 'number', wait: 'number', receive: 'number' },
};
function assertShape(value, shape) {
  for (const [key, type] of Object.entries(shape)) {
    if (typeof type === 'string') assert.equal(typeof value[key], type, key);
    else assertShape(value[key], type);
  }
  for (const key in value) assert.ok(key in shape || /^(_.*|postData|text|encoding|blocked|dns|connect|ssl|serverIPAddress)$/.test(key), key);
}

test('an export is valid HAR with no secret in it, unless the user asks', async (t) => {
  const box = projectFor(t);
  const request = { method: 'POST', headers: [header('Cookie', 'sid=SECRET1abcdef')], postData: { mimeType: 'application/json', text: '{"password":"SECRET2ab"}' } };
  const messages = [
    { type: 'send', time: 1740830400.5, opcode: 1, data: '{"token":"SECRET6abc"}' },
    { type: 'receive', time: 1740830401, opcode: 2, data: base64('{"token":"SECRET7abc"}') },
  ];
  const har = harOf(
    entry('https://a.test/in?api_key=SECRET3abc&q=1', { encoding: 'base64', text: base64('{"caf\xe9":1,"token":"SECRET4abc"}') }, [['Set-Cookie', 'sid=SECRET5abcdef']], request),
    entry('https://a.test/proto', { encoding: 'base64', text: base64('\0\x01SECRET1abcdef\xff') }),
    { ...entry('wss://a.test/live'), response: { status: 101 }, _webSocketMessages: messages },
    { ...entry('https://a.test/down'), response: { status: 0, _error: 'net::ERR_CONNECTION_REFUSED' } },
  );
  assert.match(await box.ok('har', 'import', box.write('in.har', har)), /^loaded 4 requests and 2 messages as r1 to r4; 1 failed\n/);
  // A new daemon starts by forgetting what is old.
  await box.ok('stop');
  assert.match(await box.ok('requests', 'source:har is:failed'), /r4 har: GET .*down/);

  const agent = await box.connect();
  assert.match(await agent.call('har_export', { path: 'tapline/out.har' }), /^wrote 4 requests and 2 messages to .*secrets masked/);
  const decoded = [];
  const decode = (key, value) => (/^(text|data)$/.test(key) && decoded.push(Buffer.from(value, 'base64').toString()), value);
  const { entries } = JSON.parse(box.read('tapline/out.har'), decode).log;
  assert.doesNotMatch(box.read('tapline/out.har') + decoded, /SECRET/);
  for (const written of entries) {
    assertShape(written, ENTRY);
    assert.equal(written.time, Object.values(written.timings).filter((ms) => ms > 0).reduce((a, b) => a + b, 0));
  }
  assert.match(entries[0].request.url, /\?api_key=%5Bmasked:\w+%5D&q=1$/);
  assert.deepEqual(entries[2]._webSocketMessages.map(({ type, time, opcode }) => [type, time, opcode]), [['send', 1740830400.5, 1], ['receive', 1740830401, 2]]);

  assert.match(await agent.refusal('har_export', { path: 'tapline/out.har' }), /exists/);
  assert.match(await agent.refusal('har_export', { path: 'out.har' }), /may not be written/);
  assert.match(await agent.refusal('har_export', { path: 'tapline/raw.har', unmasked: true }), /only the user/);
  assert.match(await agent.refusal('har_export', { filter: '/none' }), /no captured request matches/);
  assert.match(await box.ok('har', 'export', 'raw.har', '--unmasked', '--filter', 'POST'), /^wrote 1 request /);
  assert.match(box.read('raw.har'), /SECRET2ab/);
  assert.equal(statSync(join(box.project, 'raw.har')).mode & 0o777, 0o600);
});

test("a broken HAR loads nothing, and its attachments stay within the HAR's folder", async (t) => {
  const box = projectFor(t);
  box.write('notes.txt', 'mine');
  const refusal = async (har) => (await box.cli('har', 'import', box.write('theirs/a.har', har))).stdout;
  assert.match(await refusal(harOf(entry('https://a.test/'), { request: {} })), /a\.har: \/log\/entries\/1\/request\/method: expected text/);
  assert.match(await refusal(JSON.stringify(harOf(entry('https://a.test/')), null, 1).slice(0, 90)), /not valid JSON: .* line 6/);
  assert.match(await refusal(harOf(entry('https://a.test/', { _file: '../notes.txt' }))), /\/_file: "\.\.\/notes\.txt" is hidden or outside its folder/);
  assert.deepEqual((await box.json('requests')).requests, []);
});

test('real curl sends what was captured, whatever its bytes, with secrets masked', async (t) => {
  const [box, site] = [projectFor(t), await siteFor(t)];
  let got;
  const url = site.serve(async (request, response) => {
    got = Object.assign(request, { body: await buffer(request) });
    response.end();
  }) + '?a[0]=$(x)&b={1,2}';
  box.write('notes.txt', 'mine');
  const odd = `it's "$HOME" \`id\` \\n!`;
  const bodies = ['@notes.txt', odd, '-n %s\r\nline\n', String.fromCharCode(...Array(256).keys())];
  const headers = [header('X-Odd', odd), header('X-Empty', ''), header('Content-Length', '1'), header('Cookie', 'sid=SECRET1abcdef')];
  const sent = (body) => entry(url, undefined, [], { method: 'PATCH', headers, postData: { text: base64(body), encoding: 'base64' } });
  await box.ok('har', 'import', box.write('in.har', harOf(...bodies.map(sent))));
  for (const [n, body] of bodies.entries()) {
    const command = await box.ok('request', `r${n + 1}`, '--view', 'curl');
    await promisify(execFile)('sh', ['-c', command], { cwd: box.project, env: { PATH: process.env.PATH } });
    assert.deepEqual([got.method, site.origins.own + got.url, got.body.toString('latin1')], ['PATCH', url, body]);
    assert.deepEqual([got.headers['x-odd'], got.headers['x-empty'], got.headers['content-type']], [odd, '', undefined]);
    assert.match(got.headers.cookie, /^sid=\[masked:\w+\]$/);
  }
});
