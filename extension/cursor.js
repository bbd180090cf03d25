// A pointer that shows where the agent acts. It is drawn in DevTools' overlay, which is no part of the page: no script,
// snapshot or hit test can find it, and no content security policy can block it.

import { options } from './options.js';

/** @import { Attachment } from './relay.js' */

const SHOWN_MS = 2000;
/** The overlay draws four corners, and these make an arrowhead with its tip first. */
const ARROW = [[0, 0], [22, 15], [10, 16], [3, 27]];
const MOVING = { r: 79, g: 70, b: 229, a: 0.95 };
const PRESSING = { r: 234, g: 88, b: 12, a: 0.95 };
const OUTLINE = { r: 255, g: 255, b: 255, a: 1 };

export class Cursor {
  #attachment;
  /** Grows with each change, so that a drawing that comes late is dropped. */
  #turn = 0;
  #isShown = false;
  /** The overlay holds one thing, and a highlight that was asked for comes first. */
  #isHighlighting = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {Attachment} attachment */
  constructor(attachment) {
    this.#attachment = attachment;
  }

  /** Sees each command just before the tab does. @param {string} method @param {any} params */
  before(method, params) {
    if (method.startsWith('Overlay.') && method !== 'Overlay.enable') {
      this.#hide();
      this.#isHighlighting = method !== 'Overlay.disable';
    } else if (method === 'Page.captureScreenshot') {
      this.#hide();
    } else if (options.cursor && !this.#isHighlighting && /^Input\.dispatch(Mouse|Touch|Drag)Event$/.test(method)) {
      const at = params.touchPoints ? params.touchPoints[0] : params;
      if (at) this.#draw(at, /^mouse(Moved|Wheel)$/.test(params.type) && !params.buttons ? MOVING : PRESSING).catch(() => {});
    }
  }

  stop() {
    this.#turn++;
    clearTimeout(this.#timer);
  }

  /** @param {{ x: number, y: number }} at @param {object} color */
  async #draw({ x, y }, color) {
    this.stop();
    const turn = this.#turn;
    this.#timer = setTimeout(() => this.#hide(), SHOWN_MS);
    // The overlay counts the screen's pixels, and input the page's.
    const { visualViewport, cssVisualViewport } = await this.#attachment.send('Page.getLayoutMetrics');
    if (turn !== this.#turn) return;
    const ratio = visualViewport.clientWidth / cssVisualViewport.clientWidth;
    const quad = ARROW.flatMap(([right, down]) => [(x + right) * ratio, (y + down) * ratio]);
    if (!this.#isShown) for (const domain of ['DOM', 'Overlay']) this.#tell(`${domain}.enable`);
    this.#isShown = true;
    this.#tell('Overlay.highlightQuad', { quad, color, outlineColor: OUTLINE });
  }

  #hide() {
    this.stop();
    if (this.#isShown) this.#tell('Overlay.hideHighlight');
    this.#isShown = false;
  }

  /** An action does not fail for want of a pointer. @param {string} method @param {object} [params] */
  #tell(method, params) {
    this.#attachment.send(method, params).catch(() => {});
  }
}
