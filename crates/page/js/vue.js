// Vue's components, from the instance and the virtual node that it leaves on its elements.

import { peek } from './values.js';

/** @import { Framework, Instance, Named, Owner } from './components.js' */

const MOST_NODES = 20_000;

/** @param {any} instance */
const nameOf = ({ type }) => String(type.name ?? type.__name ?? type.__file?.match(/([^/\\]+)\.\w+$/)?.[1] ?? 'Anonymous');

/** @param {any} reactive @returns {Named} */
function entries(reactive) {
  const raw = reactive?.__v_raw ?? reactive ?? {};
  return Object.keys(raw).map((name) => [name, peek(raw, name)]);
}

/** A store of Pinia's has its state among many fields of its own. @param {[string, any]} entry @returns {Named} */
function spreadStore([name, value]) {
  const fields = value.__v_isReactive ? entries(value) : [];
  if (!fields.some(([field]) => field === '$patch')) return [[name, value]];
  const state = fields.filter(([field, held]) => !/^[$_]/.test(field) && typeof held !== 'function');
  return state.map(([field, held]) => [`${name}.${field}`, held]);
}

/** What `setup` gives holds the component's imports and constants too. @param {any} instance @returns {Named} */
function stateOf(instance) {
  const isState = (/** @type {any} */ value) => typeof value === 'object' && value !== instance.props && (value?.__v_isRef || value?.__v_isReactive);
  const fromSetup = entries(instance.devtoolsRawSetupState).filter(([, value]) => isState(value));
  // A computed value that nothing has read has none yet.
  const known = fromSetup.filter(([, value]) => !(peek(value, 'effect') && peek(value, '_value') === undefined));
  return [...known.flatMap(spreadStore), ...entries(instance.data)];
}

/** @param {any} instance */
const sourceOf = ({ type }) => ({ code: type.render ?? type.setup, file: type.__file });

/** @param {any} element */
function owners(element) {
  /** @type {Owner[]} */
  const found = [];
  // A slot's content belongs to the component that wrote it.
  for (let at = element.__vnode?.ctx ?? element.__vueParentComponent; at && found.length < 50; at = at.vnode?.ctx ?? at.parent) {
    found.push({ name: nameOf(at), source: sourceOf(at), props: entries(at.props), state: stateOf(at) });
  }
  return found;
}

function instances() {
  /** @type {Instance[]} */
  const found = [];
  const waiting = [...document.querySelectorAll('[data-v-app], #__nuxt, #app')].map((/** @type {any} */ root) => root.__vue_app__?._instance?.vnode);
  for (let count = 0; waiting.length > 0 && count < MOST_NODES; count++) {
    const node = waiting.pop();
    const instance = node?.component;
    const state = instance ? stateOf(instance) : [];
    if (state.length > 0) found.push({ key: instance, name: nameOf(instance), state, source: sourceOf(instance) });
    if (instance) waiting.push(instance.subTree);
    else if (node?.suspense) waiting.push(node.suspense.activeBranch);
    else if (Array.isArray(node?.children)) for (const child of node.children) waiting.push(child);
  }
  return found;
}

/** @type {Framework} */
export const vue = {
  name: 'Vue',
  owners,
  instances,
  isProduction: (element) => Boolean(element.__vue_app__),
  wraps: (handler) => (/modifierGuards|keyNames/.test(Function.prototype.toString.call(handler)) ? 'fn' : undefined),
  handlers: (element) =>
    Object.entries(element.__vnode?.props ?? {})
      .filter(([name]) => /^on[A-Z]/.test(name) && !name.startsWith('onVnode'))
      .flatMap(([name, code]) => [code].flat().map((one) => /** @type {[string, unknown]} */ ([name.slice(2).toLowerCase(), one]))),
};
