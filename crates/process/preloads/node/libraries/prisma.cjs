// Prisma's statements come through a driver adapter. This gives the app's line to those that it batches, such as `findUnique`.

'use strict';

const { lendAwaitingLine } = require('./callbacks.cjs');

/** @type {import('./index.cjs').Library} */
module.exports = {
  markers: [
    {
      file: /\/@prisma\/client\/runtime\/(client|library)\.m?js$/,
      // The `then` of a query, in minified code.
      text: /(?<=then\(\w+,\w+\)\{)return \w+\(\)\.then\(\w+,\w+\)\},catch\(/g,
      args: 'arguments[0]',
      reached: lendAwaitingLine,
      // Each query is an object literal, with no prototype to change.
      isLasting: true,
    },
  ],
};
