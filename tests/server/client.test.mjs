// A program that uses WireMock's Java client must not be able to tell the two servers apart.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { json, siteFor } from '../support/site.mjs';
import { JAR, realWireMock, taplineServe } from '../support/wiremock.mjs';

const CLIENT = fileURLToPath(new URL('Client.java', import.meta.url));

test("WireMock's Java client stubs, verifies and records", async (t) => {
  const site = await siteFor(t);
  site.serve(json({ real: true }), { path: '/recorded' });
  const run = async (start) => {
    const server = await start();
    t.after(server.close);
    const args = ['-XX:TieredStopAtLevel=1', '-cp', JAR, CLIENT, server.url, site.origins.own];
    return (await promisify(execFile)('java', args)).stdout;
  };
  const [expected, got] = await Promise.all([run(realWireMock), run(taplineServe)]);
  assert.match(expected, /^200 \{"id":7\}/);
  assert.equal(got, expected);
});
