// The app's files that Node itself has loaded, and so runs until it restarts. What a development server evaluates, or builds
// into a hidden folder, it replaces by itself.

'use strict';

const { dirname, relative } = require('node:path');
const { pathToFileURL } = require('node:url');
const { now, write } = require('../spool.cjs');
const scripts = require('./scripts.cjs');

const OWN_FOLDER = pathToFileURL(dirname(__dirname)).href;
const STARTED_AT = now() - process.uptime() * 1000;
/** A tool reads its configuration again when that changes. */
const REPLACED = /(?:^|[\\/])\.[^.\\/]|\.config\.\w+$/;

/** @type {[path: string, at: number][]} */
let untold = [];

/** @param {string} url @param {boolean} isEarlier The debugger has just come on, and tells of what was loaded before. */
function note(url, isEarlier) {
  if (!url.startsWith('file://') || url.includes('/node_modules/') || url.startsWith(OWN_FOLDER)) return;
  const { path } = scripts.atUrl(url);
  if (!REPLACED.test(relative(process.cwd(), path)) && untold.length < 5000) untold.push([path, isEarlier ? STARTED_AT : now()]);
}

function tell() {
  if (untold.length === 0) return;
  const files = untold.flatMap(([path, at]) => {
    const script = scripts.atUrl(path);
    const isBuilt = script.mapUrl !== undefined && !script.mapUrl.startsWith('data:');
    return [path, ...((isBuilt && scripts.mapOf(script)?.paths()) || [])].map((file) => [file, at]);
  });
  untold = [];
  write({ t: 'loaded', files });
}

module.exports = { note, tell };
