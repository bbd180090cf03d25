// Svelte's components, from the record that it leaves on its elements and from the effects that keep them current.

import { peek } from './values.js';

/** @import { Framework, Instance, Named, Owner } from './components.js' */

const MOST_EFFECTS = 20_000;

/** @param {unknown} file */
const nameOf = (file) => String(file).match(/([^/\\]+)\.\w+$/)?.[1] ?? 'Anonymous';

/** @param {any} object @param {string} description */
const underSymbol = (object, description) =>
  object?.[/** @type {symbol} */ (Object.getOwnPropertySymbols(object).find((symbol) => symbol.description === description))];

/**
 * The named signals that each component's effects read. Svelte keeps no list of a component's state.
 * @param {any} context Any component's.
 * @returns {Map<any, Map<string, unknown>>}
 */
function signals(context) {
  let top = context?.r;
  while (top?.parent) top = top.parent;
  const [found, waiting] = [new Map(), [top]];
  for (let count = 0; waiting.length > 0 && count < MOST_EFFECTS; count++) {
    const effect = waiting.pop();
    if (!effect) continue;
    waiting.push(effect.next, effect.first);
    const read = new Set(effect.ctx ? effect.deps : []);
    for (const signal of read) {
      for (const inner of signal.deps ?? []) read.add(inner);
      if (typeof signal.label !== 'string' || signal.label.endsWith(' version')) continue;
      if (!found.has(effect.ctx)) found.set(effect.ctx, new Map());
      found.get(effect.ctx).set(signal.label, signal.v);
    }
  }
  return found;
}

/** A prop that can change is a getter of the compiler's, which only reads a signal. @param {any} context @returns {Named} */
function propsOf(context) {
  const props = context?.s ?? {};
  const read = (/** @type {string} */ name) => {
    const getter = Object.getOwnPropertyDescriptor(props, name)?.get;
    const onlyReads = getter && /\{\s*return (?:\$\.get\([\w$]+\)|[\w$.]+);?\s*\}$/.test(Function.prototype.toString.call(getter));
    return onlyReads ? props[name] : peek(props, name);
  };
  return Object.keys(props)
    .filter((name) => name !== 'children' && !name.startsWith('$$'))
    .map((name) => [name, read(name)]);
}

/** @param {any} element */
function owners(element) {
  const meta = element.__svelte_meta;
  if (!meta) return [];
  const places = [meta.loc];
  for (let at = meta.parent; at; at = at.parent) if (at.type === 'component') places.push(at);
  const state = signals(meta.component);
  return places.map(({ file, line }) => {
    let context = meta.component;
    while (context && underSymbol(context.function ?? {}, 'filename') !== file) context = context.p;
    return /** @type {Owner} */ ({ name: nameOf(file), source: { file, line }, props: propsOf(context), state: [...(state.get(context) ?? [])] });
  });
}

/** @param {any[]} sample */
function instances(sample) {
  const any = sample.find((element) => element.__svelte_meta?.component);
  return [...signals(any?.__svelte_meta.component)].map(([context, state]) => {
    const file = underSymbol(context.function ?? {}, 'filename');
    return /** @type {Instance} */ ({ key: context, name: nameOf(file), state: [...state], source: { file } });
  });
}

/** @type {Framework} */
export const svelte = {
  name: 'Svelte',
  owners,
  instances,
  isProduction: () => '__svelte' in window,
  handlers: (element) => [
    ...Object.entries(underSymbol(element, 'events') ?? {}),
    // Before the symbol, each was a property, with any arguments after it.
    ...['click', 'input', 'change', 'keydown'].map((event) => /** @type {[string, unknown]} */ ([event, [element[`__${event}`]].flat()[0]])),
  ],
};
