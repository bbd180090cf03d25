import { createElement, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { ship, version } from './actions.js';

function Shop() {
  const [shown, setShown] = useState('');
  return [
    createElement('button', { key: 1, onClick: () => setShown(version()) }, 'Version'),
    createElement('button', { key: 2, onClick: () => ship({ id: 2, shipping: null }) }, 'Ship'),
    createElement('p', { key: 3 }, shown),
  ];
}

createRoot(document.getElementById('app')).render(createElement(Shop));
import.meta.webpackHot.accept('./actions.js');
