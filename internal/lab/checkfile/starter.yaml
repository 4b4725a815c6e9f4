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
# setup: [[./migrate, up], [./seed]]

# Other servers that it needs, started afresh for each probe. Any PORT_NAME is a free port.
# services: {redis: [redis-server, --port, "${PORT_REDIS}", --save, ""]}

# To sign in. The command runs once the service is healthy, and prints the value.
# vars: {TOKEN: {command: [./login.sh]}}
# headers: {Authorization: "Bearer ${TOKEN}"}

# starve: does health answer among slow requests? It takes one request or a list.
# Without concurrency, the load rises through 2, 4, 8 and 16.
# slow: {request: GET /report, concurrency: 2}
# health_timeout: 1s                          # a wait of half the slow requests' time is late too

# retry: is a repeated write stored once? KEY is a UUID.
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
# upstream: {optional: true, responses: {"GET /price": {status: 200, body: "{}"}}}

# A finding that you can live with is still reported, but does not fail the check.
# accept: {listener-closed-while-ready: "our proxy retries"}
