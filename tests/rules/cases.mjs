// The one table of rule cases, which every source must pass alike.
//
// `run` is called in a page on the source's origin, with `t` from `helpers`. A request that no rule takes gets a 404.
// In a rule, `UPSTREAM` stands for a real server that echoes its request, and `FILES` for a folder of the project.

const ok = { respond: { body: 'yes' } };
const only = (when) => [{ when: { url: '/x', ...when }, then: ok }];
const doing = (then, more = {}) => [{ when: { url: '/x' }, then, ...more }];
const hitThenMiss = [200, 404];

export function helpers() {
  const get = (init, url = '/x') => fetch(url, init);
  const post = (body, headers, url) => get({ method: 'POST', body, headers }, url);
  const form = (fields) => Object.entries(fields).reduce((data, [name, value]) => (data.append(name, value), data), new FormData());
  async function inTurn(read, ...requests) {
    const results = [];
    for (const request of requests) results.push(await request().then(read).catch(() => 'failed'));
    return results;
  }
  const statuses = (...requests) => inTurn((response) => response.status, ...requests);
  const texts = (...requests) => inTurn((response) => (response.ok ? response.text() : response.status), ...requests);

  /** The text of a response, and for each of `marks` whether it had not come before its time. */
  async function reading(marks = {}) {
    const start = performance.now();
    const reader = (await get()).body.pipeThrough(new TextDecoderStream()).getReader();
    const [seen, onTime] = [[], {}];
    try {
      for (let read; !(read = await reader.read()).done; ) {
        seen.push(read.value);
        for (const [mark, ms] of Object.entries(marks)) if (read.value.includes(mark)) onTime[mark] = performance.now() - start >= ms;
      }
    } catch {
      seen.push('<cut>');
    }
    return { text: seen.join(''), ...onTime, ...(Object.keys(marks).length ? { apart: seen.length > 1 } : {}) };
  }

  /** All that a WebSocket hears until it closes. */
  const talk = (onMessage = () => {}, protocols = []) =>
    new Promise((resolve) => {
      const [socket, heard] = [new WebSocket('/x', protocols), []];
      socket.binaryType = 'arraybuffer';
      socket.onopen = () => heard.push(`open ${socket.protocol} ${socket instanceof WebSocket}`);
      socket.addEventListener('message', ({ data }) => onMessage(socket, heard.push(typeof data === 'string' ? data : [...new Uint8Array(data)])));
      socket.onclose = ({ code, reason, wasClean }) => resolve([...heard, `close ${code} ${reason} ${wasClean}`]);
    });
  return { get, post, form, inTurn, statuses, texts, reading, talk };
}

const matching = {
  method: [{ method: ['put', 'POST'] }, (t) => t.statuses(() => t.post(), t.get)],
  query: [{ query: { page: 2, q: 'la*', debug: { absent: true } } }, (t) => t.statuses(() => t.get({}, '/x?q=lamp&page=2'), () => t.get({}, '/x?q=lamp&page=2&debug'))],
  headers: [{ headers: { 'X-Plan': 're:^te' } }, (t) => t.statuses(() => t.get({ headers: { 'x-plan': 'team' } }), () => t.get({ headers: { 'x-plan': 'site' } }))],
  cookies: [{ cookies: { tier: 'gold' } }, (t) => t.statuses(...['gold', 'tin'].map((tier) => () => ((document.cookie = `tier=${tier}`), t.get())))],
  'a URL-encoded form': [{ form: { city: 'São Paulo' } }, (t) => t.statuses(...['São Paulo', 'Rio'].map((city) => () => t.post(new URLSearchParams({ city }))))],
  'a multipart form': [{ form: { city: 'Oslo' } }, (t) => t.statuses(...['Oslo', 'Rio'].map((city) => () => t.post(t.form({ city }))))],
  'an uploaded file': [
    { multipart: [{ name: 'doc', file_name: '*.csv', headers: { 'content-type': 'text/csv' }, value: 'b,2' }] },
    (t) => t.statuses(...['a.csv', 'a.txt'].map((name) => () => t.post(t.form({ doc: new File(['a,1\nb,2'], name, { type: 'text/csv' }) })))),
  ],
  'body text': [{ body: 'needle' }, (t) => t.statuses(() => t.post(new Blob(['hay '.repeat(50_000), 'needle'])), () => t.post('hay'))],
  JSON: [{ json: { user: { id: 7 } } }, (t) => t.statuses(() => t.post('{"n":1,"user":{"id":7.0,"a":1}}'), () => t.post('{"user":{"id":"7"}}'))],
  JSONPath: [{ body: { matchesJsonPath: '$.items[?(@.n > 1)]' } }, (t) => t.statuses(...[2, 1].map((n) => () => t.post(`{"items":[{"n":${n}}]}`)))],
  XML: [{ body: { matchesXPath: '/order[id=7]' } }, (t) => t.statuses(...[7, 8].map((id) => () => t.post(`<order><id>${id}</id></order>`)))],
  GraphQL: [{ graphql: 'Cart' }, (t) => t.statuses(...['Cart', 'Me'].map((name) => () => t.post(JSON.stringify({ query: `query ${name} { id }` }))))],
};

const failing = (fail) => [doing({ fail }, { delay_ms: 1 }), (t) => t.texts(t.get), ['failed']];
const events = [{ data: 'one' }, { data: { n: 2 }, event: 'tick', id: 2 }, { data: 'a\nb', after_ms: 300 }];

export const CASES = {
  'a range of a file': [
    doing({ file: 'FILES/data.json' }),
    (t) => t.texts(...['2-5', '-2', '99-'].map((range) => () => t.get({ headers: { range: `bytes=${range}` } }))),
    ['from', '"}', 416],
  ],
  'a GraphQL batch has an answer for each operation': [
    ['Cart', 'Me'].map((name) => ({ when: { url: '/x', graphql: name }, then: { respond: { json: { data: name } } } })),
    (t) => t.texts(() => t.post(JSON.stringify(['Me', 'Cart', 'Me'].map((operationName) => ({ operationName }))))),
    ['[{"data":"Me"},{"data":"Cart"},{"data":"Me"}]'],
  ],
  'a body in the charset that it names': [
    only({ body: { contains: 'Köln' } }),
    (t) => t.statuses(...['iso-8859-1', 'utf-8'].map((charset) => () => t.post(new Uint8Array([75, 246, 108, 110]), { 'content-type': `text/plain; charset=${charset}` }))),
    hitThenMiss,
  ],
  ...Object.fromEntries(Object.entries(matching).map(([name, [when, run]]) => [`matches on ${name}`, [only(when), run, hitThenMiss]])),

  'responds with a status, headers and JSON': [
    doing({ respond: { status: 418, reason: 'Brewing', headers: { 'x-n': [1, 2] }, json: { a: null } } }),
    (t) => t.inTurn(async (r) => [r.status, r.statusText, r.headers.get('x-n'), r.headers.get('content-type'), await r.text()], t.get),
    [[418, 'Brewing', '1, 2', 'application/json', '{"a":null}']],
  ],
  'responds with bytes': [doing({ respond: { base64: 'AP+A' } }), async (t) => [...new Uint8Array(await (await t.get()).arrayBuffer())], [0, 255, 128]],
  'answers a HEAD with no body': [doing(ok), (t) => t.texts(() => t.get({ method: 'HEAD' })), ['']],
  'sets two cookies': [
    doing({ respond: { headers: { 'set-cookie': ['one=1', 'two=2'] } } }),
    async (t) => (await t.get(), document.cookie.match(/(one|two)=\d/g)),
    ['one=1', 'two=2'],
  ],
  'fills a template from the request': [
    [{ when: { url: '/x/{id}' }, then: { respond: { template: true, json: { id: '{{request.path.id}}', q: '{{request.query.q}}', name: "{{jsonPath request.body '$.name'}}" } } } }],
    async (t) => (await t.post('{"name":"A \\"B\\""}', {}, '/x/7?q=z')).json(),
    { id: '7', q: 'z', name: 'A "B"' },
  ],
  'goes through a sequence and stays on its last': [
    doing({ sequence: [{ respond: { status: 503 } }, { respond: { body: 'a' } }, { respond: { body: 'b' } }] }),
    (t) => t.texts(t.get, t.get, t.get, t.get),
    [503, 'a', 'b', 'b'],
  ],
  'serves a file': [doing({ file: 'FILES/data.json' }), (t) => t.inTurn(async (r) => [r.headers.get('content-type'), await r.json()], t.get), [['application/json', { from: 'disk' }]]],
  'serves a folder, and passes on what it lacks or hides': [
    [{ when: { url: '/x/*' }, then: { file: 'FILES' } }],
    (t) => t.texts(...['sub/a%20b.txt', 'sub/', 'none.txt', '.hidden', '..%2Foutside.txt', 'link.txt'].map((path) => () => t.get({}, `/x/${path}`))),
    ['spaced', 'index', 404, 404, 404, 404],
  ],
  'forwards to another origin with edits both ways': [
    doing({ forward: { to: 'UPSTREAM/v2', request_headers: { 'x-added': 1, 'x-gone': null }, status: 202, headers: { 'x-echo': 'edited' }, merge: { extra: true, method: null } } }),
    (t) => t.inTurn(async (r) => [r.status, r.headers.get('x-echo'), await r.json()], () => t.post('sent', { 'x-gone': 1, 'x-kept': 1 }, '/x?a=1')),
    [[202, 'edited', { url: '/v2/x?a=1', headers: ['x-added', 'x-kept'], body: 'sent', extra: true }]],
  ],
  'changes only the status of what it forwards': [
    doing({ forward: { to: 'UPSTREAM', strip_prefix: '/x', status: 500 } }),
    (t) => t.inTurn(async (r) => [r.status, (await r.json()).url], t.get),
    [[500, '/']],
  ],
  ...Object.fromEntries(['reset', 'timeout', 'refused', 'empty', 'blocked', 'malformed', 'garbage'].map((fail) => [`fails: ${fail}`, failing(fail)])),
  'leaves a request that is to time out unanswered': [doing({ fail: 'timeout' }), (t) => t.get({ signal: AbortSignal.timeout(300) }).catch((error) => error.name), 'TimeoutError'],

  'streams events in their time': [
    doing({ stream: { every_ms: 200, events } }),
    (t) => t.reading({ tick: 200, 'data: b': 500 }),
    { text: 'data: one\n\nevent: tick\nid: 2\ndata: {"n":2}\n\ndata: a\ndata: b\n\n', tick: true, 'data: b': true, apart: true },
  ],
  'feeds an EventSource that stays open': [
    doing({ stream: { events: events.slice(0, 2), end: 'open' } }),
    () => new Promise((resolve) => new EventSource('/x').addEventListener('tick', ({ target, data, lastEventId }) => (resolve([data, lastEventId, target.readyState]), target.close()))),
    ['{"n":2}', '2', 1],
  ],
  'cuts NDJSON midway': [doing({ stream: { format: 'ndjson', events: [{ data: { n: 1 } }], end: 'cut' } }), (t) => t.reading(), { text: '{"n":1}\n<cut>' }],
  'dribbles a body': [doing({ respond: { body: 'abc', dribble: { chunks: 3, total_ms: 600 } } }), (t) => t.reading({ a: 200, c: 600 }), { text: 'abc', a: true, c: true, apart: true }],

  'plays a WebSocket script': [
    doing({
      socket: {
        protocol: 'v2',
        template: true,
        on_open: { send: 'hello' },
        on_message: [
          { json: { op: 'ask' }, then: [{ send: { id: "{{jsonPath message '$.id'}}" } }, { after_ms: 50, base64: 'AQI=' }] },
          { text: 'bye', then: { close: { code: 4001, reason: 'done' } } },
        ],
      },
    }),
    (t) => t.talk((socket, count) => socket.send({ 2: '{"op":"ask","id":"q1"}', 4: new TextEncoder().encode('goodbye') }[count] ?? 'ignored'), ['v1', 'v2']),
    ['open v2 true', 'hello', '{"id":"q1"}', [1, 2], 'close 4001 done true'],
  ],
  'lets the client close a WebSocket': [doing({ socket: { on_open: { send: 1 } } }), (t) => t.talk((socket) => socket.close(3000, 'enough')), ['open  true', '1', 'close 3000 enough true']],
  'breaks a WebSocket': [doing({ socket: { on_open: { after_ms: 100, close: { code: 1006 } } } }), (t) => t.talk(), ['open  true', 'close 1006  false']],
  'refuses a WebSocket': [[{ when: { url: 'ws://*/x' }, then: { respond: { status: 403 } } }], (t) => t.talk(), ['close 1006  false']],
  'leaves HTTP to other rules than a WebSocket script': [doing({ socket: {} }), (t) => t.statuses(t.get), [404]],

  'waits for a fixed and a drawn delay': [
    doing(ok, { delay_ms: 150, jitter: { uniform: { min_ms: 100, max_ms: 120 } } }),
    async (t, start = performance.now()) => (await t.get(), performance.now() - start >= 250),
    true,
  ],
  'applies once among twenty at a time': [
    doing(ok, { times: 1 }),
    async (t) => (await Promise.all(Array.from({ length: 20 }, (_, n) => t.get({}, `/x?${n}`)))).filter((r) => r.ok).length,
    1,
  ],
  'applies by chance': [
    [...doing({ respond: { body: 'never' } }, { probability: 0 }), ...doing({ respond: { body: 'heads' } }, { probability: 0.5 }), ...doing({ respond: { body: 'tails' } })],
    async (t) => [...new Set(await t.texts(...Array(40).fill(t.get)))].sort(),
    ['heads', 'tails'],
  ],
  'moves a scenario on once among twenty at a time': [
    [...doing({ respond: { status: 409 } }, { scenario: { name: 'seat', state: 'Sold' } }), ...doing(ok, { scenario: { name: 'seat', state: 'Started', next: 'Sold' } })],
    async (t) => (await Promise.all(Array.from({ length: 20 }, () => t.post()))).map((r) => r.status).sort(),
    [200, ...Array(19).fill(409)],
  ],
  'keeps a collection': [
    [{ when: { url: '/x' }, then: { collection: { name: 'pets', items: [{ id: 4, name: 'Rex' }] } } }, { when: { url: '/x/{id}' }, then: { collection: { name: 'pets' } } }],
    (t) => t.texts(() => t.post('{"name":"Tom"}'), () => t.get({ method: 'PATCH', body: '{"age":2}' }, '/x/5'), () => t.get({ method: 'DELETE' }, '/x/4'), () => t.get({}, '/x/4'), t.get),
    ['{"name":"Tom","id":5}', '{"name":"Tom","id":5,"age":2}', '', 404, '[{"name":"Tom","id":5,"age":2}]'],
  ],
  'answers another origin, preflight and credentials included': [
    [{ when: { url: '/x', method: 'PUT', json: { a: 1 } }, then: { stream: { format: 'chunks', events: [{ data: 'saved' }] } } }],
    (t) => t.texts(() => t.get({ method: 'PUT', credentials: 'include', headers: { 'x-trace': 1 }, body: '{"a":1}' }, `//localhost:${location.port}/x`)),
    ['saved'],
  ],
};
