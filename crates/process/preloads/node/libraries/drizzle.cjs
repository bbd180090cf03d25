// Drizzle's statements come through its drivers. This only gives them the app's line.

'use strict';

const { lendAwaitingLine } = require('./callbacks.cjs');

/** @type {import('./index.cjs').Library} */
module.exports = {
  markers: [
    {
      file: /\/drizzle-orm\/query-promise\.c?js$/,
      text: /return this\.execute\(\)\.then\(onFulfilled, onRejected\)/g,
      args: 'onFulfilled',
      reached: lendAwaitingLine,
      // Each kind of `select` has a copy of this method, so there is no one prototype to change.
      isLasting: true,
    },
  ],
};
