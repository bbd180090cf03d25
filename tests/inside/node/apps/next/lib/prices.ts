export const prices: Record<string, { cents: number }> = { lamp: { cents: 2500 } };
