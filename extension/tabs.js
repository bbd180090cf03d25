// Which tabs are enabled, who is offered them, and who has them.
//
// An enabled tab is offered to every namespace. The first to use it owns it, and only then is the debugger attached.

import { Attachment, mayAttach } from './relay.js';
import { dashboardPorts, obstacleAt, watchForDashboard } from './guard.js';
import { isAutoEnabled, options } from './options.js';

/** @import { Channel } from './channel.js' */

/** Every tab of the browser, by Chrome's id. @type {Map<number, Tab>} */
export const tabs = new Map();
/** @type {Map<number, Channel>} */
export const channels = new Map();
/** @type {Set<(tab: Tab) => void>} */
export const tabListeners = new Set();

export class Tab {
  url = '';
  title = '';
  incognito = false;
  /** Its id in DevTools, which is its main frame's. It is looked up when first needed. */
  target = '';
  enabled = false;
  /** The user switched it off, which neither a pattern nor an agent overrides. */
  declined = false;
  /** @type {Attachment | null} */
  attachment = null;
  /** Whose it is to be as soon as it can be attached. @type {{ channel: Channel, opener?: string, isBarred?: boolean } | null} */
  promised = null;

  /** @param {number} id */
  constructor(id) {
    this.id = id;
  }

  /** @param {number} id */
  static of(id) {
    const tab = tabs.get(id) ?? new Tab(id);
    tabs.set(id, tab);
    return tab;
  }

  /** Takes in what Chrome says of a tab. @param {chrome.tabs.Tab} info */
  static seen(info) {
    const tab = Tab.of(/** @type {number} */ (info.id));
    Object.assign(tab, { url: info.url || info.pendingUrl || 'about:blank', title: info.title ?? '', incognito: info.incognito });
    if (info.discarded) tab.target = '';
    if (watchForDashboard(info)) refreshAll();
    if (!tab.enabled && !tab.declined && !tab.incognito && !tab.obstacle && isAutoEnabled(tab.url)) tab.enable();
    else tab.refresh();
    tab.retry();
    return tab;
  }

  get obstacle() {
    return obstacleAt(this.url);
  }

  get isUsable() {
    return !this.obstacle && (this.enabled || (options.agents === 'any' && !this.declined && !this.incognito));
  }

  /** With only one namespace there is no doubt whose it is, so capture starts at once. @param {Channel} [channel] */
  enable(channel = channels.size === 1 ? [...channels.values()][0] : undefined) {
    if (this.obstacle) throw new Error(this.obstacle);
    Object.assign(this, { enabled: true, declined: false });
    if (channel && !this.attachment) this.promised = { channel };
    this.refresh();
  }

  /** @param {string} reason */
  disable(reason) {
    Object.assign(this, { enabled: false, declined: true, promised: null });
    this.release(reason);
  }

  /** @param {Channel} channel @param {string} session */
  take(channel, session) {
    const attachment = new Attachment(this, channel, session);
    Object.assign(this, { enabled: true, promised: null, attachment });
    return attachment;
  }

  /** Detaches, and tells the owner why. @param {string} [reason] none if the tab has closed or its owner has left */
  release(reason) {
    const { attachment } = this;
    this.attachment = null;
    attachment?.end(reason);
    this.refresh();
  }

  /** Chrome took the debugger away. Its owner has the tab back as soon as Chrome allows. @param {string} reason */
  interrupt(reason) {
    const channel = this.attachment?.channel;
    if (channel) this.promised = { channel, isBarred: true };
    this.target = '';
    this.release(reason);
    this.retry();
  }

  /** Ends an interruption if Chrome allows. The owner hears nothing of a try that fails. */
  async retry() {
    const { promised } = this;
    if (!promised?.isBarred || this.obstacle || !(await mayAttach(this))) return;
    promised.isBarred = false;
    this.refresh();
  }

  closed() {
    tabs.delete(this.id);
    Object.assign(this, { enabled: false, declined: true, promised: null });
    this.release();
  }

  /** Brings every namespace's view of the tab up to date. */
  refresh() {
    if (this.attachment && this.obstacle) return this.interrupt(this.obstacle);
    if (this.promised && !channels.has(this.promised.channel.number)) this.promised = null;
    if (this.isUsable && !this.target && channels.size > 0) this.identify().catch(() => {});
    const isReady = this.isUsable && Boolean(this.target);
    if (isReady && this.promised?.channel.isListening && !this.promised.isBarred) this.promised.channel.assign(this, this.promised.opener);
    for (const channel of channels.values()) {
      if (channel === this.attachment?.channel) continue;
      if (isReady && !this.attachment) channel.offer(this);
      else channel.withdraw(this);
    }
    for (const listener of tabListeners) listener(this);
  }

  async identify() {
    const found = (await chrome.debugger.getTargets()).find(({ tabId }) => tabId === this.id);
    if (!found || found.id === this.target) return;
    this.target = found.id;
    this.refresh();
  }
}

export function refreshAll() {
  for (const tab of tabs.values()) tab.refresh();
}

/** What must outlast the service worker, and must not outlast the browser, whose tab ids start over. */
export function remembered() {
  const ids = (/** @type {'enabled' | 'declined'} */ state) => [...tabs.values()].filter((tab) => tab[state]).map(({ id }) => id);
  return { enabled: ids('enabled'), declined: ids('declined'), dashboards: [...dashboardPorts] };
}

export async function recall() {
  const [stored, open] = await Promise.all([chrome.storage.session.get(remembered()), chrome.tabs.query({})]);
  const { enabled, declined, dashboards } = /** @type {ReturnType<typeof remembered>} */ (stored);
  for (const port of dashboards) dashboardPorts.add(port);
  // An earlier worker's debugger may still be on them.
  await Promise.allSettled(enabled.map((tabId) => chrome.debugger.detach({ tabId })));
  for (const info of open) {
    const tab = Tab.of(/** @type {number} */ (info.id));
    Object.assign(tab, { enabled: enabled.includes(tab.id), declined: declined.includes(tab.id) });
    Tab.seen(info);
  }
}
