// What the Rust side calls, by name.

import { approach, atPoint, fromFrame, throughFrame } from './aim.js';
import { editElement, editRule, fileInput } from './alter.js';
import { audit } from './audit.js';
import { ownText, selectPart } from './caret.js';
import { checkElement, checkText } from './checks.js';
import { newOverflow } from './clipping.js';
import { controls, hindrance, lastingTexts } from './controls.js';
import { activated, afterTyping, sinceInput } from './delivery.js';
import { namings, position } from './durable.js';
import { assign, copy, distance, focus, paste, readBack, steps, takesOnlyKeys, vet } from './fill.js';
import { find, placedLine } from './find.js';
import { formAudit, formState } from './forms.js';
import { glance } from './glance.js';
import { documentId, elementOf, idOf } from './ids.js';
import { ancestor, ancestorNames, diagnose, frameFacts, listElements, nameElement } from './inspect.js';
import { alive, successors } from './items.js';
import { afterPress, afterRelease, expectPress } from './landing.js';
import { shapeFor, soleLine, wire } from './lines.js';
import { markdown } from './markdown.js';
import { hiddenMatch, match } from './match.js';
import { hasJustChosen } from './options.js';
import { area, cutOff } from './picture.js';
import { layout, scroll, scrollPageTo } from './scroll.js';
import { heading, keepSnapshot, sinceSnapshot, snapshot } from './snapshot.js';
import { clearStorage, readStorage, writeStorage } from './storage.js';
import { adoptListeners, framesWithin, nameFrame, survey, unprobed } from './survey.js';
import { startTrace, stopTrace } from './trace.js';
import { adoptRoots, focusedElement } from './tree.js';
import { vitals } from './vitals.js';
import { changes, gainedElements, holdTimers, nextFrame, stir, tick, unwatch, watch } from './watch.js';

/** @param {{ id: number, placed: boolean }} query */
function describe({ id, placed }) {
  const element = elementOf(id);
  return element ? wire((placed ? placedLine : soleLine)(shapeFor(element))) : { role: 'text', states: ['gone'] };
}

/** For a number that has ended because its node shows another item. @param {number} id */
function replacement(id) {
  const { shape, item, isSplit } = successors(id) ?? {};
  return shape ? { node: wire(placedLine(shape)), item: item && wire(placedLine(item)), isSplit } : null;
}

function focused() {
  const element = focusedElement();
  return element && idOf(element);
}

/** What `attempt` reaches. Each turns a request down by throwing a `DOMException`. */
const tools = {
  vitals,
  activated,
  audit,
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
    alive,
    replacement,
  },
  ...{ survey, unprobed, adoptRoots, adoptListeners, nameFrame, framesWithin },
  ...{ heading, snapshot, keepSnapshot, sinceSnapshot, layout, area, fromFrame },
  ...{ match, hiddenMatch, find, describe, focused, atPoint, checkText, checkElement, namings, position, glance },
  ...{ approach, throughFrame, scroll, scrollPageTo, focus, vet, assign, distance, readBack, ...steps },
  ...{ takesOnlyKeys, paste, copy, ownText, hasJustChosen, expectPress, afterPress, afterRelease, afterTyping, cutOff },
  ...{ ancestor, frameFacts, sinceInput, newOverflow, controls, hindrance, lastingTexts },
  ...{ watch, nextFrame, tick, gainedElements, changes, unwatch, holdTimers, stir },
};
