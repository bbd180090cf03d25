import { prices } from '../../../lib/prices';

export async function GET(request: Request) {
  const product: string = new URL(request.url).searchParams.get('product')!;
  return Response.json(prices[product].cents);
}
