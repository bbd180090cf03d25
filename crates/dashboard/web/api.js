// The page's only way to tapline: operations, artifacts, and the connection that says it is there.

/** @import { Problem } from './types.js' */

const KEPT_AS = 'tapline-token';

/** Moves the token out of the address bar, into storage that only this tab can read. */
export function takeToken() {
  const given = location.hash.match(/^#token=(\w+)/)?.[1];
  if (!given) return;
  sessionStorage.setItem(KEPT_AS, given);
  history.replaceState(null, '', location.pathname);
}

export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor({ code, message, hint }) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

/** Fires `lost` with the reason, `token` or `daemon`. */
export const connection = new EventTarget();

/** @param {string} path @param {RequestInit} [init] */
async function ask(path, init) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem(KEPT_AS) ?? ''}` };
  const response = await fetch(`api/${path}`, { ...init, headers }).catch(() => {
    throw new Refusal({ code: 'daemon', message: 'the daemon does not answer' });
  });
  if (response.status === 401) connection.dispatchEvent(new CustomEvent('lost', { detail: 'token' }));
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
}

/**
 * An operation's output. An error is thrown as a `Refusal`.
 * @param {string} tool @param {object} [args] @param {(text: string) => any} [parse]
 */
export async function call(tool, args = {}, parse = JSON.parse) {
  const response = await ask(`call/${tool}`, { method: 'POST', body: JSON.stringify(args) });
  const output = parse(await response.text());
  if (output.error && Object.keys(output).length === 1) throw new Refusal(output.error);
  return output;
}

/**
 * An operation's output with its `words`, which are what the CLI would print, and its pictures.
 * @param {string} tool @param {object} args
 * @returns {Promise<{ output: any, words: string, pictures: { mime: string, base64: string }[] }>}
 */
export async function callForWhole(tool, args) {
  const whole = await (await ask(`whole/${tool}`, { method: 'POST', body: JSON.stringify(args) })).json();
  if (whole.error) throw new Refusal(whole.error);
  return whole;
}

/** Only these are ever given a type. Anything else, SVG and HTML too, stays bytes. @type {Record<string, string>} */
const MEDIA = { png: 'image/png', jpg: 'image/jpeg', jpeg: 'image/jpeg', gif: 'image/gif', webp: 'image/webp', mp4: 'video/mp4', webm: 'video/webm' };

/** @param {string} name */
export const mediaType = (name) => MEDIA[name.split('.').pop()?.toLowerCase() ?? ''];

/** @param {string} path */
export const baseName = (path) => path.split(/[\\/]/).pop() ?? path;

/** A `blob:` URL, which the caller revokes. @param {string} path An artifact's name or path. */
export async function artifactUrl(path, type = mediaType(path)) {
  const bytes = await (await ask(`artifacts/${encodeURIComponent(baseName(path))}`)).blob();
  return URL.createObjectURL(bytes.slice(0, bytes.size, type ?? 'application/octet-stream'));
}

/** @param {string} path */
export async function download(path) {
  const href = await artifactUrl(path, 'application/octet-stream');
  Object.assign(document.createElement('a'), { href, download: baseName(path) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Keeps the daemon from going idle. One tab does it for all, since a browser opens only six connections to a host. */
export async function stayPresent() {
  await navigator.locks.request('presence', async () => {
    for (let misses = 0; misses < 3; misses++) {
      const reader = await ask('presence').then((response) => response.body?.getReader(), () => undefined);
      while (await reader?.read().then(({ done }) => !done, () => false)) misses = 0;
    }
  });
  connection.dispatchEvent(new CustomEvent('lost', { detail: 'daemon' }));
}
