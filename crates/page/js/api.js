// What the Rust side calls, by name.

import { approach, area, atPoint, fromFrame, throughFrame } from './aim.js';
import { editElement, editRule, fileInput } from './alter.js';
import { selectPart } from './caret.js';
import { checkElement, checkText } from './checks.js';
import { newOverflow } from './clipping.js';
import { activated, sinceInput } from './delivery.js';
import { namings, position } from './durable.js';
import { assign, choice, distance, focus, isShut, readBack, vet } from './fill.js';
import { find, placedLine } from './find.js';
import { formAudit, formState } from './forms.js';
import { glance } from './glance.js';
import { documentId, elementOf, idOf, nodeOf } from './ids.js';
import { ancestor, ancestorNames, diagnose, frameFacts, listElements, nameElement } from './inspect.js';
import { shapeFor, soleLine, wire } from './lines.js';
import { markdown } from './markdown.js';
import { hiddenMatch, match } from './match.js';
import { layout, scroll, scrollPageTo } from './scroll.js';
import { heading, keepSnapshot, sinceSnapshot, snapshot } from './snapshot.js';
import { clearStorage, readStorage, writeStorage } from './storage.js';
import { adoptListeners, framesWithin, nameFrame, survey, unprobed } from './survey.js';
import { startTrace, stopTrace } from './trace.js';
import { adoptRoots, focusedElement } from './tree.js';
import { vitals } from './vitals.js';
import { changes, gainedElements, nextFrame, tick, unwatch, watch } from './watch.js';

/** @param {{ id: number, placed: boolean }} query */
function describe({ id, placed }) {
  const element = elementOf(id);
  return element ? wire((placed ? placedLine : soleLine)(shapeFor(element))) : { role: 'text', states: ['gone'] };
}

function focused() {
  const element = focusedElement();
  return element && idOf(element);
}

/** What `attempt` reaches. Each turns a request down by throwing a `DOMException`. */
const tools = {
  vitals,
  activated,
  ...{ readStorage, writeStorage, clearStorage },
  ...{ editElement, editRule, fileInput, selectPart },
  ...{ listElements, diagnose, ancestorNames, nameElement, markdown, formState, formAudit, startTrace, stopTrace },
};

/** @param {{ name: keyof typeof tools, query: never }} call */
async function attempt({ name, query }) {
  try {
    return { value: await tools[name](query) };
  } catch (error) {
    if (error instanceof DOMException) return { refusal: [error.name, error.message] };
    throw error;
  }
}

export const api = {
  ...{
    attempt,
    documentId,
    document: () => document,
    element: elementOf,
    alive: (/** @type {number} */ id) => Boolean(nodeOf(id)),
  },
  ...{ survey, unprobed, adoptRoots, adoptListeners, nameFrame, framesWithin },
  ...{ heading, snapshot, keepSnapshot, sinceSnapshot, layout, area, fromFrame },
  ...{ match, hiddenMatch, find, describe, focused, atPoint, checkText, checkElement, namings, position, glance },
  ...{ approach, throughFrame, scroll, scrollPageTo, focus, vet, assign, isShut, choice, distance, readBack },
  ...{ ancestor, frameFacts, sinceInput, newOverflow },
  ...{ watch, nextFrame, tick, gainedElements, changes, unwatch },
};
