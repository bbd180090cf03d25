// Eight clients at once, for a minute.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { siteFor } from '../support/site.mjs';
import { sandboxFor } from '../support/tapline.mjs';

const PAGE = `<input aria-label=Word><button>Send</button><p role=status></p><script>
  const [field, button, status] = document.body.children;
  button.onclick = async () => status.textContent = await (await fetch('/echo?' + field.value)).text();
</script>`;

test("no reply holds another client's words, and the death of a ninth disturbs none", async (t) => {
  const [box, { serve }] = [sandboxFor(t), await siteFor(t)];
  serve((request, response) => response.end(`echo ${request.url.split('?')[1]}`), { path: '/echo' });
  const url = serve(PAGE);
  const agents = await Promise.all(Array.from({ length: 9 }, (_, n) => box.connect(['--namespace', `pair${n % 4}`])));
  await Promise.all(agents.map(({ call }) => call('navigate', { url })));
  const [ninth, end] = [agents.pop(), Date.now() + 60_000];
  const dying = assert.rejects(ninth.call('wait', { text: 'Never', timeout_ms: 40_000 }));

  const rounds = await Promise.all(
    agents.map(async ({ call }, n) => {
      let round = 0;
      // The pause leaves a core to the tests that run beside this one.
      for (; Date.now() < end; round++, await pause(1500)) {
        if (n === 0 && round === 2) process.kill(ninth.pid, 'SIGKILL');
        const word = `word${n}x${round}x`;
        const clicked = await call('run', { steps: [{ fill: { target: 'textbox', value: word } }, { click: 'button' }, { wait: { text: `echo ${word}` } }] });
        assert.doesNotMatch(clicked, new RegExp(`word[^${n}]`));
        assert.match(clicked, new RegExp(`GET /echo\\?${word} 200`));
      }
      return round;
    }),
  );
  t.diagnostic(`rounds: ${rounds}`);
  await dying;
});
