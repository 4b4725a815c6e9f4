# Install it in this folder:
#   micromamba create -y -p ./node -c conda-forge nodejs=24
#   npm install --ignore-scripts -E unleash-server@8.2.0

start: [node/bin/node, node_modules/unleash-server/dist/server.js]
start_timeout: 180s
health: GET /health
ready: GET /ready
env:
  HTTP_HOST: 127.0.0.1
  NODE_ENV: production
  DATABASE_SSL: "false"
  CHECK_VERSION: "false"
  SEND_TELEMETRY: "false"
  UNLEASH_ALLOW_LIST_INTEGRATION: 127.0.0.1
  INIT_ADMIN_API_TOKENS: "*:*.a-test-admin-token"
migrate: [[node/bin/node, -e, "const d = './node_modules/unleash-server/dist/'; await (await import(d + 'migrator.js')).migrateDb((await import(d + 'lib/create-config.js')).createConfig({})); process.exit()"]]
# Unleash caches its list of webhooks for a minute, so the webhook must be there before it starts.
setup: [[psql, "${DATABASE_URL}", -c, "INSERT INTO addons (provider, enabled, parameters, events) VALUES ('webhook', true, json_build_object('url', '${UPSTREAM_URL}/hook'), json_build_array('feature-created'))"]]
settle: 1500ms   # events are announced once a second
headers: {Authorization: "*:*.a-test-admin-token"}
before:
  - {request: POST /api/admin/projects/default/features, body: '{"name":"flag"}'}
  - {request: POST /api/admin/projects/default/features/flag/environments/development/strategies, body: '{"name":"default"}'}
requests:
  create: {request: POST /api/admin/projects/default/features, body: '{"name":"new"}'}
  enable: POST /api/admin/projects/default/features/flag/environments/production/on
  add-strategy: {request: POST /api/admin/projects/default/features/flag/environments/development/strategies, body: '{"name":"flexibleRollout","parameters":{"rollout":"50","stickiness":"default","groupId":"flag"}}'}
  describe: {request: PATCH /api/admin/projects/default/features/flag, body: '[{"op":"replace","path":"/description","value":"Described"}]'}
  tag: {request: POST /api/admin/features/flag/tags, body: '{"type":"simple","value":"blue"}'}
  archive: DELETE /api/admin/projects/default/features/flag
write: {request: POST /api/admin/projects/default/features, body: '{"name":"${KEY}"}'}
traffic: GET /api/admin/projects/default/features/flag
grace: 10s
