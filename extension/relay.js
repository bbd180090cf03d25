// The debugger on one tab, for one owner: commands go in, events come out, and it lets go when nobody uses it.

import { disarm, startAudio, stopAudio } from './audio.js';
import { goBlank, isBlank } from './blank.js';
import { Cursor } from './cursor.js';
import { obstacleAt } from './guard.js';
import { options } from './options.js';
import { Profiler } from './profiler.js';
import { Refusal, isWithheld, protocolError, unavailable } from './refusals.js';
import { notifyOfError } from './signals.js';
import { SharedWorkers, Stuck, adapted } from './substitutes.js';

/** @import { Channel } from './channel.js' */
/** @import { Tab } from './tabs.js' */

const METHOD_NOT_FOUND = -32601;
const LOGGED = ['Runtime.consoleAPICalled', 'Runtime.exceptionThrown', 'Log.entryAdded'];
/** The commands that begin something which detaching would break, with those that end it. */
const LASTING = new Map([
  ['Tracing.start', 'Tracing.end'],
  ['Profiler.start', 'Profiler.stop'],
  ['Page.startScreencast', 'Page.stopScreencast'],
  ['Page.startScreenRecording', 'Page.stopScreenRecording'],
  ['Tapline.startAudio', 'Tapline.stopAudio'],
]);

/** By tab, the end of its last attachment, which the next must wait for. @type {WeakMap<Tab, Promise<unknown>>} */
const detachments = new WeakMap();

/** Whether Chrome would let the debugger on the tab now. Only trying tells. @param {Tab} tab */
export function mayAttach(tab) {
  const trial = Promise.resolve(detachments.get(tab)).then(async () => {
    await chrome.debugger.attach({ tabId: tab.id }, '1.3');
    await chrome.debugger.detach({ tabId: tab.id });
  });
  const outcome = trial.then(() => true, () => false);
  detachments.set(tab, outcome);
  return outcome;
}

export class Attachment {
  /** The sessions of its frames and workers, each with its parent's. @type {Map<string, string>} */
  children = new Map();
  /** Told of the main frame's next document, or of a move within this one. @type {((frame?: any) => void) | undefined} */
  onCommit;
  #cursor = new Cursor(this);
  #profiler = new Profiler(this);
  #stuck = new Stuck(this);
  #sharedWorkers = new SharedWorkers(this);
  /** The commands that would end what is running. @type {Set<string>} */
  #running = new Set();
  #isAttached = false;
  #isMocked = false;
  /** It has an emulation or a preloaded script, which detaching would end. */
  #isKept = false;
  #unanswered = 0;
  #began = Date.now();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #idleTimer;
  #ready;

  /** @param {Tab} tab @param {Channel} channel @param {string} session */
  constructor(tab, channel, session) {
    this.tab = tab;
    this.channel = channel;
    this.session = session;
    this.#ready = this.#attach();
    this.restartIdling();
  }

  get #isLive() {
    return this.tab.attachment === this;
  }

  async #attach() {
    await detachments.get(this.tab);
    try {
      await chrome.debugger.attach({ tabId: this.tab.id }, '1.3');
      this.#isAttached = true;
    } catch (error) {
      if (this.#isLive) this.tab.interrupt(`Chrome would not let the extension attach (${/** @type {Error} */ (error).message}); capture begins when it does`);
    }
  }

  /** Straight to the tab. @param {string} method @param {any} [params] @param {string} [sessionId] @returns {Promise<any>} */
  send(method, params = {}, sessionId = undefined) {
    return chrome.debugger.sendCommand({ tabId: this.tab.id, sessionId }, method, params);
  }

  /** One of the daemon's. They reach the tab in the order they came. @param {string} method @param {any} params @param {string} [child] */
  async command(method, params, child) {
    this.#unanswered++;
    try {
      await this.#ready;
      if (!this.#isLive) throw new Refusal('no_tab', 'the extension has let go of the tab', 'list the tabs');
      const freed = this.#stuck.before(method, child);
      if (freed) await freed;
      const result = await this.#dispatch(method, params, child);
      if (!child && LASTING.has(method)) this.#running.add(/** @type {string} */ (LASTING.get(method)));
      return result;
    } catch (error) {
      if (protocolError(error)?.code === METHOD_NOT_FOUND && isWithheld(method)) throw unavailable(method);
      if (protocolError(error) || error instanceof Refusal) throw error;
      // If the tab has gone, the daemon is to hear that first.
      await chrome.tabs.get(this.tab.id).catch(() => {});
      const hint = "an extension's frame in the page, such as a password manager's, has this effect until the user closes it or reloads";
      throw new Refusal('browser', `Chrome refused the extension this tab: ${/** @type {Error} */ (error).message}`, hint);
    } finally {
      if (!child) this.#running.delete(method);
      this.#unanswered--;
      this.restartIdling();
    }
  }

  /** @param {string} method @param {any} params @param {string} [child] */
  #dispatch(method, params, child) {
    // Chrome would let these reach other tabs.
    if (method.startsWith('Target.') && !['Target.setAutoAttach', 'Target.detachFromTarget'].includes(method)) throw unavailable(method);
    const obstacle = method === 'Page.navigate' && obstacleAt(params.url);
    if (obstacle) throw new Refusal('denied', obstacle, 'open another page');
    if (method === 'Page.navigate' && isBlank(params.url)) return goBlank(this, params.url);
    if (method === 'Page.navigate' && /^data:/i.test(params.url)) throw unavailable('data:');
    if (method === 'Tapline.keepAttached') {
      this.#isKept = Boolean(params.keep);
      return {};
    }
    if (method === 'Tapline.startAudio') return startAudio(this.tab.id);
    if (method === 'Tapline.stopAudio') return stopAudio(this.tab.id);
    if (method === 'Runtime.terminateExecution') return this.#stuck.end(child);
    if (method.startsWith('Profiler.')) return this.#profiler.command(method);
    if (!child && /^Fetch\.(en|dis)able$/.test(method)) this.#isMocked = Boolean(params.mocks);
    this.#cursor.before(method, params);
    return this.send(method, adapted(method, params), child);
  }

  /** @param {string} method @param {any} params @param {string} [child] */
  event(method, params, child) {
    if (method === 'Target.attachedToTarget') this.children.set(params.sessionId, child ?? this.session);
    if (method === 'Target.detachedFromTarget') this.children.delete(params.sessionId);
    if (!child && method === 'Page.frameNavigated' && !params.frame.parentId && !params.frame.unreachableUrl) {
      this.tab.url = params.frame.url + (params.frame.urlFragment ?? '');
      if (this.tab.obstacle) return this.tab.refresh();
      this.onCommit?.(params.frame);
    }
    if (method === 'Page.navigatedWithinDocument' && params.frameId === this.tab.target && isBlank(params.url)) this.onCommit?.();
    if (method === 'Runtime.executionContextCreated' && params.context.origin === location.origin && params.context.auxData?.isDefault) {
      return this.tab.disable("it came to hold a document of the extension's own");
    }
    if (!child && method === 'Page.windowOpen' && options.agents === 'none') {
      this.missed('the page opened a tab, which is not captured unless the user enables it');
    }
    if (method === 'Network.loadingFailed' && /LocalNetwork/.test(params.corsErrorStatus?.corsError ?? '') && this.#isMocked) {
      this.missed('Chrome kept the page from loopback, which timed, streamed and forwarded mocks need; the user can allow the site local network access');
    }
    if (this.#profiler.takes(method, params)) return;
    // On attaching, Chrome repeats what the document has logged so far.
    const logged = LOGGED.includes(method) ? (params.entry ?? params).timestamp : Infinity;
    if (logged < (this.channel.heardUntil.get(this.tab) ?? 0)) return;
    if (logged >= this.#began) notifyOfError(this.tab, method, params);
    this.channel.emit(method, params, child ?? this.session);
    this.#sharedWorkers.after(method, params, child ?? this.session);
  }

  /** Puts a gap on the timeline. @param {string} reason */
  missed(reason) {
    this.channel.emit('Tapline.missed', { sessionId: this.session, reason });
  }

  restartIdling() {
    clearTimeout(this.#idleTimer);
    const { idleMinutes } = options;
    if (!idleMinutes || this.#isMocked || this.#isKept || this.#unanswered > 0 || this.#running.size > 0) return;
    const reason = `it was idle for ${idleMinutes} min; using it starts capture again`;
    this.#idleTimer = setTimeout(() => this.#isLive && this.tab.release(reason), idleMinutes * 60_000);
  }

  /** Unlike `chrome.tabs.remove`, this does not let the page ask its user to stay. */
  async closeTab() {
    await this.#ready;
    await this.send('Target.closeTarget', { targetId: this.tab.target }).catch(() => chrome.tabs.remove(this.tab.id).catch(() => {}));
    this.tab.closed();
  }

  /** @param {string} [reason] */
  end(reason) {
    clearTimeout(this.#idleTimer);
    this.#cursor.stop();
    if (this.#isAttached) this.channel.heardUntil.set(this.tab, Date.now());
    if (this.#running.has('Tapline.stopAudio')) disarm(this.tab.id);
    if (reason) this.channel.emit('Tapline.released', { sessionId: this.session, reason });
    for (const [sessionId, parent] of [...this.children].reverse()) this.channel.emit('Target.detachedFromTarget', { sessionId }, parent);
    this.channel.detach(this.tab);
    detachments.set(this.tab, this.#ready.then(() => chrome.debugger.detach({ tabId: this.tab.id })).catch(() => {}));
  }
}
