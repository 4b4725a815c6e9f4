start: [./feed, "127.0.0.1:${PORT}", "127.0.0.1:${ADMIN_PORT}"]
setup: [[./feed, migrate]]
env: {DATABASE_URL: "${DATABASE_URL}", HUB_URL: "${UPSTREAM_URL}"}
pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"
health: GET /ping
slow: {request: POST /refresh, concurrency: 4}
write:
  request: PUT /posts/${KEY}
  body: hello
  changed_body: goodbye
  table: app."Posts"
  rows: select * from app."Posts" where slug = $1
  effect: POST /announce
stream: {request: GET /events}
upstream: {responses: {"GET /articles": {status: 200, body: '["first"]'}}}
grace: 4s
