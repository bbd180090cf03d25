format: mockpro-rules
version: 2
groups: [{ id: g, name: Shop, color: "#8b5cf6" }]
rules:
  - { id: r, name: Me, method: GET, urlPattern: "*/api/me*", groupId: g, tags: [a], enabled: true,
      response: { status: 200, headers: { x-a: b }, body: '{"a":1}' } }
