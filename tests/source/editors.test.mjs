// The real Monaco and CodeMirror 6 packages.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { call, op, refusal, serve, show, typed, value } from '../support/traffic.mjs';

const TEXT = 'const face = "😀";\nlet total = 1;\nshow(total);';

/** Serves a bundle that defines `make(text, options)`, and gives the tags that load it. */
function bundled(name, contents) {
  const stdin = { contents, resolveDir: fileURLToPath(new URL('.', import.meta.url)) };
  const { outputFiles } = buildSync({ stdin, bundle: true, minify: true, write: false, outdir: 'out', loader: { '.ttf': 'dataurl' } });
  const tag = ({ path, text }) =>
    path.endsWith('.css')
      ? `<link rel=stylesheet href="${serve(typed('text/css', text), { path: `/${name}.css` })}">`
      : `<script src="${serve(typed('text/javascript; charset=utf-8', text), { path: `/${name}.js` })}"></script>`;
  return outputFiles.map(tag).join('');
}

const TAGS = {
  codemirror: bundled(
    'codemirror',
    `import { EditorView, basicSetup } from 'codemirror';
    import { EditorState } from '@codemirror/state';
    import { undo } from '@codemirror/commands';
    window.make = (doc, { readOnly = false, frozen } = {}) => {
      const extensions = [basicSetup, EditorState.readOnly.of(readOnly),
        EditorState.changeFilter.of(() => !frozen), EditorView.updateListener.of((update) => update.docChanged && window.changed?.())];
      const view = new EditorView({ doc, extensions, parent: document.body });
      const type = (insert) => view.dispatch({ changes: { from: 0, insert }, userEvent: 'input.type' });
      return { own: view, type, undo: () => void undo(view), text: () => view.state.doc.toString() };
    };`,
  ),
  monaco: bundled(
    'monaco',
    `import * as monaco from '../../node_modules/monaco-editor/esm/vs/editor/editor.api.js';
    window.MonacoEnvironment = { getWorker: () => new Worker('data:text/javascript,') };
    window.make = (value, { readOnly = false, hidden } = {}) => {
      if (!hidden) window.monaco = monaco;
      const host = document.body.appendChild(document.createElement('div'));
      host.style.height = '150px';
      const editor = monaco.editor.create(host, { value, readOnly });
      editor.onDidChangeModelContent(() => window.changed?.());
      const type = (text) => (editor.setPosition({ lineNumber: 1, column: 1 }), editor.trigger('keyboard', 'type', { text }));
      return { own: editor, type, undo: () => void editor.getModel().undo(), text: () => editor.getValue() };
    };`,
  ),
};

const page = (kind, script) => `<body>${TAGS[kind]}<script>${script}</script>`;
const open = (kind, text = TEXT, options = {}) => show(page(kind, `window.app = make(${JSON.stringify(text)}, ${JSON.stringify(options)})`));
const refused = (tool, args = {}) => refusal('call', { tool, args });
const hashIn = (reply) => reply.match(/hash (?:would be )?([0-9a-f]{12})/)[1];
const patchIn = (reply) => reply.match(/^patch (p\d+)/)[1];
const hashNow = async (target) => hashIn(await op('editor_read', { target, limit: 0 }));
const edit = async (edits, more = {}) => op('editor_edit', { hash: await hashNow(more.target), edits, ...more });

for (const kind of Object.keys(TAGS)) {
  test(`${kind}: a batch is previewed, applied as one undo step, and guarded by the hash`, async () => {
    await open(kind);
    const state = await op('read', { tool: 'editor_read' });
    assert.match(state, new RegExp(`^${kind}.*, hash \\w+, 3 lines, length ${TEXT.length}, cursor at 0\n  const face = "😀";\n`));
    const [hash, at] = [hashIn(state), TEXT.indexOf('1')];
    const edits = [{ find: 'show', text: 'print' }, { start: at, end: at + 1, text: '42' }];
    const preview = await op('read', { tool: 'editor_edit', args: { hash, edits, preview: true } });
    assert.match(preview, /\n {2}-let total = 1;\n {2}-show\(total\);\n {2}\+let total = 42;\n {2}\+print\(total\);$/);
    assert.equal(await value('app.text()'), TEXT);
    assert.match(await refusal('read', { tool: 'editor_edit', args: { hash, edits } }), /read takes only what reads/);

    await value(`void (window.changed = () => console.log('changed'))`);
    const reply = await op('editor_edit', { hash, edits });
    assert.match(reply, new RegExp(`^patch p(\\d+), hash ${hashIn(preview)}\na\\1 made 2 edits in the editor, settled[^]*changed`));
    assert.equal(await value('app.text()'), TEXT.replace('1', '42').replace('show', 'print'));
    assert.match(await refused('editor_edit', { hash, edits }), /^! conflict: the document does not have that hash/);
    assert.equal(await value('app.undo(), app.text()'), TEXT);
  });

  test(`${kind}: typing right before and after an edit is not part of its undo step`, async () => {
    await open(kind, '');
    // The clock stands still, so that CodeMirror takes all three for one burst.
    await value(`Date.now = () => 1; app.type('a')`);
    await edit([{ start: 0, text: 'b' }]);
    await value(`app.type('c')`);
    assert.deepEqual(await value('[app.text(), ...[1, 2, 3].map(() => (app.undo(), app.text()))]'), ['cba', 'ba', 'a', '']);
  });

  test(`${kind}: a rollback is verified, and refuses a document that has moved on`, async () => {
    await open(kind);
    const start = await hashNow();
    const first = patchIn(await edit([{ start: 0, end: 6, text: '' }, { start: 6, end: 10, text: 'a\nb' }, { find: 'show(total);', text: '' }]));
    const second = patchIn(await edit([{ find: '😀', text: 'x' }]));
    assert.match(await refused('editor_rollback', { patch: first }), /has changed since p\d+\nroll back later patches first/);
    await op('editor_rollback', { patch: second });
    assert.match(await op('editor_rollback', { patch: first }), new RegExp(`hash ${start}\na\\d+ rolled back ${first}`));
    assert.equal(await value('app.text()'), TEXT);
    assert.match(await refused('editor_rollback', { patch: first }), /already as it was/);
    assert.match(await refused('editor_rollback', { patch: 'p1' }), /there is no patch p1/);
  });

  test(`${kind}: CRLF changes no hash and no offset`, async () => {
    await open(kind);
    const [edits, replies] = [[{ start: TEXT.indexOf('show'), text: '// a\r\n' }], []];
    replies.push(await edit(edits));
    await open(kind, TEXT.replaceAll('\n', '\r\n'));
    replies.push(await edit(edits));
    assert.equal(hashIn(replies[0]), hashIn(replies[1]));
    const expected = TEXT.replace('show', '// a\nshow');
    assert.equal(await value('app.text()'), kind === 'monaco' ? expected.replaceAll('\n', '\r\n') : expected);
  });

  test(`${kind}: a target picks among several, in a frame too, and a read-only one is refused`, async () => {
    const frame = serve(page(kind, `make('framed')`), { site: 'other' });
    await show(`<iframe src="${frame}"></iframe>${page(kind, `make('one'); make('two', { readOnly: true })`)}`);
    await call('wait', { text: 'framed' });
    assert.match(await refused('editor_read'), /^! ambiguous/);
    const target = 'text "two"';
    assert.match(await op('editor_read', { target }), /read-only.*\n {2}two$/);
    assert.match(await refused('editor_edit', { target, hash: await hashNow(target), edits: [{ start: 0, text: 'x' }] }), /read-only/);

    const [inner] = (await call('snapshot', { target: 'css=iframe' })).match(/(?<=textbox )e\d+/);
    const patch = patchIn(await edit([{ start: 0, text: 'x' }], { target: inner }));
    assert.match(await op('editor_read', { target: inner }), /\n {2}xframed$/);
    await op('editor_rollback', { patch });
    assert.match(await op('editor_read', { target: inner }), /\n {2}framed$/);
  });
}

test('a private editor works once the app registers it', async () => {
  await open('monaco', TEXT, { hidden: true });
  assert.match(await refused('editor_read'), /keeps this editor's object to itself\n.*tapline\.editors/);
  await value(`void (window[Symbol.for('tapline.editors')] ??= new Set()).add(app.own)`);
  await edit([{ find: '1', text: '2' }]);
  assert.equal(await value('app.text()'), TEXT.replace('1', '2'));
});

test('an edit that the page refuses or overwrites is not called a success', async () => {
  const edits = [{ start: 0, text: 'x' }];
  await open('codemirror', TEXT, { frozen: true });
  assert.match(await refused('editor_edit', { hash: await hashNow(), edits }), /the page refused the edit/);
  await open('codemirror');
  await value(`void (window.changed = () => ((window.changed = null), queueMicrotask(() => app.type('y'))))`);
  assert.match(await refused('editor_edit', { hash: await hashNow(), edits }), /^patch p\d+.*\n! the page then changed the document/);
});

test('secrets stay masked, and what is no editor or too large is refused', async () => {
  await open('codemirror', '{"password": "hunter2-77x", "n": 1}');
  const state = await op('editor_read');
  assert.match(state, /edit with find\n.*\[masked:/);
  const whole = [{ start: 0, end: 35, text: state.split('\n').at(-1) }];
  assert.match(await refused('editor_edit', { hash: hashIn(state), edits: whole }), /holds a mask/);
  assert.doesNotMatch(state + (await edit([{ find: 'password', text: 'x' }], { preview: true })), /hunter2/);

  await value(`app.type('x\\n'.repeat(1_000_001))`);
  assert.match(await refused('editor_read'), /^! too_large/);
  await show('<textarea></textarea>');
  assert.match(await refused('editor_read', { target: 'css=textarea' }), /no Monaco or CodeMirror 6 editor/);
});

test('a saved flow makes the same edit in a fresh page', async () => {
  const [from] = (await open('codemirror')).match(/a\d+/);
  const [target] = (await call('snapshot')).match(/(?<=textbox )e\d+/);
  await edit([{ find: 'show(total)', text: 'print(`${total}`)' }], { target });
  await op('expect', { text: 'print' });
  await op('flow_save', { path: 'tapline/edit.yaml', filter: `since:${from}` });
  assert.match(await op('flow_verify', { path: 'tapline/edit.yaml' }), /^passed/);
});
