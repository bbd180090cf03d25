// What the user sees without opening anything: the badge, and notifications of errors.

import { standing } from './link.js';
import { options } from './options.js';

/** @import { Tab } from './tabs.js' */

/** A page that fails in a loop gets one notification in this long. */
const QUIET_MS = 10_000;
const COLOURS = { captured: '#15803d', enabled: '#64748b', refused: '#b91c1c' };

/** @type {WeakMap<Tab, number>} */
const notified = new WeakMap();
/** Those that have had a badge of their own. @type {WeakSet<Tab>} */
const marked = new WeakSet();

export function showStanding() {
  chrome.action.setBadgeText({ text: standing.state === 'refused' ? '!' : '' });
  chrome.action.setBadgeBackgroundColor({ color: COLOURS.refused });
  chrome.action.setTitle({ title: `tapline: ${standing.text}` });
}

/** Chrome clears a tab's badge whenever it navigates, so this is called for every change. @param {Tab} tab */
export function showBadge(tab) {
  const [tabId, isOn] = [tab.id, tab.enabled && !tab.obstacle];
  if (isOn) marked.add(tab);
  else if (!marked.delete(tab)) return;
  const [text, color, title] = tab.attachment ? ['LIVE', COLOURS.captured, `captured by ${tab.attachment.channel.name}`] : ['ON', COLOURS.enabled, 'enabled'];
  // The tab may have closed.
  Promise.allSettled([
    chrome.action.setBadgeText({ tabId, text: isOn ? text : '' }),
    chrome.action.setBadgeBackgroundColor({ tabId, color }),
    chrome.action.setTitle({ tabId, title: isOn ? `tapline: ${title}` : 'tapline' }),
  ]);
}

/** @param {Tab} tab @param {string} method @param {any} params */
export function notifyOfError(tab, method, params) {
  const message = options.notifications && errorIn(method, params);
  if (!message || Date.now() - (notified.get(tab) ?? 0) < QUIET_MS) return;
  notified.set(tab, Date.now());
  const title = `Error in ${tab.title.slice(0, 60) || 'a tab'}`;
  chrome.notifications.create(String(tab.id), { type: 'basic', iconUrl: 'icons/128.png', title, message: message.split('\n')[0].slice(0, 200) });
}

/** @param {string} method @param {any} params @returns {string | undefined} */
function errorIn(method, params) {
  if (method === 'Runtime.exceptionThrown') return params.exceptionDetails.exception?.description ?? params.exceptionDetails.text;
  if (method === 'Runtime.consoleAPICalled' && params.type === 'error') return String(params.args[0]?.description ?? params.args[0]?.value);
  // The query may hold a secret.
  if (method === 'Network.responseReceived' && params.response.status >= 500) return `${params.response.status} from ${params.response.url.split('?')[0]}`;
}
