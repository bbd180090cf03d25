version: 1
base_url: http://127.0.0.1:38111
steps:
- navigate: /
- mock:
    url: /api/renew
    method: POST
    body: "{\"plan\":{\"name\":\"Team\"}}"
- click: button "Renew"
- expect: Team
traffic:
- when:
    method: GET
    url: /events
  then:
    stream:
      format: sse
      headers:
        content-type: text/event-stream
      events:
      - data: one
pages:
- when:
    method: GET
    url: /
  then:
    respond:
      headers:
        content-type: text/html
      body: >-
        <!doctype html><title>Plan</title><link rel=icon href=data:,><button
        onclick="fetch('/api/renew',{method:'POST',body:'{}'}).then(r=>r.json()).then(j=>p.textContent=j.plan.name)">Renew</button><p id=p></p><script>console.log('ready');localStorage.theme='dark';fetch('/events').then(r=>r.text())</script>
