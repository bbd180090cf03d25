// The read-only source viewer. Its tree holds only what was opened: no folder is ever listed.

/** @import { SourceFile, View } from '../types.js' */
import { call } from '../api.js';
import { dispatch, fill, h, isTyping, redraw, stepFocus } from '../dom.js';
import { kept } from '../kept.js';
import { go } from '../route.js';
import { code } from '../widgets/code.js';
import { icon } from '../widgets/icons.js';
import { heading } from '../widgets/library.js';
import { badge, button, empty, problem, searchBox } from '../widgets/parts.js';
import { split } from '../widgets/split.js';
import { attempt, copy, toast } from '../widgets/toast.js';
import { probeDialog, showProbes } from './probes.js';

/** @typedef {{ folders: Map<string, Folder>, files: [string, SourceFile][] }} Folder */

/** @param {SourceFile[]} files */
function treeOf(files) {
  /** @type {() => Folder} */
  const fresh = () => ({ folders: new Map(), files: [] });
  const root = fresh();
  for (const file of files.toSorted((a, b) => a.file.localeCompare(b.file))) {
    const steps = file.file.split(/[\\/]/);
    const name = steps.pop() ?? '';
    const enter = (/** @type {Folder} */ { folders }, /** @type {string} */ step) => /** @type {Folder} */ (folders.get(step) ?? folders.set(step, fresh()).get(step));
    steps.reduce(enter, root).files.push([name, file]);
  }
  return root;
}

/** @returns {View & { watch(current: string): Promise<void> }} */
export function sourceView() {
  /** @type {SourceFile[]} */
  let files = [];
  /** @type {number | undefined} */
  let latest;
  const state = kept('source', { chosen: '' });
  let [chosen, shown] = [state.chosen, ''];
  /** The lines that show, and their file. @type {[Element, string] | undefined} */
  let showing;
  const search = searchBox('Filter open files', 'Filter', () => attempt(draw));
  /** @type {Set<string>} */
  const closed = new Set();
  /** @type {HTMLElement} */
  const tree = h('nav', { class: 'scroll tree', 'aria-label': 'Open files', onkeydown: (event) => dispatch(event, { ArrowUp: () => step(-1), ArrowDown: () => step(1) }) });
  const pane = h('div', 'pane');
  const tools = h('div', 'toolbar', search.element, button('Close all', () => call('source_close'), { kind: 'quiet' }));
  const panes = split(h('div', 'pane side', tools, tree), pane, 22);
  const none = empty('code', 'No file is open', 'Choose a frame of a stack in the timeline, or have an agent show you a file.', 'tapline source open src/app.js:14');
  panes.hidden = none.hidden = true;

  const step = (/** @type {number} */ by) => stepFocus(tree, '[data-key]', by);

  /** A folder that holds only one other shares its line. @param {Folder} folder @param {string} above @returns {HTMLElement} */
  function drawFolder({ folders, files }, above) {
    const drawInner = (/** @type {[string, Folder]} */ [name, folder]) => {
      while (folder.folders.size === 1 && !folder.files.length) [[name, folder]] = [...folder.folders].map(([next, inner]) => /** @type {const} */ ([`${name}/${next}`, inner]));
      const key = `${above}${name}/`;
      const ontoggle = (/** @type {ToggleEvent} */ { newState }) => (newState === 'open' ? closed.delete(key) : closed.add(key));
      return h('li', {}, h('details', { open: !closed.has(key), ontoggle }, h('summary', { 'data-key': key }, icon('chevron'), icon('folder'), name || '/'), drawFolder(folder, key)));
    };
    const drawFile = (/** @type {[string, SourceFile]} */ [name, { path }]) =>
      h('li', {}, h('button', { 'aria-current': path === chosen && 'true', 'data-key': path, onclick: () => ((chosen = path), attempt(draw)) }, icon('file'), name));
    return h('ul', {}, [...folders].map(drawInner), files.map(drawFile));
  }

  async function draw() {
    [panes.hidden, none.hidden] = [!files.length, files.length > 0];
    const file = files.find(({ path }) => path === chosen) ?? files.at(-1);
    state.chosen = chosen = file?.path ?? '';
    const listed = files.filter((one) => one.file.toLowerCase().includes(search.input.value.trim().toLowerCase()));
    redraw(tree, [listed, chosen], () => drawFolder(treeOf(listed), ''));
    const wanted = JSON.stringify(file ?? null);
    if (!file || wanted === shown || element.hidden) return;
    shown = wanted;
    const { path, line, by } = file;
    const text = await call('sources', { path }).then(({ lines }) => code(lines.join('\n')), problem);
    if (wanted !== shown) return;
    const marked = text.querySelector(`[data-line="${line}"]`);
    const probe = (/** @type {number} */ number) => probeDialog(path, file.file, number, text.querySelector(`[data-line="${number}"]`)?.textContent ?? '');
    // A line's number is drawn in its padding.
    text.addEventListener('click', ({ target, offsetX }) => {
      const isOnNumber = target instanceof HTMLElement && target.dataset.line && offsetX < parseFloat(getComputedStyle(target).paddingLeft);
      if (isOnNumber) probe(Number(target.dataset.line));
    });
    showing = [text, file.file];
    const head = heading(
      [file.file, line && h('span', 'dim', `:${line}`)],
      line && !marked && text.matches('.code') && badge(`it has no line ${line}`, 'warn'),
      h('span', 'dim', `opened by ${by}`),
      line && marked && button('Probe this line', () => probe(line), { icon: 'probe', bare: true }),
      button('Read it again', () => (shown = ''), { icon: 'again', bare: true }),
      button('Copy path', () => copy(line ? `${path}:${line}` : path), { icon: 'copy', bare: true }),
      button('Close the file', () => call('source_close', { path }), { icon: 'close', bare: true }),
    );
    fill(pane, head, h('div', { class: 'scroll file', tabindex: 0, role: 'region', 'aria-label': file.file }, text));
    marked?.setAttribute('aria-current', 'location');
    // The blocks around it have only a guessed height until they are laid out.
    const block = marked?.parentElement;
    for (const near of [block?.previousElementSibling, block, block?.nextElementSibling]) near?.classList.add('near');
    marked?.scrollIntoView({ block: 'center', inline: 'start' });
  }

  const element = h('section', { class: 'view', 'aria-label': 'Source' }, panes, none);
  return {
    element,
    refresh: async () => showing && showProbes(...showing),
    /** A file that was just opened comes to the front, unless the user is in the middle of something. */
    async watch(current) {
      files = (await call('sources')).files;
      const last = files.at(-1);
      if (last && last.serial > (latest ?? 0)) {
        if (latest !== undefined || !chosen) chosen = last.path;
        const isBusy = current === 'waiting' || isTyping(document.activeElement) || document.querySelector('dialog[open]');
        if (latest !== undefined && isBusy) toast(`${last.by} opened ${last.file}`, { label: 'Show', act: () => go('source') });
        else if (latest !== undefined) go('source');
      }
      latest = Math.max(latest ?? 0, last?.serial ?? 0);
      await draw();
    },
  };
}
