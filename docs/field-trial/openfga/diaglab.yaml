# Install it in this folder:
#   GOBIN=$PWD/bin go install github.com/openfga/openfga/cmd/openfga@v1.23.0

start: [bin/openfga, run]
health: GET /healthz
pprof: http://127.0.0.1:${ADMIN_PORT}/debug/pprof
env:
  OPENFGA_DATASTORE_ENGINE: postgres
  OPENFGA_DATASTORE_URI: ${DATABASE_URL}
  OPENFGA_HTTP_ADDR: 127.0.0.1:${PORT}
  OPENFGA_GRPC_ADDR: 127.0.0.1:${PORT_GRPC}
  OPENFGA_PROFILER_ENABLED: "true"
  OPENFGA_PROFILER_ADDRESS: 127.0.0.1:${ADMIN_PORT}
  OPENFGA_METRICS_ENABLED: "false"
migrate: [[bin/openfga, migrate]]
before:
  - {request: POST /stores, body: '{"name":"docs"}', keep: {STORE: $.id}}
  - request: POST /stores/${STORE}/authorization-models
    body: &model '{"schema_version":"1.1","type_definitions":[{"type":"user"},{"type":"doc","relations":{"owner":{"this":{}}},"metadata":{"relations":{"owner":{"directly_related_user_types":[{"type":"user"}]}}}}]}'
    keep: {MODEL: $.authorization_model_id}
  - {request: "POST /stores/${STORE}/write", body: '{"writes":{"tuple_keys":[{"user":"user:ann","relation":"owner","object":"doc:1"}]}}'}
requests:
  grant: {request: "POST /stores/${STORE}/write", body: '{"writes":{"on_duplicate":"ignore","tuple_keys":[{"user":"user:bob","relation":"owner","object":"doc:1"},{"user":"user:cat","relation":"owner","object":"doc:1"}]}}'}
  grant-reversed: {request: "POST /stores/${STORE}/write", body: '{"writes":{"tuple_keys":[{"user":"user:cat","relation":"owner","object":"doc:1"},{"user":"user:bob","relation":"owner","object":"doc:1"}]}}'}
  transfer: {request: "POST /stores/${STORE}/write", body: '{"deletes":{"tuple_keys":[{"user":"user:ann","relation":"owner","object":"doc:1"}]},"writes":{"tuple_keys":[{"user":"user:bob","relation":"owner","object":"doc:1"}]}}'}
  revoke: {request: "POST /stores/${STORE}/write", body: '{"deletes":{"on_missing":"ignore","tuple_keys":[{"user":"user:bob","relation":"owner","object":"doc:1"},{"user":"user:ann","relation":"owner","object":"doc:1"}]}}'}
  model: {request: "POST /stores/${STORE}/authorization-models", body: *model}
  list: {request: "POST /stores/${STORE}/list-objects", body: '{"user":"user:ann","relation":"owner","type":"doc"}'}
  check: {request: "POST /stores/${STORE}/check", body: '{"tuple_key":{"user":"user:ann","relation":"owner","object":"doc:1"}}'}
  drop-store: DELETE /stores/${STORE}
write: {request: "POST /stores/${STORE}/write", body: '{"writes":{"on_duplicate":"ignore","tuple_keys":[{"user":"user:ann","relation":"owner","object":"doc:${KEY}"}]}}'}
traffic: GET /stores
grace: 15s
removed_on_exit: ["openfga-*"]
