// The preload's one timer, which never keeps the process alive.

'use strict';

const { setInterval } = require('node:timers');
const { guarded } = require('./hooks.cjs');

const TICK_MS = 250;

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener Called four times a second. */
function onTick(listener) {
  listeners.push(guarded(listener));
}

function startTicking() {
  setInterval(() => listeners.forEach((each) => each()), TICK_MS).unref();
}

module.exports = { onTick, startTicking };
