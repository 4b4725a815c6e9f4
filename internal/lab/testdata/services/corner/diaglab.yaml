start: [./corner]
env: {}
pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"
health: GET /health
slow: GET /slow
stream: {request: GET /stream, settle: 500ms}
traffic: GET /traffic
grace: 2s
