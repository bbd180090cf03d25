// Sending a curl command or a .http file.

import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { siteFor } from '../support/site.mjs';

async function echoFor(t) {
  const [site, got] = [await siteFor(t), []];
  async function echo(request, response) {
    got.push([request.method, request.url, request.headers.authorization, await text(request)]);
    response.writeHead(200, { 'content-type': 'application/json' }).end('{"n":1}');
  }
  return { url: site.serve(echo, { path: '/items' }), got };
}

test('a curl command is sent as it is written, once it is confirmed', async (t) => {
  const [box, { url, got }] = [projectFor(t), await echoFor(t)];
  const curl = `curl -L '${url}?a=1' -H 'Authorization: Bearer tk9Xq7Lm2Zt41vBn' --json '{"price":1.10}'`;
  assert.match((await box.cli('replay', '--curl', curl)).stdout, /it would be sent as a POST/);
  assert.match((await box.cli('replay', '--curl', curl, '--confirm', '--block-host', '127.0.0.1')).stdout, /the host list refuses/);
  const reply = await box.ok('replay', '--curl', curl, '--confirm', '--mock', '--merge', '{"n":2.50}');
  assert.match(reply, /^r1 .*POST \/items\?a=1 200[^]*! not followed: --location\nm1 POST/);
  assert.deepEqual(got, [['POST', '/items?a=1', 'Bearer tk9Xq7Lm2Zt41vBn', '{"price":1.10,"n":2.50}']]);
});

test('header names are sent in the letter case in which they are written', async (t) => {
  const [box, { serve }] = [projectFor(t), await siteFor(t)];
  const url = serve((request, response) => response.end(request.rawHeaders.join(' ')));
  assert.match(await box.ok('replay', '--curl', `curl ${url} -H 'x-lower: 1' -H 'SOAPAction: 2'`), /x-lower 1 SOAPAction 2/);
});

test("a curl command's password and variables stay out of the log of calls", async (t) => {
  const [box, { url }] = [projectFor(t), await echoFor(t)];
  await box.ok('replay', '--curl', `curl ${url} -u bob:hunter3pass -H "X-A: $A"`, '--variables', '{"A":"plainword"}');
  const calls = await box.ok('calls', '--json');
  assert.match(calls, /-u \[masked/);
  assert.doesNotMatch(calls, /hunter3pass|plainword/);
});

test("a .http file's request is chosen by name, and its files stay within an agent's roots", async (t) => {
  const [box, { url, got }] = [projectFor(t), await echoFor(t)];
  box.write('api/item.json', '{"a":1}');
  box.write('../outside.json', '{}');
  const path = box.write('api/items.http', '### Add\nPUT {{url}}\n\n< ./item.json\n\n### Leak\nPUT {{url}}\n\n< ../../outside.json\n');
  const { call, refusal } = await box.connect(['--tools', 'replay']);
  assert.match(await refusal('replay', { path }), /it holds 2 requests\n +1 Add\n +2 Leak/);
  assert.match(await refusal('replay', { path, name: 'Leak', variables: { url }, confirm: true }), /may not be read/);
  await call('replay', { path, name: 'Add', variables: { url }, confirm: true });
  assert.deepEqual(got, [['PUT', '/items', undefined, '{"a":1}']]);
});
