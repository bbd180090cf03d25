// Text and elements count as there only if a person could see them, and as gone only if every frame was read.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { projectFor } from '../support/formats.mjs';
import { withPlaywright } from '../support/playwright.mjs';
import { siteFor } from '../support/site.mjs';

const PAGE = `<p>hi there</p><p style="text-transform:uppercase">Sold out</p><p>Total: <b>12</b> items</p>
  <input aria-label=Name value="Ada Lovelace"><input aria-label=Town placeholder="Your town"><input type=password aria-label=Pin value=opensesame>
  <select aria-label=Size><option>Small<option>Large</select>
  <p id=faded style="opacity:0">Faded</p><p id=away style="position:absolute;left:-9999px">Away</p>
  <div style="height:0;overflow:hidden"><p id=folded>Folded</p></div><p style="color:white">Blank</p>
  <div style="position:relative"><p id=under>Under</p><div style="position:absolute;inset:0;background:red"></div></div>
  <div style="height:40px;overflow:auto"><p style="margin-top:300px">Scrolled</p></div><p id=below style="margin-top:3000px">Below</p>
  <p style="color:white">Low blank</p><div style="position:relative"><p>Low under</p><div style="position:absolute;inset:0;background:red"></div></div>
  <div style="position:relative"><div style="position:absolute;inset:0;background:navy"></div><p style="position:relative;color:white">Low over</p></div>
  <p>Due: $25.99, 1,000 left, -5 EUR, pages 3-7.</p><style>#sale::after { content: "Half price" }</style><p id=sale></p>
  <input id=ghost style="opacity:0" value=abc>`;

const text = (words, more) => ({ text: words, ...more });
const HOLDING = [
  ...['hi there', 'Sold out', 'SOLD OUT', 'Total: 12 items', 'Ada Lovelace', 'Your town', 'Small', 'Scrolled', 'Below'].map((words) => text(words)),
  ...['Low over', 'Due: $25.99', '-5 EUR', '7', 'Half price'].map((words) => text(words)),
  text('HI THERE', { ignore_case: true }),
  ...['HI THERE', 'Faded', 'Away', 'Folded'].map((words) => text(words, { state: 'gone' })),
  { target: 'css=#below' },
];
const FAILING = [
  ...['HI THERE', 'sold out', 'opensesame', 'Large', 'Faded', 'Away', 'Folded', 'Blank', 'Under'].map((words) => text(words)),
  ...['Low blank', 'Low under', 'Due: $25', '99', '000 left', '5 EUR'].map((words) => text(words)),
  ...['Ada Lovelace', 'Under', 'Half price'].map((words) => text(words, { state: 'gone' })),
  ...['faded', 'away', 'folded', 'under'].map((id) => ({ target: `css=#${id}` })),
];

test('text must be as written or displayed, where a person can read it, and an exported test agrees', async (t) => {
  const [{ serve }, box] = [await siteFor(t), projectFor(t)];
  const [agent, url] = [await box.connect(), serve(PAGE)];
  const expect = async (args) => (await agent.raw('expect', { ...args, timeout_ms: 1 })).content[0].text;
  await agent.call('navigate', { url });
  for (const args of HOLDING) assert.match(await expect(args), /^passed/);
  for (const args of FAILING) assert.match(await expect(args), /^! failed/);
  assert.equal(await expect(text('Total')), 'passed: text "Total"; saw "Total: 12 items"');
  assert.match(await expect(text('Ada')), /saw "Ada Lovelace" in a field$/);
  assert.match(await expect(text('HI THERE')), /"hi there", which only ignore_case would take/);
  assert.match(await expect(text('Under')), /nobody can see it: div covers it/);

  assert.match(await expect({ target: 'css=#ghost', value: 'abc' }), /^passed/);
  assert.match(await expect({ target: 'css=#ghost', value: 'abc', state: 'visible' }), /^! failed/);
  const backdrop = '<div style="position:fixed;inset:0;background:teal"></div>';
  const footer = '<p style="position:relative;margin-top:3000px">Footer</p>';
  await agent.call('navigate', { url: serve(backdrop + footer) });
  assert.match(await expect(text('Footer')), /^passed/);
  await agent.call('navigate', { url: serve(footer + backdrop) });
  assert.match(await expect(text('Footer')), /^! failed[^]*covers it/);

  const playwright = withPlaywright(box);
  const write = (name, steps) => box.ok('flow', 'export', box.write(`${name}.json`, { steps: [{ navigate: url }, ...steps] }), '--output', `${name}.spec.js`);
  await write('holding', HOLDING.map((expect) => ({ expect })));
  await write('failing', FAILING.map((args) => ({ expect: { ...args, timeout_ms: 200 } })));
  // Each assertion must throw.
  box.write('failing.spec.js', box.read('failing.spec.js').replace(/^ {2}await (expect\.configure.*);$/gm, '  await expect($1).rejects.toThrow();'));
  assert.equal(box.read('failing.spec.js').split('.rejects.').length - 1, FAILING.length);
  assert.match((await playwright('ing.spec')).stdout, /2 passed/);
});

test('nothing is gone while a frame cannot be read, and nothing holds of a page that did not load', async (t) => {
  const [site, box] = [await siteFor(t), projectFor(t)];
  const agent = await box.connect();
  // A synchronous request holds the frame's own process, and costs no core.
  let never;
  const asked = new Promise((resolve) => (never = site.serve(resolve, { site: 'other' })));
  const stuck = `<p>Card declined</p><script>onmessage = () => { const call = new XMLHttpRequest(); call.open('GET', '${never}', false); call.send(); }</script>`;
  const url = site.serve(`<main>Basket</main><iframe title=Pay src="${site.serve(stuck, { site: 'other' })}"></iframe>`);
  const expect = async (args) => (await agent.raw('expect', { ...args, timeout_ms: 1 })).content[0].text;
  await agent.call('navigate', { url });
  await Promise.all([asked, agent.call('evaluate', { expression: 'frames[0].postMessage(1, "*")', settle_ms: 0 })]);
  assert.match(await expect(text('Card declined', { state: 'gone' })), /^! inconclusive[^]*iframe "Pay".* could not be read/);
  assert.match(await expect({ target: 'text "Card declined"', state: 'gone' }), /^! inconclusive/);
  assert.match(await agent.refusal('wait', { text: 'Card declined', state: 'gone', timeout_ms: 1 }), /^! inconclusive/);
  assert.match(await expect(text('Card declined', { state: 'gone', target: 'main' })), /^passed/);
  assert.match(await expect(text('Basket')), /^passed/);
  await agent.call('tab_open', { url: site.serve('Basket') });
  site.close();
  await agent.refusal('navigate', { url });
  for (const args of [text('Basket', { state: 'gone' }), text('site'), { no_errors: true }, { request: 'POST', count: 0 }]) {
    assert.match(await expect(args), /^! inconclusive[^]*did not load/);
  }
  assert.match(await agent.refusal('wait', { load: 'load', timeout_ms: 1 }), /^! inconclusive/);
});
