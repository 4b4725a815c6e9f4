start: [./leaky]
env: {}
pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"
schema: schema.sql
health: GET /health
settle: 500ms
requests:
  order: POST /orders?key=${KEY}
