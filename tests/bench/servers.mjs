// Starting a peer that listens on a port, and nginx as the floor.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { freePort } from '../support/ports.mjs';
import { eventually } from '../support/tapline.mjs';

export async function serving(port, program, args) {
  const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  const answers = () => once(connect(port, '127.0.0.1').end(), 'connect').then(Boolean, () => false);
  await eventually(answers, `${program} listening`);
  return { port, pid: child.pid, close: () => (child.kill(), once(child, 'exit')) };
}

/** `own` is its certificate. `server` gives the directives of its plain server, and of its secure one. */
export async function nginx(folder, own, http, server) {
  const [port, securePort] = [await freePort(), await freePort()];
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`).join('');
  const tls = `ssl_certificate ${own.bothFile}; ssl_certificate_key ${own.bothFile};`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, 'conf'),
    `daemon off; master_process off; pid pid; error_log stderr; events {} http { ${temporary} keepalive_requests 100000000; ${http}
      server { listen 127.0.0.1:${port}; ${server('http')} } server { listen 127.0.0.1:${securePort} ssl; ${tls} ${server('https')} } }`,
  );
  return { ...(await serving(port, 'nginx', ['-p', folder, '-c', 'conf', '-e', 'stderr'])), securePort, tunnels: false };
}
