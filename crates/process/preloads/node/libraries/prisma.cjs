'use strict';
/** @type {import('./index.cjs').Library} */
module.exports = { modules: [] };
