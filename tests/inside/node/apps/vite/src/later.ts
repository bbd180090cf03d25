export function later(factor: number) {
  return factor * 2;
}
