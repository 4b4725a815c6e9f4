# Install it in this folder:
#   go mod init trial && go get -tool github.com/authzed/spicedb/cmd/spicedb@v1.56.2
#   go build -o bin/spicedb github.com/authzed/spicedb/cmd/spicedb

start: [bin/spicedb, serve, --http-enabled, --http-addr, "127.0.0.1:${PORT}", --grpc-addr, "127.0.0.1:${PORT_GRPC}",
  --metrics-addr, "127.0.0.1:${ADMIN_PORT}", --telemetry-endpoint=, --skip-release-check]
start_timeout: 180s
health: GET /healthz
pprof: http://127.0.0.1:${ADMIN_PORT}/debug/pprof
env:
  SPICEDB_DATASTORE_ENGINE: postgres
  SPICEDB_DATASTORE_CONN_URI: ${DATABASE_URL}
  SPICEDB_GRPC_PRESHARED_KEY: a-test-preshared-key
migrate: [[bin/spicedb, datastore, migrate, head, --skip-release-check]]
headers: {Authorization: Bearer a-test-preshared-key}
before:
  - {request: POST /v1/schema/write, body: '{"schema":"definition user {}\ndefinition doc {\nrelation owner: user\nrelation viewer: user\nrelation editor: user\npermission view = owner + viewer\n}"}'}
  - {request: POST /v1/relationships/write, body: '{"updates":[{"operation":"OPERATION_CREATE","relationship":{"resource":{"objectType":"doc","objectId":"a"},"relation":"owner","subject":{"object":{"objectType":"user","objectId":"ann"}}}}]}'}
requests:
  add-editor: {request: POST /v1/relationships/write, body: '{"updates":[{"operation":"OPERATION_CREATE","relationship":{"resource":{"objectType":"doc","objectId":"a"},"relation":"editor","subject":{"object":{"objectType":"user","objectId":"bob"}}}}]}'}
  transfer: {request: POST /v1/relationships/write, body: '{"optionalPreconditions":[{"operation":"OPERATION_MUST_MATCH","filter":{"resourceType":"doc","optionalResourceId":"a","optionalRelation":"owner","optionalSubjectFilter":{"subjectType":"user","optionalSubjectId":"ann"}}}],"updates":[{"operation":"OPERATION_DELETE","relationship":{"resource":{"objectType":"doc","objectId":"a"},"relation":"owner","subject":{"object":{"objectType":"user","objectId":"ann"}}}},{"operation":"OPERATION_TOUCH","relationship":{"resource":{"objectType":"doc","objectId":"a"},"relation":"owner","subject":{"object":{"objectType":"user","objectId":"bob"}}}}]}'}
  delete-doc: {request: POST /v1/relationships/delete, body: '{"relationshipFilter":{"resourceType":"doc","optionalResourceId":"a"}}'}
  drop-editor: {request: POST /v1/schema/write, body: '{"schema":"definition user {}\ndefinition doc {\nrelation owner: user\nrelation viewer: user\npermission view = owner + viewer\n}"}'}
  import: {request: POST /v1/relationships/importbulk, body: '{"relationships":[{"resource":{"objectType":"doc","objectId":"b"},"relation":"viewer","subject":{"object":{"objectType":"user","objectId":"cy"}}}]}'}
  check: {request: POST /v1/permissions/check, body: '{"consistency":{"fullyConsistent":true},"resource":{"objectType":"doc","objectId":"a"},"permission":"view","subject":{"object":{"objectType":"user","objectId":"ann"}}}'}
write: {request: POST /v1/relationships/write, body: '{"updates":[{"operation":"OPERATION_TOUCH","relationship":{"resource":{"objectType":"doc","objectId":"${KEY}"},"relation":"viewer","subject":{"object":{"objectType":"user","objectId":"ann"}}}}]}'}
traffic: {request: POST /v1/schema/read, body: '{}'}
grace: 10s
