// Each language's stack trace, as its real runtime prints it, is one entry with its type, its message and its frames.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { sandbox } from '../support/tapline.mjs';

const box = sandbox();
after(box.close);
const DOTNET = process.env.DOTNET ?? 'dotnet';
const QUIET = { DOTNET_CLI_TELEMETRY_OPTOUT: '1', DOTNET_NOLOGO: '1', DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: '1', DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1', GOTOOLCHAIN: 'local' };
const build = (program, ...args) => execFileSync(program, args, { cwd: box.project, env: { ...process.env, ...QUIET }, encoding: 'utf8' });

/** Each fails on the line that has `HERE`, called from the next one. `from` is the exception that led to it. */
const PROGRAMS = {
  node: {
    file: 'pay.cjs',
    source: `function pay() { throw Object.assign(new RangeError('no\\nfunds', { cause: new Error('empty') }), { code: 'E_FUNDS' }); } // HERE
pay();`,
    command: () => [process.execPath, 'pay.cjs'],
    text: 'RangeError: no\nfunds',
    from: 'Error: empty',
  },
  python: {
    file: 'pay.py',
    source: `def pay(): raise ValueError("no funds") from KeyError("empty")  # HERE
def order(): pay()
try: {}["first"]
except KeyError: order()`,
    command: () => ['python3', 'pay.py'],
    text: 'ValueError: no funds',
    from: "KeyError: 'empty'",
  },
  java: {
    file: 'Pay.java',
    source: `public class Pay { static void pay() { throw new IllegalStateException("no funds", new RuntimeException("empty")); } // HERE
public static void main(String[] words) { pay(); } }`,
    command: () => ['java', '-XX:TieredStopAtLevel=1', 'Pay.java'],
    text: 'java.lang.IllegalStateException: no funds',
    from: 'java.lang.RuntimeException: empty',
  },
  go: {
    file: 'pay.go',
    source: `package main; func pay(items []int) int { return items[3] } // HERE
func main() { pay(nil) }`,
    command: () => (build('go', 'build', '-o', 'pay-go', 'pay.go'), ['./pay-go']),
    text: 'panic: runtime error: index out of range [3] with length 0',
  },
  ruby: {
    file: 'pay.rb',
    source: `def pay = (raise KeyError, 'empty' rescue raise ArgumentError, 'no funds') # HERE
pay`,
    command: () => ['ruby', 'pay.rb'],
    text: 'ArgumentError: no funds',
    from: 'KeyError: empty',
  },
  php: {
    file: 'pay.php',
    source: `<?php function pay() { throw new DomainException('no funds', 0, new Exception('empty')); } // HERE
pay();`,
    command: () => ['php', '-d', 'display_errors=1', '-d', 'log_errors=1', '-d', 'error_log=', 'pay.php'],
    text: 'DomainException: no funds',
    from: 'Exception: empty',
  },
  dotnet: {
    file: 'Pay.cs',
    source: `class Pay { static void Charge() { try { int.Parse("x"); } catch (System.Exception e) { throw new System.InvalidOperationException("no funds", e); } } // HERE
static void Main() { Charge(); } }`,
    command() {
      const target = `net${build(DOTNET, '--version').split('.')[0]}.0`;
      const properties = `<OutputType>Exe</OutputType><TargetFramework>${target}</TargetFramework><UseAppHost>false</UseAppHost><NuGetAudit>false</NuGetAudit>`;
      writeFileSync(join(box.project, 'pay.csproj'), `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>${properties}</PropertyGroup></Project>`);
      build(DOTNET, 'build', '--disable-build-servers', '--source', '.', '-o', 'out', 'pay.csproj');
      return [DOTNET, 'out/pay.dll'];
    },
    text: 'System.InvalidOperationException: no funds',
    from: /^System\.FormatException/,
  },
  rust: {
    file: 'pay.rs',
    source: `fn pay() { panic!("no\\nfunds") } // HERE
fn main() { pay() }`,
    command: () => (build('rustc', '-g', '-o', 'pay-rust', 'pay.rs'), ['./pay-rust']),
    text: 'panic: no\nfunds',
  },
};

for (const [name, { file, source, command, text, from }] of Object.entries(PROGRAMS)) {
  test(`${name}`, async () => {
    writeFileSync(join(box.project, file), source);
    const own = ['--namespace', name];
    const { code, stderr } = await box.cli(...own, '--no-preload', 'exec', '--', ...command(), { env: { ...QUIET, RUST_BACKTRACE: '1' } });
    assert.notEqual(code, 0);
    const { events } = await box.json(...own, 'timeline');
    const entries = events.flatMap((event) => event.console ?? []).filter((entry) => !/^Picked up JAVA/.test(entry.text));
    const traces = entries.filter(({ level }) => level === 'error');
    assert.deepEqual(traces.map((entry) => entry.text), [text], stderr);
    assert.ok(entries.length <= 4, JSON.stringify(entries));
    const [{ stack, causes }] = traces;
    const places = [...new Set(stack.filter((frame) => !frame.library).map(({ url, line }) => `${url}:${line}`))];
    assert.deepEqual(places.slice(0, 2), [`${file}:1`, `${file}:2`], stderr);
    assert.match(stack.find((frame) => !frame.library).code, /HERE|…/);
    if (from) assert.match(causes[0].text, from instanceof RegExp ? from : new RegExp(`^${from}$`));
    assert.ok(events.at(-1).process.crashed, JSON.stringify(events.at(-1)));
  });
}

test("an error in pino's JSON is one entry with its frames, and its other lines keep their level", async () => {
  const pino = new URL('node/node_modules/pino/pino.js', import.meta.url).pathname;
  writeFileSync(join(box.project, 'log.cjs'), `const log = require(${JSON.stringify(pino)})();\nlog.warn('slow');\nlog.error(new TypeError('no funds'), 'failed');`);
  await box.ok('--namespace', 'pino', '--no-preload', 'exec', '--', process.execPath, 'log.cjs');
  assert.match(await box.ok('--namespace', 'pino', 'logs'), /^c1 node: warn ".*slow.*"\n! c2 node: TypeError: no funds at log\.cjs:3\n {2}log\.error/);
});
