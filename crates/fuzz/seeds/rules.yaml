version: 1
groups: [{ name: Shop, color: "#8b5cf6" }]
rules:
  - name: Declined
    group: Shop
    tags: [pay]
    when: { method: POST, url: "/api/{id}", headers: { x-a: "re:a+" }, query: { q: { absent: true } }, json: { a: [1] } }
    then: { respond: { status: 402, headers: { x-b: c }, json: { id: "{{request.path.id}}" }, template: true } }
    times: 2
    probability: 0.5
    delay_ms: 10
    jitter: { lognormal: { median_ms: 10, sigma: 0.1, max_ms: 50 } }
    scenario: { name: s, state: Started, next: Done }
  - when: { url: /a, graphql: Me }
    then:
      sequence:
        - fail: reset
        - forward: { to: "http://b.test", strip_prefix: /a, merge: { a: null } }
        - respond: { base64: QQ==, dribble: { chunks: 2, total_ms: 10 } }
        - stream: { format: sse, every_ms: 5, events: [{ data: a, event: b }], end: cut }
  - when: { url: /live }
    then: { socket: { on_open: { send: hi }, on_message: [{ text: ping, then: { close: { code: 1000 } } }] } }
