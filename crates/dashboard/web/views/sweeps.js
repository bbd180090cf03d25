// Sweep tables: each of a flow's calls under each fault. A sweep leaves its table as an artifact.

/** @import { Artifact, Cell, Sweep } from '../types.js' */
import { call } from '../api.js';
import { fill, h } from '../dom.js';
import { count, duration, moment, words } from '../format.js';
import { change } from '../rules/change.js';
import { json } from '../widgets/code.js';
import { heading, library } from '../widgets/library.js';
import { badge, button, empty, facts, fold, note, reply, table } from '../widgets/parts.js';
import { toast } from '../widgets/toast.js';

/** @param {string} name @returns {Promise<Sweep>} */
const read = async (name) => JSON.parse((await call('artifact_read', { name, limit: 10_000_000 })).text);

/** @param {Cell} cell */
const toneOf = ({ outcome, reproduce }) => (reproduce ? 'bad' : outcome === 'handled' ? 'good' : 'warn');

/** An artifact is only a file, so it may name the arguments and not just any operation. */
const RULE_MAKERS = ['mock', 'rule_add'];
/** The ids of the rules that were added from here, by their calls. @type {Map<string, string>} */
const added = new Map();

/** @param {NonNullable<Cell['reproduce']>} made */
async function addOnce(made) {
  const id = added.get(JSON.stringify(made));
  if (id && (await call('rule_get', { id }).catch(() => false))) return toast(`It is there already, as ${id}`);
  added.set(JSON.stringify(made), (await change(made.tool, made.args)).id);
}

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
  return isJudged ? badge('none bad', 'good') : badge('inconclusive', 'warn');
}

/** @param {Sweep} sweep */
function show(sweep) {
  const { name, took_ms, calls, text } = sweep;
  const faults = [...new Set(calls.flatMap(({ cells }) => cells.map(({ fault }) => fault)))];
  const chosen = h('div', { 'aria-live': 'polite' }, note('Choose a cell for its evidence.'));

  /** @param {Sweep['calls'][0]} swept @param {Cell} cell @param {HTMLElement} pressed */
  function choose({ call: label, step, action }, cell, pressed) {
    grid.querySelectorAll('button').forEach((other) => (other.ariaPressed = String(other === pressed)));
    const { fault, outcome, evidence, reproduce } = cell;
    fill(
      chosen,
      fold(`${label} under ${words(fault)}`, facts([['Outcome', badge(words(outcome), toneOf(cell))], ['Evidence', evidence], [`Step ${step}`, action]])),
      reproduce &&
        RULE_MAKERS.includes(reproduce.tool) &&
        fold('The rule that reproduces it', json(reproduce.args), note(button('Add this rule', () => addOnce(reproduce), { icon: 'plus' }))),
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
  const head = heading([name, ' ', markOf(sweep)], h('span', 'dim', `${count(runs, 'run')} in ${duration(took_ms)}`));
  return [head, h('div', 'scroll', h('div', 'sweep', grid), chosen, text && fold('Reply', reply(text)))];
}
