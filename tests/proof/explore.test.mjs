import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';
import { BUGS, library } from './library.mjs';

async function libraryFor(t, options) {
  const app = await library(options);
  t.after(app.close);
  return app;
}

/** The budget is never reached: each of these ends when nothing is left to try. */
async function explore(box, ...args) {
  const { code, stdout } = await box.cli('--json', 'explore', '--budget-seconds', '600', ...args);
  return { code, ...JSON.parse(stdout) };
}

test('each planted bug is told once, in a short flow that fails now and passes once it is mended', async (t) => {
  const [box, broken, mended] = [sandboxFor(t), await libraryFor(t), await libraryFor(t, { mended: true })];
  const found = await explore(box, broken.url, '--writes', '--jobs', '3', '--output', 'found');
  const texts = found.bugs.map(({ text }) => text);
  for (const [bug, told] of Object.entries(BUGS)) assert.equal(texts.filter((text) => told.test(text)).length, 1, `${bug} in\n${texts.join('\n')}`);
  assert.deepEqual([found.code, texts.length, found.covered.left], [1, Object.keys(BUGS).length, 0], texts.join('\n'));
  assert.deepEqual(found.bugs.find(({ text }) => /covered/.test(text)).steps, [{ navigate: '/loans' }, { click: 'button "Renew"' }]);
  assert.equal(readdirSync(join(box.project, 'found')).length, texts.length);
  assert.ok(new Set(broken.heard.filter((line) => line.startsWith('GET /books/'))).size <= 4, 'two hundred rows are one kind');
  assert.ok(!broken.heard.includes('GET /logout'));

  const verify = async (url) => JSON.parse((await box.cli('--json', 'flow', 'verify', 'found', '--base-url', url, '--jobs', '4')).stdout).flows;
  assert.deepEqual((await verify(broken.url)).filter(({ verdict }) => verdict !== 'failed'), []);
  assert.deepEqual((await verify(mended.url)).filter(({ verdict }) => verdict !== 'passed'), []);
});

test('without writes it sends none, says what it left, and keeps from what it is told to', async (t) => {
  const [box, app] = [sandboxFor(t), await libraryFor(t, { mended: true })];
  const avoided = ['books', 'tags', 'reviews', 'authors', 'loans', 'request', 'events', 'link "basket"'].flatMap((text) => ['--avoid', text]);
  const { code, bugs, withheld } = await explore(box, `${app.url}/desk`, '--jobs', '2', ...avoided);
  assert.deepEqual([code, bugs], [0, []]);
  assert.deepEqual(app.heard.filter((line) => !line.startsWith('GET ') || /books|basket/.test(line)), []);
  assert.deepEqual(withheld, [
    ['button "Add"', ['POST /api/notes']],
    ['button "Become a member"', ['POST /api/members']],
    ['button "Ring"', ['a socket message']],
    ['button "Weed shelves"', ['POST /api/weed']],
  ]);
});

test('a sign-in wall and an app that is down are no pass, and a flow gets it past the wall', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const form = `<form onsubmit="document.cookie = 'in=1'"><label>Password <input type=password></label><button>Sign in</button></form>`;
  const url = serve((request, response) =>
    response.setHeader('content-type', 'text/html').end(request.headers.cookie ? '<button onclick="shelf.open()">Open</button>' : form),
  );
  const walled = await box.cli('explore', url);
  assert.equal(walled.code, 1);
  assert.match(walled.stdout, /behind a sign-in: .* asks for a password[^]*state save/);
  const down = await box.cli('explore', 'http://127.0.0.1:2/');
  assert.equal(down.code, 1);
  assert.match(down.stdout, /^! unreachable/);

  const steps = [{ navigate: url }, { fill: { target: 'textbox "Password"', value: '${WORD}' } }, { click: 'button "Sign in"' }];
  writeFileSync(join(box.project, 'in.json'), JSON.stringify({ steps }));
  const { bugs } = await explore(box, '--flow', 'in.json', '--variables', '{"WORD":"open-sesame-42"}');
  assert.match(bugs[0].text, /shelf is not defined/);
  const again = await box.cli('flow', 'verify', bugs[0].path, '--variables', '{"WORD":"open-sesame-42"}');
  assert.match(again.stdout, /^! failed[^]*expected no error "ReferenceError: shelf is not defined"/);
});

test('a 500 that does not come again is no bug to report, and no pass', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  let asked = 0;
  const api = serve((request, response) => response.writeHead(asked++ ? 200 : 500).end('{}'));
  const { code, verdict, bugs, unseen } = await explore(box, serve(`<button onclick="fetch('${api}').then(() => this.after('Asked'))">Ask</button>`));
  assert.deepEqual([code, verdict, bugs], [1, 'inconclusive', []]);
  assert.match(unseen[0].text, /no replay showed GET .* 500 again/);
});

test('it keeps quiet about a skip link, advice in the log, and a refusal that the page explains', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const api = serve((request, response) => response.writeHead(409).end('{}'));
  const page = `<a href="#main" style="position: absolute; left: -999px">Skip to content</a><main id=main>
    <button onclick="console.error('init took 612 ms'); console.error('size is deprecated'); this.after('Opened')">Open</button>
    <button onclick="fetch('${api}').then(() => this.after('That name is already taken'))">Claim</button></main>`;
  const { code, bugs, covered } = await explore(box, serve(page));
  assert.deepEqual([code, bugs], [0, []]);
  assert.ok(covered.controls_used >= 2);
});

test('it follows no redirect to another origin, and lets a frame of one load', async (t) => {
  const [box, { serve }, asked] = [sandboxFor(t), await siteFor(t), new Set()];
  const outside = (name) => serve((request, response) => response.end(String(asked.add(name).size)), { site: 'other' });
  const location = outside('page');
  const away = serve((request, response) => response.writeHead(302, { location }).end(String(asked.add('redirect').size)));
  const next = serve(`<iframe title=Map src="${outside('frame')}"></iframe><button onclick="location = '${away}'">Partner</button>`);
  const { code, bugs } = await explore(box, serve(`<a href="${away}">Docs</a> <a href="${next}">More</a>`));
  assert.deepEqual([code, bugs, [...asked].sort()], [0, [], ['frame', 'redirect']]);
});

test('what a backend would show is not said to be absent where no backend is seen', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  await box.ok('navigate', serve('<p>Steady</p>'));
  assert.match(await box.ok('expect', '--no-finding', 'no-effect', '--no-error', 'KeyError', '--same-after-reload'), /^passed/);
  for (const args of [['--no-finding', 'uncommitted'], ['--no-error', 'KeyError', '--backend']]) {
    assert.match((await box.cli('expect', ...args)).stdout, /^! inconclusive[^]*under exec/);
  }
});

test('an error that quotes what was typed is one bug', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const url = serve(`<label>Query <input></label><button onclick="JSON.parse(document.querySelector('input').value || '1')">Run</button>`);
  const { bugs } = await explore(box, url);
  assert.equal(bugs.filter(({ text }) => /not valid JSON/.test(text)).length, 1);
});
