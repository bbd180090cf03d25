// Local images, made and read back by ffmpeg.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import { colours, draw, probe } from '../support/ffmpeg.mjs';
import { sandboxFor } from '../support/tapline.mjs';

/** Red on the left, blue on the right. */
const HALVES = 'color=red:80x40,drawbox=40:0:40:40:blue:fill';
const NOISE = 'testsrc2=240x160,noise=alls=40';

async function studio(t) {
  const box = sandboxFor(t);
  const { raw, call, refusal } = await box.connect(['--tools', 'media', '--browser', 'absent']);
  return { box, raw, call, refusal, at: (name) => join(box.project, name) };
}

test('an image is inspected upright, with a preview, whatever its name says', async (t) => {
  const { raw, call, at } = await studio(t);
  const plain = readFileSync(draw(at('plain.jpg'), HALVES));
  // Orientation 6: a quarter turn clockwise.
  const exif = Buffer.from('ffe100224578696600004d4d002a00000008000101120003000000010006000000000000', 'hex');
  writeFileSync(at('photo.PNG'), Buffer.concat([plain.subarray(0, 2), exif, plain.subarray(2)]));
  const [{ text }, image] = (await raw('image_inspect', { path: 'photo.PNG' })).content;
  assert.match(text, /^jpeg 40×80, as its EXIF data turns it/);
  writeFileSync(at('preview.jpg'), Buffer.from(image.data, 'base64'));
  assert.deepEqual([colours(at('preview.jpg'), 20, 10), colours(at('preview.jpg'), 20, 70)], [['red'], ['blue']]);
  const [name] = (await call('image_edit', { path: 'photo.PNG', width: 10 })).match(/image-\d+\.jpeg/);
  assert.match(await call('image_inspect', { path: name }), /^jpeg 10×20, \d/);
});

test('edits apply in one pipeline, to each format', async (t) => {
  const { call, refusal, at } = await studio(t);
  draw(at('a.png'), HALVES);
  async function edit(output, edits, ...points) {
    await call('image_edit', { path: 'a.png', output: `tapline/${output}`, ...edits });
    const { codec, width, height } = probe(at(`tapline/${output}`));
    return [codec, width, height, ...points.flatMap(([x, y]) => colours(at(`tapline/${output}`), x, y))].join(' ');
  }
  assert.equal(await edit('b.webp', { crop: { x: 20, width: 60, height: 40 }, rotate: 90, flip: 'vertical', height: 120 }, [40, 60], [40, 110]), 'webp 80 120 blue red');
  assert.equal(readFileSync(at('tapline/b.webp'), 'latin1').slice(12, 16), 'VP8 ');
  assert.equal(await edit('c.JPG', { width: 20, height: 20, fit: 'cover', flip: 'horizontal' }, [2, 10], [17, 10]), 'mjpeg 20 20 blue red');
  assert.equal(await edit('d.png', { width: 20, height: 20, saturation: 0, brightness: 10 }, [2, 5]), 'png 20 10 white');
  assert.equal(await edit('e.png', { width: 20, height: 20, fit: 'stretch', contrast: 0, blur: 1, sharpen: 1 }, [2, 5]), 'png 20 20 white');
  for (const [edits, why] of [
    [{ output: 'tapline/b.webp' }, /^! exists/],
    [{ output: 'b.png' }, /may not be written/],
    [{ output: 'tapline/b.gif' }, /\.gif file cannot be written/],
    [{ crop: { x: 70, width: 20, height: 5 } }, /not inside the image, which is 80×40/],
    [{ width: 100_000 }, /^! too_large/],
    [{ rotate: 45 }, /multiple of 90/],
  ]) assert.match(await refusal('image_edit', { path: 'a.png', ...edits }), why);
});

test('a corrupt or enormous image is refused, with the cause', async (t) => {
  const { refusal, at } = await studio(t);
  for (const name of ['cut.png', 'cut.jpg', 'cut.webp']) {
    const bytes = readFileSync(draw(at(name), NOISE));
    writeFileSync(at(name), bytes.subarray(0, bytes.length / 2));
    assert.match(await refusal('image_inspect', { path: name }), /the image is damaged/, name);
  }
  const huge = readFileSync(draw(at('huge.png'), HALVES));
  [16, 20].forEach((place) => huge.writeUInt32BE(60_000, place));
  huge.writeUInt32BE(crc32(huge.subarray(12, 29)), 29);
  writeFileSync(at('huge.png'), huge);
  assert.match(await refusal('image_inspect', { path: 'huge.png' }), /^! too_large: .*60000×60000 is over 100 megapixels/);
  writeFileSync(at('page.png'), '<html>');
  assert.match(await refusal('image_inspect', { path: 'page.png' }), /not a PNG, JPEG or WebP/);
  assert.match(await refusal('image_inspect', { path: '../outside.png' }), /may not be read/);
});

test('a batch is compressed to a size, with a result for each file, and no file is lost', async (t) => {
  const { box, refusal, at } = await studio(t);
  mkdirSync(at('other'));
  const paths = ['a.jpg', 'other/a.jpg', 'b.png', 'c.webp'];
  paths.forEach((name) => draw(at(name), NOISE, ...(name.endsWith('webp') ? ['-lossless', '1'] : ['-q:v', '1'])));
  const { files } = await box.json('image', 'compress', ...paths.flatMap((path) => ['--paths', path]), '--folder', 'small', '--target-kb', '7', '--overwrite');
  assert.deepEqual(files.map(({ output, reached }) => [output.path, reached]), [[at('small/a.jpg'), true], [at('small/a-2.jpg'), true], [at('small/b.png'), false], [at('small/c.webp'), true]]);
  for (const { size, output, reached } of files) {
    assert.deepEqual([statSync(output.path).size <= 7000, output.size < size, probe(output.path).width], [reached, true, 240]);
  }
  assert.ok(files[0].output.size > 6000, 'the best quality that fits');
  const reply = await refusal('image_compress', { paths: ['absent.png', 'small/a.jpg', 'b.png'], quality: 100, max_width: 240 });
  assert.match(reply, /^2 of 3 images: .*\n! absent\.png failed: .*\nsmall\/a\.jpg .* not encoded again\nb\.png /);
  assert.match(await refusal('image_compress', { paths: Array(101).fill('b.png') }), /too_large: paths takes at most 100, not 101/);
});

test('a file that would only grow loses its metadata too', async (t) => {
  const { box, at } = await studio(t);
  const plain = readFileSync(draw(at('plain.jpg'), NOISE, '-q:v', '31'));
  const xmp = Buffer.from('\xff\xe1\x00\x0ftaken at home', 'latin1');
  writeFileSync(at('photo.jpg'), Buffer.concat([plain.subarray(0, 2), xmp, plain.subarray(2)]));
  const { files: [{ output, quality }] } = await box.json('image', 'compress', '--paths', 'photo.jpg', '--quality', '100');
  const written = readFileSync(output.path);
  assert.deepEqual([quality, written.includes('at home')], [undefined, false]);
  assert.deepEqual(written.subarray(-500), plain.subarray(-500));
});
