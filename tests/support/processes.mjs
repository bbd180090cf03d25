// Looking at the processes that a test caused.

import { execFileSync } from 'node:child_process';

/** The ids of the living processes whose command line has `text`. */
export function processesWith(text) {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,stat=,args='], { encoding: 'utf8' }).trim().split('\n');
  const rows = lines.map((line) => line.trim().split(/\s+/));
  return rows.filter(([, state, ...args]) => args.join(' ').includes(text) && !state.startsWith('Z')).map(([id]) => Number(id));
}

export const isRunning = (id) => processesWith('').includes(id);
