// Next replaces `fetch` with one that calls Node's later, through promises that V8 cannot follow back to the app's line.

'use strict';

const { storage } = require('../context.cjs');
const { callerFrames, isApp } = require('../debug/frames.cjs');
const { beforeUse } = require('../hooks.cjs');

function noteCaller() {
  const context = storage.getStore();
  if (!context) return;
  const frames = callerFrames();
  if (frames.some(isApp)) storage.enterWith({ ...context, fetchFrames: frames });
}

/** @type {import('./index.cjs').Library} */
module.exports = {
  modules: [{ file: /\/node_modules\/next\/dist\/server\/next-server\.js$/, loaded: () => beforeUse(globalThis, 'fetch', noteCaller) }],
};
