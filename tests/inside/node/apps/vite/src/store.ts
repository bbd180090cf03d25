export type Item = { name: string; cents: number };

export function total(items: Item[], discountPercent: number) {
  const subtotal = items.reduce((sum, item) => sum + item.cents, 0);
  // The discount comes last.
  return Math.round(subtotal * (1 - discountPercent / 100));
}

export const edition = () => 'edition 0';
