// This thread's file of records. Each write is synchronous, so a record is on disk before whatever it explains is sent.

'use strict';

const { closeSync, existsSync, openSync, statSync, writeSync } = require('node:fs');
const { join } = require('node:path');
const { isMainThread, threadId } = require('node:worker_threads');

const FOLDER = process.env.TAPLINE_SPOOL;
const FILE_BYTES = 4 * 1024 * 1024;
const MAX_FAULTS = 10;

// An app's tests may replace the clock.
const { now } = Date;
const { stringify } = JSON;

const HELLO = {
  t: 'hello',
  runtime: 'node',
  version: process.versions.node,
  parent: process.ppid,
  command: [process.argv0, ...process.execArgv, ...process.argv.slice(1)],
  worker: isMainThread ? undefined : threadId,
};

/** @type {{ descriptor: number, path: string, bytes: number } | undefined} */
let file;
let nextNumber = 0;
let unwritten = 0;
let faults = 0;

/** @param {object} record */
const toLine = (record) => `${stringify({ at: now(), ...record })}\n`;

/** @param {string} folder */
function open(folder) {
  const path = join(folder, `${process.pid}-${threadId}-${nextNumber}.jsonl`);
  const opened = { descriptor: openSync(path, 'a', 0o600), path, bytes: 0 };
  if (nextNumber === 0) writeSync(opened.descriptor, toLine(HELLO));
  nextNumber += 1;
  return opened;
}

/** The file to write to, or none while `exec` is not reading. */
function writable() {
  if (file && file.bytes < FILE_BYTES) return file;
  if (!FOLDER || (file && existsSync(file.path))) return undefined;
  if (file) {
    const { descriptor } = file;
    writeSync(descriptor, toLine({ t: 'end' }));
    file = undefined;
    closeSync(descriptor);
  }
  if (existsSync(FOLDER)) file = open(FOLDER);
  return file;
}

/** @param {object[]} records */
function write(...records) {
  try {
    const target = writable();
    if (!target) {
      unwritten += records.length;
      return;
    }
    const gap = unwritten > 0 ? toLine({ t: 'dropped', what: 'records', count: unwritten }) : '';
    target.bytes += writeSync(target.descriptor, gap + records.map(toLine).join(''));
    unwritten = 0;
  } catch {
    // A full disk, or no descriptor left: the app must not hear of it.
    unwritten += records.length;
  }
}

/** @param {any} error */
function fault(error) {
  faults += 1;
  if (faults <= MAX_FAULTS) write({ t: 'fault', text: String(error?.stack) });
}

/** Differs each time that `exec` replaces the file, and is empty while there is none. @param {string} path */
function versionOf(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.mtimeMs} ${stats.size}` : '';
}

module.exports = { FOLDER, fault, now, versionOf, write };
