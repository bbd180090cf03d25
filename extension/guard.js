// The pages that are never relayed: the browser's own, an extension's, and tapline's dashboard, where an agent could
// approve its own requests.

/** Ports that have shown the dashboard. Any page there could use the user's sign-in to it. @type {Set<string>} */
export const dashboardPorts = new Set();

/** Every route of a dashboard is under this. The daemon's `dashboard.rs` has the same. */
const DASHBOARD_PATH = '/__tapline/';

/** Null unless the dashboard could be served there. @param {string} url */
export function loopbackPort(url) {
  if (!URL.canParse(url)) return null;
  const { protocol, hostname, port } = new URL(url);
  return protocol === 'http:' && ['127.0.0.1', 'localhost'].includes(hostname) ? port : null;
}

/** @param {string} url */
const hasDashboardPath = (url) => new URL(url).pathname.startsWith(DASHBOARD_PATH);

/** The title keeps a mistyped address from barring an app's port. @param {chrome.tabs.Tab} tab */
export function watchForDashboard({ url = '', title = '' }) {
  const port = loopbackPort(url);
  const isNew = port !== null && hasDashboardPath(url) && /(^|\s)tapline$/.test(title) && !dashboardPorts.has(port);
  if (isNew) dashboardPorts.add(port);
  return isNew;
}

/** Why a tab at this address is out of bounds, if it is. @param {string} url */
export function obstacleAt(url) {
  const port = loopbackPort(url);
  if (port !== null && (dashboardPorts.has(port) || hasDashboardPath(url))) return "tapline's dashboard is for the user alone";
  return /^(https?:|file:|data:|blob:(https?:|null)|about:blank)/i.test(url) ? null : "the browser's and extensions' own pages are out of bounds";
}
