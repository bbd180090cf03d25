// The person shows and points in their own browser, which the agent reaches through the extension.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pairedChromium, tabNamed } from '../support/extension.mjs';
import { json, siteFor } from '../support/site.mjs';
import { YES, answering, eventually, sandbox } from '../support/tapline.mjs';
import { bannerOf, steps } from './support.mjs';

test('steps by hand replay as a flow, and a pick from the popup reaches the agent', async (t) => {
  const [box, { serve }] = [sandbox(), await siteFor(t)];
  const chromium = await pairedChromium(box);
  t.after(() => chromium.close().then(box.close));
  const searches = [];
  serve((request, response) => json(searches.push(request.url))(request, response), { path: '/api/search' });
  serve(`<title>Find</title><p style="height:120px"></p><input aria-label=Query><button onclick="fetch('/api/search?q=' + document.querySelector('input').value)">Find</button>`, { path: '/find' });
  const user = answering(YES);
  const { call } = await box.connect(['--extension'], { user });
  const use = (tool, args = {}) => call('call', { tool, args });

  const page = await chromium.open(serve('<title>Home</title><p style="height:120px"></p><a href=/find>Search</a>'));
  await (await chromium.enable(page)).close();
  const banner = bannerOf(page.command);
  await call('call', { tool: 'observe_start', args: { tab: await tabNamed(call, 'Home') } });
  assert.match(user.asked.join(), /record what you click and type/);
  await banner.says('tapline is observing this tab');
  await banner.click('link', 'Search');
  await banner.click('textbox', 'Query');
  await page.command('Input.insertText', { text: 'lamp' });
  await banner.click('button', 'Find');
  const observed = await use('observe_stop');
  assert.deepEqual(steps(observed), ['clicked link "Search"', 'filled textbox "Query" = "lamp"', 'clicked button "Find"']);
  await use('flow_save', { path: 'tapline/find.yaml', filter: observed.match(/"filter":"(.*?)"/)[1] });
  await box.ok('--namespace', 'replay', 'flow', 'verify', 'tapline/find.yaml');
  assert.deepEqual(searches, Array(2).fill('/api/search?q=lamp'));

  const popup = await chromium.popup(page);
  await popup.click('#pick');
  await banner.says('Point at what you mean');
  await popup.close();
  await banner.click('button', 'Find');
  await banner.says('1 chosen');
  await banner.write('make it blue');
  await banner.press('Done');
  const told = await eventually(async () => (await call('tabs')).match(/the person pointed[^]*/)?.[0]);
  assert.match(told, /^the person pointed at 1 element, and wrote "make it blue"\nbutton "Find" e\d+/);
  assert.equal(searches.length, 2);
});
