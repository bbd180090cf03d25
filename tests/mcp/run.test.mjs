// Many steps in one call, and replies that would be too long.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { encode } from 'gpt-tokenizer/encoding/o200k_base';
import { box, call, json, raw, refusal, serve, show, value } from '../support/page.mjs';

serve(json({ user: { id: 7, name: 'Ada' } }), { path: '/api/login' });
const LOGIN = `<title>Sign in</title><main><h1>Sign in</h1><form id=form><label>Email <input id=email></label>
  <label>Password <input id=password type=password></label><button>Log in</button></form><p id=out role=status></p></main>
  <script>form.onsubmit = async (event) => {
    event.preventDefault();
    const body = JSON.stringify({ email: email.value, password: password.value });
    const { user } = await (await fetch('/api/login', { method: 'POST', body })).json();
    out.textContent = 'Welcome, ' + user.name;
    console.error('No avatar');
  }</script>`;

test('navigate and one run log in, and show status, body and error within 300 tokens', async () => {
  const fields = [{ target: 'textbox "Email"', value: 'ada@example.test' }, { target: 'textbox "Password"', value: 'open-sesame-1' }];
  const replies = [await show(LOGIN), await call('run', { steps: [{ fill: { fields } }, { click: 'button "Log in"' }] })].join('\n');
  assert.match(replies, /POST \/api\/login 200 \{"user":\{"id":7,"name":"Ada"\}\}\n {2}sent .*\n! c\d+ error "No avatar"[^]*"Welcome, Ada"/);
  assert.ok(encode(replies).length <= 300, replies);
});

test('every step is checked before the first runs', async () => {
  await show('<script>let runs = 0</script>');
  for (const [step, why] of [
    [{ clik: 'e1' }, /did you mean click/],
    [{ click: { target: 'e1', dubble: true } }, /did you mean double/],
    [{ fill: 'e1' }, /fill needs value/],
    [{ click: 'e1', settle_ms: 0 }, /a step has one key/],
    [{ mock: { url: '/a', status: 99 } }, /status: must be/],
    [{ navigate: 'chrome://settings' }, /may not open chrome/],
  ]) {
    const reply = await refusal('run', { steps: [{ evaluate: 'runs++' }, step] });
    assert.match(reply, /nothing was run, because of step 2/);
    assert.match(reply, why);
  }
  assert.equal(await value('runs'), 0);
});

test('the first failure stops the run, with the evidence up to it', async () => {
  await show('<button onclick="fetch(`/gone`)">Go</button><script>let after = 0</script>');
  const reply = await refusal('run', { steps: [{ click: 'button "Go"' }, { wait: { text: 'Done', timeout_ms: 50 } }, { evaluate: 'after++' }] });
  assert.match(reply, /^! step 2 of 3 \(wait\) failed; 1 later step not run\n[^]*GET \/gone 404[^]*! timeout: waited 50 ms for text "Done"/);
  assert.equal(await value('after'), 0);
});

test('screenshots come back in order, and only the last navigation has a snapshot', async () => {
  const steps = [{ navigate: serve('<h1>One</h1>') }, { screenshot: { format: 'webp' } }, { screenshot: null }, { navigate: serve('<h1>Two</h1>') }];
  const [{ text }, ...images] = (await raw('run', { steps })).content;
  assert.deepEqual(images.map(({ mimeType }) => mimeType), ['image/webp', 'image/png']);
  assert.deepEqual(text.match(/heading "\w+"/g), ['heading "Two"']);
});

test('a screenshot and the traffic of each action can be kept', async () => {
  const steps = [{ navigate: serve(LOGIN) }, { rules: {} }, { click: 'button "Log in"' }];
  const { content } = await raw('run', { steps, screenshots: true, traffic: true });
  const files = [...content[0].text.matchAll(/^screenshot .*: (.*)/gm)].map(([, path]) => path);
  assert.deepEqual([content.length, files.map(existsSync)], [1, [true, true]]);
  assert.match(content[0].text, /GET \/page\d+ 200 \d+ ms[^]*POST \/api\/login 200 \d+ ms/);
});

test('an agent reads only the variables that the user listed, and a secret one stays masked', async () => {
  const agent = await box.connect(['--allow-env', 'API_TOKEN,UNSET'], { env: { API_TOKEN: 'tk-81f3a9c2d7', OTHER: 'x' } });
  const steps = (text) => ({ steps: [{ navigate: serve('<input id=i aria-label=I>') }, { fill: { target: 'textbox', value: text } }] });
  assert.match(await agent.call('run', steps('${API_TOKEN} $${OTHER} ${other}')), /= "\[masked:\w+\] \$\{OTHER\} \$\{other\}"/);
  assert.equal(await agent.value('i.value.length'), 'tk-81f3a9c2d7 ${OTHER} ${other}'.length);
  assert.match(await agent.refusal('run', steps('${OTHER}')), /denied: .*\n.*--allow-env OTHER/);
  assert.match(await agent.refusal('run', steps('${UNSET}')), /UNSET is not set/);
});

test('a reply past 8 KB is cut, and the call that it names gives the rest', async () => {
  await show('');
  const reply = await call('evaluate', { expression: 'Array.from({ length: 2200 }, (_, n) => n).join(" ")' });
  assert.ok(Buffer.byteLength(reply) <= 8192);
  const [, shown, next] = reply.match(/returned "(.*)\n… \d+ characters left out: read (.*)/);
  const rest = await call('read', JSON.parse(next));
  assert.equal(shown + rest.slice(2), `${Array.from({ length: 2200 }, (_, n) => n).join(' ')}"`);
});

test('calls nest only so deep', async () => {
  const nested = Array.from({ length: 6 }).reduce((args) => ({ tool: 'call', args }), { tool: 'rules' });
  assert.match(await refusal('call', nested), /too_large: calls nest at most 4 deep/);
});
