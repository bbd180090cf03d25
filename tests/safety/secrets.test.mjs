// A secret planted everywhere reaches no reply and no file but the private databases.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { json, siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');
const SECRETS = {
  typed: 'Tr0ub4dor-typed',
  bearer: 'bearer-7f3a91c2e5',
  cookie: 'cookie-4be19d07aa',
  query: 'query-93c1f6e2b8',
  form: 'form-5d20ac7e41',
  answer: 'answer-e8b34f19c6',
  rule: 'rule-27ac90de53',
  card: '4111111111111111',
  jwt: `${encode({ alg: 'HS256' })}.${encode({ sub: 'ada' })}.c2lnbmF0dXJlLW9mLWFkYQ`,
};

const PAGE = `<input id=password type=password aria-label=Password><button id=go>Go</button><p id=out></p><script>
  go.onclick = async () => {
    const secrets = await (await fetch('/secrets')).json();
    const answer = await fetch('/login?api_key=' + secrets.query, {
      method: 'POST',
      headers: { authorization: 'Bearer ' + secrets.bearer },
      body: new URLSearchParams({ user: 'ada@example.test', pw: password.value, client_secret: secrets.form }),
    });
    const { access_token } = await answer.json();
    history.pushState(null, '', '?token=' + access_token);
    document.title = out.textContent = ['Signed in with', access_token, password.value, secrets.jwt, secrets.card].join(' ');
    console.log(document.cookie, { password: password.value });
    throw new Error('Rejected ' + secrets.bearer);
  };</script>`;

async function planted(t, flags) {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  const { query, bearer, form, jwt, card } = SECRETS;
  serve(json({ query, bearer, form, jwt, card }), { path: '/secrets' });
  serve(json({ access_token: SECRETS.answer }, 401, { 'set-cookie': `sid=${SECRETS.cookie}` }), { path: '/login' });
  const agent = await box.connect(flags);
  const steps = [{ navigate: serve(PAGE) }, { fill: { target: 'textbox', value: SECRETS.typed } }, { click: 'button' }];
  return { box, agent, first: await agent.call('run', { steps }) };
}

test('no reply, in text or JSON, and no file shows a planted secret', async (t) => {
  const { box, agent, first } = await planted(t);
  const id = first.match(/(r\d+) POST/)[1];
  const calls = [
    ['mock', { url: `/x?token=${SECRETS.rule}`, body: { password: SECRETS.rule }, headers: { 'x-api-key': SECRETS.rule } }],
    ...['status', 'tabs', 'snapshot', 'logs', 'requests', 'timeline', 'rules'].map((tool) => [tool, {}]),
    ...['summary', 'headers', 'body', 'sent'].map((view) => ['request', { id, view }]),
    ['request', { id, select: 'access_token' }],
    ['request', { id, view: 'body', offset: 22 }],
    ['snapshot', { find: 'signed in' }],
    ['evaluate', { expression: '[password.value, document.cookie, `${out.textContent} `.repeat(200)]' }],
    ['evaluate', { expression: 'throw new Error(password.value)' }],
    ['wait', { text: 'Signed out', timeout_ms: 0 }],
    ['wait', { url: '/elsewhere', timeout_ms: 0 }],
    ['click', { target: 'text "Signed in with nothing"' }],
  ];
  const outputs = [first];
  for (const [tool, args] of calls) {
    outputs.push((await agent.raw(tool, args)).content[0].text, (await box.cli('call', tool, JSON.stringify(args), '--json')).stdout);
  }
  await box.ok('stop');
  outputs.push(await box.ok('timeline'));
  const files = readdirSync(box.home, { recursive: true }).filter((name) => !name.startsWith('store') && statSync(join(box.home, name)).isFile());
  assert.ok(files.some((name) => name.includes('reply-')));
  outputs.push(...files.map((name) => readFileSync(join(box.home, name), 'utf8')));
  for (const output of outputs) {
    assert.doesNotMatch(output, /! internal/);
    for (const secret of Object.values(SECRETS)) assert.ok(!output.includes(secret.slice(-9)), `${secret} is in\n${output.slice(0, 3000)}`);
  }
});

test('one secret has one mask wherever it shows, and addresses are masked when asked', async (t) => {
  const { box, agent, first } = await planted(t, ['--mask-emails']);
  const [, mask] = first.match(/"access_token":"(\[masked:\w+\])"/);
  assert.ok((await agent.call('snapshot')).includes(`Signed in with ${mask}`));
  assert.doesNotMatch(first, /example\.test/);
  assert.match(await box.ok('request', first.match(/(r\d+) POST/)[1]), /ada%40example\.test/);
});
