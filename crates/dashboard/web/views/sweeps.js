// Sweep tables: each of a flow's calls under each fault. A sweep leaves its table as an artifact.

/** @import { Artifact, Cell, Sweep } from '../types.js' */
import { call } from '../api.js';
import { fill, h } from '../dom.js';
import { count, duration, moment, words } from '../format.js';
import { change } from '../rules/change.js';
import { json } from '../widgets/code.js';
import { heading, library } from '../widgets/library.js';
import { badge, button, empty, facts, fold, note, table } from '../widgets/parts.js';

/** @param {string} name @returns {Promise<Sweep>} */
const read = async (name) => JSON.parse((await call('artifact_read', { name, limit: 10_000_000 })).text);

/** @param {Cell} cell */
const toneOf = ({ outcome, reproduce }) => (reproduce ? 'bad' : outcome === 'handled' ? 'good' : '');

export function sweepsView() {
  /** A table never changes, so each is read once. @type {Map<string, Sweep>} */
  const tables = new Map();
  async function list() {
    /** @type {Artifact[]} */
    const artifacts = (await call('artifacts')).artifacts;
    const found = [];
    for (const { name, created } of artifacts.filter(({ name, size }) => size && /^sweep-\d+\.json$/.test(name))) {
      const key = `${name} ${created}`;
      const sweep = tables.get(key) ?? (await read(name));
      tables.set(key, sweep);
      found.push({ key, created, sweep });
    }
    return found;
  }
  return library({
    label: 'Sweeps',
    list,
    describe({ key, created, sweep }) {
      return { key, title: sweep.name, about: `${moment(created)} · ${count(sweep.calls.length, 'call')}`, mark: markOf(sweep) };
    },
    open: async ({ sweep }) => show(sweep),
    none: empty('table', 'No sweeps yet', 'A sweep runs a flow under each fault for each of its API calls, and shows what the user would have met.', 'tapline flow sweep tapline/checkout.yaml'),
  });
}

/** @param {Sweep} sweep */
function markOf({ calls, verdict }) {
  const cells = calls.flatMap(({ cells }) => cells);
  const bad = cells.filter(({ reproduce }) => reproduce).length;
  if (bad) return badge(`${bad} bad`, 'bad');
  const isJudged = verdict !== 'inconclusive' && cells.length > 0 && cells.every(({ outcome }) => outcome === 'handled');
  return isJudged ? badge('none bad', 'good') : badge('inconclusive');
}

/** @param {Sweep} sweep */
function show({ name, took_ms, calls }) {
  const faults = [...new Set(calls.flatMap(({ cells }) => cells.map(({ fault }) => fault)))];
  const chosen = h('div', { 'aria-live': 'polite' }, note('Choose a cell for its evidence.'));

  /** @param {Sweep['calls'][0]} swept @param {Cell} cell @param {HTMLElement} pressed */
  function choose({ call: label, step, action }, cell, pressed) {
    grid.querySelectorAll('button').forEach((other) => (other.ariaPressed = String(other === pressed)));
    const { fault, outcome, evidence, reproduce } = cell;
    fill(
      chosen,
      fold(`${label} under ${words(fault)}`, facts([['Outcome', badge(words(outcome), toneOf(cell))], ['Evidence', evidence], [`Step ${step}`, action]])),
      // An artifact is only a file, so it may name the arguments but not the operation.
      reproduce?.tool === 'mock' && fold('The mock that reproduces it', json(reproduce.args), note(button('Add this rule', () => change('mock', reproduce.args), { icon: 'plus' }))),
    );
  }

  /** @param {Sweep['calls'][0]} swept */
  const row = (swept) =>
    h(
      'tr',
      {},
      h('th', { scope: 'row' }, swept.call, h('small', {}, `step ${swept.step}: ${swept.action}`)),
      faults.map((fault) => {
        const cell = swept.cells.find((cell) => cell.fault === fault);
        if (!cell) return h('td', { class: 'dim', 'aria-label': 'does not apply' }, '–');
        return h('td', {}, h('button', { class: `badge ${toneOf(cell)}`, 'aria-pressed': 'false', onclick: (event) => choose(swept, cell, event.currentTarget) }, words(cell.outcome)));
      }),
    );
  const grid = table('Outcomes', ['Call', ...faults.map(words)], calls.map(row));
  const runs = calls.reduce((sum, { cells }) => sum + cells.length, 0);
  return [heading(name, h('span', 'dim', `${count(runs, 'run')} in ${duration(took_ms)}`)), h('div', 'scroll', h('div', 'sweep', grid), chosen)];
}
