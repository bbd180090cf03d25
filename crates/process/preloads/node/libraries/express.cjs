// An error given to `next` need not have been thrown. Its way to the error handlers marks it as the request's.

'use strict';

const { noteHanded } = require('../debug/exceptions.cjs');
const { wrap } = require('../hooks.cjs');

/** @param {any} Layer */
function loaded(Layer) {
  // Express 5 and Express 4.
  for (const name of ['handleError', 'handle_error']) wrap(Layer.prototype, name, { before: (_, [error]) => noteHanded(error) });
}

/** @type {import('./index.cjs').Library} */
module.exports = { modules: [{ file: /\/node_modules\/(router\/lib|express[^/]*\/lib\/router)\/layer\.js$/, loaded }] };
