// A small lending library with planted bugs, for `explore`'s tests and its benchmark.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { json as readJson } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';

/** Each bug, with what `explore` says of it. */
export const BUGS = {
  'a 500 after add, basket, borrow': /POST \/api\/borrow 500/,
  'a note that is not kept': /lost-on-reload.*\/api\/notes/,
  'a tag that shows only after a reload': /only-after-reload.*\/api\/tags/,
  'a review saved twice': /double-submit.*\/api\/reviews/,
  'a quote in a name': /POST \/api\/authors 500/,
  'a button with no handler': /no-effect/,
  'a covered button': /"Renew" is covered/,
  "an error on one book's page": /TypeError.*'name'/,
  "an error at a wizard's third step": /TypeError.*'trim'/,
  'an error after a valid form': /TypeError.*'card'/,
  'a view that stays when going back': /^back: /,
  'a broken link': /GET \/hours 404/,
};

const HELPERS = `
  const $ = (selector) => document.querySelector(selector);
  const say = (text) => ($('[role=status]').textContent = text);
  const post = (path, body = {}) => fetch('/api/' + path, { method: 'POST', body: JSON.stringify(body) });
  const list = (text) => $('ul').append(Object.assign(document.createElement('li'), { textContent: text }));
  const submitted = (handle) => ($('form').onsubmit = (event) => (event.preventDefault(), handle(Object.fromEntries(new FormData(event.target)))));`;

function pagesOf(mended, saved) {
  const either = (broken, right) => (mended ? right : broken);
  const items = (name) => `<ul>${saved[name].map((text) => `<li>${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</li>`).join('')}</ul>`;
  const adding = (name, then) => [
    `${items(name)}<form><label>Text <input name=text required></label><button>Add</button></form>`,
    `submitted(async (form) => { $('button').disabled = ${name !== 'reviews' || mended};
      const response = await post('${name}', form); await new Promise((done) => setTimeout(done, 100));
      $('button').disabled = false; response.ok ? ${then} : say('That could not be saved.'); });`,
  ];
  const books = Array.from({ length: 200 }, (_, index) => `<tr><td><a href="/books/${index + 1}">Volume ${index + 1}</a></td></tr>`);
  return {
    '/': [`<a href="/${either('hours', 'about')}">Opening hours</a> <a href="/logout">Sign out</a> <a href="http://localhost:9/">Partner</a>`],
    '/about': ['<p>Open all week.</p>'],
    '/books': [`<table>${books.join('')}</table>`],
    '/book': ['<button>Add to basket</button>', `const author = location.pathname === '/books/2' ? undefined : { name: 'Lind' };
      say(author${either('', '?')}.name ?? 'Unknown'); $('button').onclick = () => { sessionStorage.basket = 1; say('Added.'); };`],
    '/basket': ['<div></div>', `if (sessionStorage.basket) { $('div').innerHTML = '<button>Borrow</button>';
      $('button').onclick = async () => say((await post('borrow')).ok ? 'Borrowed.' : 'Sorry.'); }`],
    '/notes': adding('notes', 'list(form.text)'),
    '/tags': adding('tags', either("say('Added.')", 'list(form.text)')),
    '/reviews': adding('reviews', 'list(form.text)'),
    '/authors': adding('authors', 'list(form.text)'),
    '/loans': [
      `<div style="position:relative"><button id=renew>Renew</button><span style="position:${either('absolute', 'static')};inset:0"></span></div>
       <button id=extend>Extend</button>`,
      `$('#renew').onclick = () => say('Renewed.'); ${either('', "$('#extend').onclick = () => say('Extended.');")}`,
    ],
    '/request': ['<button>Continue</button>', `const steps = ['Title', 'Branch', ${either('', "'Done'")}]; let at = 0;
      $('button').onclick = () => { say(steps[at++].trim()); $('button').hidden = at === 3; };`],
    '/join': [
      `<form novalidate><label>Email <input name=email></label><label>Age <input name=age type=number min=18 max=120></label>
       <label><input type=checkbox name=terms required> I agree</label><button>Become a member</button></form>`,
      `submitted(async (form) => { const response = await post('members', form); const body = await response.json();
        if (!response.ok) console.error('Request failed with status code', response.status);
        say(response.ok ? 'Your card is ' + body${either('.member', '')}.card : body.message); });`,
    ],
    '/events': ['<div></div>', `const show = () => ($('div').innerHTML = location.pathname === '/events' ? '<h2>Coming up</h2><a href="/events/reading">Reading</a>' : '<h2>Tonight</h2>');
      $('div').onclick = (event) => event.target.href && (event.preventDefault(), history.pushState({}, '', event.target.href), show());
      show(); ${either('', 'onpopstate = show;')}`],
    '/desk': [
      `<button onclick="say(confirm('Sure?') ? 'Yes.' : 'No.')">Ask</button><button onclick="open('/about')">Help</button>
       <button onclick="location = '/loans.csv'">Export</button><button onclick="socket.send('ring'), say('Rung.')">Ring</button>
       <button onclick="post('weed'), say('Weeded.')">Weed shelves</button>
       <ul></ul><button onclick="for (let n = 0; n < 20; n++) list('Entry ' + Math.random().toFixed(6))">More</button>`,
      "const socket = new WebSocket('ws://' + location.host);",
    ],
  };
}

/** `heard` has each request and message that reached it. */
export async function library({ mended = false } = {}) {
  const [heard, saved] = [[], { notes: [], tags: [], reviews: [], authors: [] }];

  function write(name, body) {
    if (name === 'members') {
      const isValid = /^\w+@[\w.]+$/.test(body.email) && body.age >= 18 && body.terms;
      return isValid ? [201, { card: 7 }] : [422, { message: 'Give an address and an age, and agree to the terms.' }];
    }
    if (!mended && (name === 'borrow' || (name === 'authors' && body.text.includes("'")))) return [500, {}];
    if (mended || name !== 'notes') saved[name]?.push(body.text);
    return [201, {}];
  }

  const server = createServer(async (request, response) => {
    const path = request.url.split('?')[0];
    heard.push(`${request.method} ${path}`);
    if (request.method === 'POST') {
      const [status, body] = write(path.slice('/api/'.length), await readJson(request).catch(() => ({ text: '' })));
      return response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    }
    if (path === '/loans.csv') return response.writeHead(200, { 'content-disposition': 'attachment' }).end('a,b\n');
    const pages = pagesOf(mended, saved);
    const page = pages[path.replace(/^\/books\/.*/, '/book').replace(/^\/events\/.*/, '/events')];
    if (!page) return response.writeHead(404, { 'content-type': 'text/html' }).end('Not here');
    const links = Object.keys(pages).filter((name) => !['/', '/book', '/about'].includes(name)).map((name) => `<a href="${name}">${name.slice(1)}</a>`);
    response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(`<!doctype html><link rel=icon href="data:,"><nav>${links.join(' ')}</nav>
      <main>${page[0]}<p role=status></p></main><script>${HELPERS}\n${page[1] ?? ''}</script>`);
  });
  const sockets = new WebSocketServer({ server }).on('connection', (socket) => socket.on('message', (data) => heard.push(`message ${data}`)));
  await once(server.listen(0, '127.0.0.1'), 'listening');

  function close() {
    sockets.clients.forEach((socket) => socket.terminate());
    server.closeAllConnections();
    server.close();
  }
  return { url: `http://127.0.0.1:${server.address().port}`, heard, close };
}
