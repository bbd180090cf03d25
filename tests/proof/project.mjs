// A git repository with a page, a Node server and a Python server, for `prove`.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PYTHON } from '../inside/support.mjs';
import { freePort } from '../support/ports.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';

export const NODE = `"${process.execPath}" server.mjs`;
export const PYTHON_SERVER = `"${PYTHON}" server.py`;

export const FILES = {
  'index.html': '<!doctype html><link rel=icon href="data:,"><label>Count <input value=2></label><button>Quote</button><p></p><script type=module src=/page.js></script>',
  'page.js': `const shown = document.querySelector('p');
document.querySelector('button').onclick = async () => {
  const count = document.querySelector('input').value;
  const response = await fetch(\`/api/quote?count=\${count}\`);
  shown.textContent = \`Total \${await response.text()}\`;
};
`,
  'price.mjs': `export function price(count) {
  return count * 10;
}
`,
  'server.mjs': `import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { price } from './price.mjs';

createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://app');
  if (pathname === '/api/quote') return response.end(String(price(Number(searchParams.get('count')))));
  response.setHeader('content-type', pathname === '/' ? 'text/html' : 'text/javascript');
  response.end(readFileSync(pathname === '/' ? 'index.html' : pathname.slice(1)));
}).listen(process.env.PORT, '127.0.0.1');
`,
  'price.py': `def price(count):
    return count * 10
`,
  'server.py': `import os
from wsgiref.simple_server import make_server

from price import price


def app(environ, start):
    path = environ["PATH_INFO"]
    start("200 OK", [("content-type", "text/javascript" if path.endswith(".js") else "text/html")])
    if path == "/api/quote":
        return [str(price(int(environ["QUERY_STRING"].split("=")[1]))).encode()]
    with open(path[1:] or "index.html", "rb") as file:
        return [file.read()]


make_server("127.0.0.1", int(os.environ["PORT"]), app).serve_forever()
`,
  '.gitignore': '__pycache__\n.coverage\n',
};

export const quoting = (count, total) =>
  JSON.stringify({ steps: [{ navigate: '/' }, { fill: { target: 'textbox', value: String(count) } }, { click: 'button "Quote"' }, { expect: { text: total, timeout_ms: 2000 } }] });

export async function repository(t, files = {}) {
  const [box, PORT] = [sandboxFor(t), String(await freePort())];
  const git = (...args) => execFileSync('git', ['-c', 'user.name=tests', '-c', 'user.email=tests@example.test', ...args], { cwd: box.project, stdio: 'pipe' });
  const read = (name) => readFileSync(join(box.project, name), 'utf8');

  function write(all) {
    for (const [name, text] of Object.entries(all)) {
      mkdirSync(dirname(join(box.project, name)), { recursive: true });
      writeFileSync(join(box.project, name), text);
    }
  }

  const url = `http://127.0.0.1:${PORT}`;
  /** With the app that `start` runs. */
  const prove = (start, ...args) => box.cli('prove', '--start', start, '--base-url', url, ...args, { env: { PORT } });
  async function proof(start, ...args) {
    const { code, stdout } = await prove(start, '--json', ...args);
    return { code, ...JSON.parse(stdout) };
  }

  write({ ...FILES, 'tapline/quote.json': quoting(2, 'Total 20'), ...files });
  git('init', '--initial-branch=main');
  git('add', '.');
  git('commit', '--message=Start');
  const edit = (name, from, to) => write({ [name]: read(name).replace(from, to) });
  return { ...box, PORT, url, git, read, write, edit, prove, proof };
}

/** The Node server under `exec`, beside a daemon. */
export async function running(t, repo, node = process.execPath) {
  const server = repo.start(['exec', '--', node, 'server.mjs'], { env: { PORT: repo.PORT }, stdio: 'ignore' });
  const ended = once(server, 'exit');
  await eventually(() => fetch(repo.url).catch(() => false));
  return async () => (server.kill(), ended);
}

/** The reply of a proof against a Node server that began before it. */
export async function proveRunning(t, repo, { node, args = [] } = {}) {
  const stop = await running(t, repo, node);
  return (await repo.cli('prove', '--base-url', repo.url, ...args).finally(stop)).stdout;
}

export const linesOf = ({ files }) => Object.fromEntries(files.map(({ path, ran, partly, not_run }) => [path, { ran, partly, not_run }]));
