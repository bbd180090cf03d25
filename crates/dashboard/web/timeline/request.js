// A request's detail: headers, bodies, messages, who made it and how long it took.

/** @import { Content, Header, Row, Summary } from '../types.js' */
/** @import { Line } from './nest.js' */
import { call, download, mediaType } from '../api.js';
import { fill, h } from '../dom.js';
import { duration, moment, pretty, size, words } from '../format.js';
import { href } from '../route.js';
import { holdRequest, mockRequest } from '../rules/editor.js';
import { code } from '../widgets/code.js';
import { confirm, dialog } from '../widgets/dialog.js';
import { badge, button, facts, fold, later, note, picture } from '../widgets/parts.js';
import { tabs } from '../widgets/tabs.js';
import { PAGE, pagedText } from '../widgets/text.js';
import { copy, toast } from '../widgets/toast.js';
import { messages } from './messages.js';
import { stack } from './stack.js';
import { story } from './story.js';

const chosenTab = { name: 'Headers' };

/** @param {Row} row */
export const requestButtons = (row) => [
  button('Mock', () => mockRequest(row), { icon: 'rule', kind: 'quiet' }),
  button('Hold the next one', () => holdRequest(row), { icon: 'pause', bare: true }),
  button('Replay', () => replay(row), { icon: 'again', bare: true }),
  button('Copy as curl', () => copyAsCurl(row), { icon: 'copy', bare: true }),
];

/** @param {Row} row */
async function replay({ id, method }) {
  async function send(credentials = false) {
    const { request, withheld = [] } = await call('replay', { id, confirm: true, credentials });
    toast(`Replayed as ${request.id}: ${request.status ?? request.failure?.text}${withheld.length ? `, without ${withheld.join(', ')}` : ''}`);
  }
  /** @type {{ withheld?: string[], preview: { needs_confirm: boolean } }} */
  const { withheld, preview } = await call('replay', { id, preview: true });
  const warning = preview.needs_confirm ? 'It may change something on the server.' : '';
  if (!withheld) return warning ? confirm(`Send this ${method} again?`, warning, 'Send', send) : send();
  const text = h('p', {}, `It was sent with credentials: ${withheld.join(', ')}. Without them the server may refuse it. ${warning}`);
  dialog(`Send this ${method} again?`, text, { verb: 'Send with credentials', submit: () => send(true), other: ['Send without', send], danger: Boolean(warning) });
}

/** @param {Row} row */
async function copyAsCurl({ id }) {
  const read = async (/** @type {boolean} */ unmasked) => command((await call('request', { id, view: 'curl', unmasked })).curl);
  const masked = await read(false);
  if (!/(?:\[|%5B)masked/.test(masked)) return copy(masked);
  const text = h('p', {}, 'It has secrets. With masks in their place the server may refuse it. With the secrets, whoever gets the command can act as you.');
  dialog('Copy as curl', text, { verb: 'Copy with secrets', submit: async () => copy(await read(true)), other: ['Copy masked', () => copy(masked)] });
}

/** @param {{ arguments: string[], input?: string }} curl */
function command({ arguments: given, input }) {
  const quoted = given.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  return `${input ? `echo ${input} | base64 -d | ` : ''}curl ${quoted.join(' ')}`;
}

/** @param {Line} line */
export async function requestDetail(line) {
  const { row } = line;
  /** @type {Summary} */
  const summary = await call('request', { id: row.id });
  const { request, sent, body, initiator } = summary;
  const { id, stream } = request;
  const panels = {
    Headers: () => later(() => headers(summary)),
    Backend: line.below && (() => story(line)),
    Payload: sent && (() => later(() => content(id, 'sent', sent))),
    Response: !stream && (() => (body ? later(() => content(id, 'body', body)) : note(request.failure?.text ?? 'No response has come.'))),
    Messages: stream && (() => messages(id)),
    Assembled: stream && stream.format !== 'websocket' && (() => later(() => assembled(id))),
    RPC: summary.rpc && (() => later(() => rpc(id))),
    Initiator: initiator && (() => [facts([['Started by', initiator.kind]]), initiator.stack && stack(initiator.stack, id)]),
    Timing: () => timing(row, summary),
  };
  return tabs(panels, chosenTab);
}

/** @param {Summary} summary */
async function headers({ request, redirected_from }) {
  const lists = await call('request', { id: request.id, view: 'headers', limit: 1000 });
  const link = (/** @type {string} */ view, /** @type {string | undefined} */ id) => id && h('a', { href: href(view, id) }, id);
  const ruled = (/** @type {string | undefined} */ id) => (id === 'm0' ? 'a flow' : link('rules', id));
  const { near_miss: miss, stream, status } = request;
  const general = facts([
    ['URL', request.url],
    ['Method', request.method],
    ['Status', status && badge(String(status), request.failed ? 'bad' : status >= 300 ? 'warn' : 'good')],
    ['Failure', request.failure?.text],
    ['RPC status', request.rpc && Object.values(request.rpc).join(' ')],
    ['Held at its', request.held && h('a', { href: href('waiting') }, request.held)],
    ['Mocked by', ruled(request.rule)],
    ['Delayed by', ruled(request.delayed_by)],
    ['Nearly matched', miss && [ruled(miss.rule), `: its ${miss.field} is ${miss.got}, not ${miss.wanted}`]],
    ['Source', [request.source, request.tab, request.program, request.protocol].filter(Boolean).join(' · ')],
    ['Served from', request.served_from && words(request.served_from)],
    ['Caused by', link('timeline', request.caused_by)],
    ['During', link('timeline', request.during)],
    ['Redirected from', link('timeline', redirected_from)],
    ['Replay of', link('timeline', request.replay_of)],
    ['Closed with', stream?.close && `${stream.close.code} ${stream.close.reason}`],
    ['Remark', request.remark],
  ]);
  const list = (/** @type {string} */ heading, /** @type {Header[] | undefined} */ all) =>
    all?.length ? fold(`${heading} (${all.length})`, facts(all.map(({ name, value }) => [name, value]))) : undefined;
  return [fold('General', general), list('Response headers', lists.response_headers), list('Request headers', lists.request_headers), list('Trailers', lists.trailers)];
}

/** @param {string} id @param {'sent' | 'body'} view @param {Content} start */
async function content(id, view, start) {
  if (start.missing) return note(`Not available: ${start.missing}.`);
  if (!start.size) return note('The body is empty.');
  const about = [start.content_type, size(start.size), start.truncated && 'only its beginning was kept'].filter(Boolean).join(' · ');
  const read = async (offset = 0) => (await call('request', { id, view, offset, limit: PAGE }))[view];
  if (start.excerpt) return pagedText(start.excerpt.next ? (await read()).excerpt : start.excerpt, async (offset) => (await read(offset)).excerpt, about);
  // Reading a binary body saves it as an artifact, so that waits for a press.
  const [type, shown] = [mediaType(start.content_type?.match(/^image\/(\w+)/)?.[1] ?? ''), h('div')];
  const preview = type && button('Preview', async () => fill(shown, picture((await read()).file.name, 'The body', type)), { kind: 'quiet' });
  const save = button('Download', async () => download((await read()).file.name), { kind: 'quiet', icon: 'download' });
  return [h('div', 'strip', h('span', 'dim grow', `Binary · ${about}`), preview, save), shown];
}

/** @param {string} id */
async function assembled(id) {
  const read = async (offset = 0) => (await call('request', { id, view: 'assembled', offset, limit: PAGE })).assembled;
  const { excerpt, model, stop_reason, error, finished } = await read();
  return pagedText(excerpt, async (offset) => (await read(offset)).excerpt, [model, stop_reason, error, !finished && 'unfinished'].filter(Boolean).join(' · '));
}

/** @param {string} id */
async function rpc(id) {
  /** @type {{ messages: { sent: boolean, data: string, size: number, truncated?: boolean }[], total: number }} */
  const { messages, total } = (await call('request', { id, view: 'rpc', limit: 5 })).rpc;
  const message = (/** @type {typeof messages[0]} */ one) => fold(`${one.sent ? 'Sent' : 'Received'}, ${size(one.size)}`, code(pretty(one.data), { numbered: false }));
  const rest = h('div');
  let offset = messages.length;
  const more = button('Show more', async () => {
    const page = (await call('request', { id, view: 'rpc', offset, limit: 5 })).rpc.messages;
    rest.append(...page.map(message));
    more.hidden = (offset += page.length) >= total;
  });
  more.hidden = offset >= total;
  return [messages.map(message), rest, note(more)];
}

/** @param {Row} row @param {Summary} summary */
function timing({ at, ms, wait_ms }, { timing = {} }) {
  const { dns = 0, connect = 0, tls = 0, send = 0, wait = Infinity } = timing;
  // Each part takes what it can of the time until the headers, so that they add up. Connecting includes TLS.
  let left = wait_ms ?? ms ?? 0;
  const take = (/** @type {number} */ wanted) => {
    const lasts = Math.min(left, Math.max(0, wanted));
    left -= lasts;
    return lasts;
  };
  const known = { DNS: take(dns), Connect: take(connect >= tls ? connect - tls : connect), TLS: take(tls), Send: take(send), Wait: take(wait) };
  const phases = Object.entries({ Queued: left, ...known, Receive: ms === undefined || wait_ms === undefined ? 0 : ms - wait_ms });
  const whole = phases.reduce((sum, [, lasts]) => sum + lasts, 0) || 1;
  let start = 0;
  const phase = (/** @type {[string, number]} */ [name, lasts]) => {
    const style = { left: `${(start / whole) * 100}%`, width: `${(lasts / whole) * 100}%` };
    start += lasts;
    return [h('dt', {}, name), h('dd', 'track', h('i', { class: `phase-${name.toLowerCase()}`, style })), h('dd', 'number', duration(lasts))];
  };
  const total = [h('dt', {}, h('b', {}, 'In all')), h('dd'), h('dd', 'number', h('b', {}, ms === undefined ? 'still open' : duration(ms)))];
  return [note(`Started at ${moment(at)}`), h('dl', 'phases', phases.filter(([name, lasts]) => lasts > 0 || name === 'Wait').map(phase), total)];
}
