// Where an extension's debugger differs from DevTools' own, and what makes up for it.

import { Refusal } from './refusals.js';

/** @import { Attachment } from './relay.js' */

/** Longer than the daemon lets a script's own time limit lag behind its deadline. */
const ENDING_MS = 4000;

/** @param {unknown} value @returns {boolean} */
const holdsNull = (value) => value === null || (typeof value === 'object' && Object.values(value).some(holdsNull));

/**
 * Chrome drops every property that is null from a command, so an argument that has one travels as text.
 * @param {{ functionDeclaration: string, arguments?: { value?: unknown }[] }} call
 */
function keepingNulls(call) {
  const isText = call.arguments?.map(({ value }) => holdsNull(value));
  if (!isText?.includes(true)) return call;
  const read = `args.map((arg, at) => (${JSON.stringify(isText)}[at] ? JSON.parse(arg) : arg))`;
  return {
    ...call,
    functionDeclaration: `function (...args) { return (${call.functionDeclaration}\n).apply(this, ${read}); }`,
    arguments: call.arguments?.map((argument, at) => (isText[at] ? { value: JSON.stringify(argument.value) } : argument)),
  };
}

/** A command's parameters, as an extension must put them. @param {string} method @param {any} params */
export function adapted(method, params) {
  if (method === 'Runtime.callFunctionOn') return keepingNulls(params);
  // An extension may not end a script, but it may start one with a time limit.
  if (method === 'Runtime.evaluate' && params.limitMs) return { ...params, timeout: params.limitMs };
  return params;
}

/** A page in an endless script, which only that script's own time limit can end. */
export class Stuck {
  #attachment;
  /** By session, while its page does not answer. It rejects once the time limit has had its chance. @type {Map<string | undefined, Promise<unknown>>} */
  #endings = new Map();

  /** @param {Attachment} attachment */
  constructor(attachment) {
    this.#attachment = attachment;
  }

  /** Stands for `Runtime.terminateExecution`. @param {string} [child] */
  async end(child) {
    const hint = 'wait, or close the tab; a launched browser is needed to get a page out of an endless script';
    const stuck = new Refusal('browser', 'the page is stuck in a script, and Chrome does not let an extension end it', hint);
    const answered = this.#attachment.send('Runtime.evaluate', { expression: '0' }, child).catch(() => {}).finally(() => this.#endings.delete(child));
    this.#endings.set(child, Promise.race([answered, new Promise((_, reject) => setTimeout(reject, ENDING_MS, stuck))]));
    await this.#endings.get(child);
  }

  /** What a command that needs the page must wait for, so that it is refused and does not hang. @param {string} method @param {string} [child] */
  before(method, child) {
    return /^(Runtime\.|Page\.(navigate|reload))/.test(method) ? this.#endings.get(child) : undefined;
  }
}

/** A shared worker belongs to no tab, so it is not relayed. The end of its script's request would be told only to it. */
export class SharedWorkers {
  #attachment;
  /** The ids of the requests for their scripts. @type {Set<string>} */
  #loading = new Set();

  /** @param {Attachment} attachment */
  constructor(attachment) {
    this.#attachment = attachment;
  }

  /** Sees each event just after the daemon. @param {string} method @param {any} params @param {string} session */
  after(method, { requestId, headers, statusCode }, session) {
    if (method === 'Network.requestWillBeSentExtraInfo' && (headers['Sec-Fetch-Dest'] ?? headers['sec-fetch-dest']) === 'sharedworker') this.#loading.add(requestId);
    if (method !== 'Network.responseReceivedExtraInfo' || !this.#loading.delete(requestId)) return;
    const { channel } = this.#attachment;
    channel.emit('Network.responseReceived', { requestId, response: { status: statusCode, headers }, hasExtraInfo: true }, session);
    channel.emit('Network.loadingFinished', { requestId, timestamp: 0 }, session);
    this.#attachment.missed('the page started a shared worker, which is neither captured nor mocked; a launched browser is needed for that');
  }
}
