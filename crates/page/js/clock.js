// The page's clock: what it says, and letting time pass for its timers. It runs among the page's own scripts, and leaves `Date`
// alone until it is told a time.

/** A shorter timer fires before anyone could ask for it to be hurried. */
const SHORTEST = 100;
const MOST_TIMERS = 2000;

/** @typedef {{ run: () => void, due: number, period?: number, standIn?: number }} Timer */

const page = /** @type {any} */ (window);
const { apply, construct } = Reflect;
const { now: realNow } = Date;
const elapsed = performance.now.bind(performance);
const [setNative, clearNative] = [window.setTimeout.bind(window), window.clearTimeout.bind(window)];
/** @type {Map<unknown, Timer>} */
const timers = new Map();
/** @type {{ offset_ms?: number, frozen_at?: number } | undefined} */
let setting;

const time = () => setting?.frozen_at ?? realNow() + (setting?.offset_ms ?? 0);

function replaceDate() {
  const RealDate = Date;
  RealDate.now = time;
  page.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (target, args, newTarget) => construct(target, args.length > 0 ? args : [time()], newTarget),
    apply: () => String(new RealDate(time())),
  });
  const formats = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formats;
  const format = /** @type {() => (date: unknown) => string} */ (Object.getOwnPropertyDescriptor(formats, 'format')?.get);
  formats.formatToParts = function (date = time()) {
    return apply(formatToParts, this, [date]);
  };
  Object.defineProperty(formats, 'format', {
    get() {
      return (/** @type {unknown} */ date = time()) => apply(format, this, [])(date);
    },
  });
  const { Now, Instant } = page.Temporal ?? {};
  if (!Now) return;
  Now.instant = () => Instant.fromEpochMilliseconds(time());
  Now.zonedDateTimeISO = (zone = Now.timeZoneId()) => Now.instant().toZonedDateTimeISO(zone);
  for (const kind of ['PlainDateTime', 'PlainDate', 'PlainTime']) {
    Now[`p${kind.slice(1)}ISO`] = (/** @type {unknown} */ zone) => Now.zonedDateTimeISO(zone)[`to${kind}`]();
  }
}

/** As when a laptop wakes: each timer that fell due meanwhile fires once, in order. @param {number} ms */
function advance(ms) {
  const now = elapsed();
  for (const timer of timers.values()) if (timer.period) timer.due += Math.ceil(Math.max(now - timer.due, 0) / timer.period) * timer.period;
  for (const [id, timer] of [...timers].sort(([, a], [, b]) => a.due - b.due)) {
    if (timer.due <= now) {
      timers.delete(id);
    } else if (!timer.period) {
      clearNative(timer.standIn ?? Number(id));
      timer.due -= ms;
      timer.standIn = setNative(timer.run, timer.due - now);
    } else if (timer.due <= now + ms) {
      timer.standIn = setNative(timer.run);
    }
  }
}

/** Notes the page's timers, which must be done before anyone asks. */
export function hurryTimers() {
  for (const name of ['setTimeout', 'setInterval']) {
    page[name] = new Proxy(page[name], {
      apply(set, self, args) {
        const [id, [callback, wait, ...rest]] = [apply(set, self, args), args];
        const delay = typeof wait === 'object' ? 0 : Number(wait);
        if (typeof callback !== 'function' || !(delay >= SHORTEST)) return id;
        if (timers.size >= MOST_TIMERS) for (const [old, { due, period }] of timers) if (!period && due < elapsed()) timers.delete(old);
        const period = name === 'setInterval' ? delay : undefined;
        if (timers.size < MOST_TIMERS) timers.set(id, { run: () => apply(callback, window, rest), due: elapsed() + delay, period });
        return id;
      },
    });
  }
  for (const name of ['clearTimeout', 'clearInterval']) {
    page[name] = new Proxy(page[name], {
      apply(clear, self, args) {
        clearNative(timers.get(args[0])?.standIn);
        timers.delete(args[0]);
        return apply(clear, self, args);
      },
    });
  }
  performance.addEventListener('tapline:clock', (event) => {
    if (!setting) replaceDate();
    setting = /** @type {CustomEvent} */ (event).detail;
  });
  performance.addEventListener('tapline:advance', (event) => advance(/** @type {CustomEvent<number>} */ (event).detail));
}
