// Stands in for the WebSockets that a rule may be meant for, since the DevTools protocol cannot intercept them. Each
// asks tapline, which plays the rule's script or lets it connect for real. Runs after streams.js, whose hooks it fills.

/**
 * @typedef {{ pass?: true, protocol?: string, text?: string, base64?: string, code?: number, reason?: string }} Heard
 * @typedef {object} Hooks
 * @property {(report: string) => void} send
 * @property {RegExp[]} [patterns]
 * @property {(original: Function, args: any[], subclass: Function) => object | undefined} [open]
 * @property {(id: number, heard: Heard) => void} [hear]
 */

/** @param {string[]} globs */
export default function scriptSockets(globs) {
  /** @type {Hooks | undefined} */
  const hooks = Reflect.get(globalThis, Symbol.for('tapline.streams'));
  if (!hooks) return;
  hooks.patterns = globs.map((glob) => new RegExp(`^${glob.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`));
  if (hooks.open) return;

  const [CONNECTING, OPEN, CLOSING, CLOSED] = [0, 1, 2, 3];
  const ABNORMAL = 1006;
  /** @type {Map<number, (heard: Heard) => void>} */
  const listening = new Map();
  let last = 0;
  hooks.hear = (id, heard) => listening.get(id)?.(heard);

  /** @param {Blob | BufferSource} data */
  async function encode(data) {
    const bytes = new Uint8Array(await new Blob([data]).arrayBuffer());
    return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
  }

  hooks.open = (original, args, subclass) => {
    const base = globalThis.document?.baseURI ?? location.href;
    const url = URL.canParse(args[0], base) && new URL(args[0], base).href.replace(/^http/, 'ws');
    if (!url || !hooks.patterns?.some((pattern) => pattern.test(url))) return undefined;

    const id = ++last;
    /** @param {object} details */
    const tell = (details) => hooks.send(JSON.stringify({ type: 'scripted', id, ...details }));
    /** @type {WebSocket | undefined} */
    let real;
    let [state, protocol, sending] = [CONNECTING, '', Promise.resolve()];
    /** @type {BinaryType} */
    let binaryType = 'blob';
    /** @type {WebSocket} */
    const socket = Object.setPrototypeOf(new EventTarget(), subclass.prototype);

    const members = {
      url,
      get readyState() {
        return real?.readyState ?? state;
      },
      get protocol() {
        return real?.protocol ?? protocol;
      },
      get extensions() {
        return real?.extensions ?? '';
      },
      get bufferedAmount() {
        return real?.bufferedAmount ?? 0;
      },
      get binaryType() {
        return binaryType;
      },
      set binaryType(type) {
        binaryType = type;
        if (real) real.binaryType = type;
      },
      /** @param {any} data */
      send(data) {
        if (real) return real.send(data);
        if (state === CONNECTING) throw new DOMException('Still in CONNECTING state.', 'InvalidStateError');
        if (state !== OPEN) return;
        const isBinary = data instanceof Blob || data instanceof ArrayBuffer || ArrayBuffer.isView(data);
        const message = isBinary ? encode(/** @type {Blob} */ (data)).then((base64) => ({ base64 })) : { text: String(data) };
        sending = sending.then(async () => tell({ step: 'send', ...(await message) }));
      },
      /** @param {number} [code] @param {string} [reason] */
      close(code, reason) {
        if (real) return real.close(code, reason);
        if (state >= CLOSING) return;
        state = CLOSING;
        sending = sending.then(() => tell({ step: 'close', code, reason }));
      },
    };
    Object.defineProperties(socket, Object.getOwnPropertyDescriptors(members));
    for (const type of ['open', 'message', 'error', 'close']) {
      Object.defineProperty(socket, `on${type}`, { value: null, writable: true, configurable: true });
      socket.addEventListener(type, (event) => Reflect.get(socket, `on${type}`)?.call(socket, event));
    }

    function connect() {
      real = /** @type {WebSocket} */ (Reflect.construct(original, args));
      real.binaryType = binaryType;
      for (const type of ['open', 'message', 'error', 'close']) {
        real.addEventListener(type, (event) => socket.dispatchEvent(Reflect.construct(event.constructor, [type, event])));
      }
      real.addEventListener('close', ({ code, reason }) => hooks?.send(JSON.stringify({ type: 'close', url, code, reason })));
      if (state === CLOSING) real.close();
    }

    listening.set(id, ({ pass, protocol: chosen, text, base64, code, reason }) => {
      if (pass || code) listening.delete(id);
      if (pass) {
        connect();
      } else if (code) {
        const failed = state === CONNECTING;
        state = CLOSED;
        if (failed) socket.dispatchEvent(new Event('error'));
        socket.dispatchEvent(new CloseEvent('close', { code, reason, wasClean: code !== ABNORMAL }));
      } else if (chosen !== undefined && state === CONNECTING) {
        [state, protocol] = [OPEN, chosen];
        socket.dispatchEvent(new Event('open'));
      } else if (chosen === undefined && state === OPEN) {
        const bytes = Uint8Array.from(atob(base64 ?? ''), (char) => char.charCodeAt(0));
        const data = text ?? (binaryType === 'blob' ? new Blob([bytes]) : bytes.buffer);
        socket.dispatchEvent(new MessageEvent('message', { data, origin: new URL(url).origin }));
      }
    });
    tell({ step: 'open', url, origin: location.origin, protocols: [...(typeof args[1] === 'string' ? [args[1]] : (args[1] ?? []))] });
    return socket;
  };
}
