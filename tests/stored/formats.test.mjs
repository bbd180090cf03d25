// What users stored with each released format opens whole. The fixtures are never regenerated.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sandboxFor } from '../support/tapline.mjs';

/** A namespace goes by its project's path, and retention by each row's age. Nothing else is changed. */
const REHOME = `
import sqlite3, sys, time
store, old, project = sys.argv[1:]
places = {'state': 'rules.namespace namespaces.name changes.namespace cases.namespace', 'traffic': 'timelines.namespace', 'audit': 'calls.project'}
for name, columns in places.items():
    with sqlite3.connect(f'{store}/{name}.db') as db:
        for table, column in (place.split('.') for place in columns.split()):
            assert db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [old, project]).rowcount
        if name == 'audit':
            db.execute('UPDATE resets SET project = ?', [project])
        if name == 'traffic':
            db.execute('UPDATE events SET at = ?', [int(time.time() * 1000)])
    db.close()
`;

test('format version 1', async (t) => {
  const [box, fixture] = [sandboxFor(t), (path) => new URL(`v1/${path}`, import.meta.url)];
  cpSync(fixture('home'), box.home, { recursive: true });
  cpSync(fixture('project'), box.project, { recursive: true });
  execFileSync('python3', ['-c', REHOME, join(box.home, 'store'), '/shop', box.project]);
  const shows = async (expected, ...args) => assert.match(await box.ok(...args), expected);

  assert.deepEqual((await box.json('status')).problems, []);
  await shows(/group "Team":\nm1 "Flags" .*rules.yaml\)\ngroup "Billing":\nm2 "Renewed" POST .* #pay \(3 hits\)$/, 'rules');
  await shows(/^k1 .*"Renewing crashes"[^]*2\. click button "Renew"[^]*fixed/, 'case', 'show', 'k1');
  await shows(/r3 POST .*\/api\/renew 500/, 'requests', 'POST /api/renew status:5xx is:failed source:tab');
  await shows(/"error": ?"invoice open",\s*"token": ?"\[masked:07ae7a\]"/, 'request', 'r3');
  await shows(/a2 clicked button "Renew"[^]*c3 unhandled rejection TypeError[^]*\+ text "Team"/, 'timeline', 'until:a4');
  await shows(/← one/, 'request', 'r2');
  await shows(/the user: rule_delete/, 'calls', '--tool', 'rule_delete');
  await box.ok('rule', 'undo');
  await shows(/m3 \/api\/gone → 410/, 'rules');
  await shows(/^m4 /, 'mock', '/new');

  // The flow carries its pages, so it runs with no server. Its port is one that nothing listens on.
  await shows(/^passed "renew": 4 steps/, 'flow', 'verify', 'tapline/renew.yaml', '--offline', '--base-url', 'http://127.0.0.1:2');
  await box.ok('mock', 'http://127.0.0.1:38111/', '--body', '<!doctype html><button>Renew</button><p>Team');
  await box.ok('state', 'load', 'tapline/state.json');
  await box.ok('navigate', JSON.parse(readFileSync(fixture('project/tapline/state.json'))).origins[0].origin);
  await shows(/"dark"/, 'evaluate', 'localStorage.theme');
  cpSync(fixture('artifacts'), (await box.json('artifacts')).folder, { recursive: true });
  await shows(/no difference|same/, 'baseline', 'diff', 'renewed');
});

/** `now` without the fields that `then` lacks, since a later version may add some. */
function within(then, now) {
  if (Array.isArray(now)) return now.map((item, index) => within(then?.[index], item));
  if (!now || typeof now !== 'object' || !then) return now;
  return Object.fromEntries(Object.keys(then).map((key) => [key, within(then[key], now[key])]));
}

// It fills every table, and has the kinds of event that the fixture above lacks.
// `read.json` is what the version that stored it read back.
test('format version 1, with version 2 of the traffic database', async (t) => {
  const [box, fixture] = [sandboxFor(t), (path) => new URL(`v1-traffic2/${path}`, import.meta.url)];
  cpSync(fixture('home'), box.home, { recursive: true });
  execFileSync('python3', ['-c', REHOME, join(box.home, 'store'), '/tmp/shop', box.project]);
  const shows = async (expected, ...args) => assert.match(await box.ok(...args), expected);

  assert.deepEqual((await box.json('status')).problems, []);
  const then = JSON.parse(readFileSync(fixture('read.json')));
  const { events } = await box.json('timeline', '--filter=-level:debug', '--limit', '500');
  assert.deepEqual(within(then, { timeline: events, rules: await box.json('rules') }), then);
  const places = events.filter(({ origin }) => origin !== 'tab').map(({ origin, cause }) => [origin, ...Object.entries(cause ?? {}).flat()].join(' '));
  assert.deepEqual([...new Set(places)], ['import', 'listener trace r3', 'listener during r6', 'listener trace r9', 'listener during r12', 'tapline', 'listener']);

  await shows(/r1 har: GET old\.test\/stock/, 'requests', '"out of stock"');
  await shows(/"echo \[masked:\w+\]"/, 'logs', 'level:warn');
  await shows(/\/theirs/, 'rules', '--namespace', 'second');
  await shows(/the user: case_forget/, 'calls', '--tool', 'case_forget');
  assert.doesNotMatch(await box.ok('stats'), /case_forget/);
  await shows(/^k2 .*"Paying fails"[^]*3\. click .*Pay[^]*attempt 1, still failing/, 'case', 'show', 'k2');
  assert.doesNotMatch(await box.ok('cases'), /k1/);
  cpSync(fixture('artifacts'), (await box.json('artifacts')).folder, { recursive: true });
  await shows(/clicked button "Pay"[^]*charges 402 .*caused by r3/, 'recordings', '--name', 'paying');
});
