// The list of keys.

import { h } from './dom.js';
import { dialog } from './widgets/dialog.js';

const KEYS = {
  Everywhere: { '1 … 8': 'Go to a view', '/': 'Filter', '↑ ↓': 'Move in a list', '?': 'This list' },
  Timeline: {
    '← →': 'Fold or unfold an action',
    'Home End': 'First row, last row',
    Enter: 'Go to the detail',
    Esc: 'Close the detail',
    m: 'Mock the request',
    p: 'Pause or resume',
  },
  Live: { 'Shift+Esc': 'Take the keyboard back from the page' },
  Rules: {
    n: 'New rule',
    Enter: 'Edit',
    Space: 'Switch on or off',
    'Alt+↑ Alt+↓': 'Move, across groups too',
    Delete: 'Delete',
    'Ctrl+Z': 'Undo the latest change',
    'Ctrl+Enter': 'Save, in the editor',
  },
};

export function showKeys() {
  const entry = (/** @type {[string, string]} */ [keys, what]) => [
    h('dt', {}, keys.split(' ').map((key) => (key === '…' ? key : h('kbd', {}, key)))),
    h('dd', {}, what),
  ];
  dialog('Keys', Object.entries(KEYS).map(([where, keys]) => h('section', {}, h('h3', {}, where), h('dl', 'facts keys', Object.entries(keys).flatMap(entry)))));
}
