// The program behaves as it does alone, and its life is told. These need only the standard library.

import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { appFrame, only, place, project, variables } from './support.mjs';

async function assertUnchanged(app, args, options) {
  const [alone, watched] = await Promise.all([app.run(args, { ...options, bare: true }), app.run(args, options)]);
  assert.deepEqual(watched, alone);
  return watched;
}

test('a crash prints the same traceback, and is told with its variables and its cause', async (t) => {
  const app = project(t, {
    'main.py': `
      import sqlite3
      def load(table):
          try:
              sqlite3.connect(":memory:").execute("SELECT * FROM " + table)
          except sqlite3.Error as error:
              raise RuntimeError("no " + table) from error
      load("orders")`,
  });
  await assertUnchanged(app, ['main.py'], { env: { SHOP_TOKEN: 'hush', DATABASE: 'postgres://a:b@c/d', COLOUR: 'red' } });
  const [hello, environment, statement, exception, exit] = app.records();
  assert.deepEqual([hello.t, hello.runtime, hello.parent, hello.command.at(-1)], ['hello', 'python', process.pid, 'main.py']);
  assert.deepEqual(['SHOP_TOKEN', 'DATABASE', 'COLOUR'].map((name) => name in environment.variables), [true, true, false]);
  assert.equal(statement.error, 'no such table: orders');
  assert.deepEqual([exception.name, exception.message, exception.fate], ['RuntimeError', 'no orders', 'uncaught']);
  assert.deepEqual([appFrame(exception).line, variables(appFrame(exception)).table], [6, 'orders']);
  assert.equal(only(exception.causes).name, 'sqlite3.OperationalError');
  assert.deepEqual([exit.t, exit.code], ['exit', 1]);
});

test('a crash is told when the app has an exception hook of its own, and so is a thread’s', async (t) => {
  const app = project(t, {
    'main.py': `
      import sys, threading
      sys.excepthook = lambda *_: print("oops")
      thread = threading.Thread(target=lambda: [][0])
      thread.start()
      thread.join()
      1 / 0`,
  });
  await assertUnchanged(app, ['main.py']);
  assert.deepEqual(app.records('exception').map(({ name, fate }) => `${name} ${fate}`), ['IndexError uncaught', 'ZeroDivisionError uncaught']);
});

test('a syntax error is told at its line', async (t) => {
  const app = project(t, { 'main.py': 'import broken', 'broken.py': 'total = (1 +\n)' });
  await assertUnchanged(app, ['main.py']);
  assert.equal(place(appFrame(only(app.records('exception')))), 'broken.py )');
});

test('the path, the threads, the streams and the types are as they are alone', async (t) => {
  const app = project(t, {
    'json.py': 'OWN = True',
    'main.py': `
      import json, logging, os, sqlite3, sys, threading
      class Store:
          connect = sqlite3.connect
      print(json.OWN, sys.path, len(threading.enumerate()), type(sys.stdout), sys.excepthook is sys.__excepthook__, flush=True)
      database = Store().connect(":memory:")
      print(type(database.cursor()), type(logging.__loader__), flush=True)
      database.close()
      logging.basicConfig(format="%(filename)s:%(lineno)d %(message)s")
      logging.warning("here", stack_info=True)
      if os.fork() == 0:
          os._exit(0)
      os.wait()`,
  });
  await assertUnchanged(app, ['-W', 'error', 'main.py']);
  assert.equal(app.records('hello').length, 2);
});

test('another sitecustomize still runs, and its failure is reported as it is alone', async (t) => {
  const app = project(t, { 'good/sitecustomize.py': 'print("theirs")\nMARK = 1', 'bad/sitecustomize.py': 'import missing_module' });
  const { stdout } = await assertUnchanged(app, ['-c', 'import sitecustomize; print(sitecustomize.MARK)'], { env: { PYTHONPATH: 'good' } });
  assert.equal(stdout, 'theirs\n1\n');
  assert.match((await assertUnchanged(app, ['-c', 'pass'], { env: { PYTHONPATH: 'bad' } })).stderr, /missing_module/);
});

test('exits are told, of the process and of its children', async (t) => {
  const app = project(t, {
    'main.py': `
      import subprocess, sys
      subprocess.run(["sh", "-c", "exit 4"])
      subprocess.run(["sh", "-c", "kill -9 $$"])
      sys.exit(3)`,
    'caught.py': `
      import sys
      try:
          sys.exit(3)
      except SystemExit:
          pass`,
  });
  await assertUnchanged(app, ['main.py']);
  assert.deepEqual(app.records('exit').map(({ pid, code, signal }) => [Boolean(pid), code ?? signal]), [[true, 4], [true, 'SIGKILL'], [false, 3]]);
  await app.ok(['caught.py']);
  assert.equal(app.records('exit').filter(({ code }) => code === 3).length, 1);
});

test('a spool that has gone, or whose descriptor the app has reused, does no harm', async (t) => {
  const app = project(t, {
    'main.py': `
      import os, sqlite3
      os.closerange(3, 100)
      with open("own.txt", "w+") as own:
          print(sqlite3.connect(":memory:").execute("SELECT 1").fetchall(), own.seek(0, 2))`,
  });
  await assertUnchanged(app, ['main.py'], { env: { TAPLINE_SPOOL: join(app.top, 'gone') } });
  await assertUnchanged(app, ['main.py']);
  only(app.records('statement'));
});

test('a full file is followed by the next only once it has been unlinked', async (t) => {
  const app = project(t, {
    'main.py': `
      import os, sqlite3, sys
      database, spool = sqlite3.connect(":memory:"), os.environ["TAPLINE_SPOOL"]
      for _ in range(300):
          database.execute("SELECT 1 --" + "x" * 19000)
      [name] = os.listdir(spool)
      print(os.path.getsize(os.path.join(spool, name)))
      os.unlink(os.path.join(spool, name))
      database.execute("SELECT 2")`,
  });
  assert.ok(Number(await app.ok(['main.py'])) < 4.1 * 2 ** 20);
  const name = only(readdirSync(app.spool));
  assert.match(name, /^\d+-0-1\.jsonl$/);
  assert.ok(statSync(join(app.spool, name)).size < 2000);
  assert.ok(only(app.records('dropped')).count > 50);
});
