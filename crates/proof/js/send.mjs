/**
 * Sends one request, and follows no redirect.
 * @param {import('@playwright/test').APIRequestContext} request
 * @param {{ method: string, url: string, headers?: Record<string, string>, json?: unknown, body?: string, base64?: string }} sent
 */
export async function send(request, { method, url, headers, json, body, base64 }) {
  const text = json === undefined ? body : JSON.stringify(json);
  const data = text || base64 ? Buffer.from(text ?? String(base64), text ? 'utf8' : 'base64') : undefined;
  const began = Date.now();
  const response = await request.fetch(url, { method, headers, data, maxRedirects: 0 });
  return {
    ms: Date.now() - began,
    status: response.status(),
    type: (response.headers()['content-type'] ?? '').split(';')[0].trim().toLowerCase(),
    bytes: await response.body(),
    json: await response.json().catch(() => undefined),
  };
}
