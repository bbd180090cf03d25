// When the debugger is on. V8 hashes every script that it is told of, at about 30 ms a megabyte, and most Node processes under
// `exec` are tools. So it is on from the start only in the app's own program, until that has loaded much code. It comes on for
// good when the process listens or opens a connection of its own, as to a database, and stays on where there are checkpoints.

'use strict';

const { realpathSync } = require('node:fs');
const { getEnvironmentData, isMainThread, parentPort, setEnvironmentData } = require('node:worker_threads');
const { guarded } = require('../hooks.cjs');
const { onTick } = require('../ticks.cjs');
const checkpoints = require('./checkpoints.cjs');
const { tellUncaught } = require('./exceptions.cjs');
const loaded = require('./loaded.cjs');
const moduleEnds = require('./module-ends.cjs');
const pausing = require('./pausing.cjs');
const probes = require('./probes.cjs');
const scripts = require('./scripts.cjs');
const session = require('./session.cjs');
const throws = require('./throws.cjs');

const STARTUP_CHARACTERS = 1_000_000;
const IN_WORKERS = 'tapline.debug';

let isWanted = false;
let hasFailed = false;
let loadedCharacters = 0;

function turnOn() {
  if (session.isConnected() || hasFailed) return;
  // This stays set if `connect` throws, as it does in a Node without an inspector or under `--permission`.
  hasFailed = true;
  session.connect();
  hasFailed = false;
  pausing.resume();
}

/** V8 must not lose the session while it reports a script, so this is called between modules. */
function turnOffIfCostly() {
  if (isWanted || loadedCharacters <= STARTUP_CHARACTERS || !session.isConnected()) return;
  if (probes.areAny() || checkpoints.areWanted() || moduleEnds.areWatched()) return;
  session.disconnect();
  scripts.forgetAll();
  pausing.forget();
}

/** @param {import('node:inspector').Debugger.ScriptParsedEventDataType} parsed */
function scriptParsed(parsed) {
  if (!isWanted && !parsed.url.startsWith('node:')) {
    loadedCharacters += parsed.length ?? 0;
    if (loadedCharacters > STARTUP_CHARACTERS) queueMicrotask(guarded(turnOffIfCostly));
  }
  // This is set only while the debugger is being turned on.
  const isEarlier = hasFailed;
  scripts.add(parsed, isEarlier);
  loaded.note(parsed.url, isEarlier);
}

/** @param {import('node:inspector').Debugger.PausedEventDataType} pause */
function paused(pause) {
  if (session.isShared() && !checkpoints.isCauseOf(pause)) return pausing.resume();
  try {
    if (pause.reason === 'exception' || pause.reason === 'promiseRejection') return throws.paused(pause);
    checkpoints.paused(pause);
    probes.paused(pause);
  } finally {
    session.post('Debugger.resume');
  }
}

function startSoon() {
  isWanted = true;
  loaded.tell();
}

function requestArrived() {
  isWanted = true;
  turnOn();
  pausing.resume();
  probes.refresh();
  loaded.tell();
}

function tick() {
  if (isWanted) {
    turnOn();
    loaded.tell();
  }
  pausing.nextPeriod();
  probes.refresh();
}

function isAppsOwn() {
  // A worker without a port runs a loader's hooks.
  if (!isMainThread) return parentPort !== null && Boolean(getEnvironmentData(IN_WORKERS));
  const main = process.argv[1];
  if (!main) return false;
  try {
    return !scripts.isPackage(realpathSync(main));
  } catch {
    // `node server` names no file.
    return !scripts.isPackage(main);
  }
}

function start() {
  process.on('uncaughtExceptionMonitor', guarded(tellUncaught));
  session.on('Debugger.scriptParsed', scriptParsed);
  session.on('Debugger.paused', paused);
  onTick(tick);
  // A tool, such as ts-node, may be what loads the lines that are to have checkpoints.
  if (!isAppsOwn() && !(isMainThread && checkpoints.areWanted())) return;
  setEnvironmentData(IN_WORKERS, true);
  turnOn();
  probes.refresh();
}

module.exports = { requestArrived, start, startSoon, turnOffIfCostly };
