// Blank pages that are not the extension's. `about:blank` takes the origin of whoever opened it, and a script in the
// extension's origin could read the pairing code and change the options.

import { Refusal, protocolError } from './refusals.js';

/** @import { Attachment } from './relay.js' */

const PATIENCE_MS = 30_000;

/** @param {string} url */
export const isBlank = (url) => /^about:/i.test(url.trim());

/** @param {string} url */
const leaveFor = (url) => `location.replace(${JSON.stringify(url).replaceAll('<', '\\u003c')})`;

/** Where to open a tab so that it comes to `url`. A `data:` page has an origin that is nobody's. @param {string} url */
export const wayTo = (url) => (isBlank(url) ? `data:text/html,${encodeURIComponent(`<script>${leaveFor(url)}</script>`)}` : url);

/** Stands for `Page.navigate`. A page that goes blank by itself keeps its origin. @param {Attachment} attachment @param {string} url */
export async function goBlank(attachment, url) {
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  const committed = new Promise((resolve, reject) => {
    attachment.onCommit = resolve;
    timer = setTimeout(reject, PATIENCE_MS, new Refusal('browser', 'the page did not leave', 'open a new tab'));
  });
  // The document may be gone before it has answered.
  const script = { expression: `location.assign(${JSON.stringify(url)})`, userGesture: true };
  const asked = attachment.send('Runtime.evaluate', script).catch((error) => protocolError(error) ?? Promise.reject(error));
  try {
    const [, frame] = await Promise.all([asked, committed]);
    return { frameId: frame?.id, loaderId: frame?.loaderId };
  } finally {
    clearTimeout(timer);
  }
}
