// From a real bundle's stack to local files.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { buildSync, transformSync } from 'esbuild';
import { box, call, idOf, op, origins, refusal, script, show } from '../support/traffic.mjs';

const CART = `import { each } from 'lib';

export function total(items: { price?: { net: number } }[]) {
  each(items, function add(item) {
    return item.price.net;
  });
}
document.querySelector('button').onclick = () => { fetch('/seen'); total([{}]); };
`;
const ROOT = '--runtime-source-root=/assets=web/dist';

function write(path, content) {
  mkdirSync(dirname(join(box.project, path)), { recursive: true });
  writeFileSync(join(box.project, path), content);
}
const read = (path) => readFileSync(join(box.project, path), 'utf8');
const resolve = (...args) => box.ok('source', 'resolve', ...args);
const clickFor = async (src) => (await show(`<button>Go</button><script src="${src}"></script>`), call('click', { target: 'button "Go"' }));

write('web/src/cart.ts', CART);
write('web/node_modules/lib/index.js', 'export function each(all, visit) {\n  for (const one of all) visit(one);\n}\n');
const options = { entryPoints: ['src/cart.ts'], bundle: true, minify: true, sourcemap: true, outfile: 'dist/app.js' };
buildSync({ ...options, absWorkingDir: join(box.project, 'web') });
// As in production, the map is not served.
const bundle = script('/assets/app.js', read('web/dist/app.js'));
const column = read('web/dist/app.js').indexOf('net') + 1;
const reply = await clickFor('/assets/app.js?v=1');
const error = idOf(reply, 'TypeError');

test('a console entry resolves through a local map, with the app first and the lines around it', async () => {
  const lines = (await resolve(error, ROOT, '--lines', '1')).split('\n').map((line) => line.replace(/:\d+( in \S+)?$/, ''));
  assert.deepEqual(lines, [
    '#1 app web/src/cart.ts:5',
    '  4   each(items, function add(item) {',
    '> 5     return item.price.net;',
    '  6   });',
    '#3 app web/src/cart.ts:4',
    '#4 app web/src/cart.ts:8',
    '#2 dependency web/node_modules/lib/index.js:2',
  ]);
  assert.match(await resolve(error, ROOT, '--frame', '2'), /index\.js:2.*\n.*\n> 2 {3}for \(const one/);
  assert.match(await resolve(idOf(reply, '/seen'), ROOT), /^#1 app web\/src\/cart\.ts:8/);
  write('web/src/cart.ts', `\n${CART}`);
  assert.match(await resolve(error, ROOT), /the file has changed; the line that ran was: return item\.price\.net;/);
  write('web/src/cart.ts', CART);
  assert.match(await resolve(error), /^#1 unresolved http.*\n {2}no local file .*--runtime-source-root/);
});

test('over MCP, lines need their own grant', async () => {
  const [plain, allowed] = [await box.connect([ROOT]), await box.connect([ROOT, '--allow-source-context'])];
  const asking = (args) => ['read', { tool: 'source_resolve', args: { id: error, ...args } }];
  const told = await plain.call(...asking());
  assert.match(told, /^#1 app web\/src\/cart\.ts:5.*\n.*--allow-source-context/);
  assert.doesNotMatch(told, /item\.price/);
  assert.match(await plain.refusal(...asking({ frame: 1 })), /^! denied/);
  assert.match(await allowed.call(...asking()), /\n> 5 {5}return item\.price\.net;/);
});

test('neither a mapping, a map nor a link reaches past the file roots', async () => {
  const outside = join(box.top, 'outside');
  write('../outside/a.js', 'kept out\n');
  write('.env', 'kept out\n');
  symlinkSync(join(outside, 'a.js'), join(box.project, 'link.js'));
  write('leads.js', 'a()\n//# sourceMappingURL=leads.js.map');
  write('leads.js.map', JSON.stringify({ version: 3, sources: ['../outside/a.js'], names: [], mappings: 'AAAA' }));
  const flags = [`--runtime-source-root=/out=${outside}`, '--allow-source-context'];
  const [agent, wider] = [await box.connect(flags), await box.connect([...flags, '--allow-file-root', outside])];
  const told = (who, place) => who.call('read', { tool: 'source_resolve', args: { frames: [`${place}:1:1`] } });
  for (const place of [`${origins.own}/out/a.js`, `${origins.own}/leads.js`, 'link.js', '.env', `file://${outside}/a.js`]) {
    assert.match(await told(agent, place), /^#1 unresolved .*\n.*may not be read/, place);
    assert.doesNotMatch(await told(agent, place), /kept out/);
  }
  assert.match(await told(wider, `${origins.own}/leads.js`), /> 1 kept out/);
});

test('a pasted stack resolves through an indexed map, with a BOM and CRLF too', async () => {
  const map = { ...JSON.parse(read('web/dist/app.js.map')), ignoreList: [] };
  const vendor = { version: 3, sources: ['../vendor.js'], names: [], mappings: 'AAAA', ignoreList: [0] };
  const sections = [vendor, map].map((map, index) => ({ offset: { line: index * 2, column: 0 }, map }));
  const stack = `TypeError: no\n    at v (${origins.own}/assets/all.js:1:1)\n    at run (node:internal/main:1:2)\nadd@${origins.own}/assets/all.js:3:${column}`;
  const told = [];
  for (const saved of [(text) => `\ufeff${text.replaceAll('\n', '\r\n')}`, (text) => text]) {
    write('web/dist/all.js', saved(`v()\n\n${read('web/dist/app.js').replace('app.js.map', 'all.js.map')}`));
    write('web/dist/all.js.map', saved(JSON.stringify({ version: 3, sections }, null, 1)));
    write('web/src/cart.ts', saved(CART));
    told.push(await resolve('--frames', saved(stack), ROOT, '--lines', '0'));
  }
  assert.equal(told[0], told[1]);
  assert.match(told[0], /^#3 app web\/src\/cart\.ts:5:\d+ in add\n> 5 .*\n#1 dependency .*vendor\.js:1:1 in v\n#2 internal node:/);
});

test('a development server needs no mapping, and a file that has changed says so', async () => {
  const source = `type Unused = 1;\n\ndocument.querySelector('button').onclick = () => {\n  throw new Error('dev');\n};\n`;
  write('src/dev.ts', source);
  const { code } = transformSync(source, { loader: 'ts', sourcemap: 'inline', sourcefile: 'dev.ts' });
  const url = script('/src/dev.ts', code);
  const id = idOf(await clickFor(url), 'dev');
  const expected = /^#1 app src\/dev\.ts:4:9.*\n> 4 {3}throw new Error\('dev'\);$/;
  assert.match(await resolve(id, '--lines', '0'), expected);
  assert.match(await resolve('--frames', `${url}:2:9`, '--lines', '0'), expected);
  write('src/dev.ts', `// A new line.\n${source}`);
  assert.match(await resolve(id), /the file has changed; the line that ran was: throw new Error/);
});

test('what cannot be resolved says why', async () => {
  write('broken.js', 'a()\n//# sourceMappingURL=broken.js.map');
  write('broken.js.map', '{');
  assert.match(await resolve('--frames', 'broken.js:1'), /^#1 app broken\.js:1:1\n {2}its source map is not valid/);
  assert.match(await resolve('--frames', 'broken.js:70'), /the file has only 2 lines/);
  write('copy/app.js', '');
  assert.match(await resolve('--frames', `${bundle}:1:1`, `${ROOT},/assets=copy`), /could be web\/dist\/app\.js or copy\/app\.js/);
  assert.match(await op('source_resolve', { frames: ['https://cdn.test/broken.js:1:1'] }), /^#1 unresolved/);

  const refused = (args) => refusal('call', { tool: 'source_resolve', args });
  assert.match(await refused({}), /give one of id and frames/);
  assert.match(await refused({ frames: ['no place'] }), /no frame is in "no place"/);
  assert.match(await refused({ frames: Array(101).fill('a.js:1') }), /100 frames/);
  assert.match(await refused({ id: 'a1' }), /a1 has no stack/);
  const { code, stdout, stderr } = await box.cli('source', 'resolve', error, '--runtime-source-root', 'dist');
  assert.deepEqual([code, /"dist" is not URL=FOLDER/.test(stdout + stderr)], [2, true]);
});
