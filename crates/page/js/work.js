// Counts the page's work that no timer or request shows: what it does in slices, decodes, or has asked a worker for.
// It runs among the page's own scripts.

/** A worker or a port that has not answered by then is one that is only told things. */
const ANSWER_WITHIN = 2000;
/** Work of one kind that follows on within this time is one piece of work, and dates from its start. */
const PAUSE = 100;

/** @typedef {{ began: number, ended: number, open: number, asked?: number, isMute?: boolean }} Work */

const now = performance.now.bind(performance);
const { apply, construct } = Reflect;
/** @type {Set<Work>} */
const running = new Set();
/** Each worker's and each channel's, by either of its ports. @type {WeakMap<object, Work>} */
const conversations = new WeakMap();

/** @returns {Work} */
const newWork = () => ({ began: 0, ended: -Infinity, open: 0 });

/** @param {Work} work */
function begin(work) {
  const byUser = window.event instanceof UIEvent && window.event.isTrusted;
  if (byUser || (work.open === 0 && now() - work.ended > PAUSE)) work.began = now();
  work.open++;
  running.add(work);
}

/** @param {Work} work */
function end(work) {
  [work.open, work.ended] = [Math.max(work.open - 1, 0), now()];
  if (work.open === 0) running.delete(work);
}

/** @param {any} owner @param {string} name @param {(result: any, self: any, args: any[]) => unknown} after */
function wrap(owner, name, after) {
  if (typeof owner?.[name] !== 'function') return;
  owner[name] = new Proxy(owner[name], { apply: (original, self, args) => after(apply(original, self, args), self, args) });
}

/** @param {EventTarget} target @param {string[]} types @param {Work} work */
function endOn(target, types, work) {
  const listening = new AbortController();
  begin(work);
  for (const type of types) target.addEventListener(type, () => (listening.abort(), end(work)), { signal: listening.signal });
}

const page = /** @type {any} */ (window);
const decoding = newWork();

for (const [owner, names] of [
  [page, ['createImageBitmap']],
  [HTMLImageElement.prototype, ['decode']],
  [Blob.prototype, ['arrayBuffer', 'bytes', 'text']],
  [page.OffscreenCanvas?.prototype, ['convertToBlob']],
  [page.BaseAudioContext?.prototype, ['decodeAudioData']],
  [page.SubtleCrypto?.prototype, ['decrypt', 'deriveBits', 'deriveKey', 'digest', 'encrypt', 'generateKey']],
]) {
  for (const name of names) wrap(owner, name, (promise) => (begin(decoding), promise.finally(() => end(decoding))));
}

for (const name of ['readAsArrayBuffer', 'readAsBinaryString', 'readAsDataURL', 'readAsText']) {
  wrap(FileReader.prototype, name, (_, reader) => endOn(reader, ['loadend'], decoding));
}

wrap(IDBDatabase.prototype, 'transaction', (transaction) => (endOn(transaction, ['complete', 'abort'], decoding), transaction));

HTMLCanvasElement.prototype.toBlob = new Proxy(HTMLCanvasElement.prototype.toBlob, {
  apply(toBlob, canvas, [callback, ...rest]) {
    if (typeof callback !== 'function') return apply(toBlob, canvas, [callback, ...rest]);
    apply(toBlob, canvas, [(/** @type {Blob | null} */ blob) => (end(decoding), callback(blob)), ...rest]);
    return begin(decoding);
  },
});

// An image from memory makes no request.
const source = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, 'src'));
wrap(source, 'set', (_, image) => {
  if (!image.complete && image.loading !== 'lazy' && /^(?:blob|data):/.test(image.src)) endOn(image, ['load', 'error'], decoding);
});
Object.defineProperty(HTMLImageElement.prototype, 'src', source);

const scheduling = newWork();
for (const name of ['postTask', 'yield']) {
  wrap(page.Scheduler?.prototype, name, (promise, _, [, options]) =>
    options?.delay ? promise : (begin(scheduling), promise.finally(() => end(scheduling))),
  );
}

/** These listeners come before the page's, so a message that its handler sends is a new question. @param {EventTarget[]} ends */
function listen(ends) {
  const work = newWork();
  const heard = () => {
    work.isMute = work.asked !== undefined && now() - work.asked > ANSWER_WITHIN && work.isMute;
    work.asked = undefined;
    end(work);
  };
  for (const one of ends) {
    conversations.set(one, work);
    for (const type of ['message', 'error']) one.addEventListener(type, heard);
  }
}

/** @param {undefined} _ @param {object} sender */
function asked(_, sender) {
  const work = conversations.get(sender);
  if (!work) return;
  if (work.asked !== undefined) return void (work.isMute ||= now() - work.asked > ANSWER_WITHIN);
  work.asked = now();
  begin(work);
}

page.Worker = Worker.prototype.constructor = new Proxy(Worker, {
  construct(target, args, newTarget) {
    const worker = construct(target, args, newTarget);
    listen([worker]);
    return worker;
  },
});
// React, and most that works in slices, yields by a message to itself.
page.MessageChannel = MessageChannel.prototype.constructor = new Proxy(MessageChannel, {
  construct(target, args, newTarget) {
    const channel = construct(target, args, newTarget);
    listen([channel.port1, channel.port2]);
    return channel;
  },
});
wrap(Worker.prototype, 'postMessage', asked);
wrap(MessagePort.prototype, 'postMessage', asked);
/** @param {undefined} _ @param {object} ended */
const forget = (_, ended) => void running.delete(conversations.get(ended) ?? newWork());
wrap(Worker.prototype, 'terminate', forget);
wrap(MessagePort.prototype, 'close', forget);

/** How many pieces of work that began since then are not done. @param {number} since */
export function pendingWork(since) {
  for (const work of running) if (work.asked !== undefined && (work.isMute || now() - work.asked > ANSWER_WITHIN)) running.delete(work);
  return [...running].filter(({ began }) => began >= since).length;
}
