// Limits hold for each request, and for each second outside any. What they leave out is counted, and told as one record.

'use strict';

const { tell } = require('./context.cjs');
const { now } = require('./spool.cjs');

/** @typedef {import('./context.cjs').Request} Request */

let outside = { since: 0, counts: /** @type {Record<string, number>} */ ({}) };

/** @type {Map<Request | undefined, Map<string, any>>} */
const summaries = new Map();

/**
 * Counts one more of `what`, and gives the count.
 * @param {Request | undefined} request
 * @param {string} what
 */
function count(request, what) {
  if (!request && now() - outside.since >= 1000) outside = { since: now(), counts: {} };
  const { counts } = request ?? outside;
  counts[what] = (counts[what] ?? 0) + 1;
  return counts[what];
}

/**
 * The records, by kind, that stand for what was left out and are not yet told.
 * @param {Request | undefined} request
 */
function summariesOf(request) {
  const found = summaries.get(request) ?? new Map();
  summaries.set(request, found);
  return found;
}

/**
 * Whether one more of `what` fits. If not, it is counted as dropped.
 * @param {Request | undefined} request
 * @param {string} what
 * @param {number} limit
 */
function admit(request, what, limit) {
  if (count(request, what) <= limit) return true;
  const held = summariesOf(request);
  held.set(what, { t: 'dropped', what, count: (held.get(what)?.count ?? 0) + 1 });
  return false;
}

/** @param {Request | undefined} request */
function tellSummaries(request) {
  summaries.get(request)?.forEach((record) => tell(request, record));
  summaries.delete(request);
}

/**
 * A request that has not answered yet tells its own when it does, unless the process ends first.
 * @param {{ exiting: boolean }} options
 */
function tellLateSummaries({ exiting }) {
  for (const request of summaries.keys()) {
    if (exiting || !request || request.status || request.endedAt) tellSummaries(request);
  }
}

module.exports = { admit, count, summariesOf, tellLateSummaries, tellSummaries };
