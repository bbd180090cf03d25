// Source maps, in both directions. Node's own class looks up only one way, and decodes every section of a bundle's map at once.
// Lines and columns count from 0 here.

'use strict';

const { existsSync } = require('node:fs');
const { resolve } = require('node:path');
const { fileURLToPath } = require('node:url');

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
/** Bundlers put these before a path in the project. */
const PROJECT_PREFIX = /^(webpack:\/\/[^/]*\/|turbopack:\/\/\/\[project\]\/)/;

/**
 * @typedef {{ name: string, path: string, content?: string, lines?: string[], exists?: boolean }} Source
 * @typedef {{ line: number, column: number }} Position
 * @typedef {Position & { source?: Source, sourceLine: number, sourceColumn: number, name?: string }} Mapping
 * @typedef {Position & { json: any, sources: Source[], mappings?: Mapping[] }} Section
 */

/** @param {string} source @param {string} folder */
function sourcePath(source, folder) {
  if (source.startsWith('file://')) return fileURLToPath(source);
  if (PROJECT_PREFIX.test(source)) return resolve(source.replace(PROJECT_PREFIX, '').replace(/\?.*/, ''));
  return resolve(folder, source);
}

/** The numbers in one segment, which are base-64 VLQs. @param {string} segment */
function numbersIn(segment) {
  const numbers = [];
  let value = 0;
  let shift = 0;
  for (const character of segment) {
    const digit = BASE64.indexOf(character);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit & 32) continue;
    numbers.push(value & 1 ? -(value >>> 1) : value >>> 1);
    value = 0;
    shift = 0;
  }
  return numbers;
}

/** @param {Section} section */
function mappingsOf(section) {
  if (section.mappings) return section.mappings;
  /** @type {Mapping[]} */
  const mappings = [];
  const last = { source: 0, line: 0, column: 0, name: 0 };
  for (const [index, segments] of String(section.json.mappings).split(';').entries()) {
    let column = index === 0 ? section.column : 0;
    for (const segment of segments.split(',').filter(Boolean)) {
      const [columnStep, sourceStep, lineStep, sourceColumnStep, nameStep] = numbersIn(segment);
      column += columnStep;
      last.source += sourceStep ?? 0;
      last.line += lineStep ?? 0;
      last.column += sourceColumnStep ?? 0;
      last.name += nameStep ?? 0;
      const source = sourceStep === undefined ? undefined : section.sources[last.source];
      const name = nameStep === undefined ? undefined : section.json.names?.[last.name];
      mappings.push({ line: section.line + index, column, source, sourceLine: last.line, sourceColumn: last.column, name });
    }
  }
  section.mappings = mappings;
  return mappings;
}

/**
 * The index of the last item at or before a position, or -1.
 * @param {Position[]} sorted
 * @param {Position} position
 */
function lastUpTo(sorted, { line, column }) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    const item = sorted[middle];
    if (item.line < line || (item.line === line && item.column <= column)) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

class SourceMap {
  /** @param {any} json @param {string} folder What its paths are relative to. */
  constructor(json, folder) {
    /** @type {{ offset: Position, map: any }[]} */
    const parts = json.sections ?? [{ offset: { line: 0, column: 0 }, map: json }];
    /** @type {Section[]} */
    this.sections = parts.map(({ offset, map }) => {
      const root = map.sourceRoot ? map.sourceRoot.replace(/\/?$/, '/') : '';
      /** @type {string[]} */
      const names = map.sources ?? [];
      const sources = names.map((name, index) => ({ name, path: sourcePath(root + name, folder), content: map.sourcesContent?.[index] }));
      return { ...offset, json: map, sources };
    });
  }

  paths() {
    return new Set(this.sections.flatMap(({ sources }) => sources.map(({ path }) => path)));
  }

  /** Each source's name in the map, with its path. */
  names() {
    return this.sections.flatMap(({ sources }) => sources.map(({ name, path }) => [name, path]));
  }

  /**
   * The mapping that covers a generated position, if its file exists: bundlers also list modules of their own making.
   * @param {Position} position
   */
  original(position) {
    const section = this.sections[lastUpTo(this.sections, position)];
    const mappings = section ? mappingsOf(section) : [];
    const index = lastUpTo(mappings, position);
    const found = [mappings[index], mappings[index + 1]].find((mapping) => mapping?.line === position.line);
    if (!found?.source) return undefined;
    found.source.exists ??= existsSync(found.source.path);
    return found.source.exists ? { ...found, source: found.source } : undefined;
  }

  /** The mappings of an original line, in generated order. @param {string} path @param {number} line */
  generated(path, line) {
    const sections = this.sections.filter(({ sources }) => sources.some((source) => source.path === path));
    return sections.flatMap((section) => mappingsOf(section).filter((each) => each.sourceLine === line && each.source?.path === path));
  }

  /** For each source, where its code begins in the script. esbuild maps the wrapper around that to the source's very start. */
  firstMappings() {
    /** @type {Map<Source, Mapping>} */
    const firsts = new Map();
    for (const mapping of this.sections.flatMap(mappingsOf)) {
      const isAtStart = mapping.sourceLine === 0 && mapping.sourceColumn === 0;
      if (mapping.source && !isAtStart && !firsts.has(mapping.source)) firsts.set(mapping.source, mapping);
    }
    return [...firsts.values()];
  }

  /**
   * Up to `count` mappings on each side of a generated position.
   * @param {Position} position
   * @param {number} count
   */
  around(position, count) {
    const section = this.sections[lastUpTo(this.sections, position)];
    const mappings = section ? mappingsOf(section) : [];
    const index = lastUpTo(mappings, position);
    return mappings.slice(Math.max(0, index - count), index + count);
  }
}

module.exports = { SourceMap };
