// Numbers, times and JSON as people read them.

/** @param {number} number */
export const digits = (number) => number.toLocaleString('en');

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${digits(number)} ${noun}${number === 1 ? '' : 's'}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${['KB', 'MB', 'GB'][power - 1]}` : `${bytes} B`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

const TIME = new Intl.DateTimeFormat('en-GB', { hour: '2-digit', minute: '2-digit', second: '2-digit' });
const DAY = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });

/** @param {number} at */
export const isToday = (at) => new Date(at).toDateString() === new Date().toDateString();

/** With its day, unless that is today. @param {number} at */
export const moment = (at) => (isToday(at) ? TIME.format(at) : `${DAY.format(at)}, ${TIME.format(at)}`);

/** `still_failing` as `still failing`. @param {string} name */
export const words = (name) => name.replaceAll('_', ' ');

/** @param {string} url @returns {[host: string, rest: string]} */
export function splitUrl(url) {
  const [, host = '', rest = url] = url.match(/^\w+:\/\/([^/?#]*)(.*)/) ?? [];
  return rest ? [host, rest] : ['', host];
}

/** A call's arguments in one line, with no quotes around what is only text. @param {unknown} args */
export function brief(args) {
  const plain = (/** @type {unknown} */ value) => (typeof value === 'string' ? value : JSON.stringify(value));
  if (args?.constructor !== Object) return plain(args ?? '');
  return Object.entries(args).map(([name, value]) => `${name}: ${plain(value)}`).join(', ');
}

/** Indents JSON token by token, since parsing would round long numbers. Other text stays. @param {string} text */
export function pretty(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const line = () => `\n${'  '.repeat(Math.min(depth, 40))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') return depth++, token + line();
    if (token === '}' || token === ']') return depth--, line() + token;
    return token === ',' ? `,${line()}` : token === ':' ? ': ' : token.trim();
  });
}

/** Parses JSON that will be written back, keeping the digits of a number too long for JavaScript. @param {string} text */
export function parseExactly(text) {
  const { rawJSON } = /** @type {{ rawJSON?: (text: string) => unknown }} */ (JSON);
  /** @type {(key: string, value: unknown, context?: { source: string }) => unknown} */
  const keep = (_, value, context) => (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && rawJSON && context ? rawJSON(context.source) : value);
  return JSON.parse(text, keep);
}

/** Headers as a text field holds them, one `Name: value` a line. @param {string} text @returns {[string, string][]} */
export const headerLines = (text) =>
  text
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => {
      const [name, ...value] = line.split(':');
      return [name.trim(), value.join(':').trim()];
    });
