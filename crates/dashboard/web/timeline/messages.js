// A stream's messages, which keep coming while they show.

/** @import { Message } from '../types.js' */
import { call } from '../api.js';
import { fill, h } from '../dom.js';
import { count, moment, pretty, size } from '../format.js';
import { code } from '../widgets/code.js';
import { button, later, problem } from '../widgets/parts.js';

const PAGE = 500;

/** Of the list that shows. @type {(() => Promise<void>) | undefined} */
let update;

export const followMessages = async () => update?.();

/** @param {string} id */
export function messages(id) {
  const [list, about] = [h('div', 'messages'), h('span', 'dim grow')];
  const more = button('Show more', () => void (limit += PAGE), { kind: 'quiet' });
  const element = h('div', {}, h('div', 'strip', about, more), list);
  /** By number. A long stream drops its middle, so an offset does not keep its message. @type {Map<number, number>} */
  let offsets = new Map();
  let [limit, latest, reading] = [PAGE, 0, false];

  function entry(/** @type {Message} */ { number, sent, event, data, size: bytes, at, binary }) {
    const whole = async () => {
      const [found] = (await call('request', { id, view: 'events', offset: offsets.get(number) ?? 0, limit: 1 })).request.messages ?? [];
      return code(pretty(found?.number === number ? found.data : data), { numbered: false });
    };
    const arrow = h('span', { class: sent ? 'sent' : 'received', role: 'img', 'aria-label': sent ? 'sent' : 'received' }, sent ? '↑' : '↓');
    const summary = h('summary', {}, arrow, h('span', 'what', event && h('b', {}, `${event} `), binary && h('b', {}, 'Base64 '), data), h('span', 'dim', size(bytes)), h('span', 'dim', moment(at)));
    const details = h('details', { ontoggle: () => details.childElementCount === 1 && details.append(later(whole)) }, summary);
    return details;
  }

  async function read() {
    if (reading) return;
    reading = true;
    try {
      const { request, next_event, dropped_messages: dropped } = await call('request', { id, view: 'events', limit });
      /** @type {Message[]} */
      const all = request.messages ?? [];
      offsets = new Map(all.map(({ number }, offset) => [number, offset]));
      list.append(...all.filter(({ number }) => number > latest).map(entry));
      latest = all.at(-1)?.number ?? latest;
      more.hidden = !next_event;
      fill(about, count(request.message_count ?? 0, 'message'), next_event && `, the first ${all.length} shown`, dropped && `; ${dropped} more were not kept`);
    } catch (error) {
      fill(about, problem(error));
    }
    reading = false;
  }

  more.hidden = true;
  read();
  update = async () => (element.isConnected ? read() : void (update = undefined));
  return element;
}
