// A proof of a whole React app under Vite, where each line of the page has its checkpoints.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { developing } from '../inside/page/support.mjs';

test('a line after a swallowed error never ran, and those that led to it did', async (t) => {
  const { cwd, url, refusal, edit, place } = await developing(t, 'vite');
  const git = (...args) => execFileSync('git', ['-c', 'user.name=tests', '-c', 'user.email=tests@example.test', ...args], { cwd });
  git('init', '--initial-branch=main');
  git('commit', '--allow-empty', '--message=Start');
  writeFileSync(join(cwd, '.gitignore'), '*\n!/src/\n!/src/*.ts*\n');
  writeFileSync(join(cwd, 'src/label.ts'), "export function label(text: string) {\n  const order = JSON.parse(text);\n  return order.id;\n}\n");
  edit('src/main.tsx', 'import ', "import { label } from './label';\ntry {\n  label('{');\n} catch {}\nimport ");
  mkdirSync(join(cwd, 'tapline'));
  const steps = [{ navigate: '/' }, { click: 'button "Version"' }, { navigate: 'reload' }, { click: 'button "Version"' }];
  writeFileSync(join(cwd, 'tapline/version.json'), JSON.stringify({ steps }));

  const reply = await refusal('call', { tool: 'prove', args: { base_url: url } });
  assert.match(reply, /^! partly: 1 flow passed/);
  assert.ok(reply.includes(place('src/label.ts', 'return').replace(':', ': never ran ') + '\n'), reply);
  assert.doesNotMatch(reply, /main.tsx: never ran/);
});
