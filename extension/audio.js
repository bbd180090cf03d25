// A tab's sound, for a recording. Chrome hands it over only after the user has opened the popup on that tab, and only
// to a document, so arming takes the stream and an offscreen page holds it until it is used.

import { Refusal } from './refusals.js';

const PAGE = 'pages/audio.html';

/** The ids of the tabs whose sound is held. @type {Set<number>} */
export const armed = new Set();
/** @type {Set<() => void>} */
export const audioListeners = new Set();

/** The page is opened and closed by one request at a time. @type {Promise<unknown>} */
let queue = Promise.resolve();

/** @template T @param {() => Promise<T>} work */
function inTurn(work) {
  const done = queue.then(work).finally(async () => {
    if (armed.size === 0) await chrome.offscreen.closeDocument().catch(() => {});
    for (const listener of audioListeners) listener();
  });
  queue = done.catch(() => {});
  return done;
}

/** @param {'hold' | 'start' | 'stop' | 'drop'} audio @param {number} tab */
async function tell(audio, tab, more = {}) {
  const { result, error } = await chrome.runtime.sendMessage({ audio, tab, ...more });
  if (error) throw new Refusal('browser', `the tab's audio failed: ${error}`, "the user can arm it again in the extension's popup");
  return result;
}

/** @param {number} tab */
export const arm = (tab) =>
  inTurn(async () => {
    if (armed.has(tab)) return;
    if (armed.size === 0) {
      // One that an earlier worker left holds streams that nobody knows of.
      await chrome.offscreen.closeDocument().catch(() => {});
      await chrome.offscreen.createDocument({ url: PAGE, reasons: ['USER_MEDIA'], justification: "Records a tab's audio." });
    }
    await tell('hold', tab, { stream: await chrome.tabCapture.getMediaStreamId({ targetTabId: tab }) });
    armed.add(tab);
  });

/** @param {number} tab */
export const disarm = (tab) => inTurn(async () => void (armed.delete(tab) && (await tell('drop', tab).catch(() => {}))));

/** @param {number} tab */
export const startAudio = (tab) =>
  inTurn(async () => {
    if (!armed.has(tab)) throw new Refusal('denied', "the tab's audio is not armed", "the user arms it in the extension's popup, which Chrome lets no agent do");
    await tell('start', tab);
  });

/** Arming is good for one recording. @param {number} tab */
export const stopAudio = (tab) =>
  inTurn(async () => {
    if (!armed.delete(tab)) throw new Refusal('denied', 'the user disarmed the audio', "the user can arm it again in the extension's popup");
    return { data: await tell('stop', tab) };
  });
