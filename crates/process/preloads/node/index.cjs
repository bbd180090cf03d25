// Loaded into Node before a program, by `NODE_OPTIONS=--require`. ../README.md says what it reports.
//
// `network/` routes HTTP through the proxy. `debug/` uses V8's debugger, on the program's own thread and with no port open, for
// exceptions, variables and probes. `libraries/` has a file for each driver, framework and logger. The rest follows requests.

'use strict';

const LOADED = Symbol.for('tapline.preload');

const WATCHERS = ['./coverage.cjs', './lifecycle.cjs', './servers.cjs', './output.cjs', './libraries/index.cjs', './debug/index.cjs'];

/**
 * Each part starts alone, so a runtime that lacks what one needs still gets the others.
 * @param {string} file
 */
function start(file) {
  try {
    require(file).start();
  } catch (error) {
    require('./hooks.cjs').fault(error);
  }
}

// One `exec` inside another names the preload twice.
if (!(LOADED in process)) {
  Object.defineProperty(process, LOADED, { value: true });
  if (process.env.TAPLINE_SPOOL) WATCHERS.forEach(start);
  if (process.env.TAPLINE_PROXIED_BY) start('./network/clients.cjs');
}
