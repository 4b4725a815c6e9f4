# Install it in this folder:
#   python3 -m venv venv && venv/bin/pip install 'kinto[postgresql]==26.5.0'

start: [venv/bin/kinto, start, --ini, kinto.ini, --port, "${PORT}"]
migrate: [[venv/bin/kinto, migrate, --ini, kinto.ini]]
start_timeout: 180s
env: {KINTO_STORAGE_URL: "${DATABASE_URL}", KINTO_PERMISSION_URL: "${DATABASE_URL}"}
health: GET /v1/__lbheartbeat__
ready: GET /v1/__heartbeat__
headers: {Authorization: Basic YW5uOnRyaWFs}
before:
  - {request: PUT /v1/accounts/ann, body: '{"data":{"password":"trial"}}'}
  - PUT /v1/buckets/b
  - PUT /v1/buckets/b/collections/c
  - {request: PUT /v1/buckets/b/groups/g, body: '{"data":{"members":["account:bob"]}}'}
  - {request: PUT /v1/buckets/b/collections/c/records/r, body: '{"data":{"title":"a"}}', keep: {ETAG: "header:ETag"}}
requests:
  create: {request: POST /v1/buckets/b/collections/c/records, body: '{"data":{"id":"${KEY}","title":"new"}}'}
  patch: {request: PATCH /v1/buckets/b/collections/c/records/r, body: '{"data":{"done":true}}'}
  patch-if-match: {request: PATCH /v1/buckets/b/collections/c/records/r, headers: {If-Match: "${ETAG}"}, body: '{"data":{"title":"b"}}'}
  members: {request: PUT /v1/buckets/b/groups/g, body: '{"data":{"members":["account:cat"]}}'}
  drop-group: DELETE /v1/buckets/b/groups/g
  drop-collection: DELETE /v1/buckets/b/collections/c
  default-bucket: {request: PUT /v1/buckets/default/collections/todo/records/one, body: '{"data":{"title":"x"}}'}
write:
  request: POST /v1/buckets/b/collections/c/records
  body: '{"data":{"id":"${KEY}","title":"new"}}'
traffic: GET /v1/buckets/b/collections/c/records
slow: {request: PUT /v1/accounts/ann, body: '{"data":{"password":"trial"}}'}
grace: 10s
