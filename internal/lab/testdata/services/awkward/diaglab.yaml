start: [./awkward, "${PORT}"]
env: {DB: "${DATABASE_URL}"}
pprof: "http://127.0.0.1:${PORT}/debug/pprof"
schema: ../notes/schema.sql
health: GET /health
slow: {request: GET /slow, concurrency: 2}
write:
  request: POST /write
  body: "${KEY}"
  table: notes
  rows: select * from notes where key = $1
stream: {request: GET /stream}
traffic: GET /traffic
