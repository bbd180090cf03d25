// The memory that importing and exporting large files takes, beside what is allowed: three times the file plus 200 MB.
// It reads the daemon's peak from Linux's /proc.

import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { many } from '../support/limits.mjs';
import { sandbox } from '../support/tapline.mjs';
import { targets } from './measure.mjs';

const dense = (n) => ({ items: many(150, (id) => ({ id, name: `a${n}` })) });
const answering = (n) => ({ responses: { 200: { description: 'ok', content: { 'application/json': { example: dense(n) } } } } });
const FILES = {
  '100,000 small rules': () => ({ rules: many(100_000, (n) => ({ when: { method: 'GET', url: `/items/${n}` }, then: { respond: { body: `item ${n}` } } })) }),
  '100,000 rules with a query and a header': () => ({
    rules: many(100_000, (n) => ({ when: { method: 'GET', url: `/items/${n}`, query: { page: '1' } }, then: { respond: { headers: { etag: `"${n}"` }, body: `item ${n}` } } })),
  }),
  'One rule with a dense body': () => ({ rules: [{ when: { url: '/all' }, then: { respond: { json: many(2000, dense) } } }] }),
  '100,000 WireMock mappings': () => ({ mappings: many(100_000, (n) => ({ request: { method: 'GET', url: `/items/${n}` }, response: { status: 200, body: `item ${n}` } })) }),
  'WireMock mappings with dense bodies': () => ({ mappings: many(2000, (n) => ({ request: { url: `/items/${n}` }, response: { jsonBody: dense(n) } })) }),
  'OpenAPI with dense examples': () => ({ openapi: '3.0.0', paths: Object.fromEntries(many(2000, (n) => [`/items${n}`, { get: answering(n) }])) }),
};

const rows = [];
for (const [name, content] of Object.entries(FILES)) {
  const box = sandbox();
  await box.ok('rules');
  const { daemon } = await box.json('status');
  const megabytes = (field) => readFileSync(`/proc/${daemon}/status`, 'utf8').match(new RegExp(`${field}:\\s*(\\d+)`))[1] * 1024 / 1e6;

  async function measure(what, file, ...command) {
    writeFileSync(`/proc/${daemon}/clear_refs`, '5');
    const before = megabytes('VmRSS');
    await box.ok(...command, file);
    const size = statSync(join(box.project, file)).size / 1e6;
    rows.push([`${what}, ${size.toFixed(0)} MB`, megabytes('VmHWM') - before, 3 * size + 200]);
  }

  writeFileSync(join(box.project, 'given.json'), JSON.stringify(content()));
  await measure(name, 'given.json', 'rule', 'import');
  await measure('… exported as YAML', 'rules.yaml', 'rule', 'export');
  await measure('… exported for WireMock', 'mappings.json', 'rule', 'export', '--format', 'wiremock');
  await box.close();
}
targets(rows);
