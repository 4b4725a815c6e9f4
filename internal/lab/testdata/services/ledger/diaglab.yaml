start: [./ledger]
env:
  HTTP_PORT: "${PORT}"
  LEDGER_DSN: "host=${DB_HOST} port=${DB_PORT} user=${DB_USER} password=${DB_PASSWORD} dbname=${DB_NAME}"
  RATES_URL: "${UPSTREAM_URL}"
pprof: "http://127.0.0.1:${PORT}/debug/pprof"
schema: schema.sql
vars: {TOKEN: {command: [./ledger, "http://127.0.0.1:${PORT}"]}}
headers: {Authorization: "Bearer ${TOKEN}"}
health: GET /health
slow: {request: GET /v1/statement, concurrency: 3}
write:
  request: POST /v1/payments
  headers: {Idempotency-Key: "${KEY}"}
  body: '{"cents":100}'
  changed_body: '{"cents":999}'
  table: payments
  rows: select * from payments where reference = $1
stream: {request: GET /v1/export}
traffic: GET /v1/balance
routing_delay: 500ms
pre_stop: 600ms
