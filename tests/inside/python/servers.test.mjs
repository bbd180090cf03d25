// Requests, and the exceptions behind their failures, under real servers and frameworks.

import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually } from '../../support/tapline.mjs';
import { appFrame, only, place, project, variables } from './support.mjs';

const gunicorn = (...rest) => ['-m', 'gunicorn', '--bind', '127.0.0.1:0', '--no-control-socket', ...rest];
const uvicorn = (app) => ['-m', 'uvicorn', '--host', '127.0.0.1', '--port', '0', app];

const STACKS = {
  'Flask under Werkzeug': ['-m', 'flask', '--app', 'flask_app', 'run', '--host', '127.0.0.1', '--port', '0'],
  'Flask under gunicorn, forked after loading': gunicorn('--preload', '--workers', '2', '--threads', '4', 'flask_app:app'),
  'Django under runserver': ['django_app.py', 'runserver', '127.0.0.1:0', '--noreload'],
  'Django under uvicorn': uvicorn('django_app:asgi'),
  'FastAPI under uvicorn': uvicorn('fastapi_app:app'),
};

function assertCause(response, priority = 'High') {
  const told = only(response.records('exception'));
  // Starlette wraps one that comes too late for its handler.
  const exception = told.message.includes('response already started') ? told.causes[0] : told;
  assert.deepEqual([exception.name, exception.message], ['KeyError', `'${priority}'`]);
  assert.equal(place(appFrame(exception)), 'shop.py return QUEUES[ticket["priority"]]');
  assert.deepEqual(variables(appFrame(exception)), { QUEUES: { high: 'Second line' }, ticket: { id: 7, priority }, priority });
  assert.ok(!exception.frames.some((frame) => frame.file.includes('_tapline_preload')));
}

for (const [name, command] of Object.entries(STACKS)) {
  test(name, async (t) => {
    const server = await project(t).serve(command);

    for (const url of ['/framework-catches', '/app-catches', '/aborts']) {
      await t.test(`${url} has its cause, and no other exception`, async () => {
        const response = await server.get(`${url}?a=%20b`);
        assertCause(response);
        const [request] = response.records();
        assert.deepEqual([request.t, request.method, request.url], ['request', 'GET', `${url}?a=%20b`]);
        assert.equal(only(response.records('response')).status, 500);
      });
    }

    await t.test('an exception with every frame in a package is told with variables', async () => {
      const exception = only((await server.get('/package/nonsense')).records('exception'));
      assert.equal(exception.name, 'ValueError');
      assert.equal(appFrame(exception), undefined);
      assert.ok(variables(exception.frames[0]).address);
    });

    await t.test('a healthy request and a missing page have no exception', async () => {
      assert.deepEqual((await server.get('/healthy')).records('exception'), []);
      assert.deepEqual((await server.get('/missing')).records('exception'), []);
    });

    await t.test('fifty concurrent requests cross no line, in threads, pools and streams', async () => {
      const tags = Array.from({ length: 50 }, (_, index) => `tag${index}`);
      const responses = await Promise.all(tags.map((tag, index) => server.get(`/${index % 2 ? 'work' : 'stream'}?tag=${tag}`)));
      for (const [index, response] of responses.entries()) {
        const [own, times] = [response.records(), index % 2 ? 3 : 1];
        assert.deepEqual(own.filter(({ t }) => t === 'statement').map(({ values }) => values[0]), Array(times).fill(tags[index]));
        const printed = own.filter(({ t, text }) => t === 'output' && text.startsWith('mark'));
        assert.deepEqual(printed.map(({ text }) => text), Array(times).fill(`mark ${tags[index]}\n`));
      }
    });

    await t.test('an exception after the response has begun belongs to its request', async () => {
      const response = await server.get('/stream?tag=fail');
      await eventually(() => response.records('exception').length);
      assertCause(response, 'Late');
    });
  });
}

const BARE = {
  gunicorn: gunicorn('plain:wsgi'),
  waitress: ['-m', 'waitress', '--listen=127.0.0.1:0', 'plain:wsgi'],
  uvicorn: uvicorn('plain:asgi'),
  hypercorn: ['-m', 'hypercorn', '--bind', '127.0.0.1:0', '--workers', '0', 'plain:asgi'],
};

for (const [name, command] of Object.entries(BARE)) {
  test(`${name} serves an app with no framework, and its log has no frame of ours`, async (t) => {
    const app = project(t);
    const server = await app.serve(command);
    assertCause(await server.get('/'));
    await eventually(() => server.stderr.includes("KeyError: 'High'"));
    assert.doesNotMatch(server.stderr, /_tapline_preload/);
    only(app.records('exception'));
  });
}

test('a probe lasts across a reloader’s restart, and the old process is seen to end', async (t) => {
  const app = project(t);
  const values = [{ text: 'ticket.id', path: ['ticket', 'id'] }];
  app.setProbes([{ id: 1, file: join(app.folder, 'shop.py'), line: app.lineOf('shop.py', 'return QUEUES[ticket'), values }]);
  const server = await app.serve([...STACKS['Flask under Werkzeug'], '--reload']);
  const before = only((await server.get('/aborts')).records('probe'));
  await eventually(() => (appendFileSync(join(app.folder, 'shop.py'), '\n'), app.records('exit').some(({ pid, code }) => pid === before.from && code === 3)));
  const after = only((await server.get('/aborts')).records('probe'));
  assert.notEqual(after.from, before.from);
  assert.deepEqual(after.variables, [['ticket.id', 7]]);
});

test('an answer that does not fit its FastAPI model names the field', async (t) => {
  const server = await project(t).serve(STACKS['FastAPI under uvicorn']);
  const { message } = only((await server.get('/wrong-answer')).records('exception'));
  assert.match(message, /^response\.total: Input should be a valid integer/);
});
