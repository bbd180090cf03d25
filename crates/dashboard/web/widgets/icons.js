// Line icons on a grid of 16.

const CIRCLE = 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2';

const PATHS = {
  logo: 'M2 3.5h7M4.5 8H14M8 12.5h4',
  action: 'M4 2.5l8.5 5.5-4 1-2 4z',
  request: 'M2.5 5.5h10L10 3M13.5 10.5h-10L6 13',
  message: 'M2.5 3.5h11v7.5H7l-3 2.5V11H2.5z',
  console: 'M3 4l4 4-4 4M9 12h4',
  navigation: `${CIRCLE}M2 8h12M8 2c-3 3.5-3 8.5 0 12M8 2c3 3.5 3 8.5 0 12`,
  window: 'M2 3h12v10H2zM2 6h12',
  change: 'M8 2.5v7M4.5 6h7M4.5 13h7',
  error: `${CIRCLE}M6 6l4 4M10 6l-4 4`,
  warn: 'M8 2.5l6 11H2zM8 7v2.5M8 11.5v.01',
  chevron: 'M6 4l4 4-4 4',
  close: 'M4 4l8 8M12 4l-8 8',
  clear: `${CIRCLE}M3.8 12.2l8.4-8.4`,
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  play: 'M5 3l8 5-8 5z',
  download: 'M8 2.5v8M5 7.5l3 3 3-3M3 13.5h10',
  upload: 'M8 10.5v-8M5 5.5l3-3 3 3M3 13.5h10',
  plus: 'M8 3v10M3 8h10',
  undo: 'M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H6',
  again: 'M13 8a5 5 0 1 1-1.7-3.8L13 5.7M13 2.5v3.2H9.8',
  trash: 'M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9',
  edit: 'M3 13l.5-3L11 2.5 13.5 5 6 12.5z',
  grip: 'M6 4v.01M10 4v.01M6 8v.01M10 8v.01M6 12v.01M10 12v.01',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3 3',
  copy: 'M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1',
  rule: 'M2 8h4l4-4h4M6 8l4 4h4',
  check: `${CIRCLE}M5.5 8l2 2 3-4`,
  agent: 'M3 5.5h10V13H3zM8 5.5v-3M6 8.5v1M10 8.5v1',
  table: 'M2 3h12v10H2zM2 6.5h12M6 3v10',
  video: 'M2 4h8.5v8H2zM10.5 7L14 5v6l-3.5-2',
  file: 'M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5',
  folder: 'M2 3.5h4L7.5 5H14v7.5H2z',
  code: 'M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5',
  lock: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
  database: 'M3 4c0-2 10-2 10 0s-10 2-10 0v8c0 2 10 2 10 0V4M3 8c0 2 10 2 10 0',
  probe: `${CIRCLE}M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2`,
  person: 'M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M3 13.5c0-5 10-5 10 0',
  process: 'M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5v.01M5 11v.01',
  back: 'M13 8H3M7 4L3 8l4 4',
  forward: 'M3 8h10M9 4l4 4-4 4',
  map: 'M2 4l4-1.5L10 4l4-1.5V12l-4 1.5L6 12l-4 1.5zM6 2.5V12M10 4v9.5',
  theme: 'M13 9.5A5.5 5.5 0 1 1 6.5 3 4.5 4.5 0 0 0 13 9.5',
  keys: 'M1.5 4h13v8h-13zM4.5 6.8v.01M8 6.8v.01M11.5 6.8v.01M5.5 9.5h5',
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = ['svg', 'path'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  svg.setAttribute('viewBox', '0 0 16 16');
  svg.setAttribute('class', `icon icon-${name}`);
  svg.setAttribute('aria-hidden', 'true');
  path.setAttribute('d', PATHS[name]);
  svg.append(path);
  return svg;
}
