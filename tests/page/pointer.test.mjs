// Clicking, hovering and scrolling.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, refusal, show, value } from '../support/page.mjs';

const button = (name, style = '') => `<button style="${style}" onclick="this.append(' hit')">${name}</button>`;

test('a click scrolls to its target, past a sticky header', async () => {
  await show(`<div style="position:fixed;inset:0 0 40% 0;background:#eee"></div>
    <div style="height:3000px"></div>${button('Far')}<div style="height:3000px"></div>`);
  assert.match(await call('click', { target: 'button "Far"' }), /~ button "Far hit"/);
});

test('a covered or disabled target is refused, and gets no click', async () => {
  await show(`<div style="position:relative">${button('Under')}<div id=sheet style="position:absolute;inset:0"></div></div>
    <button disabled>Off</button><script>addEventListener('click', () => (window.clicked = true))</script>`);
  assert.match(await refusal('click', { target: 'button "Under"' }), /covered by div#sheet/);
  assert.match(await refusal('click', { target: 'button "Off"' }), /is disabled/);
  assert.equal(await value('"clicked" in window'), false);
});

test('a styled checkbox is clicked through its label', async () => {
  const styles = ['display:none', 'position:absolute;opacity:0', 'position:absolute;clip:rect(0 0 0 0)', 'position:absolute;left:-9999px'];
  await show(styles.map((style, n) => `<p><input id=c${n} type=checkbox style="${style}"><label for=c${n}>Box ${n}</label>`).join(''));
  for (const n of styles.keys()) {
    assert.match(await call('click', { target: `checkbox "Box ${n}"` }), new RegExp(`~ checkbox "Box ${n}" e\\d+ checked`));
  }
});

test('a click waits for its target to appear, be enabled and stop moving', async () => {
  await show(`<button onclick="setTimeout(() => (b.hidden = false), 600); setTimeout(() => {
      b.disabled = false; b.animate({ translate: ['600px', '0px'] }, 300); }, 700)">Start</button>
    <button id=b hidden disabled onclick="this.append(this.getAnimations().length)">Late </button>`);
  await call('click', { target: 'button "Start"' });
  assert.match(await call('click', { target: 'button "Late"' }), /button "Late 0"/);
});

test('a click follows a target that moves when the pointer leaves a menu', async () => {
  await show(`<style>#menu:not(:hover) + div { display: none }</style>
    <p id=menu>Menu</p><div style="height:200px"><a href=#>Entry</a></div>${button('Below')}`);
  assert.match(await call('hover', { target: 'text "Menu"' }), /\+ link "Entry" e\d+/);
  assert.match(await call('click', { target: 'button "Below"' }), /~ button "Below hit"/);
});

test('double, right, modified and placed clicks are trusted and as asked', async () => {
  await show(`<div id=pad style="position:absolute;left:100px;top:100px;width:200px;height:100px"></div><script>
    const seen = [];
    for (const type of ['click', 'dblclick', 'contextmenu']) pad.addEventListener(type, (event) => {
      event.preventDefault();
      if (event.isTrusted) seen.push(type + (event.shiftKey ? '+shift ' : ' ') + event.offsetX + ',' + event.offsetY);
    });</script>`);
  const events = async (args) => (await call('click', args)) && value('seen.splice(0)');
  const target = 'css=#pad';
  assert.deepEqual(await events({ target, double: true }), ['click 100,50', 'click 100,50', 'dblclick 100,50']);
  assert.deepEqual(await events({ target, button: 'right' }), ['contextmenu 100,50']);
  assert.deepEqual(await events({ target, modifiers: ['Shift'] }), ['click+shift 100,50']);
  assert.deepEqual(await events({ target, x: 5, y: 7 }), ['click 5,7']);
  assert.deepEqual(await events({ x: 110, y: 120 }), ['click 10,20']);
  assert.match(await refusal('click', { x: 9000, y: 1 }), /outside the \d+×\d+ viewport/);
});

test('scrolling moves the list in a modal, not the page, and says how far', async () => {
  const snapshot = await show(`<p style="height:4000px">Page</p>
    <dialog id=d><div id=list style="height:200px;width:200px;overflow:auto"><div id=rows style="height:20000px;position:relative"></div></div></dialog>
    <script>
      list.onscroll = () => {
        const first = Math.floor(list.scrollTop / 20);
        rows.innerHTML = Array.from({ length: 10 }, (_, n) => first + n).map((n) =>
          '<div style="position:absolute;top:' + n * 20 + 'px">Row ' + (n + 1) + '</div>').join('');
      };
      d.showModal(); list.onscroll();
    </script>`);
  const [, target] = /scrollable (e\d+) scrolls: 19800 px below/.exec(snapshot);
  assert.match(await call('scroll', { direction: 'down', pixels: 400 }), /div#list moved 400 px[^]*\+ text "Row 21"/);
  assert.match(await call('scroll', { target, direction: 'bottom' }), /to its bottom[^]*"Row 1000"/);
  assert.match(await call('scroll', { target, direction: 'down' }), /nothing moved/);
  assert.equal(await value('scrollY'), 0);
});

test('the page scrolls by direction, or to an element', async () => {
  await show('<p style="height:4000px">Top</p><h2>End</h2>');
  assert.match(await call('scroll', { direction: 'down', pixels: 300 }), /the page moved 300 px; 300 px above/);
  await call('scroll', { target: 'heading "End"' });
  assert.equal(await value('el.getBoundingClientRect().top < innerHeight', 'heading "End"'), true);
});
