// A CPU profile without the Profiler domain, which Chrome keeps from extensions. A trace carries the same samples.

import { Refusal, protocolError, unavailable } from './refusals.js';

/** @import { Attachment } from './relay.js' */

const CATEGORIES = ['disabled-by-default-v8.cpu_profiler', 'disabled-by-default-devtools.timeline', 'devtools.timeline'];
/** The events in which a renderer names its frame. The browser's own are left out of an extension's trace. */
const NAMING = ['SetLayerTreeId', 'CommitLoad'];
const KEPT = ['Profile', 'ProfileChunk', 'thread_name', ...NAMING];

export class Profiler {
  #attachment;
  /** While it runs. @type {any[] | null} */
  #events = null;
  #completed = () => {};

  /** @param {Attachment} attachment */
  constructor(attachment) {
    this.#attachment = attachment;
  }

  /** @param {string} method */
  async command(method) {
    if (method === 'Profiler.enable') return {};
    if (method === 'Profiler.start') return this.#start();
    if (method === 'Profiler.stop' && this.#events) return { profile: await this.#stop(this.#events) };
    throw unavailable(method);
  }

  /** Whether the event belongs to the profile, and not to the daemon. @param {string} method @param {any} params */
  takes(method, params) {
    if (!this.#events || !method.startsWith('Tracing.')) return false;
    if (method === 'Tracing.tracingComplete') this.#completed();
    for (const event of method === 'Tracing.dataCollected' ? params.value : []) if (KEPT.includes(event.name)) this.#events.push(event);
    return true;
  }

  async #start() {
    const traceConfig = { includedCategories: CATEGORIES, excludedCategories: ['*'] };
    await this.#attachment.send('Tracing.start', { traceConfig }).catch((error) => {
      const cause = protocolError(error)?.message ?? error.message;
      throw new Refusal('conflict', `here a CPU profile is taken from a trace, which did not start: ${cause}`, 'stop the trace or profile that is running');
    });
    this.#events = [];
  }

  /** @param {any[]} events */
  async #stop(events) {
    try {
      await Promise.all([new Promise((resolve) => (this.#completed = () => resolve(undefined))), this.#attachment.send('Tracing.end')]);
    } finally {
      this.#events = null;
    }
    return assemble(events.sort((a, b) => a.ts - b.ts), this.#attachment.tab.target);
  }
}

/** The `.cpuprofile` of the main thread of the process that `frame` was in last. @param {any[]} events @param {string} frame */
function assemble(events, frame) {
  const named = (/** @type {string} */ name) => events.filter((event) => event.name === name);
  const process = events.findLast(({ name, args }) => NAMING.includes(name) && args.data.frame === frame)?.pid;
  const thread = named('thread_name').find(({ pid, args }) => pid === process && args.name === 'CrRendererMain')?.tid;
  const head = named('Profile').findLast(({ pid, tid }) => pid === process && tid === thread);
  if (!head) throw new Refusal('browser', 'the trace that stands in for the profiler has no samples of this tab', 'try again, or use a launched browser');

  const chunks = named('ProfileChunk').filter(({ pid, id }) => pid === process && id === head.id).map(({ args }) => args.data);
  const nodes = new Map();
  for (const { id, parent, callFrame } of chunks.flatMap(({ cpuProfile }) => cpuProfile?.nodes ?? [])) {
    nodes.set(id, { id, callFrame: { url: '', lineNumber: -1, columnNumber: -1, ...callFrame, scriptId: String(callFrame.scriptId) }, children: [] });
    nodes.get(parent)?.children.push(id);
  }
  const [{ startTime }, timeDeltas] = [head.args.data, chunks.flatMap((chunk) => chunk.timeDeltas ?? [])];
  const samples = chunks.flatMap(({ cpuProfile }) => cpuProfile?.samples ?? []);
  return { nodes: [...nodes.values()], startTime, endTime: timeDeltas.reduce((at, delta) => at + delta, startTime), samples, timeDeltas };
}
