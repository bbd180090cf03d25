const { fork, spawnSync } = require('node:child_process');
const { Worker, isMainThread } = require('node:worker_threads');

function fail(who) {
  const job = { who };
  return job.missing.field;
}

if (!isMainThread) fail('worker');
else if (process.send && process.argv[2] === 'fails') fail('child');
else if (process.send) process.kill(process.pid, 'SIGKILL');
else {
  new Worker(__filename).on('error', () => {});
  fork(__filename, ['fails']);
  fork(__filename, ['is killed']);
  spawnSync(process.execPath, ['-e', 'process.exit(4)']);
  process.exitCode = 3;
}
