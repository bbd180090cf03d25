// What ffmpeg makes of a video or an image.

import { execFileSync } from 'node:child_process';

export function probe(path) {
  const { streams, format } = JSON.parse(execFileSync('ffprobe', ['-v', 'error', '-of', 'json', '-show_streams', '-show_format', path]));
  return { codec: streams[0].codec_name, width: streams[0].width, height: streams[0].height, seconds: Number(format.duration) };
}

/** The colour at a point of each frame, as `red`, `green`, `blue`, `white` or `black`, without repeats. */
export function colours(path, x, y) {
  const bytes = execFileSync('ffmpeg', ['-v', 'error', '-i', path, '-vf', `format=rgb24,crop=1:1:${x}:${y}`, '-f', 'rawvideo', '-']);
  const names = { 100: 'red', '010': 'green', '001': 'blue', 111: 'white', '000': 'black' };
  const each = Array.from({ length: bytes.length / 3 }, (_, frame) => names[[...bytes.subarray(frame * 3, frame * 3 + 3)].map((level) => Number(level > 100)).join('')]);
  return each.filter((name, frame) => name !== each[frame - 1]);
}

/** Writes one picture from one of ffmpeg's own sources. */
export const draw = (path, source, ...flags) => (execFileSync('ffmpeg', ['-v', 'error', '-f', 'lavfi', '-i', source, '-frames:v', '1', ...flags, path]), path);
