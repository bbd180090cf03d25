// Prints what a watcher could disturb, and then crashes.

const http = require('node:http');
const net = require('node:net');

function show(action) {
  try {
    action();
  } catch (error) {
    console.log(error);
  }
}

function recurse() {
  try {
    recurse();
  } catch {
    JSON.stringify({});
  }
}

function reworded() {
  try {
    throw new Error('first words');
  } catch (error) {
    error.message = `while trying: ${error.message}`;
    throw error;
  }
}

show(recurse);
show(reworded);
show(() => require('./no-such-file.cjs'));
show(() => http.get('http://127.0.0.1:1', { headers: { bad: '\n' } }));
show(() => new net.Socket().connect({ port: -1 }));
if (process.argv[2]) {
  const db = new (require(process.argv[2]))(':memory:');
  db.exec('CREATE TABLE one (id PRIMARY KEY); INSERT INTO one VALUES (1)');
  show(() => db.prepare('SELECT nothing'));
  show(() => db.prepare('INSERT INTO one VALUES (1)').run());
}
console.log(Object.keys(globalThis), console.log.name, http.request.length, Object.keys(module));
debugger; // eslint-disable-line no-debugger

const server = http.createServer((request, response) => {
  console.log(new Error('in a handler').stack);
  response.end();
  show(() => response.writeHead(200));
});
server.listen(0, '127.0.0.1', () => {
  http.get({ host: '127.0.0.1', port: server.address().port }, () => {
    throw new Error('in a callback');
  });
});
