#!/usr/bin/env node
// Runs the binary that this platform's package holds.

const { spawn } = require('node:child_process');
const { constants } = require('node:os');
const { isatty } = require('node:tty');

const holder = `tapline-${process.platform}-${process.arch}`;

/** Standard output may belong to MCP. @param {string} message @returns {never} */
function fail(message) {
  console.error(`tapline: ${message}`);
  process.exit(1);
}

/** @returns {string} */
function binary() {
  try {
    return require.resolve(`${holder}/tapline${process.platform === 'win32' ? '.exe' : ''}`);
  } catch {
    return fail(
      `the package ${holder}, which holds the binary, is not installed.\n` +
        'Install tapline again without --omit=optional. Where there is no such package, as for musl, build it with cargo.',
    );
  }
}

// A program that gives no command is an MCP client. A person gets the help.
const given = process.argv.slice(2);
const child = spawn(binary(), given.length || isatty(0) ? given : ['mcp'], { stdio: 'inherit' });

for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  // A terminal sends Ctrl-C to the binary as well.
  process.on(signal, () => (signal === 'SIGINT' && isatty(0)) || child.kill(signal));
}
child.on('error', (error) => fail(`cannot run the binary of ${holder}: ${error.message}`));
child.on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
