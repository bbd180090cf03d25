// A tab as it is now, for a person who is not at its browser. They can use it, be observed, point and take over.

/** @import { Asked, Live, View } from '../types.js' */
import { call, callForWhole } from '../api.js';
import { dispatch, h, redraw } from '../dom.js';
import { count } from '../format.js';
import { kept } from '../kept.js';
import { wake } from '../poll.js';
import { dialog } from '../widgets/dialog.js';
import { icon } from '../widgets/icons.js';
import { button, countdown, empty, field, reply } from '../widgets/parts.js';
import { attempt, toast } from '../widgets/toast.js';
import { Remote } from './remote.js';

/** Between two pictures, while the page changes and while it does not. */
const [BUSY_MS, IDLE_MS] = [40, 400];

/** @returns {View} */
export function liveView() {
  const [state, remote] = [kept('live', { tab: '' }), new Remote()];
  /** @type {string | undefined} */
  let digest;
  /** The tabs that were open, and when the latest question runs out. */
  let [known, askedUntil] = [/** @type {string[] | undefined} */ (undefined), 0];
  const pass = (/** @type {object} */ input) => call('live_input', { tab: state.tab, ...input });
  const tabs = h('select', { 'aria-label': 'Tab', onchange: () => ((state.tab = tabs.value), wake()) });
  const open = () => attempt(async () => (await pass({ go: address.value }), remote.keyboard.focus()));
  /** @type {HTMLInputElement} */
  const address = h('input', { class: 'address grow', 'aria-label': 'Address', spellcheck: 'false', onkeydown: (event) => dispatch(event, { Enter: open }) });
  const [tools, question, over, chosen] = [h('span', 'inline'), h('div'), h('div', 'cover'), h('span', 'badge info')];
  const move = (/** @type {string} */ label, /** @type {'back' | 'forward' | 'again'} */ name) => button(label, () => pass({ go: label.toLowerCase() }), { icon: name, bare: true });
  const toolbar = h('div', 'toolbar', tabs, move('Back', 'back'), move('Forward', 'forward'), move('Reload', 'again'), address, tools);
  const shown = h('div', 'view', toolbar, question, h('div', 'stage', remote.image, remote.keyboard, over));
  const none = empty('window', 'No tab is open', "A tab that tapline drives shows here, and takes your pointer and keys, also when its browser is headless.", 'tapline navigate localhost:3000');
  shown.hidden = none.hidden = true;

  async function pick() {
    const { cancelled, elements } = await call('pick', { tab: state.tab });
    if (!cancelled) toast(`An agent's next reply tells of the ${count(elements.length, 'element')} that you chose`);
  }

  async function stopObserving() {
    await remote.sent();
    dialog('What you did', reply((await callForWhole('observe_stop', {})).words), { wide: true });
  }

  /** @param {Asked} asked */
  function card({ kind, text, by, expires_at }) {
    const note = h('input', { class: 'grow', 'aria-label': 'Note', placeholder: 'Add a note' });
    const answer = (/** @type {string} */ answer) => () => remote.sent().then(() => call('live_answer', { answer, note: note.value }));
    const what = kind === 'pick' ? 'Click what you mean.' : 'Nothing that you type is recorded until you press Done.';
    const words = h('span', {}, h('b', {}, text ? `${by}: ${text}` : what), text && h('small', {}, what));
    const answers = [button(kind === 'pick' ? 'Cancel' : 'Decline', answer('decline')), button('Done', answer('done'), { kind: 'primary' })];
    return h('div', { class: 'asked', role: 'group', 'aria-label': kind }, icon('person'), words, kind === 'pick' && chosen, countdown('', expires_at), note, answers);
  }

  /** @param {{ type: string, message: string }} opened */
  function pageDialog({ type, message }) {
    const text = type === 'prompt' ? h('input') : undefined;
    const answer = (/** @type {boolean} */ accept) => () => pass({ accept, text: text?.value });
    const answers = h('footer', {}, type !== 'alert' && button('Cancel', answer(false)), button('OK', answer(true), { kind: 'primary' }));
    return h('div', { class: 'card', role: 'alertdialog', 'aria-label': 'The page asks' }, h('div', 'form', h('p', {}, message || 'Leave this page?'), text && field('Answer', text)), answers);
  }

  /** @param {string[]} labels */
  const choices = (labels) =>
    h('div', { class: 'card choices', role: 'group', 'aria-label': 'Options' }, labels.map((label, index) => button(label || '(empty)', () => remote.choose(index), { kind: 'quiet' })));

  /** It follows a new question to its tab, and a popup that opens or closes while the person is at work. @param {Live} live */
  function chooseTab({ tabs: open, asked }) {
    const ids = open.map(([id]) => id);
    const popup = known && document.activeElement === remote.keyboard && ids.findLast((id) => !known?.includes(id));
    if (asked && asked.expires_at !== askedUntil) state.tab = asked.tab;
    else if (popup) state.tab = popup;
    if (!ids.includes(state.tab)) state.tab = ids.at(-1) ?? '';
    [known, askedUntil, remote.tab] = [ids, asked?.expires_at ?? 0, state.tab];
  }

  /** Says whether the picture has changed. */
  async function drawPicture() {
    const { output, pictures: [picture] } = await callForWhole('live_frame', { tab: state.tab, known: digest });
    redraw(over, [output.dialog, output.choices], () => (output.dialog ? pageDialog(output.dialog) : output.choices && choices(output.choices)));
    if (!picture) return false;
    const [old, bytes] = [remote.image.src, Uint8Array.from(atob(picture.base64), (character) => character.charCodeAt(0))];
    [digest, remote.size, remote.image.src] = [output.digest, output, URL.createObjectURL(new Blob([bytes], { type: picture.mime }))];
    URL.revokeObjectURL(old);
    return true;
  }

  /** @type {View} */
  const view = {
    element: h('section', { class: 'view', 'aria-label': 'Live' }, shown, none),
    async refresh() {
      /** @type {Live} */
      const live = await call('live_status');
      chooseTab(live);
      [shown.hidden, none.hidden] = [!state.tab, Boolean(state.tab)];
      redraw(tabs, known, () => known?.map((id) => h('option', {}, id)));
      [tabs.value, tabs.hidden] = [state.tab, live.tabs.length < 2];
      if (document.activeElement !== address) address.value = live.tabs.find(([id]) => id === state.tab)?.[1] ?? '';
      const isObserving = live.observation?.until === null;
      redraw(tools, [isObserving, Boolean(live.asked)], () => !live.asked && [
        isObserving
          ? button('Stop observing', stopObserving, { icon: 'pause', kind: 'danger' })
          : button('Observe me', () => call('observe_start', { tab: state.tab }), { icon: 'person', kind: 'quiet' }),
        button('Point at elements', pick, { icon: 'action', kind: 'quiet' }),
      ]);
      chosen.textContent = `${live.asked?.picked} chosen`;
      redraw(question, askedUntil, () => live.asked && card(live.asked));
      const hasChanged = state.tab && (await drawPicture().catch((error) => error.code !== 'no_tab' && Promise.reject(error)));
      view.every = hasChanged ? BUSY_MS : IDLE_MS;
    },
  };
  return view;
}
