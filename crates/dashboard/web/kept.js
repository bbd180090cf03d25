// What a view remembers across a reload, in storage that only this tab has.

/**
 * An object whose properties are stored as they are set.
 * @template {Record<string, string | number | boolean>} State
 * @param {string} name @param {State} initial @returns {State}
 */
export function kept(name, initial) {
  const key = `tapline-${name}`;
  const state = { ...initial, ...JSON.parse(sessionStorage.getItem(key) ?? '{}') };
  return new Proxy(state, {
    set(_, property, value) {
      state[property] = value;
      sessionStorage.setItem(key, JSON.stringify(state));
      return true;
    },
  });
}
