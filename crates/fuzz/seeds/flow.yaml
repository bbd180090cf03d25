version: 1
base_url: http://localhost:3000
steps:
  - navigate: /account
  - fill: { target: textbox "Password", value: "${PASSWORD} $${kept}" }
  - expect: { request: POST /api/renew, status: 200, json_at: { /plan: team } }
  - evaluate: |
      a: 1
