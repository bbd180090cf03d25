// The text of a PDF, from the browser's viewer, which answers the messages of the document around it.

import { current } from './survey.js';

const ANSWER_WITHIN = 4000;
const ASK_EVERY = 200;

/** @type {string | undefined} */
let known;

export const isPdf = () => document.contentType === 'application/pdf';

/** Nothing if the viewer does not answer. It is asked again and again, since it hears nothing until it has started. */
export async function pdfText() {
  const listening = new AbortController();
  const viewer = () => /** @type {HTMLIFrameElement | undefined} */ (current().frames[0]?.node)?.contentWindow;
  /** @param {MessageEvent} event */
  const hear = ({ data, source }) => void (data?.type === 'getSelectedTextReply' && source === viewer() && (known = String(data.selectedText)));
  addEventListener('message', hear, { signal: listening.signal });
  for (let waited = 0; known === undefined && waited < ANSWER_WITHIN; waited += ASK_EVERY) {
    for (const type of ['selectAll', 'getSelectedText']) viewer()?.postMessage({ type }, '*');
    await new Promise((resolve) => setTimeout(resolve, ASK_EVERY));
  }
  listening.abort();
  return known?.replaceAll('\r\n', '\n');
}

/** @param {string | undefined} text */
export const aboutPdf = (text) =>
  `this is a PDF${text === undefined ? ', whose viewer did not give its text' : text.trim() ? '' : ' with no text, as a scan is'}`;
