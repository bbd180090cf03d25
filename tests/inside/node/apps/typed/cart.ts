import { prices } from './prices.ts';

interface Line {
  product: string;
  count: number;
}

export function cost(line: Line): number {
  const discount: number = 0;
  // This line has no code.
  return prices[line.product].cents * line.count - discount;
}
