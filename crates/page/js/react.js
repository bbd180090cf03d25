// React's components, from the fibers that it leaves on its elements.

/** @import { Framework, Instance, Named, Owner } from './components.js' */

const MOST_FIBERS = 20_000;
const HOLDS_ONE = /^use(?:State|Reducer|SyncExternalStore)$/;
const HOLDS_NONE = /^use(?:(?:Layout|Insertion)?Effect(?:Event)?|Memo|Callback|Ref|Context|Id|ImperativeHandle|DebugValue|DeferredValue)$/;
/** A call of a hook as any bundler writes it, after the variable and the setter that it is given to. */
const HOOK_CALL = /(?:(?:const|let|var)\s+(?:\[\s*([\w$]+)(?:\s*,\s*([\w$]+))?[^=]*?|([\w$]+)|\{[^=]*?\})\s*=[^=;\n]*?)?\b(use[A-Z]\w*)["'\])]*\s*\(/g;
/** A loop renders again within this many of the page's tasks. A timer or a frame lets far more pass. */
const TASKS_IN_ROUND = 4;
const ROUNDS = 12;

/** @type {WeakMap<Function, { hook: string, variable?: string, setter?: string }[]>} */
const calls = new WeakMap();

/** @param {any} element @param {string} prefix */
const under = (element, prefix) => element[Object.keys(element).find((key) => key.startsWith(prefix)) ?? prefix];

/** The function or class inside any `memo` and `forwardRef`. @param {any} type @returns {Function | undefined} */
const codeOf = (type) => (typeof type === 'function' ? type : type && typeof type === 'object' ? codeOf(type.render ?? type.type) : undefined);

/** @param {any} type */
const nameOf = (type) => String(type?.displayName || codeOf(type)?.name || 'Anonymous');

/** Of a fiber's two copies, the one that is on the screen. @param {any} fiber */
function current(fiber) {
  const path = [];
  for (let at = fiber; at; at = at.return) path.unshift(at);
  let found = path.shift().stateNode?.current;
  for (const step of path) {
    for (found = found?.child; found && found !== step && found !== step.alternate; ) found = found.sibling;
  }
  return found ?? fiber;
}

/** @param {any} fiber */
function hooksWithState(fiber) {
  const hooks = [];
  for (let hook = fiber.memoizedState; hook && 'queue' in Object(hook); hook = hook.next) {
    if (hook.queue?.dispatch || hook.queue?.getSnapshot) hooks.push(hook);
  }
  return hooks;
}

/**
 * React knows hooks by their order alone, so names come from the component's text. A hook of the app's or a library's may hold any
 * number, so only those before the first such and after the last are certain.
 * @param {Function} code @param {number} count
 */
function callsFor(code, count) {
  let all = calls.get(code);
  if (!all) {
    const found = [...Function.prototype.toString.call(code).matchAll(HOOK_CALL)].filter((match) => !HOLDS_NONE.test(match[4]));
    calls.set(code, (all = found.map(([, first, setter, whole, hook]) => ({ hook, setter, variable: first ?? whole }))));
  }
  const isOther = (/** @type {{ hook: string }} */ { hook }) => !HOLDS_ONE.test(hook);
  const [first, last] = [all.findIndex(isOther), all.findLastIndex(isOther)];
  return Array.from({ length: count }, (_, index) => {
    if (first < 0) return all.length === count ? all[index] : undefined;
    if (index < first) return all[index];
    const fromEnd = all.length - (count - index);
    return fromEnd > last ? all[fromEnd] : first === last ? all[first] : undefined;
  });
}

/** @param {any} fiber @returns {Named} */
function stateOf(fiber) {
  if (fiber.stateNode?.isReactComponent) return Object.entries(fiber.memoizedState ?? {});
  const [hooks, code] = [hooksWithState(fiber), codeOf(fiber.type)];
  if (!code || hooks.length === 0) return [];
  const names = callsFor(code, hooks.length).map((call) => call?.variable ?? call?.hook);
  const isOwn = (/** @type {string | undefined} */ name) => name && names.indexOf(name) === names.lastIndexOf(name);
  return hooks.map((hook, index) => [String(isOwn(names[index]) ? names[index] : `${names[index] ?? 'hook'} #${index + 1}`), hook.memoizedState]);
}

/** A server component is no fiber, and has the same fields under plainer names. @param {any} element */
function owners(element) {
  const fiber = under(element, '__reactFiber$');
  if (!fiber || !('_debugOwner' in fiber)) return [];
  /** @type {Owner[]} */
  const found = [];
  for (let made = current(fiber), owner; (owner = made._debugOwner ?? made.owner) && found.length < 50; made = owner) {
    const written = made._debugSource;
    const stack = (made._debugStack ?? made.debugStack)?.stack;
    const source = written ? { file: written.fileName, line: written.lineNumber } : { stack, code: codeOf(owner.type) };
    const shown = 'tag' in owner ? current(owner) : undefined;
    const props = Object.entries(shown?.memoizedProps ?? owner.props ?? {}).filter(([name]) => name !== 'children');
    found.push({ name: shown ? nameOf(shown.type) : String(owner.name), source, props, state: shown ? stateOf(shown) : [] });
  }
  return found;
}

/** @param {any[]} sample */
function instances(sample) {
  const roots = new Set();
  for (const element of sample) {
    let fiber = under(element, '__reactFiber$');
    while (fiber?.return) fiber = fiber.return;
    if (fiber?.stateNode?.current && '_debugOwner' in fiber) roots.add(fiber.stateNode.current);
  }
  /** @type {(Instance & { fiber: any })[]} */
  const found = [];
  const waiting = [...roots];
  for (let fiber, count = 0; (fiber = waiting.pop()) && count < MOST_FIBERS; count++) {
    waiting.push(...[fiber.sibling, fiber.child].filter(Boolean));
    const code = fiber.memoizedState && codeOf(fiber.type);
    const state = code ? stateOf(fiber) : [];
    if (state.length === 0) continue;
    const key = fiber.stateNode?.isReactComponent ? fiber.stateNode : hooksWithState(fiber)[0].queue;
    found.push({ key, name: nameOf(fiber.type), state, source: { code }, fiber });
  }
  return found;
}

const nextTask = () =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });

/** Renders that wait for a timer are paced on purpose. This asks `timers.js`. @param {number} since */
function hasSetTimer(since) {
  let count = 0;
  performance.addEventListener('tapline:pending', (event) => (count = /** @type {CustomEvent} */ (event).detail), { once: true });
  performance.dispatchEvent(new CustomEvent('tapline:set', { detail: since }));
  return count > 0;
}

/** React itself tells of a loop only when nothing is awaited in it. @param {(Instance & { fiber: any })[]} all */
async function loop(all) {
  let suspects = all.flatMap((instance) => hooksWithState(instance.fiber).map(({ queue }, index) => ({ instance, queue, index })));
  for (let round = 0, paced = 0; round < ROUNDS && suspects.length > 0; round++) {
    const [began, before] = [performance.now(), suspects.map(({ queue }) => queue.lastRenderedState)];
    for (let task = 0; task < TASKS_IN_ROUND; task++) await nextTask();
    if (hasSetTimer(began) && ++paced > ROUNDS / 2) return undefined;
    suspects = suspects.filter(({ queue }, index) => !Object.is(queue.lastRenderedState, before[index]));
  }
  if (suspects.length === 0) return undefined;
  const [{ instance, index }] = suspects;
  const code = /** @type {Function} */ (instance.source.code);
  const text = Function.prototype.toString.call(code);
  const setter = callsFor(code, instance.state.length)[index]?.setter;
  const offset = setter ? text.indexOf(`${setter}(`, text.search(/use(?:Layout)?Effect\b/)) : -1;
  return { component: instance.name, state: instance.state[index][0], code, offset: Math.max(offset, 0) };
}

/** @type {Framework} */
export const react = {
  name: 'React',
  owners,
  instances,
  loop,
  replacesState: true,
  isProduction(element) {
    const fiber = under(element, '__reactFiber$');
    return Boolean(fiber) && !('_debugOwner' in fiber);
  },
  handlers: (element) => Object.entries(under(element, '__reactProps$') ?? {}).filter(([name]) => /^(?:on[A-Z]|action$|formAction$)/.test(name)),
};
