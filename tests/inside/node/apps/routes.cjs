// Handlers that every server among these apps serves. Each takes the query's `n`, and Node's request and response.

const { setTimeout: wait } = require('node:timers/promises');

const TAX = { rate: 0.2 };
let gettersCalled = 0;

function total(order) {
  for (const item of order.items) {
    const rounded = true;
    return item.price.cents * TAX.rate * rounded;
  }
  return 0;
}

class Order {
  id = 7;
  get secret() {
    return ++gettersCalled;
  }
  toString() {
    return String(++gettersCalled);
  }
  toJSON() {
    return ++gettersCalled;
  }
}

module.exports = {
  async throws(n) {
    await wait(n % 7);
    console.log(`working on ${n}`);
    return total({ id: n, items: [{ name: 'lamp' }] });
  },
  async logs(n) {
    try {
      return total({ id: n, items: [{}] });
    } catch (error) {
      console.warn('recovered', new Error('no total', { cause: error }));
      return 'ok';
    }
  },
  async quotes(n) {
    try {
      return total({ id: n, items: [{}] });
    } catch (error) {
      process.stdout.write(`${JSON.stringify({ problem: error.message })}\n`);
      return 'ok';
    }
  },
  async recovers() {
    try {
      return JSON.parse('{');
    } catch {
      return 'ok';
    }
  },
  async values() {
    const order = new Order();
    const counted = () => ++gettersCalled;
    const own = Object.defineProperty({}, 'lazy', { get: counted, enumerable: true });
    const proxy = new Proxy({}, { get: counted, ownKeys: counted, getPrototypeOf: counted, getOwnPropertyDescriptor: counted });
    const circle = { name: 'circle' };
    circle.self = circle;
    const huge = { text: '😀'.repeat(1e6), list: new Array(1e6).fill(1), deep: { a: { b: { c: { d: 1 } } } } };
    const odd = [undefined, NaN, 1n, total, new Date(0), new Map([['a', 1]]), Buffer.alloc(3)];
    throw new RangeError(`${[order, own, proxy, circle, huge, odd].length} values`);
  },
  async maps(n) {
    return [1, 2, 3].map((number) => number * n);
  },
  getters: async () => gettersCalled,
  async floods() {
    for (let line = 0; line < 5000; line++) console.log(`line ${line}`);
    return 'ok';
  },
  async afterNoise(n) {
    // This throws and catches.
    const { decode } = require('qs/lib/utils.js');
    for (let turn = 0; turn < 500; turn++) await Promise.resolve('%').then(decode);
    return total({ id: n, items: [{}] });
  },
  async loops() {
    for (let turn = 0; turn < 20_000; turn++) {
      try {
        total({ items: [{}] });
      } catch (error) {
        if (turn % 200 === 0) console.error(error);
      }
    }
    throw new Error('after the loop');
  },
};
