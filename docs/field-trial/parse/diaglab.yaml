# Install it in this folder:
#   npm install --ignore-scripts -E parse-server@9.12.0 router@2.2.0   # router 2.3.0 breaks POST /batch

start: [node, node_modules/.bin/parse-server, --appId, app, --masterKey, local-master-key, --host, 127.0.0.1, --port, "${PORT}",
  --serverURL, "http://127.0.0.1:${PORT}/parse", --databaseURI, "${DATABASE_URL}", --logsFolder, "${TMPDIR}", --allowClientClassCreation, "true", --startLiveQueryServer]
start_timeout: 180s
health: GET /parse/health
headers: {X-Parse-Application-Id: app}
before:
  - {request: POST /parse/users, body: '{"username":"ann","password":"first-password"}', keep: {ANN: $.objectId, SESSION: $.sessionToken}}
  - {request: POST /parse/classes/Tag, body: '{"name":"a"}', keep: {TAG: $.objectId}}
  - {request: POST /parse/schemas/Post, headers: {X-Parse-Master-Key: local-master-key}, body: '{"fields":{"likes":{"type":"Number"},"words":{"type":"Array"},"tags":{"type":"Relation","targetClass":"Tag"}}}'}
  - {request: POST /parse/classes/Post, body: '{"likes":0,"words":[]}', keep: {POST: $.objectId}}
  - {request: POST /parse/classes/Order, body: '{"ref":"first"}'}
  - {request: POST /parse/installations, body: '{"installationId":"00000000-1111-4111-8111-111111111111","deviceType":"android"}'}
  - {request: POST /parse/hooks/triggers, headers: {X-Parse-Master-Key: local-master-key}, body: '{"className":"Order","triggerName":"afterSave","url":"${UPSTREAM_URL}/order"}'}
  - {request: POST /parse/hooks/functions, headers: {X-Parse-Master-Key: local-master-key}, body: '{"functionName":"quote","url":"${UPSTREAM_URL}/quote"}'}
requests:
  signup: {request: POST /parse/users, body: '{"username":"bob","password":"bobs-password"}'}
  password: {request: "PUT /parse/users/${ANN}", headers: {X-Parse-Session-Token: "${SESSION}"}, body: '{"password":"second-password"}'}
  like: {request: "PUT /parse/classes/Post/${POST}", body: '{"likes":{"__op":"Increment","amount":1},"words":{"__op":"AddUnique","objects":["x"]},"tags":{"__op":"AddRelation","objects":[{"__type":"Pointer","className":"Tag","objectId":"${TAG}"}]}}'}
  batch: {request: POST /parse/batch, body: '{"transaction":true,"requests":[{"method":"POST","path":"/parse/classes/Tag","body":{"name":"b"}},{"method":"PUT","path":"/parse/classes/Post/${POST}","body":{"likes":{"__op":"Increment","amount":10}}}]}'}
  order: {request: POST /parse/classes/Order, headers: {X-Parse-Request-Id: "${KEY}"}, body: '{"ref":"${KEY}"}'}
  install: {request: POST /parse/installations, body: '{"installationId":"11111111-1111-4111-8111-111111111111","deviceType":"android"}'}
  config: {request: PUT /parse/config, headers: {X-Parse-Master-Key: local-master-key}, body: '{"params":{"a":1}}'}
env: {PARSE_SERVER_EXPERIMENTAL_IDEMPOTENCY_OPTIONS: '{"paths":["classes/Order"]}'}
upstream: {responses: {"POST /quote": {status: 200, body: '{"success":1}'}}}
write: {request: POST /parse/classes/Order, headers: {X-Parse-Request-Id: "${KEY}"}, body: '{"ref":"${KEY}"}', effect: POST /order}
slow: {request: POST /parse/functions/quote, body: '{}'}
stream: WS /parse
grace: 10s
traffic: GET /parse/classes/Tag
