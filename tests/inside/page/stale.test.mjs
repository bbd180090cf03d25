// Code that differs from its file: in a page with no hot reloading, in an old build, and in backends that restart or do not.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildSync } from 'esbuild';
import { freePort } from '../../support/ports.mjs';
import { siteFor } from '../../support/site.mjs';
import { eventually } from '../../support/tapline.mjs';
import { PYTHON, withApps } from '../support.mjs';
import { alarms, editing, effects } from './support.mjs';

const SCRIPT = `const button = document.querySelector('button');
button.onclick = () => {
  button.after(document.createElement('hr'), 'version 0');
};
`;
const ASKING = '<button onclick="fetch(`/version`).then((it) => it.text()).then((text) => (out.textContent = text))">Version</button><p id=out>';

async function project(t, files) {
  const box = withApps(t);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(box.project, name), text);
  const agent = await box.connect();
  const click = () => agent.call('click', { target: 'button "Version"' });
  const verify = async (url, text) => {
    writeFileSync(join(box.project, 'f.json'), JSON.stringify({ steps: [{ navigate: url }, { click: 'button "Version"' }, { expect: { text, timeout_ms: 200 } }] }));
    return (await box.cli('flow', 'verify', 'f.json')).stdout;
  };
  return { ...box, ...agent, ...editing(box.project), click, verify };
}

/** A page with one script of the project's, which the browser may keep for a year. */
async function cachedPage(t, folder, file) {
  const { serve } = await siteFor(t);
  const headers = { 'content-type': 'text/javascript', 'cache-control': 'max-age=31536000' };
  serve((_, response) => response.writeHead(200, headers).end(readFileSync(join(folder, file))), { path: `/static/${file}` });
  return serve(`<button>Version</button><script src="/static/${file}"></script>`);
}

test('a page that is not reloaded is stale, no verdict stands on it, and loading it again skips the cache', async (t) => {
  const { call, click, edit, project: folder, refusal } = await project(t, { 'page.js': SCRIPT });
  const url = await cachedPage(t, folder, 'page.js');
  await call('navigate', { url });
  edit('page.js', '\n', '\r\n');
  assert.deepEqual(alarms(await click()), []);
  edit('page.js', 'version 0', 'version 1');
  assert.deepEqual(alarms(await click()), ['! stale-code the page runs code that differs from page.js on disk; reload it, or rebuild']);
  for (const text of ['version 0', 'version 1']) assert.match(await refusal('call', { tool: 'expect', args: { text } }), /inconclusive.*stale-code/s);
  assert.deepEqual(alarms(await call('navigate', { url })), []);
  assert.match(effects(await click()), /^\+ text "version 1"$/m);
});

test('a build that is older than its source makes a flow inconclusive, whether its step holds or not', async (t) => {
  const { edit, project: folder, verify } = await project(t, { 'page.js': SCRIPT });
  const build = () => buildSync({ absWorkingDir: folder, entryPoints: ['page.js'], outfile: 'built.js', sourcemap: 'inline' });
  build();
  edit('page.js', 'version 0', 'version 1');
  const url = await cachedPage(t, folder, 'built.js');
  for (const text of ['version 0', 'version 1']) assert.match(await verify(url, text), /^! inconclusive[^]*stale-code: the page runs code that differs from page.js/);
  build();
  assert.match(await verify(url, 'version 1'), /^passed/);
});

const NODE = {
  'version.mjs': "export const version = 'version 0';\n",
  'server.mjs': `import { createServer } from 'node:http';
    import { version } from './version.mjs';
    const answer = (request, response) => response.setHeader('content-type', 'text/html').end(request.url === '/version' ? version : ${JSON.stringify(ASKING)});
    createServer(answer).listen(process.env.PORT, '127.0.0.1', () => console.log('port ' + process.env.PORT));`,
};
const FLASK = {
  'version.py': 'VERSION = "version 0"\n',
  'server.py': `import os, flask, version
app = flask.Flask(__name__)
app.add_url_rule("/", "page", lambda: ${JSON.stringify(ASKING)})
app.add_url_rule("/version", "version", lambda: version.VERSION)
print("port", os.environ["PORT"], flush=True)
app.run("127.0.0.1", int(os.environ["PORT"]), use_reloader=True)`,
};

for (const [name, files, command, file, edits] of [
  ['node --watch', NODE, [process.execPath, '--watch', 'server.mjs'], 'version.mjs', 20],
  ["Flask's reloader", FLASK, [PYTHON, 'server.py'], 'version.py', 3],
]) {
  test(`under ${name}, each click after an edit meets the restarted server`, async (t) => {
    const { call, click, edit, serve } = await project(t, files);
    const { url } = await serve(command, { env: { PORT: await freePort(), PYTHONDONTWRITEBYTECODE: '1' } });
    await eventually(() => fetch(url).catch(() => false));
    await call('navigate', { url });
    for (let number = 1; number <= edits; number++) {
      edit(file, `version ${number - 1}`, `version ${number}`);
      const reply = effects(await click()).split('\nmeanwhile:')[0];
      assert.match(reply, new RegExp(`^updated ${file}\nr# GET /version 200 "version ${number}"\n[^!]*$`));
    }
  });
}

test('a server that nothing restarts is stale', async (t) => {
  const { call, click, edit, serve, verify } = await project(t, NODE);
  const { url } = await serve([process.execPath, 'server.mjs'], { env: { PORT: await freePort() } });
  await call('navigate', { url });
  edit('version.mjs', 'version 0', 'version 1');
  assert.deepEqual(alarms(await click()), ['! stale-code node server.mjs runs code that differs from version.mjs on disk; restart it']);
  assert.match(await verify(url, 'version 0'), /^! inconclusive[^]*stale-code/);
  edit('version.mjs', 'version 1', 'version 0');
  assert.match(await verify(url, 'version 0'), /^passed/);
});

test('code that cannot be compared with its files in time makes a check inconclusive', async (t) => {
  const { call, refusal } = await project(t, { 'page.js': SCRIPT });
  const { serve } = await siteFor(t);
  serve(() => {}, { path: '/built.js.map' });
  serve((_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(`${SCRIPT}//# sourceMappingURL=built.js.map`), { path: '/built.js' });
  await call('navigate', { url: serve('<button>Version</button><script src=/built.js></script>') });
  assert.match(await refusal('call', { tool: 'expect', args: { text: 'Version' } }), /inconclusive.*could not be compared/s);
});
