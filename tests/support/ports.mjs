// A port for a program that cannot take port 0.

import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

/** It is below those that the system hands out, one of which could be taken again before the program listens. */
export async function freePort() {
  for (;;) {
    const [server, port] = [createServer(), randomInt(10_000, 32_000)];
    if (await once(server.listen(port, '127.0.0.1'), 'listening').catch(() => false)) return once(server.close(), 'close').then(() => port);
  }
}
