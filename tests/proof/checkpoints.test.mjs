// A proof's breakpoints must hide no exception, and crash no server.

import assert from 'node:assert/strict';
import test from 'node:test';
import { node22, node24 } from '../inside/node/support.mjs';
import { FILES, NODE, linesOf, proveRunning, repository, running } from './project.mjs';

const SWALLOWING_PAGE = "document.querySelector('button').onclick = () => {\n  try {\n    save();\n  } catch {}\n};\n";

test('an error that the page swallows on a changed line fails the flow that names it', async (t) => {
  const steps = [{ navigate: '/' }, { click: 'button "Quote"' }, { expect: { no_error: 'Cannot read properties', timeout_ms: 500 } }];
  const repo = await repository(t, { 'page.js': SWALLOWING_PAGE, 'tapline/quote.json': JSON.stringify({ steps }) });
  repo.edit('page.js', 'save()', 'globalThis.order.save()');
  assert.equal((await repo.proof(NODE)).verdict, 'failed');
});

test('exploring a change counts its lines, and finds an error that the page swallows on one', async (t) => {
  const repo = await repository(t, { 'page.js': SWALLOWING_PAGE });
  repo.edit('page.js', 'save();', "globalThis.order.save();\n    document.title = 'Saved';");
  const stop = await running(t, repo);
  const { stdout } = await repo.cli('explore', repo.url, '--changed', '--budget-seconds', '30').finally(stop);
  assert.match(stdout, /^! found 1 bug[^]*Cannot read properties of undefined \(reading 'save'\)/);
  assert.match(stdout, /page.js: never ran 4/);
});

test('an exception on a changed line of Node comes with its variables', async (t) => {
  const server = FILES['server.mjs'].replace(/return (response.end\(String.*);/, 'try {\n    return $1;\n  } catch {\n    return response.writeHead(500).end();\n  }');
  const repo = await repository(t, { 'server.mjs': server });
  repo.edit('price.mjs', 'count * 10', 'count.unit.price');
  assert.match(await proveRunning(t, repo), /^! failed/);
  assert.match(await repo.ok('logs'), /TypeError: Cannot read properties of undefined[^]*with count=2/);
});

// Before Node 24, V8 crashes at a breakpoint in a class's own scope, or at a pause in what that calls.
const CLASSES = `function mixed(base) {
  return base;
}
export class Refusal extends mixed(Error) {
  static count = mixed(0);
  report = () => this.message;
  id = mixed(1);
  [Symbol.iterator]() {
    return [this.report()].values();
  }
}
export function price(count) {
  try {
    Array.from(new Refusal());
  } catch (error) {
    String(error);
  }
  class Order {
    static total = Number(count * 10);
  }
  return Order.total;
}
`;

test('the checkpoints in and around a class do not crash the server', async (t) => {
  const repo = await repository(t, { 'price.mjs': '' });
  repo.write({ 'price.mjs': CLASSES });
  for (const node of [process.execPath, node22(), node24()]) {
    const lines = linesOf(await repo.proof(`"${node}" server.mjs`));
    assert.deepEqual(lines, { 'price.mjs': { ran: [1, 2, 4, 5, 6, 7, 8, 9, 12, 13, 14, 18, 19, 21], partly: [], not_run: [15, 16] } });
  }
});
