// Light or dark: the system's choice, unless the user makes another.

import { button } from './widgets/parts.js';

const KEPT_AS = 'tapline-theme';
const system = matchMedia('(prefers-color-scheme: dark)');

export function themeButton() {
  const { dataset } = document.documentElement;
  const systems = () => (system.matches ? 'dark' : 'light');
  const apply = () => (dataset.theme = localStorage.getItem(KEPT_AS) ?? systems());
  function flip() {
    const next = dataset.theme === 'dark' ? 'light' : 'dark';
    if (next === systems()) localStorage.removeItem(KEPT_AS);
    else localStorage.setItem(KEPT_AS, next);
    apply();
  }
  apply();
  system.addEventListener('change', apply);
  return button('Switch theme', flip, { icon: 'theme', bare: true });
}
