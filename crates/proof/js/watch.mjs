import { fits } from './fits.mjs';
/** @import { Wanted } from './fits.mjs' */
/**
 * Follows the requests, errors and dialogs of every page.
 * @param {import('@playwright/test').BrowserContext} context
 */
export function watch(context) {
  /** @typedef {import('@playwright/test').Request} Request */
  /** @type {Request[]} */
  const requests = [];
  /** @type {Set<Request>} */
  const open = new Set();
  /** @type {Map<Request, number>} */
  const statuses = new Map();
  /** @type {string[]} */
  const errors = [];
  /** @type {{ accept: boolean, text?: string, standing?: boolean }[]} */
  const answers = [];
  const pages = context.pages();
  let [lastAction, nextAction, stirred] = [0, 0, 0];

  const end = (/** @type {Request} */ request) => open.delete(request) && (stirred = Date.now());
  context.on('request', (request) => requests.push(request) && open.add(request));
  context.on('response', (response) => statuses.set(response.request(), response.status()));
  context.on('requestfinished', end).on('requestfailed', end);
  context.on('page', (page) => pages.push(page));
  context.on('weberror', (error) => errors.push(String(error.error())));
  context.on('console', (entry) => {
    if (entry.type() === 'error' && !entry.text().startsWith('Failed to load resource')) errors.push(entry.text());
  });
  context.on('dialog', (dialog) => {
    const answer = answers[0]?.standing && answers.length === 1 ? answers[0] : answers.shift();
    return answer?.accept ? dialog.accept(answer.text) : dialog.dismiss();
  });
  const pause = () => new Promise((resolve) => setTimeout(resolve, 25));

  return {
    errors,
    answers,

    /** Waits until the last action's requests have ended, for at most 5 s. */
    async settled(least = 0) {
      const began = (stirred = Date.now());
      const isBusy = () => requests.slice(nextAction).some((request) => open.has(request)) || Date.now() < stirred + 100;
      while (Date.now() < began + least || (isBusy() && Date.now() < began + 5000)) await pause();
      [lastAction, nextAction] = [nextAction, requests.length];
    },

    /**
     * The matching requests that have ended since the last action, or in the `whole` test. With `open`, also the
     * calls that have not ended, which have no status.
     * @param {Wanted & { open?: boolean }} wanted
     */
    async calls({ whole, open: takesOpen, ...wanted }) {
      const counts = (/** @type {Request} */ request) => !open.has(request) || (takesOpen && /fetch|xhr/.test(request.resourceType()));
      const matching = requests.slice(whole ? 0 : lastAction).filter((request) => counts(request) && fits(request, wanted));
      const read = async (/** @type {Request} */ request) => {
        if (open.has(request)) return { status: statuses.get(request) };
        const response = await request.response();
        const json = await response?.json().catch(() => undefined);
        return { status: response?.status() ?? 0, json, ms: request.timing().responseEnd };
      };
      return Promise.all(matching.map(read));
    },

    /** The nth page that was opened. @param {number} nth */
    tab: async (nth) => pages[nth - 1] ?? context.waitForEvent('page'),
  };
}
