start: [./mixed]
health: GET /healthz
pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"
schema: schema.sql
slow: GET /report
stream: {request: GET /export, settle: 1s}
write:
  request: POST /orders?key=${KEY}
  body: '{"qty":1,"day":"2030-01-01"}'
  changed_body: '{"qty":2,"day":"2030-01-01"}'
  table: orders
  rows: select * from orders left join wallet using (key) where key = $1
  effect: POST /notify
  timeout: 1s
grace: 2s
