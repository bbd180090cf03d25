// Angular's components, from the `ng` global of its development builds.

import { className, peek, unwrap } from './values.js';

/** @import { Framework, Instance, Named, Owner } from './components.js' */

const tools = () => {
  const { ng } = /** @type {any} */ (window);
  return typeof ng?.getOwningComponent === 'function' ? ng : undefined;
};

/** @param {any} component */
const definitionOf = (component) => component.constructor['ɵcmp'] ?? {};

/** @param {any} component */
const nameOf = (component) => String(definitionOf(component).debugInfo?.className ?? component.constructor.name);

/** @param {any} component */
function sourceOf(component) {
  const { debugInfo } = definitionOf(component);
  return debugInfo?.filePath ? { file: debugInfo.filePath, line: debugInfo.lineNumber } : { code: component.constructor };
}

/** Its inputs, and its other fields but for the services that it was given. @param {any} component */
function fieldsOf(component) {
  const inputs = Object.values(definitionOf(component).inputs ?? {}).map((input) => [input].flat()[0]);
  const isService = (/** @type {any} */ value) => typeof value === 'object' && value && (value.constructor?.['ɵprov'] || /Ref$|^_?EventEmitter/.test(className(value)));
  /** @type {Named} */
  const fields = Object.keys(component).map((name) => [name, unwrap(peek(component, name))]);
  const own = fields.filter(([name, value]) => !name.startsWith('__') && typeof value !== 'function' && !isService(value));
  return { props: own.filter(([name]) => inputs.includes(name)), state: own.filter(([name]) => !inputs.includes(name)) };
}

/** @param {any} element */
function owners(element) {
  const ng = tools();
  /** @type {Owner[]} */
  const found = [];
  if (!ng || !element.closest('[ng-version]')) return found;
  for (let at = ng.getOwningComponent(element); at && found.length < 50; at = ng.getOwningComponent(ng.getHostElement(at))) {
    found.push({ name: nameOf(at), source: sourceOf(at), ...fieldsOf(at) });
  }
  return found;
}

function instances() {
  const ng = tools();
  const hosts = ng ? [...document.querySelectorAll('[ng-version], [ng-version] *')].filter((element) => '__ngContext__' in element) : [];
  const components = hosts.map((host) => ng.getComponent(host)).filter(Boolean);
  return components.map((key) => /** @type {Instance} */ ({ key, name: nameOf(key), state: fieldsOf(key).state, source: sourceOf(key) }));
}

/** @type {Framework} */
export const angular = {
  name: 'Angular',
  owners,
  instances,
  isProduction: (element) => element.hasAttribute('ng-version'),
  wraps: ({ name }) => (name.startsWith('wrapListenerIn_') ? 'listenerFn' : undefined),
  handlers(element) {
    const listeners = element.closest('[ng-version]') ? (tools()?.getListeners(element) ?? []) : [];
    return listeners.map((/** @type {any} */ { name, callback }) => [name, callback]);
  },
};
