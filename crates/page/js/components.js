// From an element to its components, and what an action does to their state. This runs among the page's own scripts, reads
// what development builds leave on their elements, and defines no global.

import { angular } from './angular.js';
import { react } from './react.js';
import { svelte } from './svelte.js';
import { copy } from './values.js';
import { vue } from './vue.js';

/**
 * @typedef {[name: string, value: unknown][]} Named
 *
 * @typedef {object} Source Where something is written, in whichever way its framework tells.
 * @property {string} [stack] An error's.
 * @property {Function} [code]
 * @property {string} [file]
 * @property {number} [line]
 *
 * @typedef {{ name: string, source: Source, props: Named, state: Named }} Owner
 *
 * @typedef {object} Instance
 * @property {object} key The same for as long as it is mounted.
 * @property {string} name
 * @property {Named} state
 * @property {Source} source
 *
 * @typedef {{ component: string, state: string, code: Function, offset: number }} Loop `offset` is in the text of `code`.
 *
 * @typedef {object} Framework
 * @property {string} name
 * @property {(element: any) => Owner[]} owners Innermost first. Each one's source is where it renders the one before.
 * @property {(element: any) => boolean} isProduction
 * @property {(element: any) => Named} handlers Each function by its event as the framework spells it, such as `onClick`.
 * @property {(sample: any[]) => Instance[]} instances Those with state. `sample` holds some of the page's elements.
 * @property {(handler: Function) => string | undefined} [wraps] For a handler of the framework's own, its variable that holds the app's.
 * @property {boolean} [replacesState] A change is a new value, so the old one needs no copy.
 * @property {(instances: any[]) => Promise<Loop | undefined>} [loop]
 */

/** @type {Framework[]} */
const FRAMEWORKS = [react, vue, svelte, angular];
const MOST_OWNERS = 12;
const MOST_FIELDS = 20;
const MOST_SAMPLED = 400;
const MOST_INSTANCES = 500;
const MOST_CHANGES = 40;
const BRIEF = 1500;

/** Functions go by number, since only the browser can say where one is written. @type {WeakMap<Function, number>} */
const numbers = new WeakMap();
/** Those of the latest answer. @type {Map<number, Function>} */
const functions = new Map();
let lastNumber = 0;
/** @type {Map<object, Map<string, unknown>> | undefined} */
let before;

/** @param {Function} code */
function numberOf(code) {
  const number = numbers.get(code) ?? ++lastNumber;
  numbers.set(code, number);
  functions.set(number, code);
  return number;
}

/** @param {number} number */
export const functionAt = (number) => functions.get(number);

/** @param {Source} source */
const wire = ({ code, ...rest }) => ({ ...rest, code: code && numberOf(code) });

/** @param {Named} named */
const copies = (named) => named.slice(0, MOST_FIELDS).map(([name, value]) => [name, copy(value)]);

/** @param {unknown} value */
const brief = (value) => copy(value, { left: BRIEF });

/** @param {Element} element */
function lineage(element) {
  const elements = [];
  for (let at = /** @type {any} */ (element); at; at = at.parentElement ?? at.parentNode?.host) elements.push(at);
  return elements;
}

/** @param {Element} element */
export function explain(element) {
  const path = lineage(element);
  const handlers = [];
  for (const [up, at] of path.entries()) {
    for (const framework of FRAMEWORKS) {
      for (const [event, code] of framework.handlers(at)) {
        if (typeof code !== 'function') continue;
        const text = Function.prototype.toString.call(code).slice(0, 400).toWellFormed();
        handlers.push({ framework: framework.name, event, up, name: String(code.name), text, code: numberOf(code), wraps: framework.wraps?.(code) });
      }
    }
  }
  for (const at of path) {
    for (const framework of FRAMEWORKS) {
      const owners = framework.owners(at).slice(0, MOST_OWNERS);
      if (owners.length === 0) continue;
      const told = owners.map(({ name, source, props, state }) => ({ name, ...wire(source), props: copies(props), state: copies(state) }));
      return { framework: framework.name, owners: told, handlers };
    }
  }
  return { framework: FRAMEWORKS.find(({ isProduction }) => path.some(isProduction))?.name, owners: [], handlers };
}

function survey() {
  const all = document.querySelectorAll('*');
  const step = Math.ceil(all.length / MOST_SAMPLED);
  const sample = Array.from({ length: Math.ceil(all.length / step) }, (_, index) => all[index * step]);
  return FRAMEWORKS.map((framework) => ({ framework, instances: framework.instances(sample).slice(0, MOST_INSTANCES) }));
}

/** @param {Framework} framework @param {unknown} value */
const kept = (framework, value) => (framework.replacesState ? value : JSON.stringify(brief(value)));

export function remember() {
  before = new Map();
  for (const { framework, instances } of survey()) {
    for (const { key, state } of instances) before.set(key, new Map(state.map(([name, value]) => [name, kept(framework, value)])));
  }
}

/** What has changed since `remember`, and a component that never stops changing. */
export async function compare() {
  const [earlier, now] = [before, survey()];
  const changes = [];
  before = undefined;
  functions.clear();
  for (const { framework, instances } of now) {
    for (const { key, name: component, state, source } of instances) {
      const old = earlier?.get(key);
      for (const [name, value] of state) {
        if (!old?.has(name) || Object.is(old.get(name), kept(framework, value)) || changes.length >= MOST_CHANGES) continue;
        const from = framework.replacesState ? brief(old.get(name)) : JSON.parse(String(old.get(name)));
        changes.push({ component, name, from, to: brief(value), ...wire(source) });
      }
    }
  }
  for (const { framework, instances } of now) {
    const loop = instances.length > 0 && (await framework.loop?.(instances));
    if (!loop) continue;
    const lines = Function.prototype.toString.call(loop.code).slice(0, loop.offset).split('\n');
    const within = [lines.length - 1, lines[lines.length - 1].length];
    return { changes, loop: { component: loop.component, state: loop.state, code: numberOf(loop.code), within } };
  }
  return { changes };
}
