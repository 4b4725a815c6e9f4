start: [python3, -m, uvicorn, "app:app", --port, "${PORT}"]
health: GET /health
slow: {request: GET /report, concurrency: 4}
stream: {request: GET /events, settle: 500ms}
