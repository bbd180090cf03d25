export const version = () => 'version 0';

export function ship(order) {
  return order.shipping.courier;
}
