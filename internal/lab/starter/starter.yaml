# How to start your service, and which requests it understands. Run: diaglab check
#
# Only start and health are required. A probe runs when its keys are here, so
# remove the # from those that apply. Commands run directly, in this folder.

build: [go, build, -o, app, .]                # once; remove it if there is nothing to build
start: [./app, -listen, "127.0.0.1:${PORT}"]  # PORT is in its environment too
health: GET /healthz
# start_timeout: 30s
# instances: 2                                # 1 if it cannot run twice at once

# Stacks let diaglab name the function at fault. Serve net/http/pprof on ADMIN_PORT.
# pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"

# DATABASE_URL is a fresh database for each probe; UPSTREAM_URL is a stub dependency.
# env: {APP_DB: "${DATABASE_URL}", APP_PRICES: "${UPSTREAM_URL}"}
# schema: schema.sql
# migrate: [[./migrate, up], [./seed]]

# Other servers that it needs, started afresh for each probe. Any PORT_NAME is a free port.
# services: {redis: [redis-server, --port, "${PORT_REDIS}", --save, ""]}

# To sign in and leave a starting state. These are sent in order once the service is healthy.
# Cookies are kept, and so is any value of a reply that keep names.
# before:
#   - request: POST /login
#     body: '{"user":"test"}'
#     keep: {TOKEN: $.token}                  # or "header:Location", or "cookie:csrftoken"
# headers: {Authorization: "Bearer ${TOKEN}"}
# vars: {STORE: {command: [./store.sh]}}      # or a command prints the value

# sweep, race and repeat: what is left when any step of a request fails, or two meet?
# List ordinary requests, or paste them as curl commands. KEY is a UUID that a retry sends again.
# requests:
#   order: {request: POST /orders, headers: {Idempotency-Key: "${KEY}"}, body: '{"qty":1}'}
#   refund: POST /orders/1/refund
# ignore: [audit_log, users.last_seen, POST /metrics]  # left out when states are compared
# settle: 1s                                  # the longest that background work takes to begin

# starve: does health answer among slow requests? It takes one request or a list.
# Without concurrency, the load rises through 2, 4, 8 and 16.
# slow: {request: GET /report, concurrency: 2}
# health_timeout: 1s                          # a wait of half the slow requests' time is late too

# retry: is a repeated write stored once?
# write:
#   request: POST /orders
#   headers: {Idempotency-Key: "${KEY}"}
#   body: '{"key":"${KEY}","qty":1}'
#   changed_body: '{"key":"${KEY}","qty":2}'
#   table: orders                             # locked to hold the write; found by KEY if left out
#   rows: select * from orders where key = $1 # compare only these; leave it out to compare other changed tables too
#   effect: POST /notify                      # a call to the stub that must happen once
#   timeout: 5s                               # for a write to finish, retries included

# cancel: is everything given back when a client hangs up? A list works too, as does WS /path.
# stream: {request: GET /export, rounds: 6, settle: 2s}

# stop: is accepted work finished after the stop signal? It uses slow, write and stream.
# grace: 10s                                  # until SIGKILL, pre_stop included
# stop_signal: TERM
# removed_on_exit: ["*.lock"]

# rollout: does any request fail while one instance replaces another?
# ready: GET /readyz
# traffic: GET /catalog
# routing_delay: 300ms
# pre_stop: 0s

# The stub. The service may wait for a call to it until the deadline.
# upstream: {optional: true, deadline: 30s, responses: {"GET /price": {status: 200, body: "{}"}}}

# A finding that you can live with is still reported, but does not fail the check.
# To accept it in one request only, write "partial-write in refund".
# accept: {listener-closed-while-ready: "our proxy retries"}
