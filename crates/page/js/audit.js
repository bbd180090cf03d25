// axe-core's findings, cut to what a reader needs.

import { about } from './about.js';
import { elementOf } from './ids.js';

/** @typedef {{ element: Element, target: string[], failureSummary?: string }} Offender */
/** @typedef {{ id: string, impact: string, help: string, nodes: Offender[] }} Rule */

const IMPACTS = ['critical', 'serious', 'moderate', 'minor'];
const MOST_ELEMENTS = 3;

/** @param {{ id: number | null }} query */
export async function audit({ id }) {
  const { axe } = /** @type {any} */ (globalThis);
  /** @type {Record<'violations' | 'passes' | 'incomplete', Rule[]>} */
  const result = await axe.run((id && elementOf(id)) || document, { iframes: false, elementRef: true, preload: false });
  const violations = result.violations.toSorted((a, b) => IMPACTS.indexOf(a.impact) - IMPACTS.indexOf(b.impact));
  /** Its first line only says whether to fix one or all of the rest. @param {Offender} offender */
  const brief = ({ element, target, failureSummary = '' }) => ({
    element: about(element),
    selector: target.flat().join(' '),
    why: failureSummary.split('\n')[1]?.trim() ?? '',
  });
  return {
    version: axe.version,
    violations: violations.map(({ id: rule, impact, help, nodes }) => ({ rule, impact, help, count: nodes.length, elements: nodes.slice(0, MOST_ELEMENTS).map(brief) })),
    passes: result.passes.length,
    undecided: result.incomplete.map(({ id: rule }) => rule),
  };
}
