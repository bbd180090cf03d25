// A date or a time whose parts are filled one by one.

import { idOf } from './ids.js';
import { tidy } from './text.js';
import { sectionsOf } from './widgets.js';

const KINDS = /year|month|day(?!period)|hour|minute|second|meridiem|dayperiod/;
const ISO = /^(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)(?:[T ](?<hour>\d\d):(?<minute>\d\d)(?::(?<second>\d\d))?)?$/;

/** @param {Element} section */
const kindOf = (section) => KINDS.exec(`${section.getAttribute('data-type')} ${section.ariaLabel}`.toLowerCase())?.[0] ?? '';

/** What each section is to hold: from an ISO date, or else from the value's parts in turn. @param {Element[]} sections @param {string} value */
function textsFor(sections, value) {
  if (!value.trim()) return sections.map(() => '');
  const kinds = sections.map(kindOf);
  const named = { ...ISO.exec(value.trim())?.groups };
  if (named.hour && kinds.some((kind) => /meridiem|period/.test(kind))) {
    named.meridiem = named.dayperiod = Number(named.hour) < 12 ? 'A' : 'P';
    named.hour = String(Number(named.hour) % 12 || 12).padStart(2, '0');
  }
  const texts = kinds.every((kind) => named[kind]) ? kinds.map((kind) => named[kind]) : (value.match(/\d+|\p{L}+/gu) ?? []);
  return texts.length === sections.length ? texts : null;
}

/** @param {Element} element @param {string} value */
export function vetSections(element, value) {
  const sections = sectionsOf(element);
  const parts = sections.map((section) => kindOf(section) || 'part').join(', ');
  return textsFor(sections, value) ? null : { kind: 'format', expected: `its ${parts} in that order, or an ISO date such as 2026-03-31` };
}

/** @param {Element} element @param {string} value @returns {[number, string][]} */
export function planSections(element, value) {
  const sections = sectionsOf(element);
  return (textsFor(sections, value) ?? []).map((text, at) => [idOf(sections[at]), text]);
}

/** @param {Element} element @param {string} value */
export function readSections(element, value) {
  const sections = sectionsOf(element);
  const holds = (/** @type {string} */ text, /** @type {number} */ at) => {
    const [shown, number] = [tidy(sections[at].textContent ?? ''), sections[at].ariaValueNow];
    if (!text) return !/\d/.test(shown);
    return /^\d/.test(text) ? [number, shown].some((held) => Number(held) === Number(text)) : shown.toLowerCase().startsWith(text.toLowerCase());
  };
  const holder = sections[0]?.closest('[role=group]') ?? element;
  const shown = [...holder.children].filter((kid) => sections.some((section) => kid.contains(section)) || !kid.querySelector('button, legend'));
  const text = shown.map((kid) => kid.textContent).join('').replace(/[\u2066-\u2069\u200e]/g, '');
  return { value: tidy(text), matches: Boolean(textsFor(sections, value)?.every(holds)) };
}
