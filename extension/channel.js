// One namespace's connection. It poses as a whole browser that has only the enabled tabs, so that the daemon drives it
// with the code that drives a launched one.

import { wayTo } from './blank.js';
import { loopbackPort, obstacleAt } from './guard.js';
import { send } from './link.js';
import { options } from './options.js';
import { Refusal, describe, unavailable } from './refusals.js';
import { Tab, channels, refreshAll, tabs } from './tabs.js';

/** @typedef {{ id: number, method: string, params: any, sessionId?: string }} Command */

let lastSession = 0;

export class Channel {
  /** It has asked to be told of tabs. */
  isListening = false;
  /** The tabs that it has been told of, as it was told. @type {Map<Tab, { session: string, url: string }>} */
  #offers = new Map();
  /** When each tab was last taken from it. @type {WeakMap<Tab, number>} */
  heardUntil = new WeakMap();
  /** Origins whose need for a permission it has been told of. @type {Set<string>} */
  #warned = new Set();

  /** @param {number} number @param {string} name */
  constructor(number, name) {
    this.number = number;
    this.name = name;
  }

  /** @param {string} method @param {unknown} params @param {string} [sessionId] */
  emit(method, params, sessionId) {
    send(this.number, { method, params, sessionId });
  }

  /** It is told again when the address changes, since it takes that from here when it begins to use the tab. @param {Tab} tab */
  offer(tab, more = {}) {
    const known = this.#offers.get(tab);
    if (!this.isListening || known?.url === tab.url) return;
    const session = known?.session ?? `tab-${++lastSession}`;
    this.#offers.set(tab, { session, url: tab.url });
    this.emit('Target.attachedToTarget', { sessionId: session, targetInfo: { ...targetInfo(tab), ...more } });
  }

  /** @param {Tab} tab @param {string} [openerId] */
  assign(tab, openerId) {
    this.withdraw(tab);
    this.offer(tab, { assigned: true, openerId });
    const attachment = this.#take(tab);
    if (openerId) attachment.missed('the new tab began to load before the extension could attach, so its first requests may be missing and unmocked');
  }

  /** The daemon may have begun to use the tab, and would take one that just detaches for closed. @param {Tab} tab */
  withdraw(tab) {
    const sessionId = this.#offers.get(tab)?.session;
    if (sessionId && tabs.has(tab.id)) this.emit('Tapline.released', { sessionId, reason: tab.obstacle ?? 'it was withdrawn just as it was taken up' });
    this.detach(tab);
  }

  /** @param {Tab} tab */
  detach(tab) {
    const known = this.#offers.get(tab);
    if (this.#offers.delete(tab)) this.emit('Target.detachedFromTarget', { sessionId: known?.session });
  }

  close() {
    channels.delete(this.number);
    for (const tab of this.#owned()) tab.release();
  }

  /** @param {Command} command */
  async obey({ id, method, params, sessionId }) {
    try {
      const result = await (sessionId ? this.#inSession(sessionId, method, params) : this.#inBrowser(method, params));
      send(this.number, { id, result: result ?? {} });
    } catch (error) {
      send(this.number, { id, error: describe(error) });
    }
  }

  #owned() {
    return [...this.#offers.keys()].filter((tab) => tab.attachment?.channel === this);
  }

  /** @param {Tab} tab */
  #take(tab) {
    return tab.take(this, /** @type {{ session: string }} */ (this.#offers.get(tab)).session);
  }

  /** @param {string} session @param {string} method @param {any} params */
  #inSession(session, method, params) {
    for (const [tab, offer] of this.#offers) {
      if (tab.attachment?.children.has(session)) return tab.attachment.command(method, params, session);
      if (offer.session !== session) continue;
      // The daemon says this to every tab that it hears of, used or not, and none of them waits.
      if (method === 'Runtime.runIfWaitingForDebugger') return {};
      if (!tab.attachment) {
        this.#take(tab);
        tab.refresh();
      }
      return tab.attachment?.command(method, params);
    }
    throw new Refusal('no_tab', 'the tab or frame went away', 'take a new snapshot, or list the tabs');
  }

  /** @param {string} method @param {any} params */
  async #inBrowser(method, params) {
    switch (method) {
      case 'Browser.getVersion':
        return { product: navigator.userAgent.match(/\w*Chrome\/\d+/)?.[0] ?? 'Chrome' };
      case 'Target.setAutoAttach':
        await Promise.all([...tabs.values()].filter((tab) => tab.isUsable).map((tab) => tab.identify()));
        this.isListening = true;
        return refreshAll();
      case 'Target.getTargets':
        return { targetInfos: [...this.#offers.keys()].map(targetInfo) };
      case 'Target.createTarget':
        return { targetId: (await this.#open(params)).target };
      case 'Target.activateTarget': {
        const shown = await chrome.tabs.update(this.#own(params).id, { active: true });
        return void (shown && (await chrome.windows.update(shown.windowId, { focused: true })));
      }
      case 'Target.closeTarget':
        return this.#own(params).attachment?.closeTab();
      case 'Browser.setPermission':
        if (params.permission.name === 'loopback-network') return this.#warnOfLoopback(params.origin);
    }
    throw unavailable(method);
  }

  /** @param {{ targetId: string }} params */
  #own({ targetId }) {
    const tab = this.#owned().find(({ target }) => target === targetId);
    if (!tab) throw new Refusal('no_tab', 'the tab has closed, or is no longer enabled', 'list the tabs');
    return tab;
  }

  /** @param {{ url: string, background?: boolean }} params */
  async #open({ url, background }) {
    if (options.agents === 'none') {
      const hint = 'pass `tab` with one that `tabs` lists; the user enables a tab in the popup, and can let agents open tabs in the options';
      throw new Refusal('denied', 'the extension does not let agents open tabs', hint);
    }
    const obstacle = obstacleAt(url);
    if (obstacle) throw new Refusal('denied', obstacle, 'open another page');
    const hasWindow = (await chrome.windows.getAll({ windowTypes: ['normal'] })).length > 0;
    const info = hasWindow ? await chrome.tabs.create({ url: wayTo(url), active: !background }) : (await chrome.windows.create({ url: wayTo(url) }))?.tabs?.[0];
    const tab = Tab.of(/** @type {number} */ (info?.id));
    // Its first document would otherwise be taken for the one that the daemon is about to ask for.
    await loaded(tab.id);
    await tab.identify();
    Object.assign(tab, { url, enabled: true });
    this.offer(tab);
    this.#take(tab);
    tab.refresh();
    return tab;
  }

  /** A launched browser is given the permission. Here only the user can give it. @param {string} origin */
  #warnOfLoopback(origin) {
    if (loopbackPort(origin) !== null || this.#warned.has(origin)) return;
    this.#warned.add(origin);
    const reason = `a rule sends ${origin} to loopback, which fails unless the user allows that site local network access; a launched browser needs no leave`;
    for (const tab of this.#owned()) if (tab.url.startsWith(origin)) tab.attachment?.missed(reason);
  }
}

/** @param {Tab} tab */
const targetInfo = ({ target, url, title }) => ({ targetId: target, type: 'page', url, title });

/** @param {number} id */
async function loaded(id) {
  for (;;) {
    const { status, url } = await chrome.tabs.get(id);
    if (status === 'complete' && url && !url.startsWith('data:')) return;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}
