start: [./entrypoint.sh]
env: {PORT: "${PORT}", DEBUG_PORT: "${ADMIN_PORT}", DB: "${DATABASE_URL}", SPAM_URL: "${UPSTREAM_URL}"}
pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"
schema: schema.sql
health: GET /livez
ready: GET /readyz
traffic: GET /templates
write:
  request: POST /mail
  headers: {Content-Type: application/x-www-form-urlencoded}
  body: id=${KEY}&to=someone@example.com
  table: outbox
  rows: select * from outbox where id = $1
upstream: {optional: true}
grace: 3s
removed_on_exit: ["*.pid"]
routing_delay: 300ms
