// What OpenTelemetry's own SDK exports, as the same events that a preload gives.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { eventually } from '../support/tapline.mjs';
import { browsing, steady, withApps } from './support.mjs';

const box = withApps({ after });
const ONLY_ITS_OWN = { OTEL_METRICS_EXPORTER: 'none', OTEL_NODE_RESOURCE_DETECTORS: 'env,process' };

for (const [protocol, flags] of [['http/protobuf', ['--no-preload']], ['http/json', ['--no-preload']], ['grpc', ['--no-preload']], ['http/protobuf', []]]) {
  test(`over ${protocol} ${flags}, the reply waits for the exception, the statement and the log record`, async () => {
    const env = { ...ONLY_ITS_OWN, OTEL_EXPORTER_OTLP_PROTOCOL: protocol, OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip' };
    const service = await box.serve([process.execPath, 'traced.cjs'], { flags, env });
    const agent = await browsing(box, service.url);
    const page = (await box.json('requests', `${service.url}/ source:tab`)).requests[0].id;
    await eventually(async () => /span "GET/.test(await box.ok('logs', `under:${page}`)));
    const reply = await agent.post('/pay');
    assert.match(steady(reply), /\n {4}s# UPDATE bill SET paid='yes'\n/);
    assert.match(steady(reply), new RegExp(`\\n {2}! c# TypeError: Cannot read .* at ${box.place('traced.cjs', 'invoice.total')}\\n {6}request\\.invoice\\.total\\(\\);`));
    assert.equal(reply.match(/TypeError/g).length, 1, reply);
    await eventually(async () => /billing: warn "the card is about to expire" \(caused by/.test(await box.ok('logs', `under:${reply.match(/r\d+/)[0]}`)));
    assert.doesNotMatch(await box.ok('requests'), /v1\/traces|Export/);
    await service.stop();
  });
}

test('an app keeps an endpoint of its own, and a page cannot export', async () => {
  const endpoint = (env) => box.ok('exec', '--', 'sh', '-c', 'echo "[$OTEL_EXPORTER_OTLP_ENDPOINT]"', { env });
  assert.match(await endpoint({}), /^\[http:\/\/127\.0\.0\.1:\d+\]$/);
  assert.equal(await endpoint({ OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector.test' }), '[http://collector.test]');
  const send = (...flags) => box.ok('exec', '--', 'sh', '-c', 'curl -s -w " %{http_code}" -H content-type:application/json "$@" $OTEL_EXPORTER_OTLP_ENDPOINT/v1/logs', 'sh', ...flags);
  assert.equal(await send('-d', '{}'), '{} 200');
  assert.match(await send('-d', '{"resourceLogs":'), /EOF.* 400$/);
  assert.match(await send('-d', '{}', '-H', 'origin:http://a.test'), / 400$/);
  writeFileSync(join(box.project, '.env'), 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://collector.test\n');
  assert.equal(await endpoint({}), '[]');
});
