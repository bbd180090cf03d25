// Keeps a page that is being explored on its origin, and its messages from its sockets. Runs after streams.js.

/** @param {{ origin: string, holds_messages: boolean }} leash */
export default function leash({ origin, holds_messages: holdsMessages }) {
  /** @type {import('./scripted.js').Hooks | undefined} */
  const hooks = Reflect.get(globalThis, Symbol.for('tapline.streams'));
  const tell = (/** @type {string} */ what) => hooks?.send(JSON.stringify({ type: 'restrained', what }));

  if (holdsMessages && globalThis.WebSocket) {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (/** @type {Parameters<typeof send>[0]} */ data) {
      // A development server's own socket.
      if (/^vite-/.test(this.protocol) || /\/_next\/|\/ng-cli-ws/.test(this.url)) send.call(this, data);
      else tell('message');
    };
  }
  if (globalThis.window === undefined || window !== top) return;
  /** @type {EventTarget | undefined} */
  const navigation = Reflect.get(globalThis, 'navigation');
  navigation?.addEventListener('navigate', (/** @type {any} */ event) => {
    const to = new URL(event.destination.url);
    if (to.origin === origin || !event.cancelable) return;
    event.preventDefault();
    tell('leaving');
  });
  const { open } = window;
  window.open = (url, ...rest) => {
    const to = URL.canParse(url ?? '', document.baseURI) && new URL(url ?? '', document.baseURI);
    // A popup has no leash of its own.
    if (!holdsMessages && (!url || (to && to.origin === origin))) return open.call(window, url, ...rest);
    tell('leaving');
    return null;
  };
}
