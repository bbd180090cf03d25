// The variables of a frame that has thrown, and the values that a probe asks for. This runs among the page's own scripts.

import { className, copy, peek, said, unwrap } from './values.js';

const MAX_VARIABLES = 30;
const COMPILERS_OWN = /^(?:\$\$|__|_[a-z]\d*$|_(?:ctx|cache)$)/;
/** In a second. Further hits are counted, and past `MAX_HITS` the probe asks to be lifted for a while. */
const MAX_RECORDS = 20;
const MAX_HITS = 200;

/**
 * `used` is what the line names: each name as it is written, as it runs, and the property that follows it. The first `own`
 * scopes are the function's, and their other variables come too.
 * @param {{ used: [string, string, string | null][], own: number }} query
 * @param {unknown} self
 * @param {object[]} scopes Innermost first.
 */
export function ofFrame({ used, own }, self, ...scopes) {
  /** @type {Map<string, unknown>} */
  const copies = new Map();
  for (const [written, running, property] of used) {
    const scope = scopes.find((each) => Object.hasOwn(each, running));
    if (!scope && (written !== 'this' || self === undefined)) continue;
    const value = scope ? peek(scope, running) : self;
    if (!copies.has(written)) copies.set(written, copy(value));
    // An instance may have more fields than are shown, and the one that the line uses may be among the rest.
    const isInstance = typeof value === 'object' && value !== null && !['Object', 'Array'].includes(className(value));
    if (property && isInstance && Object.hasOwn(value, property)) copies.set(`${written}.${property}`, copy(peek(value, property)));
  }
  const shared = { left: 6000 };
  for (const scope of scopes.slice(0, own)) {
    for (const name of Object.keys(scope).filter((name) => !copies.has(name) && !COMPILERS_OWN.test(name))) {
      copies.set(name, copy(peek(scope, name), shared));
    }
  }
  return [...copies].slice(0, MAX_VARIABLES);
}

/**
 * Makes what a probe's breakpoint calls.
 * @param {(report: string) => void} send
 */
export function probeReporter(send) {
  const { stringify } = JSON;
  /** @type {Map<number, { since: number, hits: number }>} */
  const seconds = new Map();

  /** @param {() => unknown} variable @param {(string | number)[]} steps */
  function follow(variable, steps) {
    try {
      let value = variable();
      // `count.value` is how the app itself reads a ref of Vue's.
      for (const step of steps) value = step === 'value' && unwrap(value) !== value ? unwrap(value) : peek(unwrap(value), step);
      return copy(value);
    } catch {
      return undefined;
    }
  }

  /**
   * With `isOptional`, the line has other places, and this one is passed over if it has none of the variables.
   * @param {number} id @param {boolean} isOptional @param {[() => unknown, (string | number)[]][]} wanted
   */
  return (id, isOptional, wanted) => {
    let second = seconds.get(id);
    if (!second || performance.now() - second.since >= 1000) seconds.set(id, (second = { since: performance.now(), hits: 0 }));
    second.hits += 1;
    if (second.hits > MAX_HITS + 1) return;
    if (second.hits > MAX_RECORDS) return send(stringify({ id, isFlood: second.hits > MAX_HITS }));
    const values = wanted.map(([variable, steps]) => follow(variable, steps));
    if (isOptional && values.length > 0 && values.every((value) => value === undefined)) return;
    send(stringify({ id, values: values.map((value) => (value === undefined ? said('[not in scope]') : value)) }));
  };
}
