// Whether a person could see a node, scrolling if need be. It is stricter than `presence.js`, which keeps what an agent
// may still want to act on, such as a transparent button.
//
// Exported Playwright tests carry this function, so it uses nothing from outside itself.

/**
 * Why nobody can see it, or nothing if they can.
 * @param {Element | Range} subject A range lies within one text node.
 * @returns {string}
 */
export function obstruction(subject) {
  /** @typedef {{ left: number, right: number, top: number, bottom: number }} Box */
  /** @type {(node: Node) => Element | null} */
  const parentOf = (node) => {
    const parent = /** @type {Element} */ (node).assignedSlot ?? node.parentNode;
    return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
  };
  /** @type {(element: Element | null) => Element[]} */
  const lineage = (element) => (element ? [element, ...lineage(parentOf(element))] : []);
  /** @type {(element: Element) => string} */
  const named = (element) => {
    const id = element.getAttribute('id');
    return element.localName + (id ? `#${id}` : element.classList.length > 0 ? `.${element.classList[0]}` : '');
  };
  /** @type {(colour: string) => number} */
  const alphaOf = (colour) => Number(/^rgba\(.*,\s*([\d.]+)\)$|\/\s*([\d.]+)\)$/.exec(colour)?.slice(1).find(Boolean) ?? 1);

  const isText = subject instanceof Range;
  const around = lineage(isText ? parentOf(subject.startContainer) : subject);
  // What a canvas holds for assistive technology says what it paints.
  const canvas = around.find((element) => element !== subject && element.localName === 'canvas');
  if (canvas) return obstruction(canvas);
  const drawn = around.filter((element) => getComputedStyle(element).display !== 'contents');
  if (!drawn[0]?.checkVisibility() || getComputedStyle(around[0]).visibility !== 'visible') return 'it is hidden';

  function transparency() {
    let opacity = 1;
    for (const element of drawn) {
      const style = getComputedStyle(element);
      opacity *= Number(style.opacity) * Number(/opacity\(([\d.]+)\)/.exec(style.filter)?.[1] ?? 1);
      if (opacity < 0.02) return `${named(element)} is transparent`;
    }
    return '';
  }

  /** @type {(box: Box) => boolean} */
  const isSpeck = ({ left, right, top, bottom }) =>
    Math.min(right - left, bottom - top) <= 0 || Math.max(right - left, bottom - top) <= 2;

  /** @type {(element: Element, style: CSSStyleDeclaration) => boolean} */
  function isCutAway(element, style) {
    const [top, right, bottom, left] = style.clip.match(/-?[\d.]+(?=px)|auto/g)?.map(Number) ?? [];
    const isPlaced = style.position === 'absolute' || style.position === 'fixed';
    if (isPlaced && (right - left <= 1 || bottom - top <= 1)) return true;
    const inset = /^inset\(([\d.]+)%\)/.exec(style.clipPath);
    const isEmptyCircle = /^circle\(0(?:px|%)/.test(style.clipPath);
    return Number(inset?.[1]) >= 50 || isEmptyCircle || (element !== subject && style.contentVisibility === 'hidden');
  }

  /** Follows a box out through all that clips it. @type {(box: Box) => string} */
  function clipping({ left, right, top, bottom }) {
    if (isSpeck({ left, right, top, bottom })) return 'it has no size';
    let position = 'static';
    for (const element of drawn) {
      const style = getComputedStyle(element);
      if (isCutAway(element, style)) return `${named(element)} is clipped away`;
      const holdsFixed = style.transform !== 'none' || /paint|strict|content|layout/.test(style.contain);
      const holdsAbsolute = holdsFixed || style.position !== 'static';
      if ((position === 'fixed' && !holdsFixed) || (position === 'absolute' && !holdsAbsolute)) continue;
      position = element.matches(':modal, :popover-open') ? 'fixed' : style.position;
      if (element === subject || element === document.body || element === document.documentElement) continue;
      const edge = element.getBoundingClientRect();
      const clips = style.display !== 'inline';
      // What a person can scroll to may come to lie anywhere in the box that scrolls.
      if (clips && /auto|scroll/.test(style.overflowX)) [left, right] = [edge.left, edge.right];
      else if (clips && style.overflowX !== 'visible') [left, right] = [Math.max(left, edge.left), Math.min(right, edge.right)];
      if (clips && /auto|scroll/.test(style.overflowY)) [top, bottom] = [edge.top, edge.bottom];
      else if (clips && style.overflowY !== 'visible') [top, bottom] = [Math.max(top, edge.top), Math.min(bottom, edge.bottom)];
      if (isSpeck({ left, right, top, bottom })) return `${named(element)} clips it`;
      if (element.matches(':modal, :popover-open')) break;
    }
    const page = document.scrollingElement ?? document.documentElement;
    const isFixed = position === 'fixed';
    const [width, height] = isFixed
      ? [innerWidth, innerHeight]
      : [Math.max(innerWidth, page.scrollWidth), Math.max(innerHeight, page.scrollHeight)];
    const isLeftward = getComputedStyle(document.body ?? page).direction === 'rtl';
    const [x, y] = isFixed ? [0, 0] : [scrollX + (isLeftward ? width - innerWidth : 0), scrollY];
    const isOff = right + x <= 0 || bottom + y <= 0 || left + x >= width || top + y >= height;
    return isOff ? 'it lies off the page' : '';
  }

  /** @type {(element: Element) => boolean} */
  const isOpaque = (element) =>
    alphaOf(getComputedStyle(element).backgroundColor) > 0.98 &&
    lineage(element).every((outer) => around.includes(outer) || Number(getComputedStyle(outer).opacity) > 0.98);

  /** @type {(box: Box) => boolean} */
  const isInView = ({ left, right, top, bottom }) =>
    left + right >= 0 && top + bottom >= 0 && left + right < 2 * innerWidth && top + bottom < 2 * innerHeight;

  /** By their positions and z-indexes, since hit testing cannot reach what is out of view. @type {(element: Element) => boolean} */
  function isDrawnLater(element) {
    const others = lineage(element);
    /** @type {(branch: Element[]) => number} */
    const layer = (branch) => {
      const styles = branch.map((outer) => getComputedStyle(outer)).filter(({ position }) => position !== 'static');
      return Number(styles.findLast(({ zIndex }) => zIndex !== 'auto')?.zIndex ?? (styles.length > 0 ? 0 : -0.5));
    };
    const lead = layer(others.filter((outer) => !around.includes(outer))) - layer(around.filter((outer) => !others.includes(outer)));
    return lead === 0 ? Boolean(drawn[0].compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING) : lead > 0;
  }

  /** The siblings of the subject and of its ancestors that lie, or may come to lie, at its middle. @type {(box: Box) => Element[]} */
  function neighbours(box) {
    const [x, y] = [(box.left + box.right) / 2, (box.top + box.bottom) / 2];
    return around.flatMap((outer) => [...outer.children]).filter((element) => {
      if (around.includes(element) || !element.checkVisibility({ visibilityProperty: true })) return false;
      const edge = element.getBoundingClientRect();
      return (edge.left <= x && x <= edge.right && edge.top <= y && y <= edge.bottom) || getComputedStyle(element).position === 'fixed';
    });
  }

  /** What may hide it, the topmost first. @type {(box: Box) => { above: Element[], isInPlace: boolean }} */
  function layersOver(box) {
    if (!isInView(box)) {
      const inWindow = document.elementsFromPoint(innerWidth / 2, innerHeight / 2).filter((element) => !around.includes(element));
      const scrolls = drawn.slice(0, -2).some((outer) => /auto|scroll/.test(getComputedStyle(outer).overflow));
      return { above: [...inWindow, ...neighbours(box)].filter(isDrawnLater), isInPlace: !scrolls };
    }
    const stack = document.elementsFromPoint((box.left + box.right) / 2, (box.top + box.bottom) / 2);
    const own = stack.findIndex((element) => around.includes(element));
    // Hit testing passes over what takes no pointer events, and so cannot say what lies above it.
    const isHit = stack.includes(drawn[0]) || getComputedStyle(drawn[0]).pointerEvents !== 'none';
    return { above: isHit ? stack.slice(0, own < 0 ? stack.length : own) : [], isInPlace: stack.includes(drawn[0]) };
  }

  /** A bar that is fixed over part of the window does not count, since scrolling brings the rest out. @type {(box: Box) => string} */
  function cover(box) {
    const { above, isInPlace } = layersOver(box);
    for (const element of above) {
      const outer = lineage(element);
      if (outer.includes(drawn[0]) || !isOpaque(element)) continue;
      const edge = element.getBoundingClientRect();
      const isPinned = outer.some((at) => !around.includes(at) && /fixed|sticky/.test(getComputedStyle(at).position));
      const fillsWindow = edge.width >= innerWidth * 0.97 && edge.height >= innerHeight * 0.97;
      const holdsBox = edge.left <= box.left + 1 && edge.right >= box.right - 1 && edge.top <= box.top + 1 && edge.bottom >= box.bottom - 1;
      // What has been scrolled out of its own box is not where it seems to be.
      if (isPinned ? fillsWindow : holdsBox && isInPlace) return `${named(element)} covers it`;
    }
    return '';
  }

  /** @type {(box: Box) => string} */
  function ink(box) {
    const style = getComputedStyle(around[0]);
    const isOutlined = style.textShadow !== 'none' || parseFloat(style.webkitTextStrokeWidth) > 0;
    const isPainted = drawn.some((element) => getComputedStyle(element).backgroundClip === 'text');
    if (!isText || isOutlined || isPainted || around[0] instanceof SVGElement) return '';
    if (alphaOf(style.webkitTextFillColor) === 0) return 'its colour is transparent';
    const [x, y] = [(box.left + box.right) / 2, (box.top + box.bottom) / 2];
    const stack = isInView(box) ? document.elementsFromPoint(x, y) : neighbours(box).length === 0 ? drawn : [];
    if (!stack.includes(drawn[0])) return '';
    let background = /dark/.test(style.colorScheme) || window !== window.top ? '' : 'rgb(255, 255, 255)';
    for (const element of stack.slice(stack.indexOf(drawn[0]))) {
      const { backgroundColor, backgroundImage } = getComputedStyle(element);
      const hasMore = ['::before', '::after'].some((part) => getComputedStyle(element, part).content !== 'none');
      const hasLayers = [...element.children].some((kid) => getComputedStyle(kid).pointerEvents === 'none');
      if (!drawn.includes(element) || backgroundImage !== 'none' || hasMore || hasLayers) return '';
      if (alphaOf(backgroundColor) === 0) continue;
      background = backgroundColor;
      break;
    }
    return background === style.webkitTextFillColor ? 'it has the colour of its background' : '';
  }

  const faded = transparency();
  if (faded) return faded;
  const boxes = [...subject.getClientRects()];
  if (!isText) {
    // An element that has no size of its own shows through what it holds.
    const content = document.createRange();
    content.selectNodeContents(subject.shadowRoot ?? subject);
    if (getComputedStyle(subject).overflow === 'visible') boxes.push(...content.getClientRects());
  }
  const reasons = boxes.slice(0, 50).map((box) => clipping(box) || cover(box) || ink(box));
  return reasons.includes('') ? '' : (reasons[0] ?? 'it has no size');
}
