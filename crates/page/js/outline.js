// From shapes to lines: which shapes get a line, which share one, and which add nothing.

import { LONGEST_NAME, controlLine, lineOf, optionsOf } from './lines.js';
import { clueOf, contentOf, isClickable, nameOf } from './names.js';
import { CELLS, CONTROLS, DIALOGS } from './roles.js';
import { scrollStates } from './scroll.js';
import { BLOCK, INLINE, flowOf, shorten, textOf, tidy } from './text.js';
import { setOf } from './tree.js';

/** @import { Line } from './lines.js' */
/** @import { Shape } from './scan.js' */

/** They group other lines, and have a ref to narrow a snapshot to. */
const REGIONS = new Set([
  ...DIALOGS,
  ...setOf(`application article banner complementary contentinfo feed form grid listbox
  main menu menubar navigation radiogroup region search table tablist tabpanel toolbar tree treegrid`),
]);
/** Worth a line only with a name. */
const GROUPS = setOf('document figure group list math');
/** Their text is their name. */
const MESSAGES = setOf('alert heading listitem log marquee note status timer tooltip');
const MEDIA = setOf('audio canvas iframe video');
const GAUGES = setOf('meter progressbar spinner');
/** Characters of a line that are not its role or name. */
const PUNCTUATION = 9;
const MOST_INLINE = 8;
const MOST_CELLS = 60;
/** Longer text goes on in another line, so that a budget can cut between them. */
const LONGEST_RUN = 600;

/** @param {Line} line */
const isAnnouncement = ({ role }) => role === 'alert' || role === 'status' || GAUGES.has(role);

/** Whether a line only says the name of another. @param {Line | undefined} line @param {Line} named */
const isCaption = (line, named) =>
  line?.name === named.name && (line.role === 'text' || (line.shape.tag === 'label' && line.role === 'clickable'));

/** An avatar or a thumbnail, before the link or the words that say the same. @param {Line | undefined} line @param {Line} next */
function isSameLink(line, next) {
  if (!line?.name || line.name !== next.name || next.role !== 'link' || line.below.length > 0) return false;
  const [address, nextAddress] = [line, next].map(({ shape }) => shape.element.getAttribute('href'));
  return (line.role === 'img' && !line.handle) || (line.role === 'link' && address === nextAddress && /^[^#]/.test(address ?? ''));
}

/** A line and all that it holds, side by side. @param {Line} line @returns {Line[]} */
const spread = (line) => [{ ...line, inline: [], below: [] }, ...line.inline, ...line.below.flatMap(spread)];

/** Turns shapes into lines. Snapshots and comparisons each say which children they want. */
export class Outliner {
  /** Characters outlined so far. */
  spent = 0;
  /** Subtrees passed over so far. A region that holds one is not empty, though no line is below it. */
  passed = 0;
  /** Show what only a snapshot wants: options and scroll positions. */
  detailed = true;
  /** @type {Line[]} */ lines = [];
  /** The text since the last line. @type {Shape[]} */ #run = [];
  #text = '';
  #inLabel = false;

  /** @param {Shape[]} shapes */
  outline(shapes) {
    return this.#collect(() => shapes.forEach((shape) => this.visit(shape)));
  }

  /** @param {Shape} shape */
  visitKids(shape) {
    for (const kid of shape.kids) this.visit(kid);
  }

  /** Whether a label's text is already shown as the name of its control. @param {Shape} label */
  isRepeated(label) {
    const control = label.scan.shapeOf(/** @type {HTMLLabelElement} */ (label.element).control);
    return Boolean(control && !control.unseen && !control.label && !control.element.hasAttribute('aria-labelledby'));
  }

  /** @param {Shape} shape */
  visit(shape) {
    if (!shape.tag) {
      if (this.#inLabel) return;
      this.#text += shape.text;
      if (shape.text.trim()) this.#run.push(shape);
      return;
    }
    const lines = shape.unseen ? null : this.#linesOf(shape);
    if (lines) {
      if (lines.length > 0) this.endRun();
      for (const line of lines) this.add(line);
      return;
    }
    const [flow, inLabel] = [flowOf(shape), this.#inLabel];
    const edge = () => (flow === BLOCK ? this.endRun() : (this.#text += flow === INLINE ? '' : ' '));
    this.#inLabel ||= shape.tag === 'label' && this.isRepeated(shape);
    edge();
    this.visitKids(shape);
    edge();
    this.#inLabel = inLabel;
  }

  /** @param {Line} line */
  add(line) {
    if (line.handle && isCaption(this.lines.at(-1), line)) this.lines.pop();
    if (this.detailed && isSameLink(this.lines.at(-1), line)) this.lines.pop();
    this.spent += line.role.length + line.name.length + PUNCTUATION;
    this.lines.push(line);
  }

  endRun() {
    const [run, text] = [this.#run, tidy(this.#text)];
    [this.#run, this.#text] = [[], ''];
    const isDecoration = run.every(({ muted }) => muted) ? !/[\p{L}\p{N}]/u.test(text) : /^[|·•,./]?$/.test(text);
    const before = this.lines.at(-1);
    if (isDecoration || (before?.handle && before.name === text)) return;
    const pieces =
      text.length > LONGEST_RUN ? text.match(new RegExp(`.{1,${LONGEST_RUN}}(?: |$)|.{1,${LONGEST_RUN}}`, 'gu')) : null;
    for (const [piece, name] of (pieces ?? [text]).entries()) {
      this.add({ ...lineOf(run[0], 'text', name.trim()), last: run.at(-1), piece });
    }
  }

  /** @param {() => void} visit */
  #collect(visit) {
    const outer = /** @type {const} */ ([this.lines, this.#run, this.#text]);
    [this.lines, this.#run, this.#text] = [[], [], ''];
    visit();
    this.endRun();
    const { lines } = this;
    [this.lines, this.#run, this.#text] = outer;
    return lines;
  }

  /** @param {Shape} shape */
  below(shape) {
    return this.#collect(() => this.visitKids(shape));
  }

  /** Whether all of a shape may go on one line, so that none of it can be passed over. @param {Shape} shape */
  isOneLine(shape) {
    return (shape.role === 'row' || MESSAGES.has(shape.role)) && shape.end - shape.order < 400;
  }

  /** Null for a shape that only passes on its children. @param {Shape} shape @returns {Line[] | null} */
  #linesOf(shape) {
    const { role, element } = shape;
    if (CONTROLS.has(role) || shape.tag === 'select') return [this.#control(shape)];
    if (GAUGES.has(role)) return [{ ...lineOf(shape, role, nameOf(shape) || textOf(shape)), value: shape.value }];
    if (MEDIA.has(role)) return [{ ...controlLine(shape, role, nameOf(shape)), below: this.below(shape) }];
    const clickable = !this.#inLabel && isClickable(shape);
    if (role === 'img') {
      const name = shape.muted ? '' : nameOf(shape);
      if (clickable) return [controlLine(shape, name ? role : 'clickable', name)];
      return name ? [lineOf(shape, role, shorten(name, LONGEST_NAME))] : [];
    }
    const scrolling = scrollStates(element, this.detailed);
    const isStructure = role === 'row' || MESSAGES.has(role) || REGIONS.has(role);
    if (clickable && !isStructure && !scrolling) return this.#clickable(shape);
    const name = role === 'row' || MESSAGES.has(role) ? (shape.label ?? '') : role ? nameOf(shape) : '';
    const busy = shape.states.includes('busy');
    if (!isStructure && !scrolling && !busy && !(name && GROUPS.has(role))) return null;

    const line = lineOf(
      shape,
      isStructure || GROUPS.has(role) ? role : scrolling ? 'scrollable' : role || 'spinner',
      shorten(tidy(name), LONGEST_NAME),
    );
    line.handle = clickable || Boolean(scrolling) || REGIONS.has(role);
    line.states.push(...(clickable ? ['clickable'] : []), ...(scrolling ?? []));
    if (role === 'row' && this.#fillRow(line)) return [line];
    const { passed } = this;
    line.below = this.below(shape);
    if (isCaption(line.below[0], line)) line.below.shift();
    if (MESSAGES.has(role)) return this.#condense(line);
    const [only, second] = line.below;
    if (this.detailed && clickable && only?.role === 'text' && !second) return [{ ...line, inline: [only], below: [] }];
    if (line.below.length > 0 || this.passed > passed || line.name || busy) return [line];
    // A menu that is only an icon until it is opened.
    return clickable ? [{ ...line, states: [...line.states, ['marked', shorten(clueOf(shape), 40)]] }] : [];
  }

  /** @param {Shape} shape */
  #control(shape) {
    const line = controlLine(shape, shape.role, nameOf(shape));
    if (this.detailed) line.states.push(...optionsOf(shape.element));
    const isNested = (/** @type {Shape} */ kid) => kid !== shape && CONTROLS.has(kid.role);
    if (shape.end - shape.order > 2 && shape.all().some(isNested)) {
      line.below = this.below(shape).filter(({ role, name }) => role !== 'text' || !line.name.includes(name));
    } else if (shape.value === undefined && shape.kids.length > 0) {
      // A label or a long name must not hide what the control says.
      const says = line.name.endsWith('…') || shape.label ? contentOf(shape) : '';
      if (says.length > LONGEST_NAME) line.below = this.below(shape);
      else if (/[\p{L}\p{N}]/u.test(says) && !line.name.toLowerCase().includes(says.toLowerCase()))
        line.states.push(['showing', says]);
    }
    return line;
  }

  /** @param {Shape} shape */
  #clickable(shape) {
    const below = this.below(shape);
    const content = contentOf(shape);
    const isWrapper = below.length === 1 && (below[0].handle || isAnnouncement(below[0]));
    if (isWrapper) return below;
    const isLeaf =
      content.length <= LONGEST_NAME &&
      !below.some((line) => line.handle || isAnnouncement(line) || line.below.length > 0 || line.inline.length > 0);
    const line = controlLine(
      shape,
      'clickable',
      isLeaf ? nameOf(shape) || content : nameOf(shape) || shorten(content, 40),
    );
    if (isLeaf && (line.name === content || !content)) return [line];
    return [{ ...line, below: below.filter((kid) => !isCaption(kid, line)) }];
  }

  /** Puts the cells on the row's line, unless the table is there for layout. @param {Line} row */
  #fillRow(row) {
    const all = this.isOneLine(row.shape) ? row.shape.all() : [];
    const cells = all.filter(({ role }) => CELLS.has(role));
    if (
      cells.length === 0 ||
      cells.length > MOST_CELLS ||
      all.some(({ role }, at) => at > 0 && (role === 'row' || role === 'iframe'))
    )
      return false;
    for (const cell of cells) {
      const lines = this.below(cell).flatMap(spread);
      const acts = !lines.some(({ handle }) => handle) && isClickable(cell);
      if (acts || cell.states.length > 0)
        row.inline.push(controlLine(cell, cell.role, nameOf(cell)), ...lines.filter(({ handle }) => handle));
      else if (lines.length !== 1 && lines.every(({ role }) => role === 'text'))
        row.inline.push(lineOf(cell, 'text', lines.map(({ name }) => name).join(' ')));
      else row.inline.push(...lines);
    }
    return true;
  }

  /** A heading, message or list item on one line, where it fits on one. @param {Line} line */
  #condense(line) {
    const { below, role } = line;
    const isBare = !line.handle && !line.name && line.states.length === 0;
    if (below.length === 0) return line.name || line.handle || line.states.includes('busy') ? [line] : [];
    if (role === 'listitem' && isBare && below.length === 1 && below[0].role !== 'text') return below;
    const isFlat = below.every(
      (kid) => kid.below.length + kid.inline.length === 0 && kid.role !== 'iframe' && !kid.folded,
    );
    if (!isFlat || below.length > MOST_INLINE || !this.isOneLine(line.shape)) return [line];
    const text = below.map(({ name }) => name).join(' ');
    if (text.length > LONGEST_RUN) return [line];
    if (!line.name && below.every((kid) => kid.role === 'text')) return [{ ...line, name: text, below: [] }];
    return [{ ...line, inline: below, below: [] }];
  }
}
