// Which exceptions are told: those that nothing catches, those that are logged, and those of a request that fails.

'use strict';

const { isProxy } = require('node:util').types;
const { currentRequest, tell } = require('../context.cjs');
const { tellEnvironment } = require('../environment.cjs');
const { admit } = require('../limits.cjs');
const { className, copy, cut, errorText, isError, isObject, peek } = require('../values.cjs');
const { MAX_FRAMES, isApp, parseStack, toFrame } = require('./frames.cjs');

const MAX_EXCEPTIONS = 20;
const MAX_REMEMBERED = 10;
const MAX_FOR_FAILURE = 3;
const MAX_CAUSES = 5;
/** A shorter message may be in a line by chance. */
const TELLING_MESSAGE = 12;

/**
 * @typedef {import('../context.cjs').Request} Request
 * @typedef {import('./frames.cjs').Place} Place
 *
 * @typedef {object} Thrown
 * @property {unknown} value
 * @property {Request} [request]
 * @property {Place[]} places The stack at the throw, if the debugger saw it.
 * @property {Place[]} [askedAt] For a statement's error, where the statement was asked for.
 * @property {boolean} [isHanded] Whether it reached a framework's error handling.
 * @property {boolean} [isTold]
 * @property {boolean} [isToldMildly] It was told with a level below an error's, and may yet fail its request.
 */

/** @type {WeakMap<object, Thrown>} */
const byValue = new WeakMap();
/** A string cannot be a weak key. @type {Thrown | undefined} */
let lastPrimitive;

const nativeStackGetter = Object.getOwnPropertyDescriptor(new Error(), 'stack')?.get;

/** @param {unknown} error @returns {string | undefined} */
function stackOf(error) {
  if (!isObject(error) || isProxy(error)) return undefined;
  const { get, value } = Object.getOwnPropertyDescriptor(error, 'stack') ?? {};
  // The getter of `keepStackUnwritten` has the text as a property.
  const stack = get && get === nativeStackGetter ? get.call(error) : (value ?? peek(get, 'stack'));
  return typeof stack === 'string' ? stack : undefined;
}

/** One error object may fail many requests. @param {unknown} value @param {Request | undefined} request */
function alreadyThrown(value, request) {
  const found = isObject(value) ? byValue.get(value) : lastPrimitive;
  if (!found || !Object.is(found.value, value)) return undefined;
  return !request || found.request === request ? found : undefined;
}

/** @param {unknown} value @param {Request | undefined} request @param {Place[]} places */
function noteThrown(value, request, places) {
  /** @type {Thrown} */
  const thrown = { value, request, places };
  if (isObject(value)) byValue.set(value, thrown);
  else lastPrimitive = thrown;
  if (request && request.thrown.length >= MAX_REMEMBERED) {
    const leastTelling = request.thrown.findIndex((each) => !each.isHanded && !isAppsOwn(each));
    request.thrown.splice(Math.max(0, leastTelling), 1);
  }
  request?.thrown.push(thrown);
  return thrown;
}

/** @param {unknown} value @param {Request | undefined} [request] */
function thrownNow(value, request = currentRequest()) {
  const found = alreadyThrown(value, request);
  if (found) return found;
  // A driver rejects outside the request that awaits it.
  const elsewhere = alreadyThrown(value, undefined);
  return noteThrown(value, request, elsewhere && !elsewhere.request ? elsewhere.places : []);
}

/** Whether the app threw it, or called the function of Node's that did. @param {Thrown} thrown */
function isAppsOwn({ places }) {
  const first = places.find(({ file }) => !file.startsWith('node:'));
  return first !== undefined && isApp(first);
}

/**
 * The pause has variables and the whole running stack. The error's text has the functions that await it, and where it was made.
 * @param {Thrown} thrown
 */
function placesOf({ value, places, askedAt = [] }) {
  const written = parseStack(stackOf(value) ?? '');
  if (!written.some(isApp)) written.push(...askedAt.filter(isApp));
  const isSame = (/** @type {Place} */ one, /** @type {Place} */ other) => one.file === other.file && one.line === other.line;
  const made = written.find(isApp);
  if (places.length > 0 && (!made || places.some((place) => isSame(place, made)))) {
    return [...places, ...written.filter((place) => place.isAsync && !places.some((other) => isSame(place, other)))];
  }
  const merged = written.map((place) => places.find((other) => isSame(place, other)) ?? place);
  return [...merged, ...places.filter((place) => isApp(place) && !merged.includes(place))];
}

/** @param {Thrown} thrown */
function describe(thrown) {
  const { value } = thrown;
  const frames = placesOf(thrown).slice(0, MAX_FRAMES).map(toFrame);
  if (!isObject(value) || isProxy(value)) return { message: typeof value === 'string' ? cut(value) : JSON.stringify(copy(value)), frames };
  const name = errorText(value, 'name');
  // For a message behind a getter, the stack's heading has what it gave.
  const heading = () => stackOf(value)?.split('\n    at ')[0].replace(/^\S+(: |$)/, '');
  const message = errorText(value, 'message') ?? heading() ?? JSON.stringify(copy(value));
  return { name: cut(name ?? className(value)), message: cut(message), frames };
}

/** @param {unknown} error */
function causesOf(error) {
  /** @type {unknown[]} */
  const causes = [];
  for (let each = error; causes.length < MAX_CAUSES; ) {
    each = peek(each, 'cause') ?? peek(peek(each, 'errors'), 0);
    if (!isError(each) || each === error || causes.includes(each)) break;
    causes.push(each);
  }
  return causes;
}

/** @param {Thrown} thrown @param {'uncaught' | 'logged' | 'failed'} fate @param {string} [level] */
function tellThrown(thrown, fate, level = 'error') {
  const isMild = level !== 'error';
  if (thrown.isTold || (isMild && thrown.isToldMildly)) return;
  thrown[isMild ? 'isToldMildly' : 'isTold'] = true;
  const { request } = thrown;
  const causes = causesOf(thrown.value).map((value) => alreadyThrown(value, undefined) ?? { value, places: [] });
  for (const cause of causes) cause.isTold = true;
  if (!admit(request, `${fate} exceptions`, MAX_EXCEPTIONS)) return;
  const described = describe(thrown);
  if (request && !isMild) {
    // React makes a copy of an error for each renderer that it passes, and Next logs them all.
    const place = described.frames.find(isApp);
    const key = `${described.message} ${place?.file}:${place?.line}`;
    request.toldExceptions ??= new Set();
    if (request.toldExceptions.has(key) && (fate === 'failed' || !thrown.places.some(isApp))) return;
    request.toldExceptions.add(key).add(`${described.message} undefined:undefined`);
  }
  tellEnvironment({ fresh: true });
  tell(request, { t: 'exception', ...described, fate, level, causes: causes.length > 0 ? causes.map(describe) : undefined });
}

/** @param {unknown} value */
function tellUncaught(value) {
  tellThrown(thrownNow(value), 'uncaught');
}

/** Tells the errors among a logger's arguments and their fields. @param {unknown[]} args @param {string} [level] */
function tellLogged(args, level) {
  for (const arg of args) {
    if (!isObject(arg)) continue;
    const error = [arg, peek(arg, 'err'), peek(arg, 'error')].find(isError);
    if (!error) continue;
    const thrown = thrownNow(error);
    tellThrown(thrown, 'logged', level === 'warn' && isComplaint(thrown) ? 'error' : level);
  }
}

/**
 * An error that was never thrown, and so never handled: it was made to point at the app's line, as frameworks do for a misuse.
 * @param {Thrown} thrown
 */
function isComplaint({ value, places }) {
  if (places.length > 0 || errorText(value, 'name')?.endsWith('Warning')) return false;
  return parseStack(stackOf(value) ?? '').some(isApp);
}

/**
 * Tells the request's exceptions that a text quotes, as it is or inside JSON.
 * @param {Request} request
 * @param {string} text
 * @param {string} [level]
 */
function tellPrinted(request, text, level) {
  for (const thrown of request.thrown.toReversed()) {
    const message = errorText(thrown.value, 'message');
    if (!message) continue;
    const sought = message.length < TELLING_MESSAGE ? `${errorText(thrown.value, 'name')}: ${message}` : message.slice(0, 200);
    if (text.includes(sought) || text.includes(JSON.stringify(sought).slice(1, -1))) return tellThrown(thrown, 'logged', level);
  }
  return undefined;
}

/** For a framework's error handling, which also gets errors that were never thrown. @param {unknown} value */
function noteHanded(value) {
  if (currentRequest() && isError(value)) thrownNow(value).isHanded = true;
}

/**
 * A driver may reject with no code of the request's on the stack.
 * @param {unknown} error
 * @param {Request | undefined} request
 * @param {Place[]} askedAt
 */
function noteFailedStatement(error, request, askedAt) {
  if (request && isError(error)) thrownNow(error, request).askedAt = askedAt;
}

/**
 * Packages throw and catch as part of their work, so theirs count only in a server error that nothing else explains.
 * @param {Request} request
 * @param {number | undefined} status None if the response was cut off.
 */
function tellFailure(request, status) {
  const isServerError = status !== undefined && status >= 500;
  const likely = request.thrown.filter((each) => {
    if (each.isHanded && status !== 404) return true;
    // Routers throw a response, or the like, to answer 401 or 404.
    return isAppsOwn(each) && (isServerError || isError(each.value));
  });
  if (isServerError && !request.toldExceptions && !likely.some(({ isHanded }) => isHanded)) {
    const later = request.thrown.slice(request.thrown.indexOf(likely[likely.length - 1]) + 1).filter(({ value }) => isError(value));
    const last = later.findLast((each) => placesOf(each).some(isApp)) ?? (likely.length === 0 ? later.at(-1) : undefined);
    if (last) likely.push(last);
  }
  const causes = likely.flatMap(({ value }) => causesOf(value));
  // Refusing a request is often just what the app should do.
  const level = status !== undefined && status < 500 ? 'warn' : 'error';
  for (const thrown of likely.filter(({ value }) => !causes.includes(value)).slice(-MAX_FOR_FAILURE)) tellThrown(thrown, 'failed', level);
  const mayLackCause = request.unseenThrows === 'all' || (request.unseenThrows === 'packages' && !request.toldExceptions);
  if (isServerError && mayLackCause) tell(request, { t: 'dropped', what: 'throws' });
}

module.exports = {
  alreadyThrown,
  noteFailedStatement,
  noteHanded,
  noteThrown,
  stackOf,
  tellFailure,
  tellLogged,
  tellPrinted,
  tellUncaught,
};
