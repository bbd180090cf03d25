// Seeded random programs that branch, loop, jump and throw in the middle of statements of many lines. Each has a twin that notes
// every piece of code as it begins, and so tells which lines truly ran.

const PRELUDE = `const inputs = [
  { a: 1, b: 0, n: { p: 1 }, list: [1, 2], k: 1 },
  { a: 0, b: 1, n: null, list: [], k: 2 },
  { a: 1, b: 1, n: null, list: [1], k: 3 },
  { a: 0, b: 0, n: { p: 0 }, list: [0, 1, 0], k: 1 },
];
export const sink = { take: (...values) => values[0], catch: (value) => value, fail() { throw new Error('no'); } };
export const { take, fail } = sink;
export class Box {}
export async function call(program, numbers) {
  for (const number of numbers) {
    try {
      const result = await program(inputs[number]);
      if (result?.next) for await (const value of result) take(value);
    } catch {}
  }
}
`;
const IMPORT = "import { Box, call, fail, sink, take } from './prelude.mjs';\n";

// A piece of code is written once for both programs: `⟦7⟧` is a mark, and what is between `«` and `»` is the twin's alone.
const MARKS = /⟦(\d+)⟧/g;
const forTwin = (text) => `«${text}»`;

class Writer {
  marks = 0;
  names = 0;

  /** With `throws`, some of its code does. */
  constructor(seed, throws) {
    this.state = seed;
    this.throws = throws;
  }

  below(count) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * count);
  }

  pick = (choices) => choices[this.below(choices.length)];
  some = (most, make) => Array.from({ length: 1 + this.below(most) }, make);
  name = () => `v${++this.names}`;
  gap = () => this.pick(['\n', '\n', ' ']);

  /** The mark, and the twin's call that notes it. */
  mark() {
    const number = ++this.marks;
    return [`⟦${number}⟧`, `note(${number})`];
  }

  begun(code) {
    const [mark, note] = this.mark();
    return `${mark}${forTwin(`(${note}, `)}${code}${forTwin(')')}`;
  }

  /** A block, whose opening is on a line that runs with it. */
  clause(opening, scope, depth) {
    const [mark, note] = this.mark();
    return `${mark}${opening} {${forTwin(`${note};`)}\n${this.statements(scope, depth)}\n}`;
  }

  condition(scope, depth) {
    return this.below(4) ? this.begun(this.pick(['x.a', 'x.b', '!x.a', 'x.n', 'x.k === 1', 'take(x.b)', 'true', '0'])) : this.value(scope, depth);
  }

  value(scope, depth) {
    if (depth <= 0 || this.below(5) === 0) {
      const thrower = this.throws && this.below(4) === 0;
      return this.begun(this.pick(thrower ? ['x.n.p', 'x.n.p', 'x.none.p', 'missing', 'fail()', 'x.n.p()'] : ['1', "'text'", 'x.a', 'x.b', 'x', 'null']));
    }
    const inner = () => this.value(scope, depth - 1);
    const next = () => this.gap() + inner();
    const operand = () => `${this.gap()}(${inner()})`;
    const property = () => {
      const [mark, note] = this.mark();
      return `\n${mark}${this.name()}: ${forTwin(`(${note}, `)}${inner()}${forTwin(')')},`;
    };
    const object = () => `{${this.some(3, property).join('')}\n}`;
    const callback = { isAsync: false, loops: [] };
    const kinds = [
      object,
      object,
      () => `[${this.some(3, next).join()}\n]`,
      () => `[...take([${next()}]),${next()}]`,
      () => `{ ...${inner()},${property()}\n}`,
      () => `${this.pick(['take', 'sink.take', 'sink.catch', 'new Box', 'take?.', 'x.none?.'])}(${this.some(2, next).join()})`,
      () => `(${this.condition(scope, depth - 1)}) ?${next()} :${next()}`,
      () => `(${this.condition(scope, depth - 1)}) ?${next()} :${next()}`,
      () => `(${this.condition(scope, depth - 1)}) ${this.pick(['&&', '||', '??'])}${operand()}`,
      () => `${this.begun('sink.take(x.a)')} ||${operand()} ||${operand()}`,
      () => `${this.begun('sink.take(1)')} +${operand()} +${operand()}`,
      () => `(${inner()},${next()})`,
      () => `x.kept ${this.pick(['=', '=', '??=', '&&='])}${next()}`,
      () => this.template(inner),
      () => this.chain(inner),
      () => `x.list.map(${this.begun(`(y) =>${this.gap()}(${this.value(callback, depth - 1)})`)})`,
      () => `x.list.map(${this.begun(`(y) => {\n${this.statements(callback, depth - 1)}\n}`)})`,
      () => (scope.isAsync ? `await (${inner()})` : object()),
      () => (scope.isGenerator ? `yield (${inner()})` : object()),
    ];
    return this.begun(this.pick(kinds)());
  }

  template(inner) {
    const [mark, note] = this.mark();
    return `\`\${${inner()}}\n${mark}${forTwin(`\${${note}}`)}more\``;
  }

  chain(inner) {
    const [mark, note] = this.mark();
    const isOptional = this.below(2) === 0;
    const object = isOptional ? 'x.n' : `[${inner()}]`;
    const noted = `${forTwin('((it) => (it && ')}${forTwin(`${note}, it))(`)}${object}${forTwin(')')}`;
    return `${noted}\n${mark}${isOptional ? '?.p?.toFixed' : '.concat'}(${inner()})`;
  }

  pattern(scope, depth) {
    const part = () => {
      const [mark, note] = this.mark();
      const fallback = this.below(3) ? '' : ` =${this.gap()}${this.value(scope, depth - 1)}`;
      return `\n${mark}${forTwin(`[(${note}, `)}'${this.pick(['a', 'p'])}'${forTwin(')]')}: ${this.name()}${fallback},`;
    };
    return `{${this.some(2, part).join('')}\n}`;
  }

  classWithFields(depth) {
    const field = () => {
      const [mark, note] = this.mark();
      const value = this.value({ loops: [] }, depth - 1).replaceAll('\n', '\n    ');
      return `\n  ${mark}${this.pick(['', 'static '])}${this.name()} = ${forTwin(`(${note}, `)}${value}${forTwin(')')};`;
    };
    const name = this.name();
    return `class ${name} {${this.some(3, field).join('')}\n}\n${this.simple(`x.a && new ${name}()`)}`;
  }

  simple(code) {
    const [mark, note] = this.mark();
    return `${forTwin(`${note};`)}${mark}${code};`;
  }

  statements(scope, depth) {
    return this.some(depth > 1 ? 3 : 2, () => this.statement(scope, depth - 1)).join('\n');
  }

  statement(scope, depth) {
    const value = () => this.value(scope, 1 + this.below(2));
    const condition = () => this.condition(scope, 1);
    const block = (inner = scope) => `{\n${this.statements(inner, depth)}\n}`;
    const [label, counter] = [this.name(), this.name()];
    const loop = { ...scope, loops: [...scope.loops, undefined] };
    const jump = () => (scope.loops.length > 0 ? `${this.pick(['break', 'continue'])} ${this.pick(scope.loops) ?? ''}` : 'return');
    const alone = (code) => `${forTwin('{')}${this.simple(code)}${forTwin('}')}`;
    const clause = (opening) => this.clause(opening, scope, depth);
    const plain = [
      () => `sink.kept =${this.gap()}${value()};`,
      () => `sink.kept =${this.gap()}${value()};`,
      () => `const ${this.name()} = ${value()};`,
      () => `take(${value()});`,
      () => `sink.take(1),${this.gap()}${value()};`,
      () => `(${value()});`,
      () => `const ${this.pattern(scope, 1)} = ${this.begun(this.throws ? 'x.n' : 'x')};`,
      () => `if (${condition()})${this.gap()}${alone(this.pick([`return ${value()}`, jump(), `sink.kept = ${value()}`]))}`,
    ];
    const compound = [
      () => `if (${condition()}) ${block()}`,
      () => `if (${condition()}) ${block()} ${clause('else')}`,
      () => `if (${condition()}) ${block()} else if (${condition()}) ${block()}`,
      () => `if (${condition()}) ${block()} ${clause('else').replace(/\}$/, `${this.simple(this.throws ? `throw ${value()}` : 'return')}\n}`)}`,
      () => `for (const y of ${this.begun('x.list')}) ${block(loop)}`,
      () => `for (const y in ${this.begun('x.list')}) if (${condition()}) ${block(loop)}`,
      () => `for (const y of ${this.begun(`[1,${this.gap()}${value()}]\n.concat(${this.begun('1')},${this.gap()}${value()})`)}) ${block(loop)}`,
      () => `${label}: for (let i = 0;\n${this.begun('i < x.k')};\n${this.begun('i++')}) ${block({ ...scope, loops: [...scope.loops, label] })}`,
      () => `let ${counter} = x.k - 1; while (${this.begun(`take(${counter}--,${this.gap()}${value()})`)}) ${block(loop)}`,
      () => `do ${block(loop)} while (${this.begun('take(0)')});`,
      () => `switch (x.k) {\n${['case 1:', 'default:', 'case 2:'].filter(() => this.below(4)).map((head) => clause(head) + (this.below(2) ? `\n${this.simple('break')}` : '')).join('\n')}\n}`,
      () => `try ${block()} ${clause('catch')}`,
      () => `try ${block()} ${clause('finally')}`,
      () => `try ${block()} ${clause('catch')} ${clause('finally')}`,
      () => this.classWithFields(2),
      () => (scope.isAsync ? `for await (const y of ${this.begun('x.list')}) ${block(loop)}` : block()),
    ];
    const [mark, note] = this.mark();
    return `${forTwin(`${note};`)}${mark}${this.pick(depth > 0 && this.below(3) ? compound : plain)()}`;
  }

  /** A function, and the statement that calls it. */
  program() {
    const scope = { isAsync: this.below(3) === 0, isGenerator: this.below(6) === 0, loops: [] };
    const name = this.name();
    const inputs = `[${this.some(4, () => this.below(4))}]`;
    const run = `await call(${name}, ${this.below(12) ? inputs : `Array(60).fill(${inputs}).flat()`});`;
    if (this.below(6) === 0) return [`const ${name} = ${this.begun(`(x) =>\n(${this.value({ loops: [] }, 3)})`)};`, run];
    const opening = `${scope.isAsync ? 'async ' : ''}function${scope.isGenerator ? '*' : ''} ${name}(x)`;
    const ending = this.below(2) ? `${this.simple(`return ${this.value(scope, 2)}`)}\n}` : '}';
    return [this.clause(opening, scope, 3).replace(/\}$/, ending), run];
  }
}

const asModule = (text) => `data:text/javascript,${encodeURIComponent(text)}`;

/** `files` has `random.mjs`, whose `run` calls each of its functions. `lines` has each of their lines, with whether it then runs. */
export async function randomModule(seed, { functions, throws }) {
  const writer = new Writer(seed, throws);
  const programs = Array.from({ length: functions }, () => writer.program());
  const whole = `${IMPORT}${programs.map(([code]) => code).join('\n')}\nexport async function run() {\n${programs.map(([, run]) => run).join('\n')}\n}\n`;

  const twin = whole.replace('./prelude.mjs', asModule(`${PRELUDE}// ${seed} ${throws}`).replaceAll("'", '%27')).replace(MARKS, '').replace(/[«»]/g, '');
  const { run, noted } = await import(asModule(`export const noted = new Set();\nconst note = (number) => void noted.add(number);\n${twin}`));
  await run();

  const marked = whole.replace(/«.*?»/g, '');
  const lines = new Map();
  for (const [index, line] of marked.split('\n').entries()) {
    // A bracket is no code, though an object begins at it.
    const marks = [...line.matchAll(MARKS)].filter(({ index: at }) => /^[^,]*\w/.test(line.slice(at).replace(MARKS, '')));
    if (marks.length > 0) lines.set(index + 1, marks.some(([, number]) => noted.has(Number(number))));
  }
  return { files: { 'prelude.mjs': PRELUDE, 'random.mjs': marked.replace(MARKS, '') }, lines };
}
