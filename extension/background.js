// The service worker: it joins the browser's events, the daemon's messages and the popup's requests to the tabs.

import { arm, armed, audioListeners, disarm } from './audio.js';
import { Channel } from './channel.js';
import { reconnect, send, standing, stayConnected } from './link.js';
import { optionListeners, options, optionsLoaded } from './options.js';
import { showBadge, showStanding } from './signals.js';
import { Tab, channels, recall, remembered, tabListeners, tabs } from './tabs.js';

/** Chrome ends a worker that has called none of its APIs for 30 s. */
const HEARTBEAT_MS = 20_000;

const ready = optionsLoaded.then(recall);

/** Chrome wakes the worker only for listeners that are added at once, but they need the tabs. @template {unknown[]} A @param {(...args: A) => unknown} listener */
const onceReady = (listener) => /** @param {A} args */ (...args) => void ready.then(() => listener(...args));

const status = () => ({
  enabled_tabs: [...tabs.values()].filter((tab) => tab.enabled && !tab.obstacle).length,
  opens_tabs: options.agents !== 'none',
});

/** What the popup and the options show. @param {Tab} [tab] */
export const view = (tab) => ({
  standing,
  namespaces: [...channels.values()].map(({ number, name }) => ({ number, name })),
  tab: tab && { enabled: tab.enabled, obstacle: tab.obstacle, owner: tab.attachment?.channel.number, armed: armed.has(tab.id) },
});

let published = '';

/** Tells the daemon, the next worker and the open pages, which watch the same storage. */
function publish() {
  const state = { ...remembered(), shown: [view(), status(), ...[...tabs.values()].filter((tab) => tab.enabled).map((tab) => view(tab).tab)] };
  if (published === (published = JSON.stringify(state))) return;
  send(0, { type: 'status', ...status() });
  chrome.storage.session.set(state);
}

/** The popup's operations that the daemon has yet to answer. @type {Map<number, (output: unknown) => void>} */
const calls = new Map();
let lastCall = 0;

/** @param {number} number @param {any} message */
function heard(number, message) {
  if (number !== 0) return void channels.get(number)?.obey(message);
  if (message.type === 'open') channels.set(message.channel, new Channel(message.channel, message.name));
  if (message.type === 'close') channels.get(message.channel)?.close();
  if (message.type === 'output') calls.get(message.id)?.(JSON.parse(message.output));
  publish();
}

function lost() {
  for (const channel of channels.values()) channel.close();
  for (const answer of calls.values()) answer({ error: { message: 'tapline has stopped' } });
  publish();
}

/** @type {Record<string, (request: any) => unknown>} */
const REQUESTS = {
  view: ({ tab }) => view(tabs.get(tab)),
  enable: ({ tab, channel }) => tabs.get(tab)?.enable(channels.get(channel)),
  disable: ({ tab }) => (disarm(tab), tabs.get(tab)?.disable('the user disabled it')),
  arm: ({ tab }) => arm(tab),
  disarm: ({ tab }) => disarm(tab),
  call: ({ channel, tool, args, tab }) => {
    if (!channels.has(channel)) throw new Error('that namespace has left the browser');
    const id = ++lastCall;
    send(0, { type: 'call', id, channel, tool, args, target: tabs.get(tab)?.target });
    return new Promise((resolve) => calls.set(id, resolve)).finally(() => calls.delete(id));
  },
};

chrome.runtime.onMessage.addListener((request, _, respond) => {
  if (!request.ask) return false;
  ready.then(() => REQUESTS[request.ask](request)).then((result) => respond({ result }), (error) => respond({ error: error.message }));
  return true;
});

chrome.tabs.onCreated.addListener(onceReady((info) => Tab.seen(info)));
chrome.tabs.onUpdated.addListener(onceReady((_id, _change, info) => Tab.seen(info)));
chrome.tabs.onRemoved.addListener(onceReady((id) => (armed.has(id) && disarm(id), tabs.get(id)?.closed())));
chrome.tabs.onReplaced.addListener(
  onceReady(async (id, oldId) => {
    const { enabled = false, declined = false } = tabs.get(oldId) ?? {};
    tabs.get(oldId)?.closed();
    Object.assign(Tab.of(id), { enabled, declined });
    Tab.seen(await chrome.tabs.get(id));
  }),
);

// A page can be made to open a tab, so following it takes the same leave as opening one.
chrome.webNavigation.onCreatedNavigationTarget.addListener(
  onceReady(({ sourceTabId, tabId, url }) => {
    const opener = tabs.get(sourceTabId);
    if (!opener?.attachment || options.agents === 'none') return;
    const tab = Tab.of(tabId);
    if (tab.attachment) return;
    Object.assign(tab, { url: url || 'about:blank', enabled: true, promised: { channel: opener.attachment.channel, opener: opener.target } });
    tab.refresh();
  }),
);

chrome.debugger.onEvent.addListener(({ tabId = -1, sessionId }, method, params) => tabs.get(tabId)?.attachment?.event(method, params ?? {}, sessionId));
chrome.debugger.onDetach.addListener(async ({ tabId = -1 }, reason) => {
  const attachment = tabs.get(tabId)?.attachment;
  const info = await chrome.tabs.get(tabId).catch(() => null);
  if (!attachment || attachment !== attachment.tab.attachment) return;
  if (!info) attachment.tab.closed();
  else if (reason === 'canceled_by_user') attachment.tab.disable("the user pressed Cancel in the browser's bar, which disabled it");
  else attachment.tab.interrupt('Chrome took the debugger away, as it does for a page or frame that extensions may not debug; capture resumes when it allows');
});

chrome.notifications.onClicked.addListener((id) => chrome.tabs.update(Number(id), { active: true }).catch(() => {}));
chrome.runtime.onInstalled.addListener(onceReady(({ reason }) => reason === 'install' && !options.code && chrome.runtime.openOptionsPage()));

// These only wake the worker: with the browser, and if it was ended after all.
chrome.runtime.onStartup.addListener(() => {});
chrome.alarms.onAlarm.addListener(() => {});
chrome.alarms.create('wake', { periodInMinutes: 0.5 });

ready.then(() => {
  tabListeners.add(showBadge).add(publish);
  audioListeners.add(publish);
  optionListeners.add(async (names) => {
    if (names.includes('code')) reconnect();
    for (const tab of tabs.values()) tab.attachment?.restartIdling();
    for (const info of await chrome.tabs.query({})) Tab.seen(info);
  });
  tabs.forEach(showBadge);
  showStanding();
  publish();
  setInterval(() => {
    if (options.code) chrome.runtime.getPlatformInfo();
    // No event tells that another extension's frame has left a page.
    for (const tab of tabs.values()) tab.retry();
    send(0, { type: 'status', ...status() });
  }, HEARTBEAT_MS);
  stayConnected({ status, heard, lost, changed: () => (showStanding(), publish()) });
});
