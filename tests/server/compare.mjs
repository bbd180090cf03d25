// Runs one case against a server and gives what a client saw, with all that may differ between two runs left out.

import { gunzipSync } from 'node:zlib';
import { send } from '../support/wiremock.mjs';

const RANDOM_ID = /(?!00000000-0000-4000)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
/** Times, the wording of a parser's complaint, and what only one of the two web servers says. */
const UNSTEADY = ['loggedDate', 'loggedDateString', 'timing', 'timeOffsetNanos', 'uptimeInSeconds', 'timestamp', 'detail', 'Keep-Alive'];
const OF_TRANSFER = ['connection', 'content-length', 'transfer-encoding', 'keep-alive', 'vary', 'last-modified', 'accept-ranges'];

export const id = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, '0')}`;

function steady(key, value) {
  if (UNSTEADY.includes(key)) return undefined;
  if (key === 'distance') return Number(value.toFixed(6));
  return key === 'stubMapping' && value.response.fromConfiguredStub === false ? 'none' : value;
}

/** A step is `'GET /path'`, or that with a body and headers in a list, or a function that is given `send`. */
export async function observe(server, { mappings = [], steps, resets = true }, places = {}) {
  const placed = (value) => Object.entries(places).reduce((text, [name, url]) => text.replaceAll(name, url), value);
  const ask = (line, body, headers) => {
    const text = body === undefined || Buffer.isBuffer(body) ? body : placed(typeof body === 'string' ? body : JSON.stringify(body));
    return send(server.url, ...line.split(' '), text, { Host: 'localhost:1234', ...headers });
  };
  await ask('POST /__admin/settings', {});
  if (resets) await ask('POST /__admin/reset');
  const seen = [];
  for (const step of [...mappings.map((mapping) => ['POST /__admin/mappings', mapping]), ...steps]) {
    if (typeof step === 'function') {
      seen.push(JSON.parse(JSON.stringify((await step(ask, server)) ?? null).replace(RANDOM_ID, 'ID'), steady));
      continue;
    }
    const [line, body, headers] = [step].flat();
    seen.push({ line, ...shown(await ask(line, body, headers), line.includes(' /__admin')) });
  }
  return seen;
}

function shown({ failure, status, reason, headers, bytes }, isAdmin) {
  if (failure) return { failure };
  // Java's error pages are stack traces.
  if (status === 500 || status === 403) return { status };
  const text = (headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes).toString().replace(RANDOM_ID, 'ID');
  const kept = Object.entries(headers).filter(([name]) => !OF_TRANSFER.includes(name));
  const body = isAdmin && headers['content-type'] === 'application/json' ? JSON.parse(text, steady) : text;
  return { status, reason: status === 418 && reason, headers: JSON.parse(JSON.stringify(Object.fromEntries(kept)).replace(RANDOM_ID, 'ID')), body };
}
