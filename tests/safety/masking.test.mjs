// The settings that add to masking and take from it.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { proxyIn } from '../support/proxy.mjs';
import { json, siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

const PLANTED = { bearer: 'tk9Qw7Lm2Zt41vBnX', cookie: 'c00k1eR4nd0mVal', header: 'acme-west-7', key: 'O-negative', ssn: '536-90-4399', card: '4242424242424242' };

/** Gives which of the planted values a client with these flags sees. */
async function planted(t) {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const proxy = await proxyIn(box);
  const headers = { authorization: `Bearer ${PLANTED.bearer}`, cookie: `sid=${PLANTED.cookie}`, 'x-tenant': PLANTED.header };
  await proxy.ask(serve(json({ blood: PLANTED.key, note: `id ${PLANTED.ssn}, paid with ${PLANTED.card}` })), { headers });
  await proxy.row(/r1 .* 200/);
  async function seenWith(...flags) {
    const text = await (await box.connect(flags)).call('run', { steps: ['headers', 'body'].map((view) => ({ request: { id: 'r1', view } })) });
    return Object.keys(PLANTED).filter((name) => text.includes(PLANTED[name]));
  }
  return { box, seenWith };
}

test('a client adds headers, keys and national ids for itself alone, and a project adds to its list', async (t) => {
  const { box, seenWith } = await planted(t);
  assert.deepEqual(await seenWith('--redact-headers', 'X-Tenant', '--redact-keys', 'Blood', '--mask-national-ids'), []);
  assert.deepEqual(await seenWith(), ['header', 'key', 'ssn']);
  writeFileSync(join(box.project, 'tapline.toml'), 'redact_keys = ["blood"]');
  assert.deepEqual(await seenWith('--redact-keys', 'x-tenant'), ['ssn']);
});

test("only the user's own config turns a kind off, or all", async (t) => {
  const { box, seenWith } = await planted(t);
  const config = join(box.home, 'config.toml');
  writeFileSync(config, 'mask_off = ["cards"]');
  assert.deepEqual(await seenWith(), ['header', 'key', 'ssn', 'card']);
  writeFileSync(config, 'mask_off = ["all"]');
  assert.deepEqual(await seenWith(), Object.keys(PLANTED));
  assert.match(await box.ok('status'), /masking is off for all/);

  writeFileSync(config, '');
  const refused = [await box.cli('rules', '--mask-off', 'all'), await box.cli('rules', { env: { TAPLINE_MASK_OFF: 'all' } })];
  writeFileSync(join(box.project, 'own.toml'), 'mask_off = ["all"]');
  refused.push(await box.cli('rules', '--config', 'own.toml'));
  writeFileSync(join(box.project, 'tapline.toml'), 'mask_off = ["all"]');
  for (const { code, stdout, stderr } of [...refused, await box.cli('rules')]) assert.deepEqual([code, /mask.off/i.test(stdout + stderr)], [2, true], stdout + stderr);
});
