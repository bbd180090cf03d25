// Which view shows is in the fragment, as `#rules` or `#timeline/since:a4`, so that Back and Reload work.

/** @param {string} view @param {string} [what] */
export const href = (view, what) => `#${view}${what === undefined ? '' : `/${encodeURIComponent(what)}`}`;

/** @param {string} view @param {string} [what] */
export function go(view, what) {
  location.hash = href(view, what);
}

/** What a link asks for is done once, and leaves the address. */
export function takeRoute() {
  const [view, what] = location.hash.slice(1).split('/');
  if (what === undefined) return { view };
  history.replaceState(null, '', href(view));
  return { view, what: new URLSearchParams(`what=${what}`).get('what') ?? '' };
}
