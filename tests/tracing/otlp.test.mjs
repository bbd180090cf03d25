// The timeline as spans, read back with OpenTelemetry's own protobuf definitions.

import assert from 'node:assert/strict';
import { createServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import root from '@opentelemetry/otlp-transformer/build/src/generated/root.js';
import { browsing, withApps } from '../inside/support.mjs';
import { entry, harOf, projectFor } from '../support/formats.mjs';
import { certificate, listening, proxyIn } from '../support/proxy.mjs';
import { json, siteFor } from '../support/site.mjs';

const { ExportTraceServiceRequest, ExportTraceServiceResponse } = root.opentelemetry.proto.collector.trace.v1;
const SECRET = 'sk9f8a7Bc6d5E4f3a2b1';
const PROTOBUF = { 'content-type': 'application/x-protobuf' };

const valuesOf = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, value.value === 'intValue' ? Number(value.intValue) : value.stringValue]));
const hex = (id) => Buffer.from(id ?? []).toString('hex');

/** A handler that keeps what it is sent. It gives its `answers` first, each as status, headers and body. */
function collecting() {
  const posts = [];
  async function handle(request, response) {
    const sent = await buffer(request);
    const bytes = request.headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
    const [{ resource, scopeSpans }] = ExportTraceServiceRequest.decode(bytes).resourceSpans;
    const spans = scopeSpans[0].spans.map((span) => Object.assign(span, { said: valuesOf(span.attributes), trace: hex(span.traceId), id: hex(span.spanId), parent: hex(span.parentSpanId) }));
    posts.push({ url: request.url, headers: request.headers, bytes, resource: valuesOf(resource.attributes), scope: scopeSpans[0].scope, spans });
    const [status, headers, body] = handle.answers.shift() ?? [200, PROTOBUF];
    response.writeHead(status, headers).end(body);
  }
  return Object.assign(handle, { posts, answers: [] });
}

test("a click, its request and the backend's call are in the trace that went on the wire", async (t) => {
  const [box, { serve, origins }, collector] = [projectFor(t), await siteFor(t), collecting()];
  const [proxy, billing, backendSpan] = [await proxyIn(box), serve(json({}, 409), { site: 'other' }), 'b'.repeat(16)];
  let wire;
  serve(collector, { path: '/v1/traces' });
  serve(async (request, response) => {
    wire = request.headers.traceparent.split('-');
    await proxy.ask(`${billing}?api_key=${SECRET}`, { method: 'POST', headers: { traceparent: `00-${wire[1]}-${backendSpan}-01` } });
    json({}, 500)(request, response);
  }, { path: '/api/renew' });
  const renew = `fetch('/api/renew?for=sam@shop.test', { method: 'POST', headers: { authorization: 'Bearer ${SECRET}' } }).then(function read(answer) { answer.plan.name })`;
  await box.ok('navigate', serve(`<link rel=icon href=data:,><input aria-label=Note><button onclick="${renew}">Renew</button>`));
  await box.ok('fill', 'textbox "Note"', 'what was typed');
  const before = Date.now();
  await box.ok('click', 'button "Renew"');
  await box.ok('wait', '--error', 'TypeError');

  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `${origins.own}/`, OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Basic%20YTpi==, x-team=web', OTEL_RESOURCE_ATTRIBUTES: 'team=web' };
  const reply = await box.ok('otlp', 'export', '--mask-emails', { env });
  assert.match(reply, new RegExp(`^sent \\d spans in \\d traces to ${origins.own}/v1/traces\ntrace ids: .*${wire[1]}`));
  const [{ headers, bytes, resource, scope, spans }] = collector.posts;
  assert.deepEqual([headers['content-type'], headers.authorization, headers['x-team']], ['application/x-protobuf', 'Basic YTpi==', 'web']);
  assert.deepEqual([resource, scope.name], [{ 'service.name': 'tapline', team: 'web' }, 'tapline']);
  for (const hidden of [SECRET, 'sam@', 'what was typed']) assert.ok(!bytes.includes(hidden), hidden);
  assert.ok(spans.some(({ name }) => name === 'fill textbox "Note"'));

  const [click, post, upstream] = spans.filter(({ trace }) => trace === wire[1]);
  assert.deepEqual([click.name, click.kind, click.parent], ['click button "Renew"', 1, '']);
  assert.deepEqual([post.name, post.kind, post.id, post.parent, post.status.code], ['POST', 3, wire[2], click.id, 2]);
  assert.deepEqual([post.said['http.response.status_code'], post.said['error.type'], post.said['server.address']], [500, '500', '127.0.0.1']);
  assert.deepEqual([upstream.parent, upstream.said['tapline.caused_by']], [backendSpan, post.said['tapline.id']]);
  assert.match(upstream.said['url.full'], /\?api_key=\[masked:\w+\]$/);
  const [start, end] = [click.startTimeUnixNano, click.endTimeUnixNano].map((nanos) => Number(BigInt(nanos.toString()) / 1_000_000n));
  assert.ok(before <= start && start < end && end <= Date.now() + 1000, `${before} ${start} ${end}`);
  const [thrown] = spans.flatMap(({ events }) => events);
  assert.deepEqual([thrown.name, valuesOf(thrown.attributes)['exception.type']], ['exception', 'TypeError']);
  assert.match(valuesOf(thrown.attributes)['exception.stacktrace'], /\n {4}at read \(http/);

  await box.ok('otlp', 'export', 'source:proxy', '--otlp-header', 'Authorization: Bearer a,b%20', { env });
  assert.deepEqual([collector.posts[1].headers.authorization, collector.posts[1].headers['x-team']], ['Bearer a,b%20', undefined]);
  assert.deepEqual(collector.posts[1].spans.map(({ id }) => id), [click.id, post.id, upstream.id]);
});

test("a backend's statements are spans under their request, and its output and exception are events of it", async (t) => {
  const [box, { serve, origins }, collector] = [withApps(t), await siteFor(t), collecting()];
  serve(collector, { path: '/v1/traces' });
  const { call, post } = await browsing(box, (await box.serve(['node', 'shop.mjs'])).url);
  await call('mock', { url: 'https://payments.invalid/*' });
  const id = (await post('/api/own?n=3')).match(/^a\d+/)[0];
  await box.ok('otlp', 'export', `since:${id}`, '--otlp-endpoint', origins.own);

  const [{ spans }] = collector.posts;
  const [request, update] = ['POST', 'UPDATE'].map((name) => spans.find((span) => span.name === name));
  assert.deepEqual([update.trace, update.parent, update.said['db.system.name']], [request.trace, request.id, 'sqlite']);
  assert.equal(`${update.said['code.file.path']}:${update.said['code.line.number']}`, box.place('shop.mjs', 'password = NULL'));
  assert.doesNotMatch(update.said['db.query.text'], /1003/);
  const told = request.events.map(({ name, attributes }) => [name, valuesOf(attributes)['log.message'] ?? valuesOf(attributes)['exception.message']]);
  assert.deepEqual(Object.fromEntries(told), { log: 'line for 3', exception: 'error for 3' });
});

test('it sends in batches over TLS, waits for a busy collector, and tells what was refused', async (t) => {
  const [box, collector] = [projectFor(t), collecting()];
  const own = certificate(box.top, 'collector');
  const url = `https://127.0.0.1:${await listening(t, createServer(own, collector))}/in`;
  await box.ok('har', 'import', box.write('a.har', harOf(...Array.from({ length: 520 }, (_, n) => entry(`http://a.test/${n}`)))));
  const options = { TRACES_ENDPOINT: url, ENDPOINT: `${url}/unused`, CERTIFICATE: own.caFile, COMPRESSION: 'gzip', HEADERS: `x-key=${SECRET}` };
  const env = { ...Object.fromEntries(Object.entries(options).map(([name, value]) => [`OTEL_EXPORTER_OTLP_${name}`, value])), OTEL_SERVICE_NAME: 'web' };

  collector.answers.push([503, { 'retry-after': '0' }]);
  assert.match(await box.ok('otlp', 'export', { env }), /^sent 520 spans in 520 traces[^]*no request carried a trace/);
  const seen = collector.posts.map(({ url, headers, resource, spans }) => `${url} ${headers['content-encoding']} ${resource['service.name']} ${spans.length}`);
  assert.deepEqual(seen, ['/in gzip web 512', '/in gzip web 512', '/in gzip web 8']);

  const partly = ExportTraceServiceResponse.encode({ partialSuccess: { rejectedSpans: 1, errorMessage: 'too old' } }).finish();
  for (const [answers, said] of [
    [[[200, PROTOBUF, partly]], /! the collector rejected 1 of them\nthe collector says "too old"/],
    [[[200, PROTOBUF], [401, {}, `no such key as ${SECRET}`]], /denied: after 512 of 520 spans: .* answered 401: "no such key as \[masked\]"/],
    [[[400, PROTOBUF, Buffer.from('\x08\x03\x12\x07bad ids')]], /answered 400: "bad ids"/],
    [[[200, { 'content-type': 'text/html' }, '<p>']], /answered 200, but not in OTLP/],
    [Array(4).fill([429, { 'retry-after': '0' }]), /answered 429[^]*try again later/],
  ]) {
    collector.answers.push(...answers);
    const { code, stdout } = await box.cli('otlp', 'export', { env });
    assert.match(stdout, said);
    assert.deepEqual([code, collector.answers], [1, []]);
  }
});

test('policy and wrong settings stop it before anything is sent', async (t) => {
  const [box, { serve }, collector] = [projectFor(t), await siteFor(t), collecting()];
  const url = serve(collector, { path: '/v1/traces' });
  await box.ok('har', 'import', box.write('a.har', harOf(entry('http://a.test/'))));
  for (const [flags, more, said] of [
    [['--readonly'], {}, /read-only/],
    [['--block-host', '127.0.0.1'], {}, /the collector at .*the host list refuses/],
    [['/nothing'], {}, /no finished action, request or console error matches/],
    [['--otlp-endpoint', 'localhost:4318'], {}, /otlp_endpoint is not an http or https URL/],
    [['--otlp-header', `Bearer ${SECRET}`], {}, /otlp_header is not like `Name: value`$/],
    [[], { OTEL_EXPORTER_OTLP_HEADERS: `Bearer ${SECRET}` }, /HEADERS takes NAME=VALUE between commas, and entry 1 is not that$/],
    [[], { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, /OTEL_EXPORTER_OTLP_PROTOCOL is grpc/],
    [[], { OTEL_EXPORTER_OTLP_TRACES_TIMEOUT: '5s' }, /TRACES_TIMEOUT takes milliseconds/],
  ]) {
    assert.match((await box.cli('otlp', 'export', ...flags, { env: { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url, ...more } })).stdout, said);
  }
  assert.match(await box.ok('otlp', 'export', '--preview', '--readonly', '--otlp-endpoint', url), new RegExp(`^would send 1 span in 1 trace to ${url}\n`));
  box.write('tapline.toml', `otlp_endpoint = "${url}"`);
  assert.match((await box.cli('otlp', 'export', '--preview')).stdout, /a project's file may not set otlp_endpoint/);
  assert.deepEqual(collector.posts, []);
});
