id: 3b241101-e2bb-4255-8caf-4136c566a962
priority: 3
scenarioName: s
requiredScenarioState: Started
newScenarioState: Done
request:
  method: POST
  urlPathTemplate: /a/{id}
  pathParameters: { id: { matches: "[0-9]+" } }
  queryParameters: { q: { or: [{ absent: true }, { equalTo: a, caseInsensitive: true }] } }
  headers: { x-at: { before: "now +3 days", truncateExpected: first day of month } }
  basicAuthCredentials: { username: a, password: b }
  bodyPatterns:
    - { equalToJson: '{"a":"${json-unit.any-string}"}', ignoreArrayOrder: true }
    - { matchesJsonPath: { expression: $.a, contains: b } }
    - { matchesJsonSchema: '{"type":"object"}' }
    - { binaryEqualTo: QQ== }
response:
  status: 201
  headers: { x-a: [b, c] }
  body: "{{request.path.id}}"
  transformers: [response-template]
  fixedDelayMilliseconds: 5
  delayDistribution: { type: uniform, lower: 1, upper: 9 }
  chunkedDribbleDelay: { numberOfChunks: 2, totalDuration: 10 }
