// What the popup and the options share. Whatever comes from a page or the daemon is set as text.

/** @typedef {ReturnType<typeof import('../background.js').view>} View */

/** @param {string} id */
export const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** Asks the service worker. @param {string} ask */
export async function request(ask, more = {}) {
  const { result, error } = await chrome.runtime.sendMessage({ ask, ...more });
  if (error) throw new Error(error);
  return result;
}

/** Shows the view now, and again whenever it changes. @param {number | undefined} tab @param {(view: View) => void} show */
export function follow(tab, show = () => {}) {
  const update = async () => {
    const view = /** @type {View} */ (await request('view', { tab }));
    element('standing').dataset.state = view.standing.state;
    element('standing-text').textContent = view.standing.text;
    element('standing-hint').textContent = view.standing.hint ?? '';
    show(view);
  };
  chrome.storage.session.onChanged.addListener(update);
  return update().then(() => update);
}
