// A service that says what happened only through OpenTelemetry's SDK, which takes its settings from the variables.

const { SpanKind, trace } = require('@opentelemetry/api');
const { SeverityNumber, logs } = require('@opentelemetry/api-logs');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const { NodeSDK } = require('@opentelemetry/sdk-node');

new NodeSDK({ serviceName: 'billing', instrumentations: [new HttpInstrumentation()] }).start();

const { readFileSync } = require('node:fs');
const { createServer } = require('node:http');

const server = createServer((request, response) => {
  if (request.url === '/') return response.setHeader('content-type', 'text/html').end(readFileSync('page.html'));
  const attributes = { 'db.system.name': 'postgresql', 'db.query.text': 'UPDATE bill SET paid = $1', 'db.query.parameter.0': 'yes' };
  trace.getTracer('app').startSpan('UPDATE bill', { kind: SpanKind.CLIENT, attributes }).end();
  logs.getLogger('app').emit({ severityNumber: SeverityNumber.WARN, body: 'the card is about to expire' });
  try {
    request.invoice.total();
  } catch (error) {
    trace.getActiveSpan().recordException(error);
  }
  return response.writeHead(500).end();
});
server.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
