// Pools and query builders do the app's work later, from a stack and a context that are not the app's. These carry both over.

'use strict';

const { bind, currentRequest, storage } = require('../context.cjs');
const { callerFrames, isApp } = require('../debug/frames.cjs');
const { guarded, wrap } = require('../hooks.cjs');

/**
 * The request and the line of the running code.
 * @param {'frames' | 'fetchFrames'} [fallback] Where the context may have the line, if the stack does not.
 * @returns {import('../context.cjs').Context}
 */
function here(fallback = 'frames') {
  const frames = callerFrames();
  const lent = storage.getStore()?.[fallback];
  return { request: currentRequest(), frames: lent && !frames.some(isApp) ? lent : frames };
}

/** Makes a method's callback run in its caller's request. @param {object} owner @param {string} name */
function keepContext(owner, name) {
  wrap(owner, name, {
    before(_, args) {
      const index = args.findIndex((arg) => typeof arg === 'function');
      if (index >= 0) args[index] = bind(here(), args[index]);
    },
  });
}

/**
 * For a query that runs when it is awaited, from a microtask with no frame of the app's. V8 finds the function that awaits a
 * microtask's promise, so one that leads to `resolve` can see the line. It never settles, so `resolve` is not called.
 * @param {unknown} resolve What `await` gave to the query's `then`.
 */
function lendAwaitingLine(resolve) {
  const frames = callerFrames();
  if (!frames.some(isApp) && typeof resolve === 'function') {
    const fallback = frames.splice(0);
    const look = guarded(() => {
      const awaiting = callerFrames();
      frames.push(...(awaiting.some(isApp) ? awaiting : fallback));
    });
    const lookAndWait = () => new Promise(() => look());
    Promise.resolve().then(lookAndWait).then(/** @type {() => void} */ (resolve));
  }
  storage.enterWith({ request: currentRequest(), frames });
}

module.exports = { here, keepContext, lendAwaitingLine };
