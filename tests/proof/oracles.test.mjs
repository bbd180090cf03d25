// Line coverage beside monocart-coverage-reports and coverage.py, for the same files and the same use of them.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import test from 'node:test';
import { buildSync } from 'esbuild';
import { CoverageReport } from 'monocart-coverage-reports';
import { chromium } from 'playwright-core';
import { PYTHON } from '../inside/support.mjs';
import { executable } from '../support/chromium.mjs';
import { siteFor } from '../support/site.mjs';
import { linesOf, repository } from './project.mjs';

const BASKET = `// A basket of one kind of thing.
interface Line {
  count: number;
}

class Basket {
  lines: Line[] = [];

  add(count: number) {
    if (count <= 0) {
      throw new RangeError('too few');
    }
    this.lines.push({ count });
  }

  clear() {
    this.lines = [];
  }
}

function rate(count: number): number {
  switch (count) {
    case 1:
      return 12;
    default:
      return count > 9 ? 8 : 10;
  }
}

document.querySelector('button')!.onclick = async () => {
  const basket = new Basket();
  try {
    basket.add(Number(document.querySelector('input')!.value));
    await Promise.resolve();
  } catch (error) {
    console.warn(error);
  }
  let total = 0;
  for (const { count } of basket.lines) {
    total += count * rate(count);
  }
  document.querySelector('p')!.textContent = 'Total ' + total;
};
`;

const PRICE = `"""Prices."""

RATES = {
    "few": 10,
    "many": 8,
}


class Order:
    """One kind of thing."""

    def __init__(self, count):
        self.count = count

    @property
    def rate(self):
        if self.count > 9:
            return RATES["many"]
        else:
            return RATES["few"]

    def cancel(self):
        self.count = 0


def price(count):
    # One at a time.
    order, total = Order(count), 0
    try:
        for _ in range(order.count):
            total += order.rate
    except KeyError:
        total = None
    return total
`;

test("a bundled page's lines are those of monocart-coverage-reports", async (t) => {
  const [repo, { serve }] = [await repository(t), await siteFor(t)];
  repo.write({ 'src/basket.ts': BASKET, '.git/info/exclude': 'bundle.js\n' });
  buildSync({ absWorkingDir: repo.project, entryPoints: ['src/basket.ts'], bundle: true, sourcemap: 'inline', outfile: 'bundle.js' });
  repo.edit('index.html', 'page.js', 'bundle.js');
  const own = linesOf(await repo.proof(`"${process.execPath}" server.mjs`))['src/basket.ts'];

  const browser = await chromium.launch({ executablePath: await executable(repo), args: ['--disable-background-networking'] });
  t.after(() => browser.close());
  const page = await browser.newPage();
  serve((_, response) => response.setHeader('content-type', 'text/javascript').end(repo.read('bundle.js')), { path: '/bundle.js' });
  await page.coverage.startJSCoverage();
  await page.goto(serve(repo.read('index.html')));
  await page.getByRole('button').click();
  await page.getByText('Total 20').waitFor();
  const report = new CoverageReport({ logging: 'off', outputDir: join(repo.top, 'report'), reports: ['v8-json'] });
  await report.add(await page.coverage.stopJSCoverage());
  const { lines } = (await report.generate()).files.find(({ sourcePath }) => sourcePath.endsWith('basket.ts')).data;

  const theirs = (line) => (typeof lines[line] === 'string' ? 'partly' : lines[line] > 0 ? 'ran' : 'not_run');
  const texts = BASKET.split('\n');
  // To it, a line ran in part if only its bracket is in the other block.
  const agrees = (line, state) => theirs(line) === state || (theirs(line) === 'partly' && texts[line - 1].endsWith('{'));
  const differing = Object.entries(own).flatMap(([state, numbers]) => numbers.filter((line) => !agrees(line, state)).map((line) => `${line} ${state} ${lines[line]}`));
  assert.deepEqual(differing, []);
  assert.deepEqual([own.not_run, own.partly], [[11, 16, 17, 23, 24, 35, 36], [26]]);
  // It also counts types and lone brackets.
  const uncounted = Object.keys(lines).map(Number).filter((line) => !Object.values(own).flat().includes(line));
  assert.deepEqual(uncounted.filter((line) => /\w/.test(texts[line - 1])), [2, 3].filter((line) => line in lines));
});

test("a Python module's lines are those of coverage.py", async (t) => {
  const repo = await repository(t);
  repo.write({ 'orders.py': PRICE });
  repo.edit('server.py', 'from price', 'from orders');
  const own = linesOf(await repo.proof(`"${PYTHON}" server.py`))['orders.py'];

  repo.write({ 'use.py': 'from orders import price\nprice(2)\n' });
  const coverage = (...args) => execFileSync(PYTHON, ['-m', 'coverage', ...args], { cwd: repo.project, encoding: 'utf8' });
  coverage('run', 'use.py');
  const { executed_lines: executed, missing_lines: missing } = JSON.parse(coverage('json', '-o', '-')).files['orders.py'];
  assert.deepEqual(own.not_run, missing);
  // It counts a statement of several lines at its first.
  assert.deepEqual(own.ran.filter((line) => ![4, 5].includes(line)), executed);
});
