// Roles and names, against the browser's own accessibility tree.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, show, value } from '../support/page.mjs';

const PIXEL = 'data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==';

const VARIED = `<header><nav aria-label=Main><a href=#1>Home</a> <a href=#2><img src="${PIXEL}" alt=Logo> shop</a>
    <a href=#3 title="By title"><span style="display:inline-block;width:9px;height:9px"></span></a></nav></header>
  <main><h1>Big <em>news</em></h1><div role=heading aria-level=3>Minor</div>
  <section aria-labelledby=s><h2 id=s>Details</h2><p>Some <b>bold</b> words</p></section>
  <form aria-label=Account>
    <label for=a>For</label><input id=a><label>Around <input type=email></label>
    <input aria-label=Stated placeholder=Ignored><input placeholder=Hinted><input title=Titled type=tel>
    <span id=l1>Two</span><span id=l2 hidden>parts</span><input aria-labelledby="l1 l2" type=search>
    <label>Count <input type=number></label><label>Level <input type=range></label>
    <label>Notes <textarea></textarea></label><label>Size <select><option>S</select></label>
    <label>Tags <select multiple><option>T</select></label>
    <label>City <input list=cities></label><datalist id=cities><option>Rome</datalist>
    <label><input type=checkbox> Repeat <input value=3 aria-label=Times> times</label>
    <fieldset><legend>Colour</legend><label><input type=radio> Red</label></fieldset>
    <input type=submit><input type=reset value=Clear><input type=image alt=Send src="${PIXEL}">
    <button><span aria-hidden=true>*</span>Star<span hidden>red</span></button>
    <button><div>Two</div><div>blocks</div></button><button>Un<b>broken</b></button>
    <button><svg width=9 height=9><title>Drawn</title></svg></button><button role=presentation>Still</button>
  </form>
  <div role=switch aria-checked=false tabindex=0>Dark</div>
  <div role=tablist aria-label=Views><div role=tab>List</div></div><div role=tabpanel aria-label=Panel>In it</div>
  <div role=menu aria-label=Edit><div role=menuitem>Cut</div><div role=menuitemcheckbox aria-checked=true>Wrap</div></div>
  <div role=listbox aria-label=Fruit><div role=option>Fig</div></div>
  <ul role=tree aria-label=Files><li role=treeitem aria-expanded=true>src<ul role=group><li role=treeitem>lib</ul></ul>
  <table><caption>Prices</caption><tr><th>Item<th>Cost<tr><td>Tea<td>2</table>
  <div role=textbox contenteditable aria-label=Editor></div><ul><li>One<li>Two <a href=#4>linked</a></ul>
  <p role=status>All good</p><img src="${PIXEL}" alt=Photo><progress aria-label=Upload value=1 max=2></progress>
  <x-chip>Slotted</x-chip><article aria-label=Post>Body</article>
  </main><aside aria-label=Related>Aside</aside><footer>End</footer>
  <script>document.querySelector('x-chip').attachShadow({ mode: 'open' }).innerHTML = '<button>A <slot></slot></button>'</script>`;

test('roles and names agree with the accessibility tree', async () => {
  await show(VARIED);
  const lines = [...(await call('snapshot')).matchAll(/(\w+)(?: (".*?"))? (e\d+)/g)];
  assert.ok(lines.length > 45, `only ${lines.length} lines have refs`);
  for (const [, role, name = '""', target] of lines) {
    const chrome = await value('[el.computedRole, el.computedName.trim().replace(/\\s+/g, " ")]', target);
    assert.deepEqual([role, JSON.parse(name)], chrome);
  }
});

test('every role and name in a snapshot works as a target', async () => {
  await show(`${VARIED}<a href=#5>${'long name '.repeat(40)}</a><p>${'long text, '.repeat(90)}end</p>`);
  const targets = (await call('snapshot', { budget: 4000 })).match(/(?<=^ *|: |\| )[a-z]+ "(?:[^"\\]|\\.)*"/gm);
  assert.ok(targets.length > 55, `only ${targets.length} lines have names`);
  for (const target of targets) assert.equal(await value('el.isConnected', `${target} >> nth=1`), true, target);
});
