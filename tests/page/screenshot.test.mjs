// Screenshots. The browser decodes them again, to check their size and what is in them.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { screenshot, serve, show, value } from '../support/page.mjs';

/** The image's size, and the colour in its middle. */
const look = ({ mimeType, data }) =>
  value(`const image = new Image();
    image.src = 'data:${mimeType};base64,${data}';
    await image.decode();
    const { width, height } = image;
    const canvas = new OffscreenCanvas(width, height).getContext('2d');
    canvas.drawImage(image, 0, 0);
    ({ width, height, middle: [...canvas.getImageData(width >> 1, height >> 1, 1, 1).data.slice(0, 3)] })`);

test('an element is cut out where it is drawn, far down and in a frame of another site', async () => {
  const frame = serve('<div id=box style="margin:40px;width:60px;height:30px;background:lime"></div>', { site: 'other' });
  await show(`<p style="height:3000px"></p><iframe src="${frame}" style="margin-left:90px"></iframe>`);
  assert.deepEqual(await look(await screenshot({ target: 'css=#box' })), { width: 60, height: 30, middle: [0, 255, 0] });
});

test('each format shows the viewport, and a lower quality is smaller', async () => {
  await show('<body style="background:repeating-radial-gradient(red, blue 9px) fixed">');
  const viewport = await value('[innerWidth, innerHeight]');
  for (const format of ['png', 'jpeg', 'webp']) {
    const image = await screenshot({ format });
    const { width, height } = await look(image);
    assert.deepEqual([image.mimeType, width, height], [`image/${format}`, ...viewport]);
  }
  const size = async (quality) => (await screenshot({ format: 'jpeg', quality })).data.length;
  assert.ok((await size(10)) < (await size(90)));
});

test('a very long page is cut at a stated height, and sent small', async () => {
  await show('<div style="height:20000px;background:blue"></div>');
  const image = await screenshot({ full_page: true });
  const { height, middle } = await look(image);
  assert.ok(height > 1900 && height <= 2000, `${height} px`);
  assert.deepEqual(middle, [0, 0, 255]);
  assert.match(image.text, /cut to \d+×16383/);
});

test('a scroll delay lets lazy content load, and the page is left where it was', async () => {
  await show(`<div style="height:1500px"></div><div id=lazy style="height:400px"></div><div style="height:1500px"></div>
    <script>new IntersectionObserver(([seen]) => seen.isIntersecting && (lazy.style.background = 'red')).observe(lazy)</script>`);
  assert.deepEqual((await look(await screenshot({ full_page: true, scroll_delay_ms: 20 }))).middle, [255, 0, 0]);
  assert.equal(await value('scrollY'), 0);
});
