// Which element a person means by a press, and what to call it. It is named at once: the press may take it away.

import { namings, position } from './durable.js';
import { idOf } from './ids.js';
import { shapeFor, soleLine, wire } from './lines.js';
import { match } from './match.js';
import { isClickable } from './names.js';
import { CONTROLS } from './roles.js';
import { current, rescanned } from './survey.js';
import { elementAt, lineage } from './tree.js';

/** @import { Step } from './durable.js' */

/** The Rust side takes the first that can be written as a target. */
const MOST_NAMINGS = 2;

/** The control under the pointer, or else the innermost element there. @param {MouseEvent} event */
export function elementUnder({ clientX, clientY }) {
  rescanned();
  const hit = lineage(elementAt(clientX, clientY)).map((element) => current().shapeOf(element)).find(Boolean);
  if (!hit) return null;
  const control = hit.closest(({ role, tag }) => CONTROLS.has(role) || tag === 'label' || tag === 'summary');
  if (control?.element instanceof HTMLLabelElement) return current().shapeOf(control.element.control)?.element ?? control.element;
  const hasText = hit.kids.some(({ text }) => text.trim());
  return (control ?? (hasText ? hit : (hit.closest(isClickable) ?? hit))).element;
}

/** @param {Step[]} steps */
function matches(steps) {
  /** @type {number[] | null} */
  let within = null;
  for (const step of steps) {
    if (within?.length !== 0) within = match({ within, ...step }).nodes.map(([id]) => id);
  }
  return within ?? [];
}

/** As `durable.rs` chooses, within this document. @param {Element} element @returns {(Step | { nth: number })[][]} */
function lastingNames(element) {
  const alone = [];
  let counted;
  for (const steps of namings({ id: idOf(element) })) {
    const found = matches(steps);
    const place = found.indexOf(idOf(element));
    if (place >= 0 && found.length === 1) alone.push(steps);
    else if (place >= 0) counted = [...steps, { nth: place + 1 }];
    if (alone.length >= MOST_NAMINGS) break;
  }
  return [...alone, ...(counted ? [counted] : []), [{ css: position({ id: idOf(element) }) }]];
}

/** @param {Element} element */
export function describeMeant(element) {
  rescanned();
  return { line: wire(soleLine(shapeFor(element))), names: lastingNames(element) };
}
