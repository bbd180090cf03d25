// A compiler renames variables, and turns an import into a property of a module object. The source map shows both: the same
// place holds one name in the original, and another name or a property access in what runs.

'use strict';

const { isProxy } = require('node:util').types;
const { isObject, peek } = require('../values.cjs');
const { sourceLines } = require('./frames.cjs');
const scripts = require('./scripts.cjs');

const NEARBY_MAPPINGS = 300;
const NAME = /^[A-Za-z_$][\w$]*/;
const NAME_AND_PROPERTY = /^(?:\(0, ?)?([A-Za-z_$][\w$]*)(?:\.([\w$]+)|\["([\w$]+)"\])?/;
const LONGEST_ACCESS = 600;
/** How bundlers export a variable. Such a getter is not the app's, and only reads. */
const EXPORT_GETTERS = [
  // () => name
  /^\(\) ?=> ?\(?(\/\*[^*]*\*\/ ?)?[\w$]+\)?$/,
  // () => { try { return name } catch {} }
  /^(function ?\(\)|get\(\)|\(\) ?=>) ?\{ ?(try ?\{ ?)?return [\w$]+;? ?(\} ?catch ?\{\} ?)?\}$/,
];
/** esbuild's leads to one of those, if the module was an ES module. */
const ESBUILD_GETTER = /^\(\) ?=> ?from\[key\]$/;

/** @param {unknown} moduleObject @param {string} name */
function readExport(moduleObject, name) {
  if (!isObject(moduleObject) || isProxy(moduleObject)) return undefined;
  try {
    const descriptor = Object.getOwnPropertyDescriptor(moduleObject, name);
    if (!descriptor?.get) return descriptor && { value: descriptor.value };
    const source = Function.prototype.toString.call(descriptor.get);
    const isEsbuilds = ESBUILD_GETTER.test(source) && peek(moduleObject, '__esModule') === true;
    const isBundlers = isEsbuilds || EXPORT_GETTERS.some((pattern) => pattern.test(source));
    return isBundlers ? { value: descriptor.get() } : undefined;
  } catch {
    // The module has not run that far.
    return undefined;
  }
}

/** @param {import('node:inspector').Debugger.Location} location @param {import('./frames.cjs').Place} place */
function originalNames({ scriptId, lineNumber, columnNumber = 0 }, place) {
  /** By generated name. @type {Map<string, string>} */
  const originals = new Map();
  /** By original name. @type {Map<string, { holder: string, property: string }>} */
  const imports = new Map();

  const script = place.source && scripts.withId(scriptId);
  const mappings = (script && scripts.mapOf(script)?.around({ line: lineNumber, column: columnNumber }, NEARBY_MAPPINGS)) ?? [];
  // A minifier uses a name again in the next function, so the nearest use decides.
  const distance = (/** @type {import('./source-map.cjs').Position} */ { line, column }) =>
    Math.abs(line - lineNumber) * 1e6 + Math.abs(column - columnNumber);
  mappings.sort((one, other) => distance(one) - distance(other));

  const generatedLines = script ? scripts.linesOf(script) : [];
  const originalLines = script && sourceLines(place);
  for (const { line, column, source, sourceLine, sourceColumn, name } of mappings) {
    if (source !== place.source) continue;
    const original = NAME.exec(originalLines?.[sourceLine]?.slice(sourceColumn, sourceColumn + LONGEST_ACCESS) ?? '')?.[0];
    const [, generated, dotted, quoted] = NAME_AND_PROPERTY.exec(generatedLines[line]?.slice(column, column + LONGEST_ACCESS) ?? '') ?? [];
    if (!original || !generated) continue;
    const property = dotted ?? quoted;
    if (generated !== original && (property === original || property === 'default')) {
      imports.set(original, { holder: generated, property });
    } else if (!originals.has(generated) && (generated === original || name === original || isNumbered(generated, original))) {
      originals.set(generated, original);
    }
  }

  return {
    toOriginal: (/** @type {string} */ generated) => originals.get(generated) ?? generated,
    toGenerated: (/** @type {string} */ original) => [...originals.keys()].filter((generated) => originals.get(generated) === original),
    /** @param {string} original @param {(generated: string) => { value: unknown } | undefined} find */
    readImport(original, find) {
      const found = imports.get(original);
      return found && readExport(find(found.holder)?.value, found.property);
    },
  };
}

/**
 * How a compiler tells apart two variables of one name, also when its map lists no names.
 * @param {string} generated
 * @param {string} original
 */
const isNumbered = (generated, original) => generated.replace(/^_|[$_]?\d+$/g, '') === original;

module.exports = { originalNames };
