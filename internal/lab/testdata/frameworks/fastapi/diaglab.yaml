start: [python3, -m, uvicorn, "app:app", --port, "${PORT}"]
schema: schema.sql
health: GET /health
slow: {request: GET /report, concurrency: 4}
write:
  request: POST /orders
  headers: {Idempotency-Key: "${KEY}"}
  timeout: 1s
grace: 2s
traffic: GET /health
routing_delay: 100ms
pre_stop: 300ms
stream: {request: GET /export, settle: 500ms}
