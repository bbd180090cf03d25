// What the user has chosen, kept current in every part of the extension.

export const options = {
  /** The port and the token, as `tapline extension` prints them. */
  code: '',
  /** What agents may do beyond the enabled tabs. @type {'none' | 'open' | 'any'} */
  agents: 'none',
  /** A tab is enabled when it comes to one of these. @type {string[]} */
  patterns: [],
  /** With 0, a tab stays attached. */
  idleMinutes: 30,
  cursor: true,
  notifications: false,
};

/** Told the names that changed. @type {Set<(names: string[]) => void>} */
export const optionListeners = new Set();

const DEFAULTS = structuredClone(options);

export const optionsLoaded = chrome.storage.local.get(DEFAULTS).then((stored) => void Object.assign(options, stored));

chrome.storage.local.onChanged.addListener(async (changes) => {
  await optionsLoaded;
  for (const [name, { newValue }] of Object.entries(changes)) Reflect.set(options, name, newValue ?? Reflect.get(DEFAULTS, name));
  for (const listener of optionListeners) listener(Object.keys(changes));
});

/** @param {string} code */
export function readCode(code) {
  const [, port, token] = code.match(/^([1-9]\d{0,4})-(\S{16,})$/) ?? [];
  return token && Number(port) < 65536 ? { port: Number(port), token } : null;
}

/**
 * A pattern is `[SCHEME://]HOST[:PORT][/PATH]`. It is compared part by part, so no address can match by quoting
 * another in its path, its query or its credentials.
 * @param {string} pattern
 * @returns {((url: URL) => boolean) | null} null if it is no pattern
 */
export function readPattern(pattern) {
  const parts = pattern.match(/^(?:(https?):\/\/)?(\*\.)?([a-z\d-]+(?:\.[a-z\d-]+)*|\[[\da-f:]+\])(?::(\d{1,5}|\*))?(\/[^\s?#]*)?$/i);
  if (!parts) return null;
  const [, scheme, subdomains, name, port = '*', path = '/'] = parts;
  const host = name.toLowerCase();
  const literal = (/** @type {string} */ text) => text.replace(/\W/g, '\\$&');
  const paths = new RegExp(`^${path.split('*').map(literal).join('.*')}${path.endsWith('/') ? '' : '(/|$)'}`);
  return (url) =>
    (scheme ? url.protocol === `${scheme.toLowerCase()}:` : /^https?:$/.test(url.protocol)) &&
    (url.hostname === host || (Boolean(subdomains) && url.hostname.endsWith(`.${host}`))) &&
    (port === '*' || port === (url.port || (url.protocol === 'http:' ? '80' : '443'))) &&
    paths.test(url.pathname);
}

/** @param {string} url */
export const isAutoEnabled = (url) => URL.canParse(url) && options.patterns.some((pattern) => readPattern(pattern)?.(new URL(url)));
