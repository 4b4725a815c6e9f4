build: [go, build, -o, shop, .]
start: [./shop, -listen, "127.0.0.1:${PORT}", -debug, "127.0.0.1:${ADMIN_PORT}"]
env: {SHOP_DB: "${DATABASE_URL}"}
pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"
schema: schema.sql

health: GET /healthz
slow: {request: GET /report, concurrency: 2}
write:
  request: POST /orders
  body: '{"key":"${KEY}","qty":1}'
  table: orders
  rows: select * from orders where key = $1
stream: {request: GET /export, settle: 300ms}
requests:
  return: POST /returns
  restock: POST /stock
