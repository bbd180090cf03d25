// Saying no to the daemon in full, with the code and the hint that its client is shown.

export class Refusal extends Error {
  /** @param {'browser' | 'denied' | 'conflict' | 'no_tab' | 'not_found'} code @param {string} message @param {string} hint */
  constructor(code, message, hint) {
    super(message);
    Object.assign(this, { tapline: { code, message, hint } });
  }
}

/** What a user was after, by the command, domain or scheme that Chrome keeps from extensions. @type {Record<string, string>} */
const PURPOSES = {
  'Browser.setDownloadBehavior': 'control downloads',
  'Browser.setPermission': 'grant a page a permission, such as that to know the location',
  'Target.createBrowserContext': 'make the fresh context that an isolated tab, or a run of a flow, case or sweep, takes place in',
  'Profiler.startPreciseCoverage': 'measure coverage',
  'data:': 'open a data: URL',
  HeapProfiler: 'look into the heap',
};

const WITHHELD = /^(Animation|Browser|DOMStorage|Extensions|HeapProfiler|IndexedDB|Memory|Profiler|Security|ServiceWorker|SystemInfo)\./;

/** Chrome says of these domains what it says of a command that does not exist. @param {string} method */
export const isWithheld = (method) => WITHHELD.test(method);

/** @param {string} method */
export function unavailable(method) {
  const purpose = PURPOSES[method] ?? PURPOSES[method.split('.')[0]] ?? `use ${method}`;
  const hint = 'a launched browser is needed: pass --extension=false with another --namespace';
  return new Refusal('browser', `Chrome does not let an extension ${purpose}`, hint);
}

/** Chrome hands over a DevTools error as JSON inside a message. @param {unknown} error */
export function protocolError(error) {
  try {
    const { code, message } = JSON.parse(/** @type {Error} */ (error).message);
    return typeof code === 'number' ? { code, message: String(message) } : null;
  } catch {
    return null;
  }
}

/** As an answer carries it. @param {any} error */
export const describe = (error) => protocolError(error) ?? { code: -32000, message: String(error.message), tapline: error.tapline };
