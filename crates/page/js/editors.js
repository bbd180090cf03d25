// Monaco and CodeMirror 6, through their own objects. This runs among the page's scripts, since those hold them.
// Offsets count UTF-16 units in the text with `\n` for each line break, whatever the editor keeps.

/**
 * @typedef {{ start: number, end: number, text: string }} Change
 * @typedef {object} Editor
 * @property {'monaco' | 'codemirror'} editor
 * @property {() => string} text
 * @property {() => { language: string | undefined, selection: number[], readonly: boolean }} facts
 * @property {(changes: Change[]) => void} change As one undo step.
 * @property {(offset: number) => void} placeCaret
 * @typedef {{ refusal: 'none' | 'several' | 'private' | 'large' | 'malformed' | 'changed' }} Refusal
 */

const ROOTS = '.cm-editor, .monaco-editor[data-uri]';
/** Monaco's `EndOfLinePreference.LF`. */
const LF = 1;

/** @param {any} view @returns {Editor} */
function codeMirror(view) {
  return {
    editor: 'codemirror',
    text: () => view.state.doc.toString(),
    facts: () => ({
      language: view.contentDOM.dataset.language,
      selection: [view.state.selection.main.from, view.state.selection.main.to],
      readonly: view.state.readOnly || view.contentDOM.contentEditable === 'false',
    }),
    change(all) {
      const changes = all.map(({ start, end, text }) => ({
        from: start,
        to: end,
        insert: text.replaceAll('\n', view.state.lineBreak),
      }));
      // The history joins a change to the last one only if it is typing, and only if no selection was set in between.
      view.dispatch({ changes, userEvent: 'input.tapline' });
      view.dispatch({ selection: view.state.selection });
    },
    placeCaret: (anchor) => view.dispatch({ selection: { anchor: Math.min(anchor, view.state.doc.length) }, scrollIntoView: true }),
  };
}

/** Its line and column, counted from 1. @param {string} text @param {number} offset */
function positionIn(text, offset) {
  const lines = text.slice(0, offset).split('\n');
  return { lineNumber: lines.length, column: lines[lines.length - 1].length + 1 };
}

/** @param {any} editor @returns {Editor} */
function monaco(editor) {
  const model = editor.getModel();
  const text = () => model.getValue(LF, false);
  /** @param {{ lineNumber: number, column: number }} position */
  const offsetOf = (position) => model.getOffsetAt(position) - (position.lineNumber - 1) * (model.getEOL().length - 1);
  return {
    editor: 'monaco',
    text,
    facts: () => ({
      language: model.getLanguageId?.(),
      selection: [editor.getSelection().getStartPosition(), editor.getSelection().getEndPosition()].map(offsetOf),
      readonly: Boolean(editor.getRawOptions().readOnly),
    }),
    change(all) {
      const whole = text();
      const edits = all.map(({ start, end, text }) => {
        const [from, to] = [positionIn(whole, start), positionIn(whole, end)];
        const range = { startLineNumber: from.lineNumber, startColumn: from.column, endLineNumber: to.lineNumber, endColumn: to.column };
        return { range, text };
      });
      editor.pushUndoStop();
      editor.executeEdits('tapline', edits);
      editor.pushUndoStop();
    },
    placeCaret(offset) {
      editor.setPosition(positionIn(text(), offset));
      editor.revealPosition(editor.getPosition());
    },
  };
}

/** The editor's outermost element. @param {Element | undefined} target @returns {Element[]} */
function rootsFor(target) {
  const around = target?.closest(ROOTS);
  if (around) return [around];
  const all = [...(target ?? document).querySelectorAll(ROOTS), ...(target?.shadowRoot?.querySelectorAll(ROOTS) ?? [])];
  // An editor's find box or peek view may be an editor too.
  return all.filter((root) => !root.parentElement?.closest(ROOTS) && root.checkVisibility());
}

/** @param {Element | undefined} target @returns {Editor | Refusal} */
function find(target) {
  const [root, ...others] = rootsFor(target);
  if (!root || others.length) return { refusal: root ? 'several' : 'none' };
  const page = /** @type {any} */ (globalThis);
  // Where `EditorView.findFromDOM` looks, in later and in earlier releases.
  const content = /** @type {any} */ (root.querySelector('.cm-content'));
  const attached = content?.cmTile?.root?.view ?? content?.cmView?.rootView?.view;
  const known = [
    ...(page[Symbol.for('tapline.editors')] ?? []),
    ...(page.monaco?.editor?.getEditors?.() ?? []),
    attached,
  ];
  const view = known.find((one) => one?.dom === root && one.dispatch);
  const editor = known.find((one) => one?.getDomNode?.() === root && one.executeEdits);
  if (view) return codeMirror(view);
  return editor ? monaco(editor) : { refusal: 'private' };
}

/**
 * Gives the document, after making `changes` if it still is `expected`.
 * @param {Element | undefined} target
 * @param {{ longest: number, expected?: string, changes?: Change[], caret?: number }} request
 */
export function operate(target, { longest, expected, changes, caret }) {
  const found = find(target);
  if ('refusal' in found) return found;
  if (changes) {
    if (found.text() !== expected) return { refusal: 'changed' };
    found.change(changes);
    if (caret !== undefined) found.placeCaret(caret);
  }
  const text = found.text();
  if (text.length > longest) return { refusal: 'large' };
  return text.isWellFormed() ? { editor: found.editor, text, ...found.facts() } : { refusal: 'malformed' };
}
