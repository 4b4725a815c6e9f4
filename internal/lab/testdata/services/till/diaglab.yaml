start: [./till]
health: GET /healthz
pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"
schema: schema.sql
upstream: {deadline: 300ms}
before:
  - {request: POST /login, keep: {TOKEN: $.token}}
headers: {Authorization: "Bearer ${TOKEN}"}
requests:
  order: {request: POST /orders, headers: {Idempotency-Key: "${KEY}"}}
  restock: POST /restock
  stock: GET /stock
  pay: {request: POST /pay, headers: {Idempotency-Key: "${KEY}"}}
  send: POST /transfer?from=1&to=2
  return: POST /transfer?from=2&to=1
  review: POST /reviews
