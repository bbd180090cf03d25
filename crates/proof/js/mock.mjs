import { fits } from './fits.mjs';
/** @import { Wanted } from './fits.mjs' */
/**
 * Answers matching requests with each reply in turn, and then with the last. The latest mock wins.
 * @param {import('@playwright/test').BrowserContext} context
 * @param {Wanted & { times?: number, delay?: number, replies: Reply[] }} rule
 * @typedef {{ status?: number, headers?: Record<string, string>, body?: string, base64?: string, abort?: string, forward?: true }} Reply
 */
export async function mock(context, { times = Infinity, delay = 0, replies, ...wanted }) {
  let hits = 0;
  await context.route('**/*', async (route) => {
    if (hits >= times || !fits(route.request(), wanted)) return route.fallback();
    const { abort, forward, base64, ...reply } = replies[Math.min(hits++, replies.length - 1)];
    await new Promise((resolve) => setTimeout(resolve, delay));
    if (forward) return route.continue();
    return abort ? route.abort(abort) : route.fulfill(base64 ? { ...reply, body: Buffer.from(base64, 'base64') } : reply);
  });
}
