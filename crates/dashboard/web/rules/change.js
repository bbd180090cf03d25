// Changing rules, always with a way back.

/** @import { Change } from '../types.js' */
import { call } from '../api.js';
import { toast } from '../widgets/toast.js';

/** @param {number} [change] By default the latest that stands. */
export async function undo(change) {
  const { undone } = await call('rule_undo', { change });
  toast(`Undone: ${undone.what}`);
}

/** Makes the call, and says what the history made of it. @param {string} tool @param {object} args */
export async function change(tool, args) {
  /** @type {() => Promise<Change | undefined>} */
  const latest = async () => (await call('rule_history', { limit: 1 })).changes[0];
  const before = await latest();
  const output = await call(tool, args);
  const made = await latest();
  if (made && made.id !== before?.id) toast(made.what[0].toUpperCase() + made.what.slice(1), { label: 'Undo', act: () => undo(made.id) });
  return output;
}
