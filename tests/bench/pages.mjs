// The pages that the browser benchmarks and the soak drive.

import { json, site } from '../support/site.mjs';
import { repeat } from '../support/tapline.mjs';

export const [EMAIL, PASSWORD] = ['mia@example.test', 'open-sesame'];
export const FETCHES = 2000;

export async function pages() {
  const { serve, close } = await site();
  serve(json({ user: { id: 7, name: 'Mia' } }), { path: '/api/session' });
  serve(json({ ok: true }), { path: '/api/ping' });
  const login = serve(`<title>Sign in</title><h1>Sign in</h1>
    <form id=form><label>Email <input name=email></label><label>Password <input name=password type=password></label>
    <button>Log in</button></form><p id=said role=status></p><script>
    form.onsubmit = async (event) => {
      event.preventDefault();
      const body = JSON.stringify(Object.fromEntries(new FormData(form)));
      const { user } = await (await fetch('/api/session', { method: 'POST', body })).json();
      said.textContent = 'Hello, ' + user.name;
      console.error('No picture for user ' + user.id);
    };</script>`);
  const row = (n) => `<tr><td><a href=/parcels/${n}>Parcel ${n}</a><td>Depot ${n % 9}<td>${(n * 13) % 70} kg<td><button>Track ${n}</button>`;
  const parcels = serve(`<title>Parcels</title><h1>Parcels</h1><table><tr><th>Parcel<th>Depot<th>Weight<th>Action${repeat(2000, row)}</table>`);
  const counter = serve('<title>Count</title><button onclick="count.textContent++">Add</button><p id=count role=status>0</p>');
  // It times itself, so that no driver's own delay counts.
  const busy = serve(`<title>Busy</title><script>
    async function fetchAll() {
      const began = performance.now();
      let next = 0;
      const lane = async () => { while (next < ${FETCHES}) await (await fetch('/api/ping?n=' + next++)).json(); };
      await Promise.all(Array.from({ length: 6 }, lane));
      return performance.now() - began;
    }</script>`);
  return { login, parcels, counter, busy, close };
}
