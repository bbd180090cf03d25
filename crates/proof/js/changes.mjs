/**
 * The JSON pointers at which two bodies differ: those at or `under` one pointer, but for those in `ignore`.
 * A `*` is any one step. A body that is not JSON differs as a whole.
 * @typedef {{ bytes: Buffer, json: any }} Answer
 * @param {Answer} first @param {Answer} second @param {{ under?: string, ignore?: string[] }} places
 */
export function changes(first, second, { under = '', ignore = [] }) {
  /** @type {(pattern: string, pointer: string) => boolean} */
  const covers = (pattern, pointer) => {
    const steps = pointer.split('/');
    return pattern.split('/').every((step, index) => index < steps.length && ['*', steps[index]].includes(step));
  };
  /** @type {(a: any, b: any, pointer: string) => string[]} */
  const walk = (a, b, pointer) => {
    if (a === b || ignore.some((pattern) => covers(pattern, pointer))) return [];
    const [left, right] = [a, b].map((side) => (side && typeof side === 'object' ? side : undefined));
    const isAlike = left && right && Array.isArray(left) === Array.isArray(right);
    if (!isAlike && covers(under, pointer)) return [pointer];
    const keys = new Set(Object.keys({ ...left, ...right }));
    const step = (/** @type {string} */ key) => key.replaceAll('~', '~0').replaceAll('/', '~1');
    return [...keys].flatMap((key) => walk(left?.[key], right?.[key], `${pointer}/${step(key)}`));
  };
  const areJson = first.json !== undefined && second.json !== undefined;
  return areJson ? walk(first.json, second.json, '') : walk(first.bytes.toString('hex'), second.bytes.toString('hex'), '');
}
