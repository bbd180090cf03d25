import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { app, appFrame, assertAt, runtimes, serve, variables } from './support.mjs';

const ROUTES = app('routes.cjs');

for (const [runtime, node] of runtimes()) {
  for (const version of ['express', 'express4']) {
    describe(`${runtime}, ${version}`, async () => {
      const server = await serve({ after }, [app('express.mjs'), version], { node });

      test('a caught exception that prints nothing has its line, its variables and its callers', async () => {
        assert.equal((await server.get('/throws?n=3')).status, 500);
        const exception = server.the('exception', '/throws?n=3');
        assert.deepEqual([exception.name, exception.fate], ['TypeError', 'failed']);
        assertAt(exception, ROUTES, 'item.price.cents');
        const order = { id: 3, items: [{ name: 'lamp' }] };
        assert.deepEqual(variables(exception.frames[0]), { item: { name: 'lamp' }, TAX: { rate: 0.2 }, rounded: true, order });
        assert.equal(variables(exception.frames[1]).n, 3);
      });

      test('the field of a request that the line uses is a variable of its own', async () => {
        await server.get('/body', { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"usr":1}' });
        assert.deepEqual(variables(appFrame(server.the('exception', '/body')))['req.body'], { usr: 1 });
      });

      test("a throw in a package has the package's variables and the app's line", async () => {
        await server.get('/package');
        const exception = server.the('exception', '/package');
        assert.deepEqual([exception.frames[0].library, variables(exception.frames[0]).field], [true, 'content-type']);
        assertAt(exception, app('express.mjs'), "'/package'");
      });

      test('an exception is told when every frame is in a package', async () => {
        await server.get('/body?bad', { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"a":' });
        const exception = server.the('exception', '/body?bad');
        assert.deepEqual([exception.name, appFrame(exception)], ['SyntaxError', undefined]);
        assert.equal(variables(exception.frames[0]).body, '{"a":');
      });

      test('an error that is passed on but never thrown is told', async () => {
        await server.get('/handed');
        assertAt(server.the('exception', '/handed'), app('express.mjs'), 'never thrown');
      });

      test('a logged exception is told before its output, with its cause', async () => {
        await server.get('/logs?n=2');
        const [, exception, output] = server.all().filter(({ url }) => url === '/logs?n=2');
        assert.deepEqual([exception.message, exception.fate, output.level, output.stderr], ['no total', 'logged', 'warn', true]);
        assert.equal(variables(exception.causes[0].frames[0]).order.id, 2);
      });

      test('an exception whose message is printed counts as logged', async () => {
        await server.get('/quotes');
        assert.equal(server.the('exception', '/quotes').fate, 'logged');
      });

      test('an exception that the app recovers from is not told', async () => {
        await server.get('/recovers');
        assert.deepEqual(server.records('request', '/recovers'), []);
      });

      test('huge and circular values are cut, and no getter is called', async () => {
        await server.get('/values');
        const { order, own, proxy, circle, huge, odd } = variables(server.the('exception', '/values').frames[0]);
        assert.deepEqual([order, own, proxy], [{ $class: 'Order', id: 7 }, { lazy: { $: '[getter]' } }, { $: '[Proxy]' }]);
        assert.deepEqual(circle, { name: 'circle', self: { $: '[circular]' } });
        assert.ok(huge.text.length <= 2000 && huge.text.isWellFormed());
        assert.deepEqual([huge.list.slice(29), huge.deep], [[1, { $more: 999_970 }], { a: { b: { c: { $: '{…}' } } } }]);
        const printed = ['undefined', 'NaN', '1n', '[Function total]', '1970-01-01T00:00:00.000Z'].map(($) => ({ $ }));
        assert.deepEqual(odd, [...printed, { $class: 'Map', entries: [['a', 1]] }, { $: '[Buffer of 3]' }]);
        assert.equal((await server.get('/getters')).text, '0');
      });

      test("a library that throws often does not hide the app's variables", async () => {
        await server.get('/afterNoise?n=8');
        assert.equal(variables(server.the('exception', '/afterNoise?n=8').frames[0]).order.id, 8);
      });

      test('throws in a loop are cut and counted, and the one that fails the request is still told', async () => {
        await server.get('/loops');
        const exceptions = server.records('exception', '/loops');
        assert.ok(exceptions.length <= 21, `${exceptions.length}`);
        assert.equal(exceptions.at(-1).message, 'after the loop');
        const dropped = Object.fromEntries(server.records('dropped', '/loops').map(({ what, count }) => [what, count]));
        assert.deepEqual(dropped, { 'logged exceptions': 80, throws: undefined });
      });
    });
  }

  test(`${runtime}: a rejection that ends the process after the response has its request`, async (t) => {
    const server = await serve(t, [app('plain.cjs'), 'http'], { node });
    await server.get('/crashes?n=5');
    assert.equal((await server.ended).code, 1);
    const exception = server.the('exception', '/crashes?n=5');
    assert.deepEqual([exception.fate, variables(exception.frames[0]).order.id], ['uncaught', 5]);
    assert.deepEqual([server.the('response').status, server.the('exit').code], [200, 1]);
  });
}
