// Which lines a proof counts where an exception or a branch ends a statement halfway.

import assert from 'node:assert/strict';
import test from 'node:test';
import { FILES, NODE, PYTHON_SERVER, linesOf, quoting, repository } from './project.mjs';

test('what follows a call that threw, and a function within a line that nothing called, prove nothing', async (t) => {
  const server = FILES['server.mjs'].replace(/return (response.end\(String.*);/, "try {\n    return $1;\n  } catch {\n    return response.writeHead(400).end('none');\n  }");
  const node = await repository(t, { 'server.mjs': server, 'tapline/quote.json': quoting('x', 'Total none') });
  node.edit('price.mjs', '  return count * 10;', '  BigInt(count);\n  return count * 11;');
  const threw = await node.proof(NODE);
  assert.deepEqual([threw.verdict, threw.files[0].ran, threw.files[0].not_run], ['partly', [2], [3]]);

  const python = await repository(t);
  python.write({ 'price.py': 'def unit(): return 10\ndef unused(): return 9\nprice = lambda count: count * unit()\nother = lambda: 1\n' });
  const inline = await python.proof(PYTHON_SERVER);
  assert.deepEqual([inline.verdict, inline.files[0].ran, inline.files[0].uncalled], ['partly', [1, 3], [2, 4]]);
});

const CUT_SHORT_IN_PYTHON = `def order(text):
    return {
        "id": text.missing,
        "currency": "EUR",
    }
def price(
    count: int,
    unit=10,
):
    try:
        order("")
    except AttributeError:
        rates = [
            1,
            2,
            3,
        ]
    unit = (
        0
        if not rates
        else unit
    )
    return (
        count * unit
        if rates
        else 0
    )
`;

test('in Python, the lines of a statement that were cut off or passed over do not count as run', async (t) => {
  const repo = await repository(t);
  repo.write({ 'price.py': CUT_SHORT_IN_PYTHON });
  const { ran, not_run: notRun } = linesOf(await repo.proof(PYTHON_SERVER))['price.py'];
  assert.deepEqual([ran, notRun], [[1, 2, 3, 6, 7, 8, 10, 11, 12, 13, 14, 15, 16, 18, 20, 21, 23, 24, 25], [4, 19, 26]]);
});

// Each of its lines runs, though V8 can break at places on some that are passed over. The cycle calls it before it has loaded.
const WHOLE = `import './cycle.mjs';
export function early() {
  return 5;
}
export class Sizes {
  static label = 'Size';
  static all = [String(1)];
  #unit = String(2);
  *each() {
    yield this.#unit;
  }
}
Array.from(new Sizes().each());
export function whole({
  size = 1,
  list,
}, unit = String(size)) {
  let sum;
  for (const item of list) sum = item;
  try {
    JSON.parse('1');
    sum = JSON.parse('{');
  } catch {
    sum = 0;
  }
  [1].forEach((item) => {
    if (item) return item;
  }, undefined);
  return {
    sum,
    unit,
  };
}
for (const isKnown of [true, false]) {
  let order;
  if (isKnown) {
    order = {
      id: 1,
      currency: 'EUR',
    };
  } else {
    order = {
      id: 2,
    };
  }
  send(order).catch(String);
  refuse(order).catch(String);
}
function guarded(count) {
  if (count < 3) return;
  if (count === 3) {
    globalThis.order = {
      count,
      currency: 'EUR',
    };
  }
}
[0, 1, 2, 3, 4].forEach(guarded);
async function send(order) {
  await refuse({
    order,
    currency: 'EUR',
  });
}
async function refuse(order) {
  try {
    globalThis.order = {
      order,
      currency: 'EUR',
    };
  } finally {
    String(order);
  }
  throw new Error('no', {
    cause: order,
    currency: 'EUR',
  });
}
export default {
  name: String(3),
  size: 2,
};
`;
const CUT_SHORT = `export function cutShort(text) {
  JSON.parse(text);
  const sizes = {
    small: 1,
  };
  return \`
Dear \${sizes}
\`;
}
export function halfway(text) {
  return {
    order: JSON.parse(text),
    currency: 'EUR',
  };
}
export function ofNothing(text) {
  return {
    order: text.missing.id,
    currency: 'EUR',
  };
}
export function inBranch(text) {
  let order;
  if (text) {
    order = {
      id: text.missing.id,
      currency: 'EUR',
    };
  }
  return order;
}
export function eitherWay(text) {
  for (const given of ['', text]) {
    let order;
    if (given) {
      order = {
        id: given.missing.id,
        currency: 'EUR',
      };
    }
    String(order);
  }
}
export function refusing(text) {
  throw new Error('no', {
    cause: text.missing.id,
    currency: 'EUR',
  });
}
export function tidying(text) {
  try {
    globalThis.order = {
      id: text.missing.id,
      currency: 'EUR',
    };
  } finally {
    String(text);
  }
}
export function beforeCall(text) {
  return {
    id: text.missing.id,
    currency: String(text),
  };
}
export function inOneArm(text) {
  for (const given of ['', text]) {
    const order = given ? {
      id: given.missing.id,
      currency: 'EUR',
    } : null;
    String(order);
  }
}
`;
const STATIC = `export class Order {
  static id = JSON.parse('{');
  static currency = 'EUR';
}
`;
// Its last statement throws.
const BROKEN = `export default {
  order: JSON.parse('{'),
  currency: 'EUR',
};
`;
const SWALLOWING = `import { whole } from './whole.mjs';
import * as cut from './cut.mjs';
await Promise.allSettled([import('./broken.mjs'), import('./static.mjs')]);
function attempt() {
  whole({ size: 2, list: [] }, 'kg');
  for (const step of Object.values(cut)) Promise.resolve('{').then(step).catch(() => {});
}
`;
const CYCLE = "import { early } from './whole.mjs';\nearly();\n";

const SIDES = [
  ['the page', 'page.js', '  const count', NODE],
  ['Node', 'server.mjs', '  const { pathname', NODE],
  ['Node under --inspect', 'server.mjs', '  const { pathname', NODE.replace(' server', ' --inspect=127.0.0.1:0 server')],
];

for (const [side, file, place, start] of SIDES) {
  test(`in ${side}, lines that a swallowed exception cut off do not count as run`, async (t) => {
    const repo = await repository(t, { 'cycle.mjs': CYCLE, [file]: SWALLOWING + FILES[file].replace(place, `  for (let n = 0; n < 20; n++) attempt();\n${place}`) });
    repo.write({ 'broken.mjs': BROKEN, 'cut.mjs': CUT_SHORT, 'static.mjs': STATIC, 'whole.mjs': WHOLE });
    const { verdict, files: [broken, cut, statics, whole] } = await repo.proof(start);
    assert.deepEqual([verdict, broken.ran, broken.not_run], ['partly', [1, 2], [3]]);
    assert.deepEqual([cut.ran, cut.doubtful, cut.not_run], [
      [1, 2, 10, 11, 12, 16, 17, 18, 22, 23, 24, 25, 26, 32, 33, 34, 35, 36, 37, 41, 44, 45, 50, 51, 52, 56, 57, 60, 61, 62, 66, 67, 68, 69, 71, 72],
      [27, 38, 46, 53, 54, 63, 70],
      [3, 4, 6, 7, 13, 19, 30, 47],
    ]);
    // Versions of V8 differ in whether they can break in a static field.
    assert.ok([...(statics.doubtful ?? []), ...statics.not_run].includes(3), JSON.stringify(statics));
    assert.deepEqual([whole.partly, whole.not_run], [[19], []]);
  });
}
