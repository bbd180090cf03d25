// An error given to `reply.send` need not have been thrown. Its way to the error handlers marks it as the request's.

'use strict';

const { noteHanded } = require('../debug/exceptions.cjs');
const { wrap } = require('../hooks.cjs');

/** @param {any} handlers */
function loaded(handlers) {
  wrap(handlers, 'handleError', { before: (_, [, error]) => noteHanded(error) });
}

/** @type {import('./index.cjs').Library} */
module.exports = { modules: [{ file: /\/node_modules\/fastify\/lib\/error-handler\.js$/, loaded }] };
