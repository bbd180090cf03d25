// The tutorial, done as it is written. Each line that it shows of a reply must start a line of the real one.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { freePort } from '../support/ports.mjs';
import { BINARY, eventually, sandbox } from '../support/tapline.mjs';

/** The browser's own remarks take numbers too. */
const steady = (line) => line.replace(/\bc\d+/, 'c#');

test('it goes from a bug to a proved fix', async (t) => {
  const [box, port] = [sandbox(), String(await freePort())];
  const tutorial = readFileSync(new URL('../../docs/tutorial.md', import.meta.url), 'utf8').replaceAll('3000', port);
  const identity = Object.fromEntries(['AUTHOR', 'COMMITTER'].flatMap((role) => [[`GIT_${role}_NAME`, 'tests'], [`GIT_${role}_EMAIL`, 'tests@example.test']]));
  const shell = { binary: 'sh', env: { ...identity, PATH: dirname(BINARY) + delimiter + process.env.PATH } };
  const file = join(box.project, 'server.mjs');
  let [app, printed] = [undefined, ''];
  t.after(async () => {
    if (app?.kill()) await once(app, 'exit');
    await box.close();
  });

  for (const [, kind, block] of tutorial.matchAll(/^```(\w+)\n([^]*?)^```/gm)) {
    const lines = block.trimEnd().split('\n');
    const side = (sign) => lines.filter((line) => line[0] === sign).map((line) => line.slice(1)).join('\n');
    if (kind === 'js') {
      writeFileSync(file, block);
    } else if (kind === 'diff') {
      writeFileSync(file, readFileSync(file, 'utf8').replace(side('-'), side('+')));
    } else if (kind === 'text') {
      for (const line of lines) assert.ok(printed.split('\n').some((real) => steady(real).startsWith(steady(line))), `no "${line}" in\n${printed}`);
    } else if (block.startsWith('tapline exec')) {
      app = box.start(['-c', `exec ${block}`], { ...shell, stdio: 'ignore' });
      await eventually(() => fetch(`http://127.0.0.1:${port}`).catch(() => false), 'the app');
    } else {
      const { stdout, stderr } = await box.cli('-c', block, shell);
      printed = stdout + stderr;
    }
  }
  assert.match(printed, /^proved: /m);
});
