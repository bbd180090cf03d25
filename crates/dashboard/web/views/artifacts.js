// Artifacts. A picture or a video shows as such; anything else, HTML too, only as text.

/** @import { Artifact } from '../types.js' */
import { Refusal, artifactUrl, call, download, mediaType } from '../api.js';
import { h } from '../dom.js';
import { moment, size } from '../format.js';
import { confirm } from '../widgets/dialog.js';
import { heading, library } from '../widgets/library.js';
import { button, empty, picture } from '../widgets/parts.js';
import { PAGE, pagedText } from '../widgets/text.js';
import { copy } from '../widgets/toast.js';

const LARGEST_TEXT = 32 << 20;

export const artifactsView = () =>
  library({
    label: 'Artifacts',
    list: async () => /** @type {Artifact[]} */ ((await call('artifacts')).artifacts),
    describe: ({ name, size: bytes, created }) => ({ key: name, title: name, about: `${moment(created)} · ${size(bytes)}` }),
    async open(artifact, left) {
      const { name, path } = artifact;
      const remove = () => confirm(`Delete ${name}?`, 'This cannot be undone.', 'Delete', () => call('artifact_delete', { name }));
      const tools = [
        button('Copy path', () => copy(path), { icon: 'copy', kind: 'quiet' }),
        button('Download', () => download(name), { icon: 'download', kind: 'quiet' }),
        button('Delete', remove, { icon: 'trash', kind: 'quiet' }),
      ];
      return [heading(name, tools), h('div', { class: 'scroll preview', tabindex: 0 }, await preview(artifact, left))];
    },
    none: empty('file', 'No artifacts yet', 'Screenshots, profiles, reports and replies that were too long are kept here.', 'tapline screenshot'),
  });

/** @param {Artifact} artifact @param {AbortSignal} left */
async function preview({ name, size: bytes }, left) {
  const type = mediaType(name);
  if (type?.startsWith('image/')) return picture(name, name);
  if (type) {
    const src = await artifactUrl(name);
    left.addEventListener('abort', () => URL.revokeObjectURL(src));
    return h('video', { controls: true, src, 'aria-label': name });
  }
  const read = (offset = 0) => call('artifact_read', { name, offset, limit: PAGE });
  const notText = (/** @type {unknown} */ error) => (error instanceof Refusal && error.code === 'storage' ? undefined : Promise.reject(error));
  const first = bytes <= LARGEST_TEXT && (await read().catch(notText));
  return first ? pagedText(first, read, size(bytes)) : empty('file', 'No preview', 'It is not text, or is too large to show. Download it to open it elsewhere.');
}
