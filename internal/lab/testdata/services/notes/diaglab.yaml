start: [python3, notes.py, "${PORT}"]
env: {NOTES_DSN: "${DATABASE_URL}"}
schema: schema.sql
health: GET /
slow: {request: GET /search, concurrency: 2}
write:
  request: POST /notes
  body: '{"key": "${KEY}", "text": "milk"}'
  table: notes
  rows: select * from notes where key = $1
stream: {request: GET /download}
