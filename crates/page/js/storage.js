// What an origin keeps in the browser: web storage, IndexedDB, caches and service workers.

/** @typedef {'local' | 'session' | 'indexeddb' | 'cache' | 'workers'} Area */
/** @typedef {{ key: string, value: string }} Item */
/** @typedef {{ area: Area, key: string | null, store: string | null, limit: number }} Query */

/** @param {Area} area */
const webStorage = (area) => (area === 'session' ? sessionStorage : localStorage);
/** @param {string} what */
const absent = (what) => new DOMException(what, 'NotFoundError');

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const answerTo = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
    request.addEventListener('blocked', () =>
      reject(new DOMException('a page holds the database open; it goes once that page has left', 'InvalidStateError')),
    );
  });

/** Opening waits in line behind a deletion or an upgrade. @param {string} name @returns {Promise<IDBDatabase>} */
function open(name) {
  const opened = answerTo(indexedDB.open(name));
  return new Promise((resolve, reject) => {
    const late = setTimeout(() => {
      opened.then((database) => database.close());
      reject(new DOMException(`${name} is waiting for a page to close it; reload that page`, 'InvalidStateError'));
    }, 5000);
    opened.then(resolve, reject).finally(() => clearTimeout(late));
  });
}

/** @param {number} n @param {string} noun */
const count = (n, noun) => `${n} ${noun}${n === 1 ? '' : 's'}`;

/** Whatever IndexedDB can hold, as JSON. @param {unknown} value */
function spell(value) {
  const plain = (/** @type {string} */ _, /** @type {unknown} */ part) => {
    if (typeof part === 'bigint') return `${part}n`;
    if (part instanceof Map || part instanceof Set) return [...part];
    if (part instanceof Blob) return `[Blob of ${part.size} bytes]`;
    return part instanceof ArrayBuffer || ArrayBuffer.isView(part) ? `[${part.byteLength} bytes]` : part;
  };
  try {
    return typeof value === 'string' ? value : (JSON.stringify(value, plain) ?? 'undefined');
  } catch {
    return '[an object that holds itself]';
  }
}

/** @param {Query} query @returns {Promise<{ items: Item[], total?: number }>} */
async function readDatabases({ store: wanted, key, limit }) {
  const items = [];
  for (const { name = '' } of await indexedDB.databases()) {
    const database = await open(name);
    try {
      for (const storeName of database.objectStoreNames) {
        const [path, store] = [`${name}/${storeName}`, database.transaction(storeName).objectStore(storeName)];
        const total = await answerTo(store.count());
        items.push({ key: path, value: count(total, 'record') });
        if (path !== wanted) continue;
        const all = await answerTo(store.getAllKeys(null, key === null ? limit : undefined));
        const keys = all.filter((own) => key === null || spell(own) === key);
        const read = async (/** @type {IDBValidKey} */ own) => ({
          key: spell(own),
          value: spell(await answerTo(store.get(own))),
        });
        return { items: await Promise.all(keys.map(read)), total: key === null ? total : undefined };
      }
    } finally {
      database.close();
    }
  }
  if (wanted !== null)
    throw absent(`no store is named ${wanted}; there are: ${items.map(({ key }) => key).join(', ') || 'none'}`);
  return { items };
}

/** @param {Query} query @returns {Promise<{ items: Item[], total?: number }>} */
async function readCaches({ store, key, limit }) {
  const names = (await globalThis.caches?.keys()) ?? [];
  if (store === null) {
    const tally = async (/** @type {string} */ key) => ({
      key,
      value: count((await (await caches.open(key)).keys()).length, 'response'),
    });
    return { items: await Promise.all(names.map(tally)) };
  }
  if (!names.includes(store)) throw absent(`no cache is named ${store}; there are: ${names.join(', ') || 'none'}`);
  const cache = await caches.open(store);
  const requests = await cache.keys(key ?? undefined);
  const read = async (/** @type {Request} */ request) => {
    const response = await cache.match(request);
    const body = key === null ? '' : `\n${await response?.text()}`;
    return { key: request.url, value: `${response?.status} ${response?.headers.get('content-type') ?? ''}${body}` };
  };
  return { items: await Promise.all(requests.slice(0, limit).map(read)), total: requests.length };
}

const registrations = async () => (await navigator.serviceWorker?.getRegistrations()) ?? [];

/** @param {ServiceWorkerRegistration} registration @returns {Item} */
function describeWorkers({ scope, active, waiting, installing }) {
  const describe = (/** @type {ServiceWorker} */ worker) =>
    `${worker.scriptURL} ${worker === waiting ? 'waiting' : worker.state}${worker === navigator.serviceWorker.controller ? ', controls this page' : ''}`;
  return {
    key: scope,
    value: [active, waiting, installing].flatMap((worker) => (worker ? describe(worker) : [])).join('; '),
  };
}

/** @param {Query} query @returns {Promise<{ items: Item[], total?: number }>} */
async function itemsIn(query) {
  if (query.area === 'indexeddb') return readDatabases(query);
  if (query.area === 'cache') return readCaches(query);
  if (query.area === 'workers') return { items: (await registrations()).map(describeWorkers) };
  const storage = webStorage(query.area);
  const keys = Array.from({ length: storage.length }, (_, at) => storage.key(at) ?? '').sort();
  const wanted = keys.filter((key) => query.key === null || key === query.key);
  return { items: wanted.map((key) => ({ key, value: storage.getItem(key) ?? '' })) };
}

/** @param {Query} query */
export async function readStorage(query) {
  const { items, total = items.length } = await itemsIn(query);
  return { origin, items: items.slice(0, query.limit), total };
}

/** @param {{ area: Area, key: string, value: string }} query */
export function writeStorage({ area, key, value }) {
  webStorage(area).setItem(key, value);
  return origin;
}

/** Gives how many keys, databases, caches or registrations went. @param {{ area: Area, key: string | null }} query */
export async function clearStorage({ area, key }) {
  /** @param {readonly string[]} names @param {(name: string) => unknown} remove */
  const each = async (names, remove) =>
    (await Promise.all(names.filter((name) => key === null || name === key).map(remove))).length;
  if (area === 'cache') return each((await globalThis.caches?.keys()) ?? [], (name) => caches.delete(name));
  if (area === 'indexeddb') {
    const names = (await indexedDB.databases()).map(({ name = '' }) => name);
    return each(names, (name) => answerTo(indexedDB.deleteDatabase(name)));
  }
  if (area === 'workers') {
    const byScope = new Map((await registrations()).map((registration) => [registration.scope, registration]));
    return each([...byScope.keys()], (scope) => byScope.get(scope)?.unregister());
  }
  const storage = webStorage(area);
  return each(
    Array.from({ length: storage.length }, (_, at) => storage.key(at) ?? ''),
    (name) => storage.removeItem(name),
  );
}
