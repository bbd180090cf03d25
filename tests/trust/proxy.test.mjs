// What slips past a rule says so.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { proxyIn } from '../support/proxy.mjs';
import { siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

test('a body too large for a rule to read reaches the server, and its row says why', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const [proxy, url] = [await proxyIn(box), serve((request, response) => request.resume().on('end', () => response.end('real')))];
  await box.ok('rule', 'add', JSON.stringify({ when: { url, body: { contains: 'charge' } }, then: { respond: { body: 'mocked' } } }));
  assert.equal((await proxy.ask(url, { method: 'POST', body: 'charge' })).text, 'mocked');
  assert.doesNotMatch(await box.ok('requests'), /32 MiB/);
  assert.equal((await proxy.ask(url, { method: 'POST', body: 'charge'.padEnd(33 << 20) })).text, 'real');
  assert.match(await box.ok('requests'), /its body is over 32 MiB, so the rules that read it were not tried/);
});
