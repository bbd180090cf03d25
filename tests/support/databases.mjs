// Real database servers on loopback, each in a folder of its own. A test file starts one and shares it among its tests.

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { freePort } from './ports.mjs';
import { eventually } from './tapline.mjs';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';
const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).map((version) => join(DEBIAN_POSTGRES, version, 'bin')) : [];
const env = { ...process.env, PATH: [process.env.PATH, ...versions, '/usr/sbin'].join(delimiter) };
/** Neither server runs as root. */
const NOBODY = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

/** `commands(folder, port)` gives those that make the data, serve it, and succeed once it is served. */
async function serving(t, stopSignal, commands) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'tl-db-')), await freePort()];
  if (NOBODY.uid) chownSync(folder, NOBODY.uid, NOBODY.gid);
  const options = { ...NOBODY, env, cwd: folder };
  const { make, serve, check } = commands(folder, port);
  execFileSync(make[0], make.slice(1), { ...options, stdio: 'pipe' });
  const server = spawn(serve[0], serve.slice(1), { ...options, stdio: 'ignore' });
  const ended = once(server, 'exit');
  t.after(async () => {
    server.kill(stopSignal);
    await ended;
    rmSync(folder, { recursive: true, force: true });
  });
  await eventually(() => spawnSync(check[0], check.slice(1), options).status === 0, `${serve[0]} to start`);
  return port;
}

/** The URL of an empty database. `t` is a test, or `{ after }`. */
export async function postgres(t) {
  const port = await serving(t, 'SIGQUIT', (folder, port) => ({
    make: ['initdb', '-D', 'data', '-U', 'app', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'],
    serve: ['postgres', '-D', 'data', '-h', '127.0.0.1', '-p', `${port}`, '-k', folder, '-F'],
    check: ['pg_isready', '-h', '127.0.0.1', '-p', `${port}`, '-U', 'app', '-d', 'postgres'],
  }));
  return `postgresql://app@127.0.0.1:${port}/postgres`;
}

export async function mariadb(t) {
  const port = await serving(t, 'SIGKILL', (folder, port) => {
    const own = ['--no-defaults', `--datadir=${folder}/data`, '--innodb-log-file-size=8M'];
    return {
      make: ['mariadb-install-db', ...own, '--auth-root-authentication-method=normal', '--skip-test-db'],
      serve: ['mariadbd', ...own, '--bind-address=127.0.0.1', `--port=${port}`, `--socket=${folder}/socket`],
      check: ['mariadb', '--no-defaults', '-h', '127.0.0.1', '-P', `${port}`, '-u', 'root', '-e', 'CREATE DATABASE IF NOT EXISTS app'],
    };
  });
  return `mysql://root@127.0.0.1:${port}/app`;
}
