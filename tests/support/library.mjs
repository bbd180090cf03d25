// A lending library's web app, with a fault behind most buttons, or with all of them repaired.

import { text } from 'node:stream/consumers';
import { json, siteFor } from './site.mjs';

export const PASSWORD = 'open-sesame-42';

const script = (fixed) => `${fixed ? '\n\n\n' : ''}
const say = (text) => (document.querySelector('[role=status]').textContent = text);
const on = (name, act) => ([...document.querySelectorAll('button')].find((button) => button.textContent === name).onclick = act);
const post = (url, body) => fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
async function shelf(name) {
  say('Loading…');
  ${fixed ? 'try {' : ''}
  const response = await fetch('/api/shelves?name=' + name);
  if (!response.ok) return ${fixed ? "say('The shelf is unavailable')" : ''};
  const books = await response.json();
  say(${fixed ? "books[0]?.title ? 'First: ' + books[0].title : 'No books'" : "'First: ' + books[0].title"});
  ${fixed ? "} catch { say('The shelf is unavailable'); }" : ''}
}
on('Novels', () => shelf('novels'));
on('Poems', () => shelf('poems'));
on('Renew', async () => say((await post('/api/loans/' + Date.now(), { days: ${fixed ? 7 : "'seven'"} })).ok ? 'Renewed' : 'Sorry'));
on('Reserve', async () => {
  const response = await post('/api/reserve', { ${fixed ? 'book' : 'title'}: 'Emma' }).catch(() => null);
  say(${fixed ? "(await response?.json().catch(() => null))?.success ? 'Reserved, thanks' : 'That failed'" : "'Reserved, thanks'"});
});
on('Remind', () => setTimeout(() => say(${fixed ? "'Reminder set'" : 'reminder.text'}), 4000));
on('Donate', () => say('Donated'));
document.querySelector('input').oninput = async ({ target }) => {
  const asked = target.value;
  const found = await (await fetch('/api/search?q=' + asked)).json();
  if (${fixed ? 'asked === target.value' : 'true'}) say(found.join(', '));
};`;

export async function libraryFor(t, { fixed = false } = {}) {
  const site = await siteFor(t);
  const app = { ...site, url: site.origins.own, fixed, writes: [], extra: '' };
  const route = (path, handler) => site.serve(handler, { path });
  const html = (make) => (request, response) => response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(`<!doctype html>${make(request)}`);
  const written = (answer) => async (request, response) => {
    const body = JSON.parse(await text(request));
    app.writes.push(body);
    answer(body)(request, response);
  };
  const buttons = ['Novels', 'Poems', 'Renew', 'Reserve', 'Remind'].map((name) => `<button>${name}</button>`).join('');
  const cover = () => (app.fixed ? '' : '<i id=veil style="position:absolute;inset:0"></i>');
  const desk = () => `<h1>Desk</h1>${buttons}<p style="position:relative"><button>Donate</button>${cover()}</p>
    <input aria-label=Search><p role=status></p><script src="/desk.js"></script>${app.extra}`;
  route('/', html(desk));
  route('/desk.js', (_, response) => response.writeHead(200, { 'content-type': 'text/javascript; charset=utf-8' }).end(script(app.fixed)));
  route('/api/shelves', (request, response) => json(request.url.endsWith('novels') ? [{ title: 'Emma' }, { title: 'Ulysses' }] : [])(request, response));
  route('/api/search', (request, response) => json(request.url.endsWith('=e') ? ['Emma', 'Eugene Onegin'] : ['Emma'])(request, response));
  route('/api/reserve', written(({ book }) => json(book ? { success: true } : { success: false, error: 'book is required' })));
  route('/login', html(() => `<form method=post action=/session><input name=user aria-label=User><input name=password type=password aria-label=Password><button>Sign in</button></form>`));
  route('/session', async (request, response) => {
    const known = new URLSearchParams(await text(request)).get('password') === PASSWORD;
    response.writeHead(303, { location: '/members', ...(known && { 'set-cookie': 'member=ada' }) }).end();
  });
  route('/members', html(({ headers }) => (headers.cookie ? `Welcome${desk()}` : 'Members only')));
  // Each loan has a path of its own.
  const [others] = site.server.listeners('request');
  const loan = written(({ days }) => (days === 7 ? json({ due: 7, fine: 0.0 }) : json({ error: 'days must be a number' }, 422)));
  site.server.removeAllListeners('request').on('request', (request, response) => (request.url.startsWith('/api/loans/') ? loan : others)(request, response));
  return app;
}
