// Several clients at once.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { siteFor } from '../support/site.mjs';
import { eventually, sandboxFor } from '../support/tapline.mjs';

test('two agents in one folder each have a tab, and one leaving takes only its own', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const agents = await Promise.all([box.connect(), box.connect()]);
  await Promise.all(agents.map(({ call }, n) => call('navigate', { url: serve(`<title>Agent ${n}</title>`) })));
  assert.deepEqual(await Promise.all(agents.map(({ value }) => value('document.title'))), ['Agent 0', 'Agent 1']);
  await agents[0].value('void setTimeout(() => console.error("Mine alone"), 0)');
  assert.doesNotMatch(await agents[1].call('snapshot'), /Mine alone/);
  await agents[0].client.close();
  await eventually(async () => /^t\d+ "Agent 1" [^\n]*\(current\)$/.test(await agents[1].call('tabs')));
});

test('calls on one connection run side by side, each in the tab that it names', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const { call } = await box.connect();
  for (const name of ['One', 'Two']) await call('navigate', { url: serve(`<h1>${name}</h1>`), new_tab: true });
  const waiting = call('wait', { text: 'Changed', tab: 't1', timeout_ms: 30_000 });
  const snapshots = await Promise.all(['t1', 't2', 't1', 't2'].map((tab) => call('snapshot', { tab })));
  assert.deepEqual(snapshots.map((snapshot) => snapshot.match(/heading "(\w+)"/)[1]), ['One', 'Two', 'One', 'Two']);
  await call('evaluate', { expression: 'document.body.append("Changed")', tab: 't1' });
  assert.match(await waiting, /^saw text "Changed"/);
});

test('namespaces share a browser process, and nothing else', async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const [a, b] = await Promise.all(['a', 'b'].map((name) => box.connect(['--namespace', name])));
  const url = serve('');
  await a.call('mock', { url: '/api', body: 'mine' });
  await Promise.all([a, b].map(({ call }) => call('navigate', { url })));
  await a.value('document.cookie = "seen=1"; console.log("From a")');
  const look = 'fetch("/api").then(({ status }) => [status, document.cookie.length])';
  assert.deepEqual([await a.value(look), await b.value(look)], [[200, 6], [404, 0]]);
  assert.doesNotMatch(await b.call('logs'), /From a/);
  const ids = await Promise.all(['a', 'b'].map(async (name) => (await box.json('status', '--namespace', name)).browser.process_id));
  assert.equal(ids[0], ids[1]);
  await a.call('browser_close');
  assert.equal(await b.value('1 + 1'), 2);
});

test("actions on one tab take turns, and a namespace cannot touch another's tab or rule", async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const [one, two, stranger] = await Promise.all([[], [], ['--namespace', 'other']].map((flags) => box.connect(flags)));
  await one.call('navigate', { url: serve('<input aria-label=A><input aria-label=B>') });
  await one.call('mock', { url: '/api' });
  await Promise.all([[one, 'A'], [two, 'B']].map(([{ call }, name]) => call('fill', { tab: 't1', target: `textbox "${name}"`, value: name.repeat(20), per_key: true })));
  assert.deepEqual(await one.value('[...document.querySelectorAll("input")].map(({ value }) => value)'), ['A'.repeat(20), 'B'.repeat(20)]);
  for (const attempt of [['click', { tab: 't1', target: 'textbox "A"' }], ['tab_close', { tab: 't1' }], ['rule_delete', { id: 'm1' }]]) {
    assert.match(await stranger.refusal(...attempt), /^! (no_tab|not_found)/);
  }
});
