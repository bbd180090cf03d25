// The same counter in each framework: its component, its state, its handlers, its error and a probe.

import assert from 'node:assert/strict';
import { alarms } from './support.mjs';

/** `lines` holds a text from the line of each thing in `file`, and the owner's place. */
export async function assertCounter({ click, open, place, use }, path, framework, file, lines) {
  assert.deepEqual(alarms((await open(path)).split('meanwhile:')[0]), []);
  const explained = await use('element_explain', { target: 'button "Add"' });
  assert.match(explained, new RegExp(`\n${framework} component Counter at ${place(file, lines.component)}\n  props label="Lamps"\n  state count=0.*\n  in Shop at ${lines.owner}\n`));
  assert.match(explained, new RegExp(`listeners:\n  click, ${framework} at ${place(file, lines.add)} "[^\n]*$`));

  const id = (await click('Add')).match(/^a\d+/)[0];
  assert.match(await use('action', { id }), /\nstate Counter count: 0 → 1$/);
  assert.match(await click('Idle'), new RegExp(`; it ran the click handler (idle )?at ${place(file, lines.idle)}$`));

  const [failed, at] = [await click('Ship'), place(file, 'order.shipping.courier')];
  assert.match(alarms(failed).join('\n'), new RegExp(`^! c# .*TypeError: .*'courier'.* at ${at}$`));
  assert.match(failed, /\n {2}with (this\.)?order={id:2,shipping:null}$/);

  const count = framework === 'Angular' ? 'this.count' : 'count';
  await use('probe_add', { at, values: [count] });
  assert.match(await click('Ship'), new RegExp(`^p\\d+ ${at} ${count}=1$`, 'm'));
  await use('probe_delete', { all: true });
}
