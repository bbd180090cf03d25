// This document's part of a snapshot. Long lists are outlined only around the viewport; the Rust side fits the budget.

import { compare, report } from './diff.js';
import { idOf, nodeOf } from './ids.js';
import { lineOf, soleLine, wireTree } from './lines.js';
import { hasRole } from './match.js';
import { frontOf } from './modal.js';
import { Outliner } from './outline.js';
import { aboutPdf, isPdf, pdfText } from './pdf.js';
import { intersectsViewport } from './presence.js';
import { CONTROLS } from './roles.js';
import { scrollStates } from './scroll.js';
import { current, scopeOf, shapesWithin } from './survey.js';
import { tidy } from './text.js';
import { focusedElement } from './tree.js';

/** @import { Line } from './lines.js' */
/** @import { Scan, Shape } from './scan.js' */
/** @import { Within } from './survey.js' */

/** This many like siblings are a list, of which the first few show what the rest are like. */
const LIST = 10;
const SAMPLES = 3;
/** So many siblings of any kinds, as in a long article, are also outlined only in part. */
const CROWD = 300;
/** `markdown` has the rest. */
const MOST_PDF_LINES = 5000;
/** More than any token takes, so that the budget and not this script decides where a list ends. */
const CHARACTERS_FOR_A_TOKEN = 4.5;

/** @type {Scan | undefined} */
let snapshotted;

class Windowed extends Outliner {
  /** @param {number} budget @param {number | null} from The order of the shape to resume at, if paging. */
  constructor(budget, from) {
    super();
    this.allowance = budget * CHARACTERS_FOR_A_TOKEN;
    this.from = from;
  }

  /** @param {Shape} shape */
  visitKids({ kids }) {
    if (
      kids.length > CROWD &&
      kids.filter(({ tag }) => tag).length > CROWD &&
      new Set(kids.slice(10, 40).map(({ tag }) => tag)).size > 2
    ) {
      return this.visitList(kids, (kid) => this.visit(kid));
    }
    for (let at = 0; at < kids.length;) {
      let [end, size] = [at, 0];
      for (; kids[at].tag && end < kids.length; end++) {
        if (kids[end].tag === kids[at].tag) size++;
        else if (kids[end].tag || kids[end].text.trim()) break;
      }
      end = Math.max(end, at + 1);
      const run = kids.slice(at, end);
      if (size < LIST) run.forEach((kid) => this.visit(kid));
      else this.visitList(run, (kid) => this.visit(kid));
      at = end;
    }
  }

  /** @param {Shape[]} items @param {(item: Shape) => void} visit */
  visitList(items, visit) {
    const { from } = this;
    const inView = (/** @type {Shape} */ item) => item.tag && intersectsViewport(item.element.getBoundingClientRect());
    const isLong = items[items.length - 1].end - items[0].order > this.allowance / 20;
    let start =
      from === null ? Math.max(0, items.findIndex(inView)) : items.findLastIndex(({ order }) => order <= from);
    if (start < 0 || !isLong) start = 0;
    this.#fold(items.slice(0, start));
    let [at, shown, spent] = [start, 0, this.spent];
    for (; at < items.length && this.spent - spent <= this.allowance; at++) {
      const first = this.lines.length;
      visit(items[at]);
      if (from !== null && items[at].order <= from) spent = this.spent;
      if (this.lines.length > first && ++shown > SAMPLES)
        this.lines.slice(first).forEach((line) => (line.repeat = true));
    }
    this.#fold(items.slice(at));
  }

  /** @param {Shape[]} shapes */
  #fold(shapes) {
    const items = shapes.filter(({ tag }) => tag);
    if (items.length === 0) return;
    this.endRun();
    const [{ role }] = items;
    this.add({
      ...lineOf(items[0], role && items.every((item) => item.role === role) ? role : 'item', ''),
      folded: items.length,
    });
  }
}

/** @param {Shape} shape @param {string} words @returns {Line} */
const remark = (shape, words) => ({ ...lineOf(shape, '…', ''), states: [words] });

/** @param {{ within: Within, budget: number, role: string | null, after: number | null }} query */
export function snapshot({ within, budget, role, after }) {
  if (isPdf() && !within && !role) return pdfLines();
  const scan = current();
  const outliner = new Windowed(budget, after === null ? null : (scan.shapeOf(nodeOf(after))?.order ?? -1));
  const front = within ? [] : frontOf(scan);
  if (role) {
    const shapes = (front.length > 0 ? front.flatMap((shape) => shape.all()) : shapesWithin(within)).filter((shape) =>
      hasRole(shape, role),
    );
    const row = (/** @type {Shape} */ shape) =>
      role === 'row' ? { ...outliner.outline([shape])[0], below: [], handle: true } : null;
    if (shapes.length > 0) outliner.visitList(shapes, (shape) => outliner.add({ ...soleLine(shape), ...row(shape) }));
    return wireTree(outliner.lines);
  }
  const lines = front.length > 0 ? behindModal(front, outliner) : outliner.outline(scopeOf(within));
  const position = !within && front.length === 0 && scrollStates(document.scrollingElement, true, true);
  if (position && after === null) lines.unshift(remark(scan.root, `page ${position.join(' ')}`));
  const focused = focusedElement();
  const mark = (/** @type {Line} */ line) => {
    if (line.shape.node === focused && CONTROLS.has(line.role)) line.states.push('focused');
    if (line.role === 'main' && document.title.startsWith(line.name)) line.name = '';
    // That is how a select is, until it says `expanded`.
    if (line.role === 'combobox') line.states = line.states.filter((state) => state !== 'collapsed');
    [...line.inline, ...line.below].forEach(mark);
  };
  lines.forEach(mark);
  return wireTree(lines);
}

/** In place of the viewer's own buttons. */
async function pdfLines() {
  const [text, { root }] = [await pdfText(), current()];
  const lines = (text ?? '').split('\n').map(tidy).filter(Boolean).slice(0, MOST_PDF_LINES);
  return wireTree([remark(root, aboutPdf(text)), ...lines.map((words, at) => ({ ...lineOf(root, 'text', words), piece: at + 1 }))]);
}

/** @param {Shape[]} front @param {Outliner} outliner */
function behindModal([modal, ...popups], outliner) {
  const inside = outliner.outline([modal]);
  const lead =
    inside.length === 1 && inside[0].shape === modal ? inside[0] : { ...lineOf(modal, 'clickable', ''), below: inside };
  const isBehind = (/** @type {Shape} */ shape) =>
    CONTROLS.has(shape.role) && ![modal, ...popups].some((at) => at.holds(shape));
  const behind = modal.scan.shapes.filter(isBehind).length;
  const rest = `the rest of the page is behind the modal${behind > 0 ? `, with ${behind} control${behind > 1 ? 's' : ''}` : ''}`;
  const role = lead.role === 'clickable' ? 'dialog' : lead.role;
  return [
    { ...lead, role, handle: true, states: [...lead.states, 'modal'] },
    ...outliner.outline(popups),
    remark(modal, `${rest}; the target css=body shows it`),
  ];
}

export const heading = () => ({
  url: location.href,
  title: document.title,
  root: idOf(current().root.node),
  snapshotted: Boolean(snapshotted),
});

export function keepSnapshot() {
  snapshotted = current();
}

/** @param {{ within: Within, most: number }} query */
export function sinceSnapshot({ within, most }) {
  const scope = scopeOf(within).map(({ node }) => node);
  const isInScope = (/** @type {Shape} */ shape) => !within || shape.closest(({ node }) => scope.includes(node));
  const { changes, unread } = compare(snapshotted, current());
  return report(
    changes.filter(({ line }) => isInScope(line.shape)),
    most,
    within ? 0 : unread,
  );
}
