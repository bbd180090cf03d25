version: 1
groups: [{ name: Team, color: "#8b5cf6" }]
rules:
  - name: Flags
    group: Team
    when: { url: "/api/flags/{id}" }
    then: { respond: { json: { flag: "{{request.path.id}}" }, template: true } }
