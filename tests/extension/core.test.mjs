// The transcripts of seeing, acting, capturing and mocking, in the user's own browser. They share one, to save time.
// Any other file that uses `support/page.mjs` runs that way too, with THROUGH_EXTENSION=1 in its environment.

import assert from 'node:assert/strict';
import { test } from 'node:test';

const CORE = ['page/evaluate', 'page/pointer', 'page/snapshot', 'page/targets', 'capture/requests', 'capture/streams', 'mocking/mock'];

process.env.THROUGH_EXTENSION = '1';
const { call } = await import('../support/page.mjs');

for (const name of CORE) await import(`../${name}.test.mjs`);

test('the browser was reached through the extension', async () => assert.match(await call('status'), /through the extension/));
