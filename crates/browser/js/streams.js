// Reports what the DevTools protocol leaves out about streams: a WebSocket's close code and reason, and whether an
// EventSource saw an error. Runs in the page's own world, and in workers, before their first script.

/** @param {string} binding The name of the function that carries a report to tapline. */
export default function watchStreams(binding) {
  const scope = /** @type {Record<string | symbol, any>} */ (/** @type {unknown} */ (globalThis));
  const send = scope[binding];
  delete scope[binding];
  const installed = Symbol.for('tapline.streams');
  if (!send || installed in scope) return;
  /** @type {import('./scripted.js').Hooks} */
  const hooks = { send };
  Object.defineProperty(scope, installed, { value: hooks });

  // The page may replace these later.
  const { stringify } = JSON;
  const { construct } = Reflect;
  const { addEventListener } = EventTarget.prototype;

  /**
   * @param {string} name
   * @param {string} type
   * @param {(event: any) => object} details
   */
  function watch(name, type, details) {
    if (!scope[name]) return;
    const watched = new Proxy(scope[name], {
      construct(original, args, subclass) {
        const scripted = name === 'WebSocket' && hooks.open?.(original, args, subclass);
        if (scripted) return scripted;
        const stream = /** @type {WebSocket | EventSource} */ (construct(original, args, subclass));
        const report = (/** @type {Event} */ event) => {
          if (event.isTrusted) send(stringify({ type, url: stream.url, ...details(event) }));
        };
        addEventListener.call(stream, type, report);
        return stream;
      },
    });
    scope[name] = scope[name].prototype.constructor = watched;
  }

  watch('WebSocket', 'close', ({ code, reason }) => ({ code, reason }));
  watch('EventSource', 'error', () => ({}));
}
