log:
  version: "1.2"
  entries:
    - startedDateTime: "2026-01-02T03:04:05.678+01:00"
      time: 12.5
      timings: { dns: -1, connect: 1, send: 0, wait: 9, receive: 2.5 }
      request:
        method: POST
        url: https://a.test/api?x=1
        headers: [{ name: ":authority", value: a.test }]
        postData: { mimeType: application/x-www-form-urlencoded, params: [{ name: a, value: b }] }
      response:
        status: 200
        headers: [{ name: content-encoding, value: gzip }]
        content: { mimeType: application/json, size: 2, encoding: base64, text: e30= }
    - startedDateTime: "2026-01-02T03:04:06Z"
      time: 1
      request: { method: GET, url: "wss://a.test/live", headers: [] }
      response: { status: 101, headers: [], content: { size: 0 } }
      _webSocketMessages: [{ type: receive, time: 1767323046.5, opcode: 2, data: QQ== }]
