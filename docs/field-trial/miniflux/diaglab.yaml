# Install it in this folder:
#   GOBIN=$PWD/bin go install miniflux.app/v2@v2.3.5

start: [bin/miniflux.app]
health: GET /liveness
ready: GET /readiness
env:
  LISTEN_ADDR: 127.0.0.1:${PORT}
  PORT: null   # with PORT set, it listens on every address
  CREATE_ADMIN: "1"
  ADMIN_USERNAME: admin
  ADMIN_PASSWORD: test123
  FETCHER_ALLOW_PRIVATE_NETWORKS: "1"
  INTEGRATION_ALLOW_PRIVATE_NETWORKS: "1"
migrate: [[bin/miniflux.app, -migrate]]
upstream:
  responses:
    GET /a.xml: {status: 200, body: '<rss version="2.0"><channel><title>A</title><item><guid>a1</guid><title>a1</title></item></channel></rss>'}
    GET /b.xml: {status: 200, body: '<rss version="2.0"><channel><title>B</title><item><guid>b1</guid><title>b1</title></item><item><guid>b2</guid><title>b2</title></item></channel></rss>'}
    GET /c.xml: {status: 200, body: '<rss version="2.0"><channel><title>C</title><item><guid>c1</guid><title>c1</title></item><item><guid>c2</guid><title>c2</title></item></channel></rss>'}
    GET /favicon.ico: {status: 404}
before:
  - {request: GET /, keep: {LOGIN_CSRF: "input:csrf"}}
  - {request: POST /login, body: "csrf=${LOGIN_CSRF}&username=admin&password=test123"}
  - {request: GET /integrations, keep: {CSRF: "input:csrf"}}
  - {request: POST /integration, body: "csrf=${CSRF}&linktaco_visibility=PUBLIC&webhook_enabled=1&webhook_url=${UPSTREAM_URL}/hook"}
  - {request: POST /v1/api-keys, headers: {Authorization: Basic YWRtaW46dGVzdDEyMw==}, body: '{"description":"t"}', keep: {TOKEN: $.token}}
  - {request: POST /v1/categories, body: '{"title":"News"}', keep: {CAT: $.id}}
  - {request: POST /v1/feeds, body: '{"feed_url":"${UPSTREAM_URL}/a.xml","category_id":${CAT}}', keep: {FEED: $.feed_id}}
  - {request: "PUT /v1/feeds/${FEED}", body: '{"feed_url":"${UPSTREAM_URL}/b.xml"}'}   # so that a refresh finds news
  - {request: GET /v1/entries, keep: {ENTRY: "$.entries[0].id"}}
headers: {X-Auth-Token: "${TOKEN}"}
requests:
  subscribe: {request: POST /v1/feeds, body: '{"feed_url":"${UPSTREAM_URL}/c.xml","category_id":${CAT}}'}
  refresh: PUT /v1/feeds/${FEED}/refresh
  rename: {request: "PUT /v1/feeds/${FEED}", body: '{"title":"Renamed"}'}
  star: PUT /v1/entries/${ENTRY}/star
  save: POST /v1/entries/${ENTRY}/save
  import: {request: "POST /v1/feeds/${FEED}/entries/import", body: '{"url":"${UPSTREAM_URL}/x","title":"x","status":"read","starred":true}'}
  drop-category: DELETE /v1/categories/${CAT}
slow: PUT /v1/feeds/${FEED}/refresh
write: {request: POST /v1/categories, body: '{"title":"${KEY}"}'}
traffic: GET /v1/me
grace: 10s
