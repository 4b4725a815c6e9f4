start: [node, app.js]
schema: schema.sql
health: GET /health
slow: {request: GET /report, concurrency: 4}
write:
  request: POST /orders
  headers: {Idempotency-Key: "${KEY}"}
  body: '{"quantity": 3}'
  effect: POST /notify
  timeout: 1s
stream: {request: GET /events, settle: 500ms}
grace: 2s
