// Values, logs, limits and probes within a request. These need only the standard library.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually } from '../../support/tapline.mjs';
import { appFrame, only, project, variables } from './support.mjs';

async function serving(t, views) {
  const app = project(t, { 'views.py': views });
  return { app, server: await app.serve(['plain.py', 'views']) };
}

test('values are cut to size, and none of the app’s code runs to read them', async (t) => {
  const { server } = await serving(t, `
    import datetime, decimal, enum, logging
    calls = []
    class Loud:
        def __init__(self): self.own = 1
        @property
        def total(self): calls.append("getter")
        @property
        def __dict__(self): calls.append("dict")
        @property
        def __class__(self): calls.append("class")
        def __getattr__(self, name): calls.append(name)
        def __repr__(self): calls.append("repr"); return "loud"
    class LoudList(list):
        def __iter__(self): calls.append("iter")
        def __len__(self): calls.append("len")
    class Refusal(Exception):
        def __str__(self): calls.append("str"); return "refused"
    class Point:
        __slots__ = ("x", "y")
        def __init__(self): self.x = 1
    Colour = enum.Enum("Colour", "RED")
    logging.getLogger("quiet").addHandler(logging.NullHandler())
    def fail():
        loud, items, point, loop = Loud(), LoudList([1]), Point(), {}
        loop["self"] = loop
        wide, long, deep = list(range(10**6)), "x" * 10**6, [[[[[1]]]]]
        bushy = [[[list(range(30))] * 30] * 30] * 30
        odd = [float("nan"), 2**70, b"a", "\\ud800", decimal.Decimal("1.50"), datetime.date(2027, 3, 1), Colour.RED, fail]
        logging.getLogger("quiet").warning("%s %s", "about", loud)
        try:
            raise Refusal("no", point.x if point else loud.total)
        except Exception:
            return 500
    def called(): return repr(calls)`);
  const response = await server.get('/fail');
  const exception = only(response.records('exception'));
  const found = variables(appFrame(exception));
  assert.deepEqual([exception.name, exception.message, exception.fate], ['views.Refusal', 'no, 1', 'failed']);
  assert.equal(found.loud.$class, 'Loud');
  assert.deepEqual([found.items, found.point, found['point.x']], [[1], { $class: 'Point', x: 1 }, 1]);
  assert.deepEqual([found.loop, found.deep], [{ self: { $: '[circular]' } }, [[[[{ $: '{…}' }]]]]]);
  assert.deepEqual([found.wide.length, found.wide.at(-1), found.long.length], [31, { $more: 999970 }, 2000]);
  assert.ok(JSON.stringify(found.bushy).length < 5000);
  assert.deepEqual(found.odd.map((value) => value.$ ?? value), ['nan', `${2n ** 70n}`, "b'a'", '?', '1.50', '2027-03-01', 'Colour.RED', '[function fail]']);
  assert.equal((await server.get('/called')).body, '[]');
});

test('a caught exception keeps nothing alive, and a healthy request is never told', async (t) => {
  const { server } = await serving(t, `
    import weakref
    class Resource: pass
    def use():
        resource = Resource()
        try:
            {}[resource]
        except KeyError:
            return weakref.ref(resource)
    def view(): return str(use()() is None)`);
  const response = await server.get('/view');
  assert.deepEqual([response.body, response.records()], ['True', []]);
});

test('logs have their level, and a logged exception is told once, before its text', async (t) => {
  const { server } = await serving(t, `
    import logging, sys, traceback
    from shop import escalate, log
    quiet = logging.getLogger("quiet")
    quiet.addHandler(logging.NullHandler())
    def levels():
        log.info("hello %s", "Ada")
        quiet.error("unseen %d", 3)
        print("no newline", end="", file=sys.stderr)
    def catching(report):
        def view():
            try:
                escalate("High")
            except KeyError as error:
                report(error)
                report(error)
                return 500
        return view
    logged = catching(lambda error: log.exception("failed"))
    quoted = catching(lambda error: log.warning(f"failed: {error}"))
    printed = catching(print)
    traced = catching(lambda error: traceback.print_exc())`);
  const lines = (await server.get('/levels')).records('output');
  assert.deepEqual(lines.map(({ text, level, stderr }) => [text, level, stderr]), [
    ['hello Ada\n', 'info', true],
    ['unseen 3\n', 'error', undefined],
    ['no newline', undefined, true],
  ]);
  for (const url of ['/logged', '/printed', '/traced']) {
    const response = await server.get(url);
    assert.equal(only(response.records('exception')).fate, 'logged', url);
    assert.deepEqual(response.records().slice(0, 3).map(({ t }) => t), ['request', 'exception', 'output'], url);
  }
  const warned = (await server.get('/quoted')).records('exception');
  assert.deepEqual(warned.map(({ fate, level }) => [fate, level]), [['logged', 'warn'], ['failed', undefined]]);
});

test('floods, throws in a loop and 100,000 statements are cut and counted', async (t) => {
  const { server } = await serving(t, `
    import sqlite3
    from shop import by_design, escalate, log
    def flood():
        for number in range(20000): print(number)
    def throws():
        for _ in range(50000): by_design()
        try: escalate("High")
        except Exception: return 500
    def logs():
        for number in range(100):
            try: escalate(number)
            except KeyError: log.exception("failed")
    def statements():
        database = sqlite3.connect(":memory:")
        database.execute("BEGIN")
        for number in range(100000): database.execute("SELECT ?", (number,))
        try: database.execute("SELECT missing")
        except sqlite3.Error: database.rollback()`);
  const counts = (response) => response.records('dropped').map(({ what, count }) => `${count} ${what}`);
  const flood = await server.get('/flood');
  assert.deepEqual([flood.records('output').length, counts(flood)], [1000, ['19000 output']]);
  const throws = await server.get('/throws');
  assert.deepEqual([only(throws.records('exception')).message, counts(throws)], ["'High'", ['49997 caught exceptions']]);
  const logs = await server.get('/logs');
  assert.deepEqual([logs.records('exception').length, counts(logs)], [20, ['80 exceptions']]);
  const told = (await server.get('/statements')).records('statement');
  assert.deepEqual(told.slice(1000).map(({ text, more }) => [text, more]), [['SELECT missing', undefined], ['ROLLBACK', undefined], ['SELECT ?', 99000]]);
});

test('a worker that one request started does not tie later jobs to it', async (t) => {
  const { app, server } = await serving(t, `
    import queue, threading
    from shop import mark
    jobs = queue.Queue()
    def work():
        while True:
            mark(jobs.get())
            jobs.task_done()
    def first(): threading.Thread(target=work, daemon=True).start()
    def second():
        jobs.put("second")
        jobs.join()`);
  await server.get('/first');
  await server.get('/second');
  assert.equal(only(app.records('statement')).request, undefined);
});

test('nor does a process pool that one request forked', async (t) => {
  const { app, server } = await serving(t, `
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    from shop import mark
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
    def view(): pool.submit(mark, "job").result()`);
  await server.get('/view');
  await server.get('/view');
  assert.deepEqual(app.records('statement').map(({ request }) => request), [undefined, undefined]);
});

test('a probe reads paths, runs no code, says its state, and is limited', async (t) => {
  const { app, server } = await serving(t, `
    class Order:
        def __init__(self): self.items = [{"sku": "lamp"}]
        @property
        def total(self): raise SystemExit
    def view():
        order = Order()
        # no code
        return str(
            len(order.items)
        )
    def loop():
        for number in range(100):
            last = number`);
  const probe = (id, file, text, ...paths) => ({ id, file: join(app.folder, file), line: app.lineOf(file, text), values: paths.map((path) => ({ text: path.join('.'), path })) });
  app.setProbes([
    probe(1, 'views.py', 'return str(', ['order', 'items', 0, 'sku'], ['order', 'total'], ['absent']),
    probe(2, 'views.py', '# no code'),
    probe(3, 'flask_app.py', 'abort(500)'),
    probe(4, 'views.py', 'last = number', ['number']),
  ]);
  await eventually(() => app.records('probe_state').length === 4);
  assert.deepEqual(app.records('probe_state').map(({ state }) => state), ['set', 'no_code', 'not_loaded', 'set']);
  const hit = only((await server.get('/view')).records('probe'));
  assert.deepEqual(variables(hit), { 'order.items.0.sku': 'lamp', 'order.total': { $: '[getter]' }, absent: { $: '[not found]' } });
  assert.equal((await server.get('/loop')).records('probe').length, 20);
  assert.equal((await eventually(() => app.records('probe').find(({ more }) => more))).more, 80);
  app.setProbes([]);
  assert.deepEqual((await server.get('/view')).records(), []);
});

test('a probe that is there at the start works outside any request', async (t) => {
  const app = project(t, { 'main.py': 'total = 3\nprint(total)' });
  app.setProbes([{ id: 1, file: join(app.folder, 'main.py'), line: 2, values: [{ text: 'total', path: ['total'] }] }]);
  await app.ok(['main.py']);
  assert.deepEqual(only(app.records('probe')).variables, [['total', 3]]);
});

test('breakpoint() still stops in a view', async (t) => {
  const { server } = await serving(t, `
    def view():
        answer = "before"
        breakpoint()
        return answer`);
  server.child.stdin.write('p "stopped " + answer\nc\n');
  assert.equal((await server.get('/view')).body, 'before');
  await eventually(() => server.stdout.includes('stopped before'));
});
