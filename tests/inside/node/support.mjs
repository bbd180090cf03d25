// Runs a program with the Node preload, as `tapline exec` would, and reads what it writes to the spool.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { eventually } from '../../support/tapline.mjs';

export const HERE = fileURLToPath(new URL('.', import.meta.url));
export const PRELOAD = join(HERE, '../../../crates/process/preloads/node/index.cjs');
export const app = (path) => join(HERE, 'apps', path);
export const tool = (path) => join(HERE, 'node_modules', path);

function nodeOf(version) {
  const program = process.env[`NODE${version}`];
  assert.ok(program, `set NODE${version} to a Node ${version}, as \`cargo xtask test\` does`);
  return program;
}

export const node22 = () => nodeOf(22);
export const node24 = () => nodeOf(24);

/** The name and the program of each Node that a test runs on. */
export const runtimes = () => [['Node', process.execPath], ['Node 24', node24()]];

/** A copy of an app that may be changed. It is below this folder, so that it finds the packages. */
export function copyOf(name) {
  mkdirSync(join(HERE, '.scratch'), { recursive: true });
  const folder = mkdtempSync(join(HERE, '.scratch', `${name}-`));
  cpSync(app(name), folder, { recursive: true });
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The number of the line that has `text`. */
export function lineOf(file, text) {
  const index = readFileSync(file, 'utf8').split('\n').findIndex((line) => line.includes(text));
  assert.ok(index >= 0, `no ${text} in ${file}`);
  return index + 1;
}

export const appFrame = (record) => record.frames.find((frame) => !frame.library);
export const variables = (holder) => Object.fromEntries(holder.variables ?? []);

/** Checks that a record's first frame in the app is the line of `file` that has `text`. */
export function assertAt(record, file, text) {
  const frame = appFrame(record);
  assert.equal(`${frame?.file}:${frame?.line}`, `${file}:${lineOf(file, text)}`, JSON.stringify(record, null, 1));
  assert.ok(frame.code.includes(text), frame.code);
}

/** The records in a spool, each with its file's `pid` and `thread`, and the `url` of its request. */
function readSpool(spool) {
  const records = [];
  const urls = new Map();
  for (const name of readdirSync(spool).filter((each) => each.endsWith('.jsonl')).sort()) {
    const [pid, thread] = name.split('-').map(Number);
    for (const line of readFileSync(join(spool, name), 'utf8').split('\n').slice(0, -1)) {
      const record = JSON.parse(line);
      assert.notEqual(record.t, 'fault', record.text);
      const key = `${pid} ${thread} ${record.request}`;
      if (record.t === 'request') urls.set(key, record.url);
      assert.ok(record.request === undefined || urls.has(key), `a record came before its request: ${line}`);
      records.push({ pid, thread, url: urls.get(key), ...record });
    }
  }
  return records;
}

/** Starts Node with `args`. `t` is a test, or `{ after }`. With `alone`, there is no preload. */
export function start(t, args, { node = process.execPath, env, cwd = HERE, alone = false, probes } = {}) {
  const spool = mkdtempSync(join(tmpdir(), 'tl-spool-'));
  function setProbes(list) {
    const toProbe = ({ values, ...probe }) => ({ ...probe, values: values.map((text) => ({ text, path: text.split('.') })) });
    writeFileSync(join(spool, 'probes.new'), JSON.stringify(list.map(toProbe)));
    renameSync(join(spool, 'probes.new'), join(spool, 'probes.json'));
  }
  if (probes) setProbes(probes);

  const inherited = Object.entries(process.env).filter(([name]) => !/^(TAPLINE_|NODE_|FORCE_COLOR)|_proxy$/i.test(name));
  const preload = alone ? {} : { NODE_OPTIONS: `--require ${JSON.stringify(PRELOAD)}`, TAPLINE_SPOOL: spool, TAPLINE_EXEC_PID: process.pid };
  // In a group of its own, so that its children end with it.
  const child = spawn(node, args, { cwd, env: { ...Object.fromEntries(inherited), ...preload, ...env }, detached: true });
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (printed[name] += text));
  let isRunning = true;
  const ended = once(child, 'close').then(([code]) => {
    isRunning = false;
    return { code, ...printed };
  });
  t.after(async () => {
    if (isRunning) process.kill(-child.pid, 'SIGKILL');
    await ended;
    rmSync(spool, { recursive: true, force: true });
  });

  /** Those of a type, and of the requests to a URL. */
  const records = (type, url) => readSpool(spool).filter((record) => record.t === type && (url === undefined || record.url === url));
  function the(type, url) {
    const found = records(type, url);
    assert.equal(found.length, 1, `${type} of ${url}: ${JSON.stringify(found, null, 1)}\n${printed.stderr}`);
    return found[0];
  }
  return { child, ended, printed, spool, setProbes, records, the, all: () => readSpool(spool) };
}

/** Starts a server, and waits until it listens. */
export async function serve(t, args, options) {
  const program = start(t, args, options);
  const { port } = await eventually(() => {
    assert.equal(program.child.exitCode, null, program.printed.stderr);
    return program.records('listening')[0];
  }, `${args} to listen`);
  async function get(path, init) {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, init);
    return { status: response.status, text: await response.text() };
  }
  return { ...program, port, get };
}

export const fifty = (action) => Promise.all(Array.from({ length: 50 }, (_, index) => action(index + 1)));
