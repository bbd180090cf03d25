// Probes are breakpoints whose pause only copies values. Nothing that the probe names is evaluated.

'use strict';

const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { isDeepStrictEqual } = require('node:util');
const { currentRequest, tell } = require('../context.cjs');
const { FOLDER, now, versionOf, write } = require('../spool.cjs');
const { GETTER, copy, peek } = require('../values.cjs');
const { firstPlacesOn } = require('./breakable.cjs');
const { locatePaused } = require('./frames.cjs');
const scripts = require('./scripts.cjs');
const session = require('./session.cjs');

const FILE = join(FOLDER ?? '', 'probes.json');
/** In a second. Further hits are counted, which takes time too, so past `MAX_HITS` the probe is lifted for the rest of it. */
const MAX_RECORDS = 20;
const MAX_HITS = 200;

/**
 * @typedef {{ id: unknown, file: string, line: number, values: { text: string, path: (string | number)[] }[] }} Definition
 *
 * @typedef {object} Probe
 * @property {Definition} definition
 * @property {ReturnType<typeof session.callTo>} condition
 * @property {import('node:inspector').Debugger.Location[]} locations
 * @property {string[]} breakpoints None while it is lifted.
 * @property {string} [state]
 * @property {{ since: number, hits: number }} second
 * @property {number} more
 */

/** By the JSON of the definition. @type {Map<string, Probe>} */
const probes = new Map();
let version = '';

/** @param {Probe} probe @param {string} state */
function setState(probe, state) {
  if (probe.state !== state) write({ t: 'probe_state', id: probe.definition.id, state });
  probe.state = state;
}

/** @param {Probe} probe @param {Probe['locations']} locations */
function setBreakpoints(probe, locations) {
  for (const location of locations) {
    const set = session.post('Debugger.setBreakpoint', { location, condition: probe.condition.source });
    if (set) probe.breakpoints.push(set.breakpointId);
  }
}

/** @param {Probe} probe */
function lift(probe) {
  for (const breakpointId of probe.breakpoints.splice(0)) session.post('Debugger.removeBreakpoint', { breakpointId });
}

/** @param {Probe} probe @param {import('./scripts.cjs').Script} script */
function place(probe, script) {
  if (!scripts.holds(script, probe.definition.file)) return;
  const locations = firstPlacesOn(script, probe.definition.file, probe.definition.line);
  probe.locations = [...probe.locations.filter(({ scriptId }) => scripts.withId(scriptId)), ...locations];
  if (probe.second.hits <= MAX_HITS) setBreakpoints(probe, locations);
  setState(probe, probe.locations.length > 0 ? 'set' : 'no_code');
}

/** Tells what the last second left out, and puts a lifted probe back. @param {Probe} probe */
function nextSecondIfDue(probe) {
  if (now() - probe.second.since < 1000) return;
  if (probe.more > 0) write({ t: 'probe', id: probe.definition.id, more: probe.more });
  if (probe.second.hits > MAX_HITS) setBreakpoints(probe, probe.locations);
  probe.more = 0;
  probe.second = { since: now(), hits: 0 };
}

/** The breakpoint's condition. @param {Probe} probe */
function shouldPause(probe) {
  if (session.isShared()) return false;
  if (probe.second.hits === 0) probe.second.since = now();
  nextSecondIfDue(probe);
  probe.second.hits += 1;
  if (probe.second.hits > MAX_RECORDS) probe.more += 1;
  return probe.second.hits <= MAX_RECORDS || probe.second.hits > MAX_HITS;
}

/** @param {Definition} definition */
function add(definition) {
  const condition = session.callTo(() => shouldPause(probe));
  /** @type {Probe} */
  const probe = { definition, condition, locations: [], breakpoints: [], second: { since: 0, hits: 0 }, more: 0 };
  for (const script of [...scripts.all()]) place(probe, script);
  if (!probe.state) setState(probe, 'not_loaded');
  return probe;
}

function refresh() {
  if (!session.isConnected()) return;
  probes.forEach(nextSecondIfDue);
  const found = versionOf(FILE);
  if (found === version) return;
  version = found;
  /** @type {Definition[]} */
  const definitions = found ? JSON.parse(readFileSync(FILE, 'utf8')) : [];
  const wanted = new Map(definitions.map((definition) => [JSON.stringify(definition), definition]));
  for (const [key, probe] of probes) {
    if (wanted.has(key)) continue;
    lift(probe);
    probe.condition.release();
    probes.delete(key);
  }
  for (const [key, definition] of wanted) {
    if (!probes.has(key)) probes.set(key, add(definition));
  }
}

/** @param {import('./variables.cjs').Variables} variables @param {(string | number)[]} path */
function follow(variables, [name, ...steps]) {
  const found = name === 'process' && steps[0] === 'env' ? { value: { env: { ...process.env } } } : variables.find(String(name));
  if (!found) return { $: '[not in scope]' };
  let { value } = found;
  for (const step of steps) {
    if (value !== GETTER) value = peek(value, step);
  }
  return copy(value);
}

/**
 * Whether the function is a callback that the probe's own line is running, as in `items.map((item) => item.id)`.
 * @param {Probe} probe
 * @param {import('node:inspector').Debugger.CallFrame[]} callFrames
 */
function isCallbackOfLine({ definition }, [callFrame, ...callers]) {
  return callers.slice(0, 3).some((caller) => {
    const at = locatePaused(caller);
    const isRecursion = isDeepStrictEqual(caller.functionLocation, callFrame.functionLocation);
    return at?.file === definition.file && at.line === definition.line && !isRecursion;
  });
}

/** @param {Probe} probe @param {import('node:inspector').Debugger.Location} location */
function withdrawFrom(probe, location) {
  lift(probe);
  probe.locations = probe.locations.filter((each) => !isDeepStrictEqual(each, location));
  setBreakpoints(probe, probe.locations);
}

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
function paused({ callFrames, hitBreakpoints = [] }) {
  const [callFrame] = callFrames;
  const hit = [...probes.values()].filter(({ breakpoints }) => breakpoints.some((id) => hitBreakpoints.includes(id)));
  for (const probe of hit) {
    if (probe.second.hits > MAX_HITS) lift(probe);
    const at = probe.second.hits <= MAX_RECORDS && locatePaused(callFrame);
    if (!at) continue;
    if (isCallbackOfLine(probe, callFrames)) {
      withdrawFrom(probe, callFrame.location);
      continue;
    }
    const variables = require('./variables.cjs').variablesOf(callFrame, at);
    const { id, values } = probe.definition;
    tell(currentRequest(), { t: 'probe', id, variables: values.map(({ text, path }) => [text, follow(variables, path)]) });
  }
}

scripts.onAdded((script) => probes.forEach((probe) => place(probe, script)));

module.exports = { areAny: () => probes.size > 0, paused, refresh };
