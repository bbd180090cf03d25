/**
 * @typedef {object} Wanted
 * @property {string[]} [method]
 * @property {RegExp} [url]
 * @property {string | RegExp} [host]
 * @property {string | RegExp} [path]
 * @property {Record<string, string | RegExp | null>} [query] `null` for a parameter that must be absent.
 * @property {unknown} [json] Values that the body has, among others.
 * @property {boolean} [whole]
 */

/** @param {import('@playwright/test').Request} request @param {Wanted} wanted */
export function fits(request, { method, url, host, path, query = {}, json }) {
  const at = new URL(request.url());
  /** @type {(value: any, wanted: any) => boolean} */
  const has = (value, wanted) => {
    if (wanted instanceof RegExp) return value !== null && wanted.test(value);
    if (wanted && typeof wanted === 'object') return Object.keys(wanted).every((key) => has(value?.[key], wanted[key]));
    return wanted === undefined || value === wanted;
  };
  const trimmed = (/** @type {string} */ text) => text.replace(/(.)\/$/, '$1');
  try {
    const own = decodeURI(at.pathname);
    return (
      (!method || method.includes(request.method())) &&
      (has(at.href, url) || has(at.pathname + at.search, url)) &&
      has(at.hostname, host) &&
      [own, trimmed(own)].some((spelling) => has(spelling, path)) &&
      Object.keys(query).every((name) => has(at.searchParams.get(name), query[name])) &&
      (json === undefined || has(request.postDataJSON(), json))
    );
  } catch {
    return false;
  }
}
