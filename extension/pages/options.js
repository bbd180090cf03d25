// The options page. Each change is checked, and then stored at once.

import { optionListeners, options, optionsLoaded, readCode, readPattern } from '../options.js';
import { element, follow } from './page.js';

/** Stores the value, unless there is a problem, which is shown instead. @param {keyof typeof options} name @param {unknown} value */
function store(name, value, problem = '') {
  element(name).ariaInvalid = String(Boolean(problem));
  element(`${name}-problem`)?.replaceChildren(problem);
  if (!problem) chrome.storage.local.set({ [name]: value });
  return !problem;
}

await optionsLoaded;

const showPaired = () => void (element('unpair').hidden = !options.code);
optionListeners.add(showPaired);
showPaired();
element('unpair').onclick = () => store('code', '');
element('pairing').onsubmit = (event) => {
  event.preventDefault();
  const code = element('code').value.trim();
  const problem = readCode(code) ? '' : 'That is no pairing code. “tapline extension” prints one: a port, a hyphen and a token.';
  if (store('code', code, problem)) element('code').value = '';
};

for (const agents of ['none', 'open', 'any']) {
  Object.assign(element(`agents-${agents}`), { checked: options.agents === agents, onchange: () => chrome.storage.local.set({ agents }) });
}

const patterns = element('patterns');
patterns.value = options.patterns.join('\n');
patterns.onchange = () => {
  const lines = patterns.value.split('\n').map((line) => line.trim()).filter(Boolean);
  const wrong = lines.find((line) => !readPattern(line));
  store('patterns', lines, wrong && `Not saved: “${wrong}” is no pattern. Write a host, with a port and a path if you like, such as localhost:5173/app.`);
};

for (const name of /** @type {const} */ (['cursor', 'notifications'])) {
  Object.assign(element(name), { checked: options[name], onchange: () => store(name, element(name).checked) });
}

const idle = element('idleMinutes');
idle.valueAsNumber = options.idleMinutes;
idle.onchange = () => store('idleMinutes', idle.valueAsNumber, idle.validity.valid ? '' : 'Not saved: give a number from 0 to 1440.');

await follow(undefined);
