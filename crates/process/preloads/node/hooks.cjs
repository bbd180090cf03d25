// Ways to run our code beside the app's, such that no fault of ours reaches it and its stack traces stay its own.

'use strict';

const { subscribe } = require('node:diagnostics_channel');
const { sep } = require('node:path');
const { isError } = require('./values.cjs');

const OWN_FOLDER = __dirname + sep;

let depth = 0;

/**
 * Whether our own code is running, so that what is thrown now is not the app's.
 * @param {number} besides Guards of the caller's own.
 */
const isInside = (besides) => depth > besides;

/** Notes a fault of ours in the spool, where tests look for it. @param {unknown} error */
function fault(error) {
  try {
    require('./spool.cjs').fault(error);
  } catch {
    // The spool is the only place to say it.
  }
}

/**
 * @template {any[]} Args
 * @template Result
 * @param {(...args: Args) => Result} action
 * @returns {(...args: Args) => Result | undefined} The same, but it never throws.
 */
function guarded(action) {
  return (...args) => {
    depth += 1;
    try {
      return action(...args);
    } catch (error) {
      fault(error);
      return undefined;
    } finally {
      depth -= 1;
    }
  };
}

/** @param {string} channel A diagnostics channel. @param {(message: any) => void} listener */
function listen(channel, listener) {
  subscribe(channel, guarded(listener));
}

/** Gives an error the stack that it would have had without `wrapper`. */
const hideWrapper = guarded((/** @type {unknown} */ error, /** @type {Function} */ wrapper) => {
  if (!isError(error) || typeof error.stack !== 'string') return;
  const lines = error.stack.split('\n');
  const own = lines.findIndex((line) => line.includes(OWN_FOLDER));
  if (own < 0) return;
  const callers = { stack: '' };
  Error.captureStackTrace(callers, wrapper);
  const firstFrame = lines.findIndex((line) => line.startsWith('    at '));
  const whole = [...lines.slice(0, own), ...callers.stack.split('\n').slice(1)];
  Reflect.set(error, 'stack', whole.slice(0, firstFrame + Error.stackTraceLimit).join('\n'));
});

/**
 * @template State
 * @typedef {object} Advice
 * @property {(self: any, args: any[]) => State} [before] May change `args`. The others run only if it gave no `undefined`.
 * @property {(state: NonNullable<State>, result: any) => any} [after] What it returns, if anything, replaces the result.
 * @property {(state: NonNullable<State>, error: unknown) => void} [failed]
 */

/**
 * Runs advice around a method, if there is such a method.
 * @template State
 * @param {any} owner
 * @param {string | symbol} name
 * @param {Advice<State>} advice
 */
function wrap(owner, name, advice) {
  const original = owner?.[name];
  if (typeof original !== 'function') return;
  const before = guarded(advice.before ?? (() => /** @type {State} */ (true)));
  const after = advice.after && guarded(advice.after);
  const failed = advice.failed && guarded(advice.failed);
  /** @this {any} @param {any[]} args */
  function wrapper(...args) {
    const state = before(this, args);
    let result;
    try {
      result = Reflect.apply(original, this, args);
    } catch (error) {
      hideWrapper(error, wrapper);
      if (state != null) failed?.(state, error);
      // Node heeds the next comment, and does not quote this line above an uncaught error.
      throw error; // node-do-not-add-exception-line
    }
    return state == null ? result : (after?.(state, result) ?? result);
  }
  replace(owner, name, wrapper);
}

/**
 * Puts a function in a method's place, with the method's name, length and properties.
 * @param {any} owner
 * @param {string | symbol} name
 * @param {Function} value
 */
function replace(owner, name, value) {
  for (const key of Reflect.ownKeys(owner[name])) {
    if (key === 'prototype' || key === 'arguments' || key === 'caller') continue;
    Reflect.defineProperty(value, key, Reflect.getOwnPropertyDescriptor(owner[name], key) ?? {});
  }
  Reflect.defineProperty(owner, name, { value, writable: true, configurable: true });
}

/**
 * Calls `listener` with the object on which a method is looked up, which is just before it is called. Unlike a wrapper, this
 * leaves no frame under the app's code that the method goes on to run.
 * @param {any} owner
 * @param {string} name
 * @param {(self: any) => void} listener
 */
function beforeUse(owner, name, listener) {
  let method = owner[name];
  const notify = guarded(listener);
  Object.defineProperty(owner, name, {
    configurable: true,
    get() {
      notify(this);
      return method;
    },
    set(value) {
      if (this === owner) method = value;
      else Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

module.exports = { OWN_FOLDER, beforeUse, fault, guarded, isInside, listen, replace, wrap };
