// Counting which parts of the app's scripts run. V8 counts branches only in what it compiles after counting has begun, so
// that is from the start, in a project that has flows to prove it with.

'use strict';

const { existsSync, readFileSync } = require('node:fs');
const { isAbsolute, join } = require('node:path');
const checkpoints = require('./debug/checkpoints.cjs');
const moduleEnds = require('./debug/module-ends.cjs');
const scripts = require('./debug/scripts.cjs');
const session = require('./debug/session.cjs');
const { FOLDER, versionOf, write } = require('./spool.cjs');
const { onTick } = require('./ticks.cjs');

const FILE = join(FOLDER ?? '', 'coverage.json');
const MAX_SCRIPTS = 20_000;

/**
 * What a script ran between two times.
 * @typedef {object} Counts
 * @property {import('node:inspector').Profiler.FunctionCoverage[]} functions
 * @property {{ line: number, column: number, hits: number }[]} checkpoints
 */

/** Apart from the debugger's, which comes and goes. @type {import('node:inspector').Session | undefined} */
let profiler;
/** By script, the first counts that it had. @type {Map<string, { at_start?: Counts, at_load?: Counts }>} */
const firsts = new Map();
let hasStarted = false;
let version = '';

/** Their hits since the last time. @param {import('./debug/scripts.cjs').Script} script */
function takeCheckpoints(script) {
  const taken = [];
  for (const checkpoint of [...checkpoints.inScript(script), ...moduleEnds.inScript(script)]) {
    const { lineNumber, columnNumber = 0 } = checkpoint.location;
    if (checkpoint.hits > 0 || !checkpoint.wasPassedOver) taken.push({ line: lineNumber, column: columnNumber, hits: checkpoint.hits });
    checkpoint.hits = 0;
  }
  return taken;
}

/** What has run of the app's scripts since the last time. */
function take() {
  /** @type {Map<string, Counts>} */
  const counts = new Map();
  profiler?.post('Profiler.takePreciseCoverage', (_, taken) => {
    for (const { scriptId, url, functions } of taken?.result ?? []) {
      if (url === '' || url.startsWith('node:') || scripts.isPackage(url)) continue;
      const script = scripts.withId(scriptId);
      const own = { functions, checkpoints: script ? takeCheckpoints(script) : [] };
      counts.set(scriptId, own);
      if (!firsts.has(scriptId) && firsts.size < MAX_SCRIPTS) firsts.set(scriptId, hasStarted ? { at_load: own } : { at_start: own });
    }
  });
  hasStarted = true;
  return counts;
}

/** @param {import('./debug/scripts.cjs').Script} script */
const filesOf = (script) => [script.path, ...(scripts.mapOf(script)?.paths() ?? [])];

/** @param {{ number: number, first: number, files: string[], lines: Record<string, number[]>, goes_on: boolean }} order */
function answer({ number, first, files, lines, goes_on }) {
  const [since, wanted] = [take(), new Set(files)];
  /** @type {object[]} */
  const told = [];
  const late = [];
  for (const script of [...scripts.all()]) {
    const id = script.id ?? '';
    if (!scripts.isApps(script)) continue;
    const own = filesOf(script).filter((file) => wanted.has(file));
    if (!profiler) late.push(...own);
    if (!profiler || (own.length === 0 && !since.has(id))) continue;
    const map = scripts.mapOf(script);
    const text = session.post('Debugger.getScriptSource', { scriptId: id })?.scriptSource;
    if (!text || (!map && !isAbsolute(script.path))) continue;
    const earliest = own.length > 0 && { ...firsts.get(id), was_checked: checkpoints.hadAtLoad(script, lines), has_finished: moduleEnds.hasFinished(script) };
    const counts = { since: since.get(id), ...earliest };
    told.push({ text, path: script.path, map: map && scripts.mapText(script), sources: map?.names(), ...counts });
  }
  // The answer says that they are set, too.
  if (profiler) checkpoints.follow({ first, lines: goes_on ? lines : {} });
  write({ t: 'coverage', number, scripts: told, late });
}

function refresh() {
  const found = versionOf(FILE);
  if (found === version) return;
  version = found;
  if (found) answer(JSON.parse(readFileSync(FILE, 'utf8')));
}

function requestArrived() {
  if (profiler && !hasStarted) take();
}

function start() {
  // An order that is there already was for the processes that ran then to answer, but its checkpoints stand.
  version = versionOf(FILE);
  onTick(refresh);
  if (!version && !existsSync(process.env.TAPLINE_COVER_IF ?? '')) return;
  const opened = new (require('node:inspector').Session)();
  opened.connect();
  opened.post('Profiler.enable');
  opened.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  profiler = opened;
  moduleEnds.watch();
  if (version) checkpoints.follow(JSON.parse(readFileSync(FILE, 'utf8')));
}

module.exports = { requestArrived, start };
