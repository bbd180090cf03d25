// What the tests of limits share: input of a given size, and the refusals that name a limit.

import { truncateSync } from 'node:fs';

export const MiB = 1 << 20;
export const times = (count, text = 'x') => text.repeat(count);
export const many = (length, make) => Array.from({ length }, (_, index) => make(index));
export const [large, invalid] = ['too_large', 'invalid_argument'].map((code) => (limit) => new RegExp(`^! ${code}: .*\\b(${limit})`, 'm'));

/** Makes the file this long, without taking room on the disk. */
export const grown = (path, size) => (truncateSync(path, size), path);
